"""What a decision is scored against. Only the runner, training and the ceilings hold a key."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from hivekit.core.answers import canonical
from hivekit.core.errors import HivekitError, InputError

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

Judge = Callable[[str, str], float | bool]
"""A score from 0 to 1 for an answer, given the gold."""


class RoomKey(Protocol):
    """The key to one room."""

    @property
    def gold(self) -> str | None:
        """The right answer as a decision would name it, if one is known."""

    def score(self, answer: str | None, asked: Mapping[str, int]) -> float:
        """From 0 to 1, or NaN if nothing can tell. ``asked`` counts the calls to each member."""


def grade(answer: str | None, gold: str | None, judge: Judge | None = None) -> float:
    """An answer's score by the judge, or else by whether it spells the gold."""
    if gold is None:
        return math.nan
    if answer is None:
        return 0.0
    if judge is None:
        return float(answer == gold or (canonical(answer) or answer) == canonical(gold))
    about = f"the answer {answer!r:.60} and the gold {gold!r:.60}"
    remedy = "It must give True, False or a number from 0 to 1 for any two texts."
    try:
        score = judge(answer, gold)
    except HivekitError:
        raise
    except Exception as error:
        raise InputError(f"score= raised {error!r} for {about}. {remedy}") from error
    if not isinstance(score, Real | np.bool_) or not 0 <= float(score) <= 1:
        raise InputError(f"score= gave {score!r:.60} for {about}. {remedy}")
    return float(score)


def check_judge(judge: object) -> None:
    if not (judge is None or callable(judge)):
        raise InputError(f"score is {judge!r:.80}. Give a function of an answer and its gold.")


@dataclass(frozen=True, eq=False)
class Key:
    """The key to a chunk of rooms: golds, verdicts on the members' answers, or both."""

    truth: Ints
    """The slot of each room's gold, or -1 if it is none of them."""
    golds: Ints
    """The index of each room's gold among the chunk's labels, or -1 if it has none."""
    n_slots: int
    answers: Ints
    """The slot of each answer, by room, member and sample."""
    counts: Ints | None = None
    """How many samples each member has. None: all of them."""
    verdicts: Floats | None = None
    """The score of each answer, or NaN. A verdict overrules the gold."""
    judge: Judge | None = None

    @cached_property
    def graded(self) -> Flags:
        """Which rooms can be scored at all."""
        known: Flags = self.golds >= 0
        return known if self.verdicts is None else known | ~np.isnan(self.verdicts).all(axis=(1, 2))

    @cached_property
    def marks(self) -> Floats:
        """What deciding on each slot scores. Where verdicts on one answer differ, their mean."""
        by_gold = np.arange(self.n_slots) == self.truth[:, None]
        marks = np.where(self.golds[:, None] >= 0, by_gold, np.nan)
        if self.verdicts is not None:
            judged = (self.answers >= 0) & ~np.isnan(self.verdicts)
            box = np.nonzero(judged)[0] * self.n_slots + self.answers[judged]
            number = np.bincount(box, minlength=marks.size)
            total = np.bincount(box, self.verdicts[judged], marks.size)
            np.divide(total, number, out=marks.reshape(-1), where=number > 0)
        return marks

    @cached_property
    def answer_scores(self) -> Floats:
        """Each answer's score by room, member and sample: 0 for a blank, NaN if never asked."""
        marks = self.marks[np.arange(len(self.truth))[:, None, None], self.answers]
        scores = np.where(self.answers >= 0, marks, self._blank[:, None, None])
        if self.verdicts is not None:
            scores = np.where(np.isnan(self.verdicts) | (self.answers < 0), scores, self.verdicts)
        if self.counts is not None:
            scores[np.arange(scores.shape[2]) >= self.counts[:, :, None]] = np.nan
        return scores

    def scores(self, choice: Ints, asked: Ints | None, rooms: slice = slice(None)) -> Floats:
        """The score of one slot of each room, by the verdicts on the answers that were heard."""
        if self.verdicts is None:
            return np.asarray(((choice == self.truth[rooms]) & (choice >= 0)) + self._blank[rooms])
        marks = self.marks[rooms][np.arange(len(choice)), choice]
        if asked is not None:
            verdicts = self.verdicts[rooms]
            heard = np.arange(verdicts.shape[2]) < asked[..., None]
            heard = heard & (self.answers[rooms] == choice[:, None, None]) & ~np.isnan(verdicts)
            number = heard.sum(axis=(1, 2))
            np.divide(verdicts.sum(axis=(1, 2), where=heard), number, out=marks, where=number > 0)
        return np.where(choice >= 0, marks, self._blank[rooms])

    @cached_property
    def _blank(self) -> Floats:
        return np.where(self.graded, 0.0, np.nan)
