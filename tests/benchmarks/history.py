"""The message frame of 1,000,000 stored rows, against a bare pandas.read_sql of them."""

import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pandas as pd

import hivekit as hk
from tests.benchmarks.timing import report, seconds

ROWS, EPISODES = 1_000_000, 10_000
COPY_RUN = """
    INSERT INTO runs SELECT :id, kind, :id, setup, labels, state, outcome, decision, revision,
        created_at, updated_at FROM runs WHERE id = 'first'
"""
COPY_MESSAGES = """
    INSERT INTO messages SELECT :id, sequence, :id, key, chat_id, parent, author_type, author_id,
        author_label, aside, content, created_at FROM messages WHERE log = 'first'
"""
COPY_TURNS = """
    INSERT INTO turns SELECT :id, number, round, seat, phase, visibility, reason, status, error,
        sequence, seconds, NULL, text, NULL, '' FROM turns WHERE run = 'first'
"""


def fill(path):
    """One real episode, copied under other ids. Its prompts are left out to spare the disk."""

    def seat(turn):
        return f"!propose #{turn.seat} The figures in row {len(turn.messages)} point this way."

    policy = {"turn_budget": ROWS // EPISODES - 1, "quorum.threshold": 3}
    with hk.Store(path) as store:
        hk.Episode(
            "Which?", dict.fromkeys("abcde", seat), policy=policy, store=store, id="first"
        ).run()
        with store.transaction() as db:
            for sql in (COPY_RUN, COPY_MESSAGES, COPY_TURNS):
                db.executemany(sql, ({"id": f"episode-{n:06}"} for n in range(1, EPISODES)))


def main():
    with tempfile.TemporaryDirectory() as folder:
        fill(path := Path(folder) / "runs.db")

        def bare():
            with closing(sqlite3.connect(path)) as db:
                assert len(pd.read_sql("SELECT * FROM messages", db)) == ROWS

        def ours():
            assert len(hk.read_history(path).messages()) == ROWS

        floor, taken = (seconds(work, repeats=2, clock=time.process_time) for work in (bare, ours))
    report(
        f"`read_history(store).messages()`, {ROWS:,} rows in {EPISODES:,} episodes",
        f"{taken:.1f} s, {taken / floor:.2f}x `pandas.read_sql` ({floor:.1f} s)",
        "at most 2x",
    )


if __name__ == "__main__":
    main()
