"""read_answers against a bare pandas.read_csv, how the readers grow, and how soon they refuse."""

import gzip
import json
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

import hivekit as hk
from hivekit.core.sizes import MAX_FILE_BYTES, TooLarge
from tests.benchmarks.timing import report, seconds

MODELS = 10
QUESTIONS = 100_000


def answers():
    rng = np.random.default_rng(0)
    letters = np.array(list("ABCD"))
    shares = rng.dirichlet(np.ones(4), QUESTIONS * MODELS)
    return pd.DataFrame(
        {
            "question_id": np.repeat([f"q{number:06}" for number in range(QUESTIONS)], MODELS),
            "subject": np.repeat(rng.choice(["law", "maths", "biology"], QUESTIONS), MODELS),
            "n_options": 4,
            "model": np.tile([f"model-{number}" for number in range(MODELS)], QUESTIONS),
            "gold": np.repeat(rng.choice(letters, QUESTIONS), MODELS),
            "answer": letters[shares.argmax(axis=1)],
            **{f"p_{letter}": shares[:, at] for at, letter in enumerate(letters)},
        }
    )


def cpu_seconds(read, path, repeats=3):
    return seconds(lambda: read(path), repeats=repeats, clock=time.process_time)


def refuse(path):
    with suppress(TooLarge):
        hk.read_answers(path)
        raise AssertionError(f"{path} was accepted")


def small_sources(folder, questions):
    """Each reader, with a file of this many questions for it."""
    numbers = np.arange(questions)
    asked = pd.DataFrame({"id": numbers, "question": [f"What is twice {n}?" for n in numbers]})
    long = asked.assign(gold=2 * numbers).merge(pd.Series(["a", "b"], name="model"), how="cross")
    replies = [
        f"Adding it to itself, try {n} gives {2 * (n // 2)}.\n#### {n}" for n in range(len(long))
    ]
    tables = {
        "replies.csv": (hk.read_answers, long.assign(reply=replies, confidence=0.5)),
        "samples.csv": (
            hk.read_answers,
            long.merge(pd.Series(range(10), name="sample"), how="cross").assign(answer=4),
        ),
        "scores.csv": (hk.read_scores, asked.assign(small=numbers % 2 == 0, big=True)),
        "tasks.csv": (hk.read_tasks, asked.assign(options="odd|even", gold="even")),
    }
    for name, (read, table) in tables.items():
        table.to_csv(folder / name, index=False)
        yield read, folder / name
    long.assign(answer=4).to_excel(folder / "answers.xlsx")
    yield hk.read_answers, folder / "answers.xlsx"
    scored = [
        {
            "id": n,
            "input": f"{n}?",
            "target": str(n),
            "scores": {"s": {"value": "C", "answer": f"{n}."}},
        }
        for n in range(questions)
    ]
    log = {"eval": {"task": "t", "model": "a"}, "samples": scored}
    (folder / "inspect.json").write_text(json.dumps(log))
    lines = (
        {"doc_id": n, "target": n, "filtered_resps": [str(n)], "em": n % 2}
        for n in range(questions)
    )
    (folder / "harness.jsonl").write_text("\n".join(map(json.dumps, lines)))
    yield from ((hk.read_answers, folder / name) for name in ("inspect.json", "harness.jsonl"))


def growth(folder):
    small, large = (
        {
            (read.__name__, path.name): cpu_seconds(read, path, 2)
            for read, path in small_sources(folder, size)
        }
        for size in (1_000, 10_000)
    )
    for (reader, name), taken in large.items():
        measured = f"{taken / small[reader, name]:.1f}x ({taken:.2f} s)"
        report(f"`{reader}` on {name}, 10,000 questions against 1,000", measured, "12x")


def main(folder):
    growth(folder)
    table = answers()
    tables = {
        "letters": table.iloc[:, :6],
        "probabilities to 4 places": table.round(4),
        "probabilities to 17 places": table,
    }
    for kind, rows in tables.items():
        csv.write_csv(
            pa.table(rows), folder / "answers.csv", csv.WriteOptions(quoting_style="none")
        )
        ours, bare = (
            cpu_seconds(r, folder / "answers.csv") for r in (hk.read_answers, pd.read_csv)
        )
        measured = f"{ours / bare:.1f}x ({ours:.2f} s against {bare:.2f} s)"
        report(f"`read_answers` against `read_csv`, 1,000,000 rows of {kind}", measured, "5x")

    (folder / "deep.json").write_text("[" * 1_000_000)
    # Many small parts, so that the file does not state its whole size.
    (folder / "large.csv.gz").write_bytes(gzip.compress(b"a" * 2**24) * (MAX_FILE_BYTES // 2**23))
    for name, what in [("deep.json", "JSON 1,000,000 deep"), ("large.csv.gz", "4 GiB, gzipped")]:
        report(f"Refusing {what}", f"{cpu_seconds(refuse, folder / name, 1):.2f} s", "quick")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
