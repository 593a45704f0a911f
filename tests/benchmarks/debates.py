"""Recorded debates against the compiled Hive: ``python -m tests.benchmarks.debates``."""

import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import hivekit as hk
from hivekit.lab.rooms.debates import DebateRooms
from tests.benchmarks.timing import report, seconds

ROOMS, MEMBERS, ROUNDS, OPTIONS = 100_000, 5, 3, 4


def random_debates():
    luck = np.random.default_rng(0)
    answers = luck.choice(OPTIONS, (ROOMS, MEMBERS, ROUNDS), p=[0.6, 0.2, 0.1, 0.1])
    return DebateRooms(
        ids=np.arange(ROOMS),
        members=[f"m{seat}" for seat in range(MEMBERS)],
        labels="ABCD",
        options=np.tile(np.arange(OPTIONS), (ROOMS, 1)),
        truth=np.zeros(ROOMS),
        answers=answers,
    )


def rooms_a_second(rooms, arm, grid, **options):
    """For each setting. Each run starts from rooms whose arrays have been freed."""

    def work():
        rooms.release()
        hk.sweep(rooms, arm, grid, progress=False, **options).summary()

    cells = np.prod([len(values) for values in grid.values()])
    return cells * len(rooms) / seconds(work, repeats=2, clock=time.process_time)


def published_debates():
    warnings.simplefilter("ignore")
    debates = hk.read_debates(Path(__file__).parents[3] / "shared/data/debates/teams.csv.gz")
    arms = {f"quorum {share}": hk.arms.Debate(quorum=share) for share in (2 / 3, 1.0, None)}
    print(
        hk.compare(debates, {"vote": hk.arms.Vote(), **arms}, progress=False).summary().to_string()
    )
    for drawn in (True, False):
        reports = [
            hk.participants.Learned(drawn_to_gold=drawn).fit(train).evaluate(test)
            for train, test in (debates.split(seed=seed) for seed in range(10))
        ]
        gaps = pd.DataFrame(100 * (one.loc["learned"] - one.loc["recorded"]) for one in reports)
        print(f"drawn_to_gold={drawn}", sum(reports) / len(reports), sep="\n")
        print(gaps.abs().agg(["mean", "max"]).round(1))


if __name__ == "__main__":
    published_debates()
    debates = random_debates()
    stops = {"quorum": [0.5, 2 / 3, 1.0], "rounds": [1, 2, 3]}
    quorums = {"quorum.threshold": [3, 4, 5], "turn_budget": [10, 15, 20]}
    debate = rooms_a_second(debates, hk.arms.Debate(), stops)
    hive = rooms_a_second(debates, hk.arms.Hive(), quorums, engine="compiled")
    report("Recorded debates a second; compiled Hive", f"{debate:,.0f}; {hive:,.0f}", "1x")
