"""One small table of answers, and helpers to save and compare it."""

import io
from pathlib import Path

import pandas as pd

import hivekit as hk

FIXTURES = Path(__file__).parent / "fixtures"

CLEAN = """\
question_id,subject,n_options,model,gold,answer,cost,p_A,p_B,p_C
007,café,3,ana,B,B,0.25,0.2,0.7,0.1
007,café,3,bo,B,A,1.5,0.5,0.25,0.25
7,law,2,ana,A,,0.5,,,
7,law,2,bo,A,A,0.125,0.9,0.1,
"""


def frame(text=CLEAN):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


def save(folder, content, name="answers.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def column(rooms, name):
    return [None if pd.isna(value) else value for value in rooms.to_frame()[name]]


def is_clean(rooms):
    return rooms.fingerprint == hk.read_answers(frame()).fingerprint


def notes(rooms):
    return " ".join(rooms.notes)
