"""Scoring candidates on the search rooms, never on a room that they were fitted on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hivekit.core.errors import InputError
from hivekit.host.limits import LimitReached
from hivekit.lab import statistics
from hivekit.lab.arms.base import Arm
from hivekit.lab.arms.fittable import Fittable, SharedFits
from hivekit.lab.arms.seen import Seen
from hivekit.lab.results import Results
from hivekit.lab.rooms import Rooms, draws
from hivekit.lab.rooms.chunk import Floats, Ints
from hivekit.lab.verdicts.table import SPENDS

FOLDS = 5


@dataclass(frozen=True, eq=False)
class Score:
    """How one candidate did."""

    correct: Floats
    figures: dict[str, float]
    """Accuracy with its interval, and the means of calls, rounds and whatever else is known."""


class Scorer:
    """A fittable arm is scored fold by fold, each time fitted on the other folds."""

    def __init__(self, rooms: Rooms, compare: Callable[[Rooms, Mapping[str, Arm]], Results]):
        self.clusters = rooms.clusters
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
            named = {str(at): fits.fitted(arm).replace(seen=Seen()) for at, arm in enumerate(arms)}
            results = self._compare(test, named)
            if not results.complete:
                raise LimitReached(results.notes[0])
            correct[:, positions] = [results.correct(name) for name in named]
            sums.append(results.summary().filter(SPENDS) * len(test))
        means = pd.concat(sums).groupby(level=0, sort=False).sum(min_count=len(folds))
        means /= len(self._rooms)
        return [self._score(correct[at], dict(means.iloc[at])) for at in range(len(arms))]

    def _score(self, correct: Floats, means: dict[str, float]) -> Score:
        share = statistics.proportion(correct, self.clusters)
        figures = {"accuracy": share.value, "low": share.low, "high": share.high}
        return Score(correct.astype(np.float16), figures | means)

    def _dealt(self) -> list[tuple[Ints, SharedFits, Rooms]]:
        if not self._folds:
            keys = draws.salted(draws.name_keys(self._rooms.questions), "fold")
            fold_of = np.unique(keys, return_inverse=True)[1] % FOLDS
            if not fold_of.any():
                raise InputError("One question is too few to fit on and to score. Use more rooms.")
            for fold in np.unique(fold_of):
                inside, outside = np.flatnonzero(fold_of == fold), np.flatnonzero(fold_of != fold)
                fits = SharedFits(self._rooms.take(outside))
                self._folds.append((inside, fits, self._rooms.take(inside)))
        return self._folds
