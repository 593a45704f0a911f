"""The message frame of 1,000,000 stored rows against pandas.read_sql, and how all else grows.

Name ``message_frame`` or ``growth`` to run just one.
"""

import json
import random
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import pandas as pd

import hivekit as hk
from tests.benchmarks.timing import report, seconds

ROWS, ROWS_AN_EPISODE = 1_000_000, 100
ANALYSES = (
    *("accuracy", "by_round", "peer_pressure", "influence", "losses", "loss_rates", "flip_rates"),
    *("vote_versus_final", "parse_failures", "floor_share", "interactions", "repetition", "rooms"),
)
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
        sequence, seconds, detail, text, NULL, '' FROM turns WHERE run = 'first'
"""


def fill(path, episodes):
    """One real episode, copied under other ids. Its prompts are left out to spare the disk."""

    def seat(turn):
        return f"!propose #{turn.seat} The figures in row {len(turn.messages)} point this way."

    policy = {"turn_budget": ROWS_AN_EPISODE - 1, "quorum.threshold": 3}
    with hk.Store(path) as store:
        hk.Episode(
            "Which?", dict.fromkeys("abcde", seat), policy=policy, store=store, id="first"
        ).run()
        with store.transaction() as db:
            for sql in (COPY_RUN, COPY_MESSAGES, COPY_TURNS):
                db.executemany(sql, ({"id": f"episode-{n:06}"} for n in range(1, episodes)))


def message_frame():
    with tempfile.TemporaryDirectory() as folder:
        fill(path := Path(folder) / "runs.db", ROWS // ROWS_AN_EPISODE)

        def bare():
            with closing(sqlite3.connect(path)) as db:
                assert len(pd.read_sql("SELECT * FROM messages", db)) == ROWS

        def ours():
            assert len(hk.read_history(path).messages()) == ROWS

        floor, taken = (seconds(work, repeats=2, clock=time.process_time) for work in (bare, ours))
    report(
        f"`read_history(store).messages()`, {ROWS:,} rows in {ROWS // ROWS_AN_EPISODE:,} episodes",
        f"{taken:.1f} s, {taken / floor:.2f}x `pandas.read_sql` ({floor:.1f} s)",
        "at most 2x",
    )


def debates(count, rounds):
    """Two teams of five on each question."""
    draw = random.Random(0)
    rows = [
        (f"t{n % 2}", f"Question {n // 2}?", "A", f"m{seat}", round, f"See {draw.random()}. {end}")
        for n in range(count)
        for round in range(1, rounds + 1)
        for seat in range(5)
        for end in [f"Answer: {draw.choice('AAB')}"]
    ]
    return pd.DataFrame(rows, columns=["team", "task", "truth", "speaker", "round", "text"])


def logs(table):
    """The same messages in each tool's layout."""
    runs = [list(run.itertuples()) for _, run in table.groupby(["team", "task"])]

    def each(form):
        return [[form(row) for row in run] for run in runs]

    def reply(row):
        return {"role": "assistant", "content": row.text}

    def span(trace, row):
        said = [{"role": "assistant", "parts": [{"type": "text", "content": row.text}]}]
        values = {"gen_ai.operation.name": "chat", "gen_ai.output.messages": json.dumps(said)}
        return {"context": {"trace_id": trace, "span_id": str(row.Index)}, "attributes": values}

    memories = each(lambda row: {"turn": row.round, "persona": row.speaker, "message": row.text})
    samples = [{"id": n, "messages": said} for n, said in enumerate(each(reply))]
    return {
        "table": table,
        "openai": each(reply),
        "ag2": each(lambda row: reply(row) | {"name": row.speaker}),
        "magentic_one": each(lambda row: {"role": row.speaker, "content": row.text}),
        "autogen": each(lambda row: {"source": row.speaker, "content": row.text}),
        "langchain": each(lambda row: {"type": "ai", "name": row.speaker, "content": row.text}),
        "otel": [span(str(n), row) for n, run in enumerate(runs) for row in run],
        "inspect": {"eval": {}, "status": "success", "samples": samples},
        "mallm": [{"globalMemory": memory} for memory in memories],
        "debate": {str(n): [[r[s::5] for s in range(5)], "A"] for n, r in enumerate(each(reply))},
    }


def timings(folder, count, rounds):
    """The CPU time of each reader and analysis. An analysis finds the answers already found."""
    table = debates(count, rounds)
    history = hk.read_history(table)
    history.answers()
    work = {name: partial(hk.read_history, log) for name, log in logs(table).items()}
    work["export"] = partial(hk.read_history, history.export(folder / f"{count}-{rounds}.jsonl"))
    work["answers"] = lambda: hk.read_history(table).answers()
    for name in ANALYSES:
        work[f"{name}()"] = lambda name=name: getattr(history.select(), name)()
    work["compare()"] = lambda: history.select().compare(by="team")
    work["label()"] = lambda: history.label(
        "Why?", hk.ScriptedModel("Answer: so"), store=hk.Store()
    )
    return {name: seconds(one, repeats=2, clock=time.process_time) for name, one in work.items()}


def stored_timings(folder, count):
    fill(path := folder / f"{count}.db", count // 10)
    workspace = hk.Workspace({"a": lambda turn: "ok"}, store=folder / f"desk{count}.db")
    for number in range(count):
        workspace.post("General", f"Message {number}", labels={"truth": "a", "half": number % 2})
    work = {
        f"a store's {name}()": lambda name=name: getattr(hk.read_history(path), name)()
        for name in ("messages", "answers", "turns_to_quorum")
    }
    work["routes()"] = lambda: hk.read_history(workspace.store).routes("half")
    work["hk.replay of routes"] = lambda: hk.replay(workspace.store, {"minimum_confidence": 1})
    return {name: seconds(one, repeats=2, clock=time.process_time) for name, one in work.items()}


def growth():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small = timings(folder, 100, 3)
        pairs = {
            "10x the debates": (small, timings(folder, 1000, 3)),
            "10x the rounds": (small, timings(folder, 100, 30)),
            "10x the stored rows": (stored_timings(folder, 100), stored_timings(folder, 1000)),
        }
    for what, (before, after) in pairs.items():
        ratios = sorted(((after[name] / before[name], name) for name in before), reverse=True)
        worst = ", ".join(f"{ratio:.1f}x for {name}" for ratio, name in ratios[:3])
        report(f"{len(ratios)} readers and analyses of a history at {what}", worst, "at most 12x")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("message_frame", "growth"):
        globals()[part]()
