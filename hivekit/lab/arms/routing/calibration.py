"""The exact test by which a level of sureness is shown to keep errors under a bound.

It is Learn then Test (Angelopoulos et al.). The levels, and the order in which
they are tested, are fixed before the calibration questions are looked at.
"""

import math
from functools import lru_cache
from typing import Self

import numpy as np

from hivekit.core.values import Value
from hivekit.lab.rooms.chunk import Flags, Floats

_CUTS = 50


class Calibration(Value):
    """For each level of sureness from the highest down, the answers that reach it."""

    levels: tuple[float, ...]
    foreseen: tuple[tuple[float, float], ...]
    """The share of answers that reach it, and their error, as expected before calibrating."""
    counts: tuple[tuple[int, int], ...]
    """How many calibration answers reach it, and how many of those are wrong."""
    questions: int

    @classmethod
    def of(cls, expected: Floats, sureness: Floats, wrong: Flags, questions: int) -> Self:
        """``expected`` is the sureness of answers to other questions, which fixes the levels."""
        cuts = np.quantile(expected, np.linspace(0, 1, _CUTS + 1)[1:-1], method="lower")
        levels = np.unique([0.0, *(cuts - 1e-9)])[::-1]
        sure, reach = (one >= levels[:, None] for one in (expected, sureness))
        errors = 1 - (sure @ expected) / sure.sum(axis=1)
        return cls(
            levels=levels.tolist(),
            foreseen=np.column_stack([sure.mean(axis=1), errors]).round(5).tolist(),
            counts=np.column_stack([reach.sum(axis=1), (reach & wrong).sum(axis=1)]).tolist(),
            questions=questions,
        )


@lru_cache(maxsize=256)
def certified(calibration: Calibration, max_error: float, confidence: float) -> int | None:
    """The lowest level whose error is shown to be within the bound, if any is.

    Binomial tests go down the levels until one fails, so they need no correction.
    """
    from scipy.special import bdtr

    risk = 1 - confidence
    start = _first_tested(calibration, max_error, risk)
    answers, wrong = np.array(calibration.counts[start:]).T
    passed = int(np.append(bdtr(wrong, answers, max_error) <= risk, False).argmin())
    return start + passed - 1 if passed else None


def _first_tested(calibration: Calibration, max_error: float, risk: float) -> int:
    """Halfway to the last level that should pass: higher ones have too few answers to show it."""
    shares, errors = np.array(calibration.foreseen).T
    halfway = shares[errors <= max_error].max(initial=0) / 2
    fewest = 1.5 * math.log(risk) / math.log(1 - max_error) / calibration.questions
    return int(np.searchsorted(shares, min(1, max(halfway, fewest))))
