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

    Binomial tests go down the levels until one fails, so they need no correction. Two such runs
    share the risk, lest one unlucky level end it all. If the first reaches the second, that has
    the whole risk.
    """
    from scipy.special import bdtr

    answers, wrong = np.array(calibration.counts).T
    p_values, half = np.asarray(bdtr(wrong, answers, max_error), float), (1 - confidence) / 2
    first, second = _starts(calibration, max_error, half)

    def passed(start: int, stop: int | None, risk: float) -> range:
        return range(start, start + np.append(p_values[start:stop] <= risk, False).argmin())

    early = passed(first, second, half)
    late = passed(second, None, half * (1 + (early.stop == second)))
    return max([*early, *late], default=None)


def _starts(calibration: Calibration, max_error: float, risk: float) -> tuple[int, int]:
    """The level that is likeliest to pass, and one halfway from it to the last that should."""
    shares, errors = np.array(calibration.foreseen).T
    answers = shares * calibration.questions
    enough = answers >= 1.5 * math.log(risk) / math.log(1 - max_error)
    enough[-1] = True
    safest = int(np.where(enough, (max_error - errors) * np.sqrt(answers), -np.inf).argmax())
    last = max(safest, int(np.count_nonzero(errors <= max_error)) - 1)
    return safest, (safest + last + 1) // 2
