"""Recorded rooms with everything awkward in them, from a seed."""

import numpy as np

from hivekit.lab.rooms import RecordedRooms

AWKWARD_LABELS = ("ruled out", "ruled_out", "^2", "#1", "(x -5)", "`é`")


def awkward_rooms(count, members, seed=0, *, probabilities=True, gap=60, blanks=0.2):
    """Two to six options with odd names, blanks, costs, and answers that are not the mode."""
    rng = np.random.default_rng(seed)
    slots = len(AWKWARD_LABELS)
    sizes = rng.integers(2, slots + 1, count)[:, None]
    answers = rng.integers(0, sizes, (count, members))
    return RecordedRooms(
        ids=np.arange(count),
        members=[f"model {number}" for number in range(members)],
        labels=AWKWARD_LABELS,
        options=np.where(np.arange(slots) < sizes, np.arange(slots), -1),
        truth=rng.integers(0, sizes[:, 0]),
        answers=np.where(rng.random((count, members)) < blanks, -1, answers),
        probabilities=rng.dirichlet(np.ones(slots), (count, members)) if probabilities else None,
        costs=rng.integers(1, 9, (count, members)).astype(float),
        gap=gap,
    )
