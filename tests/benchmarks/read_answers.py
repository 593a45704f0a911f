"""read_answers on 1,000,000 rows against a bare pandas.read_csv, and how soon it refuses."""

import gzip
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


def main(folder):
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
