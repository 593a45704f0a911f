"""What the tuner computes: arms on the training rooms, beside baselines that are scored once."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from hivekit.lab.arms import Arm, baselines
from hivekit.lab.arms.fittable import SharedFits
from hivekit.lab.arms.routing.budgets import Budgeted
from hivekit.lab.rooms import Rooms
from hivekit.lab.statistics import Estimate
from hivekit.lab.studies.compare import compare
from hivekit.lab.studies.results import Results
from hivekit.lab.studies.tuning.scoring import having_seen_nothing
from hivekit.lab.verdicts import ScoreTable

CURRENT = "current"


@dataclass(frozen=True)
class Trial:
    """One arm's showing on the training rooms."""

    arm: Arm
    results: Results
    rival: str
    """The strongest baseline."""
    gain: Estimate


class Bench:
    """Holds the split, so that the held-out rooms are touched only on request."""

    def __init__(self, rooms: Rooms, extra: Mapping[str, Arm], test: float, seed: int) -> None:
        self.train, self.test = rooms.split(test, seed)
        self.extra = extra
        self.fitted = SharedFits(self.train).fitted
        self._curves: dict[str, pd.DataFrame] = {}

    @cached_property
    def baselines(self) -> Results:
        return self.on(self.train, {**baselines(self.train), **self.extra})

    def attempt(self, arm: Arm) -> Trial:
        results = self.on(self.train, {CURRENT: arm})
        own, rivals = results.score_table(), self.baselines.score_table()
        rival = rivals.ranked(rivals.contenders)[0]
        pair = ScoreTable({CURRENT: own.entry(CURRENT), rival: rivals.entry(rival)}, own.questions)
        gain = pair.difference(CURRENT, rival)
        return Trial(results.arms[CURRENT], results, rival, gain)

    def table(self, trial: Trial, pins: Mapping[str, Trial]) -> pd.DataFrame:
        """The summary of the current arm, the baselines and the pins."""
        pinned = [pin.results.summary().rename(index={CURRENT: name}) for name, pin in pins.items()]
        rivals = self.baselines.summary().drop(index=self.baselines.ceilings)
        return pd.concat([trial.results.summary(), rivals, *pinned])

    def curve(self, arm: Budgeted) -> pd.DataFrame:
        """A fitted arm's accuracy at every budget, which does not change as its budget moves."""
        if (fit := repr(arm.replace(max_cost=None))) not in self._curves:
            self._curves[fit] = having_seen_nothing(arm).curve(self.train)
        return self._curves[fit]

    def hold_out(self, arms: Mapping[str, Arm]) -> Results:
        """Some arms and the baselines on the rooms that the tuner never showed."""
        fitted = {name: self.fitted(arm) for name, arm in arms.items()}
        return compare(self.test, {**fitted, **self.baselines.arms}, progress=False)

    def on(self, rooms: Rooms, arms: Mapping[str, Arm]) -> Results:
        """Some arms on the training rooms, or on a few of them."""
        # The view itself says that these are training rooms, so no warning is wanted.
        ready = {name: having_seen_nothing(self.fitted(arm)) for name, arm in arms.items()}
        return compare(rooms, ready, progress=False)
