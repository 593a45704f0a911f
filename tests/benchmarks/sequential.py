"""Sequential, with its default settings, against the simple arms on questions it has not seen.

Run: python -m tests.benchmarks.sequential [FOLDER_OF_ANSWERS]
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

import hivekit as hk
from hivekit.lab.statistics import paired_difference, proportion
from tests.benchmarks.timing import report
from tests.conftest import SHARED
from tests.support.recorded import PEERS

SPLITS = 20


@dataclass
class Measured:
    correct: pd.DataFrame
    """A column for each arm, and a row for each question of each split."""
    calls: pd.Series

    def accuracy(self, arm):
        return proportion(self.correct[arm], self.correct["question"])

    def gain(self, baseline):
        rows = self.correct
        return paired_difference(rows["Sequential"], rows[baseline], rows["question"])


def measure(rooms, splits=SPLITS):
    """Fit on one half and score on the other, both ways round, for each of several splits."""
    correct, calls = [], []
    for seed in range(splits):
        halves = rooms.split(seed=seed)
        for train, test in (halves, halves[::-1]):
            arms = hk.arms.baselines(train) | {
                "Weighted": hk.arms.Weighted().fit(train),
                "Sequential, unfitted": hk.arms.Sequential(),
                "Sequential": hk.arms.Sequential().fit(train),
            }
            results = hk.compare(test, arms)
            columns = {name: results.correct(name) for name in arms}
            correct.append(pd.DataFrame({"question": test.questions, **columns}))
            calls.append(results.summary()["calls"])
    return Measured(pd.concat(correct), pd.concat(calls, axis=1).mean(axis=1))


def points(gain):
    return f"{gain.value * 100:+.1f} points ({gain.low * 100:+.1f} to {gain.high * 100:+.1f})"


def main(folder):
    mmlu_pro = hk.read_answers(folder / "mmlu_pro.csv.gz")
    sets = {
        "MMLU-Pro, 12 models": (mmlu_pro, "at least +6", "at least -0.5", "at most 2"),
        "MMLU-Pro, five peers": (
            mmlu_pro.select(members=PEERS),
            "at least -0.5",
            "",
            "at most 3.2",
        ),
        "stated confidence": (hk.read_answers(folder / "stated_confidence.csv.gz"), "", "", ""),
    }
    measured = {}
    for name, (rooms, over_vote, over_routing, calls) in sets.items():
        measured[name] = found = measure(rooms)
        routing = points(found.gain("best by subject"))
        spent = f"{found.calls['Sequential']:.2f} against {found.calls['vote']:.0f}"
        report(f"`Sequential` over `Vote`, {name}", points(found.gain("vote")), over_vote)
        report(f"`Sequential` over `BestSolo` by subject, {name}", routing, over_routing)
        report(f"`Sequential` calls, {name}", spent, calls)
    print(f"\n| Arm | {' | '.join(measured)} |\n|---|---|---|---|")
    for arm in measured["stated confidence"].calls.index:
        cells = (
            f"{found.accuracy(arm).value:.1%} in {found.calls[arm]:.1f}"
            if arm in found.calls
            else ""
            for found in measured.values()
        )
        print(f"| {arm} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else SHARED / "data/answers")
