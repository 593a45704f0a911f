"""Recorded rooms for tests: written out as ballots, or drawn from a seed."""

import numpy as np
import pandas as pd

import hivekit as hk
from hivekit.lab.rooms import RecordedRooms

LETTERS = "ABCDEFGHIJ"
PEERS = [
    "Llama-3.1-8B-Instruct",
    "Yi-34B",
    "mathstral-7B",
    "Mixtral-8x7B-Instruct-v0.1",
    "Phi-3-mini-4k-instruct",
]
"""The five models of near-equal strength in the MMLU-Pro answers."""


def ballots(*rooms, options=4, **extra):
    """A room for each string such as "AAB-": one letter a member, a dash abstains, A is right."""
    return RecordedRooms(
        ids=[f"q{number}" for number in range(len(rooms))],
        members=[f"m{number}" for number in range(len(rooms[0]))],
        labels=LETTERS[:options],
        options=np.tile(np.arange(options), (len(rooms), 1)),
        truth=np.zeros(len(rooms), dtype=int),
        answers=[[LETTERS.find(letter) for letter in room] for room in rooms],
        **extra,
    )


def drawn(size=60, members=5, seed=0, *, probabilities=False, blank=0.15):
    """Rooms with 2 to 5 options, blanks, costs, and three subjects that each have an expert."""
    rng = np.random.default_rng(seed)
    n_options = rng.integers(2, 6, size)
    offered = np.arange(5) < n_options[:, None]
    truth = rng.integers(n_options)
    subject = rng.integers(3, size=size)
    knows = rng.random((size, members)) < np.where(subject[:, None] == range(members), 0.85, 0.3)
    answers = np.where(knows, truth[:, None], rng.integers(n_options[:, None], size=knows.shape))
    answers[rng.random(answers.shape) < blank] = -1
    stated = None
    if probabilities:
        stated = rng.integers(1, 4, (size, members, 5)) * np.where(offered, 1.0, np.nan)[:, None]
        stated /= np.nansum(stated, axis=2, keepdims=True)
        stated[rng.random(answers.shape) < 0.2] = np.nan
    return RecordedRooms(
        ids=[f"q{seed}-{number}" for number in range(size)],
        members=[f"m{number}" for number in range(members)],
        labels=LETTERS[:5],
        options=np.where(offered, np.arange(5), -1),
        truth=truth,
        answers=answers,
        probabilities=stated,
        subjects=np.array(["art", "law", "maths"])[subject],
        costs=rng.integers(1, 4, answers.shape) * 4.0 ** np.arange(members),
    )


def decide(rooms, arm):
    """One arm's rows, which both engines must agree on."""
    fast, readable = (hk.compare(rooms, arm, engine=engine) for engine in ("compiled", "readable"))
    pd.testing.assert_frame_equal(fast.to_frame(), readable.to_frame())
    return fast.to_frame()
