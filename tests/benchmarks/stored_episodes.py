"""Episodes on a SQLite file against LangGraph with its SQLite checkpointer, and long episodes.

Run it as ``python -m tests.benchmarks.stored_episodes``. It needs the ``benchmark`` group.
Both sides play 5 scripted agents for 7 turns, in WAL mode. hivekit also parses each reply, decides
who speaks, and writes and stores a prompt for each turn.
"""

import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from itertools import count
from pathlib import Path

import hivekit as hk
from hivekit.core.deliberation import episode as core_episode
from tests.benchmarks.ring import AGENTS, TURNS, langgraph_player
from tests.benchmarks.timing import report

EPISODES = 100
RUNS = 11


def scripted(turn):
    """Five proposals split 2-2-1, then one change of mind, then a commit. No line repeats."""
    if turn.carried:
        return f"!commit #{turn.carried} {turn.task}"
    if turn.visibility == "blind":
        return f"!propose #{'ccaab'[AGENTS.index(turn.seat)]} {turn.task}"
    return f"!support #a ^4 {turn.task}"


def hivekit_player(store):
    seats, policy = dict.fromkeys(AGENTS, scripted), hk.EpisodePolicy.for_room(5)

    def play(id):
        episode = hk.Episode(
            f"Choose for {id}.", seats, policy=policy, options=list("abc"), store=store, id=id
        )
        assert episode.run().topic == "a"
        return episode

    assert play("check").state.spent == TURNS
    return play


def rates(play, ids):
    """Episodes a second, by the clock and by CPU time."""
    clock, cpu = time.perf_counter(), time.process_time()
    for _ in range(EPISODES):
        play(str(next(ids)))
    return EPISODES / (time.perf_counter() - clock), EPISODES / (time.process_time() - cpu)


def race(folder, synchronous):
    from langgraph.checkpoint.sqlite import SqliteSaver

    with (
        hk.Store(folder / f"hivekit-{synchronous}.db", synchronous=synchronous) as store,
        closing(sqlite3.connect(folder / f"graph-{synchronous}.db", check_same_thread=False)) as db,
    ):
        db.execute(f"PRAGMA synchronous = {synchronous}")
        players, ids = (hivekit_player(store), langgraph_player(SqliteSaver(db))), count()
        for setting in ("PRAGMA synchronous", "PRAGMA journal_mode"):
            assert store.query(setting) == db.execute(setting).fetchall()
        runs = [[rates(play, ids) for play in players] for _ in range(RUNS)]
    for column, measure in enumerate(("clock", "CPU")):
        ours, theirs = (statistics.median(run[side][column] for run in runs) for side in (0, 1))
        report(
            f"Stored episodes a second, synchronous={synchronous}, by {measure} time",
            f"{ours:.0f} against LangGraph's {theirs:.0f}: {ours / theirs:.1f}x",
            "at least 4x",
        )


def long_episode(folder, turns):
    """CPU seconds for a turn near the end, and how many times a row was parsed."""
    parsed, parse = [], core_episode.parse
    core_episode.parse = lambda *row: parsed.append(row[2]) or parse(*row)
    seats = dict.fromkeys(
        AGENTS, lambda turn: f"!evidence #a ^{turn.messages[-1].sequence} A fact."
    )
    with hk.Store(folder / f"long-{turns}.db") as store:
        episode = hk.Episode("Choose.", seats, policy={"turn_budget": turns}, store=store)
        costs = []
        while episode.outcome is None:
            start = time.process_time()
            episode.step()
            costs.append(time.process_time() - start)
        assert episode.state.spent == turns
    core_episode.parse = parse
    return statistics.median(costs[-10:]), len(parsed) / turns


def main():
    with tempfile.TemporaryDirectory() as name:
        for synchronous in ("normal", "full"):
            race(Path(name), synchronous)
        earlier = None
        for turns in (20, 200, 2000):
            cost, parses = long_episode(Path(name), turns)
            growth = f", {cost / earlier:.1f}x the row above" if earlier else ""
            report(
                f"CPU time of a turn, {turns:,} turns in",
                f"{cost * 1000:.2f} ms{growth}; {parses:g} parse a row",
                "at most 10x for 10x the turns; 1 parse a row",
            )
            earlier = cost


if __name__ == "__main__":
    main()
