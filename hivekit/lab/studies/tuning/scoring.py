"""Scoring candidates, never on a room that they were fitted on, and ranking them by a goal."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from hivekit.core.values import Policy
from hivekit.host.limits import LimitReached
from hivekit.lab.arms.base import Arm
from hivekit.lab.arms.fittable import Fittable, SharedFits
from hivekit.lab.questions import Seen
from hivekit.lab.rooms import Rooms
from hivekit.lab.rooms.chunk import Floats, Ints
from hivekit.lab.studies.results import Results
from hivekit.lab.studies.results.measures import graded_rooms
from hivekit.lab.verdicts import ScoreTable

Part = TypeVar("Part", bound=Policy)

FOLDS = 5
HOPELESS = -1e9
"""The merit of settings that could not be scored."""


@dataclass(frozen=True, eq=False)
class Score:
    """How one candidate did."""

    correct: Floats
    figures: dict[str, float]
    """Accuracy with its interval, and the means of calls, rounds and whatever else is known."""
    possible: tuple[float, float]
    """The least and most that its accuracy could be, once any missing rooms are scored."""


def having_seen_nothing(policy: Part) -> Part:
    """An arm with no memory of rooms, nor any in its parts, for a caller who says what was seen."""
    blank = {name: Seen() for name, value in policy if isinstance(value, Seen)}
    parts = {name: having_seen_nothing(part) for name, part in policy if hasattr(part, "seen")}
    return policy.model_copy(update=blank | parts)


class FoldScorer:
    """A fittable arm is scored fold by fold, each time fitted on the other folds."""

    def __init__(self, rooms: Rooms, compare: Callable[[Rooms, Mapping[str, Arm]], Results]):
        self._graded = graded_rooms(rooms)
        self.clusters = None if rooms.clusters is None else rooms.clusters[self._graded]
        self._rooms, self._compare = rooms, compare
        self._folds: list[tuple[Ints, SharedFits, Rooms]] = []

    def score(self, arms: Sequence[Arm]) -> list[Score]:
        """Score several arms of one class in one run, so that an executor has work to share."""
        if not arms:
            return []
        whole = (np.arange(len(self._rooms)), SharedFits(self._rooms), self._rooms)
        folds = self._dealt() if isinstance(arms[0], Fittable) else [whole]
        correct = np.empty((len(arms), len(self._rooms)))
        sums = []
        for positions, fits, test in folds:
            # The hold-out warns of what an arm had seen before. Once is enough.
            named = {str(at): having_seen_nothing(fits.fitted(arm)) for at, arm in enumerate(arms)}
            results = self._compare(test, named)
            if not results.complete:
                raise LimitReached(results.notes[0])
            correct[:, positions] = [results.correct(name) for name in named]
            sums.append(results.score_table().spends * len(test))
        means = pd.concat(sums).groupby(level=0, sort=False).sum(min_count=len(folds))
        means /= len(self._rooms)
        return [
            self._score(correct[at, self._graded], dict(means.iloc[at])) for at in range(len(arms))
        ]

    def _score(self, correct: Floats, means: dict[str, float]) -> Score:
        table = ScoreTable({"trial": correct}, self.clusters)
        share, missing = table.score("trial"), table.missing("trial")
        figures = {"accuracy": share.value, "low": share.low, "high": share.high}
        gaps = {"missing": missing} if missing else {}
        return Score(correct, figures | means | gaps, table.possible("trial"))

    def _dealt(self) -> list[tuple[Ints, SharedFits, Rooms]]:
        if not self._folds:
            fold_of = self._rooms.fold_numbers(FOLDS)
            for fold in np.unique(fold_of):
                inside, outside = np.flatnonzero(fold_of == fold), np.flatnonzero(fold_of != fold)
                fits = SharedFits(self._rooms.take(outside))
                self._folds.append((inside, fits, self._rooms.take(inside)))
        return self._folds


@dataclass(frozen=True)
class Goal:
    """The most accuracy within a budget, or a given accuracy for the least.

    A room that has no score counts against its candidate, so that failing gains nothing.
    """

    cost: str
    caps: Mapping[str, float]
    """The most that the mean of some spends may be."""
    target: Score | None
    """The score of the arm to match, if there is one."""
    tolerance: float
    clusters: Ints | None

    def merits(self, score: Score) -> tuple[float, float]:
        """A candidate's merit, and the most that its missing rooms could make of it.

        Higher is better. Whatever meets the goal is above 0, and whatever misses it below.
        """
        if math.isnan(score.figures["accuracy"]):
            return HOPELESS, math.inf
        excess = np.max([0, *(score.figures[spend] / cap - 1 for spend, cap in self.caps.items())])
        if math.isnan(excess):
            return HOPELESS, HOPELESS
        if excess:
            # The cap is a limit and matching is a wish, so to miss the cap is worse.
            return -2 - float(excess), -2 - float(excess)
        if self.target is None:
            return score.possible
        cost = score.figures.get(self.cost, math.nan)
        worst = self._matching(score.correct, self.target.correct, cost)
        if not np.isnan(score.correct + self.target.correct).any():
            return worst, worst
        luckiest = np.nan_to_num(score.correct, nan=1), np.nan_to_num(self.target.correct)
        return worst, self._matching(*luckiest, cost)

    def _matching(self, scores: Floats, target: Floats, cost: float) -> float:
        """By cheapness if shown, one-sided at 95%, to match the target. Else by the shortfall."""
        table = ScoreTable({"trial": scores, "target": target}, self.clusters)
        low = table.difference("trial", "target", confidence=0.9).assured[0]
        if not low >= -self.tolerance:
            return -1.0 if math.isnan(low) else low + self.tolerance
        return HOPELESS if math.isnan(cost) else 1 / (1 + cost)
