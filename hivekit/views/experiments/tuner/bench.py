"""What the tuner computes: arms on the training rooms, beside baselines that are scored once."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from hivekit.core.errors import InputError, suggest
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
    """Holds the split and the pins. The held-out rooms are touched only on request."""

    def __init__(self, rooms: Rooms, extra: Mapping[str, Arm], test: float, seed: int) -> None:
        self.train, self.test = rooms.split(test, seed)
        self.extra, self.test_share, self.seed = extra, test, seed
        self.pins: dict[str, Trial] = {}
        self.looks = 0
        """How often the held-out rooms were scored. Asking again for the same is no new look."""
        self._last_look: dict[str, Arm] = {}
        self._pins_made = itertools.count(1)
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

    @property
    def pinned(self) -> dict[str, Arm]:
        return {name: pin.arm.having_seen(self.train) for name, pin in self.pins.items()}

    def pin(self, arm: Arm) -> str:
        """The name of the arm's pin, which is made unless it has one."""
        trial = self.attempt(arm)
        known = (name for name, pin in self.pins.items() if pin.arm == trial.arm)
        name = next(known, None) or f"pin {next(self._pins_made)}"
        # Replaced and not changed, since another thread may be reading them.
        self.pins = self.pins | {name: trial}
        return name

    def unpin(self, name: str) -> None:
        self.pins = {each: pin for each, pin in self.pins.items() if each != name}

    def arm_called(self, name: str) -> Arm:
        """The arm of a pin or a baseline."""
        arms = self.baselines.arms | {each: pin.arm for each, pin in self.pins.items()}
        if name not in arms:
            raise InputError(f"The table has no row {name!r}. {suggest(name, arms)}")
        return arms[name]

    def table(self, trial: Trial) -> pd.DataFrame:
        """The summary of the current arm, the baselines and the pins."""
        pins = self.pins.items()
        pinned = [pin.results.summary().rename(index={CURRENT: name}) for name, pin in pins]
        rivals = self.baselines.summary().drop(index=self.baselines.ceilings)
        return pd.concat([trial.results.summary(), rivals, *pinned])

    def curve(self, arm: Budgeted) -> pd.DataFrame:
        """A fitted arm's accuracy at every budget, which does not change as its budget moves."""
        if (fit := repr(arm.replace(max_cost=None))) not in self._curves:
            self._curves[fit] = having_seen_nothing(arm).curve(self.train)
        return self._curves[fit]

    def hold_out(self, arm: Arm) -> Results:
        """An arm, the pins and the baselines on the rooms that the tuner never showed."""
        arms = {CURRENT: self.fitted(arm), **self.pinned}
        self.looks, self._last_look = self.looks + (arms != self._last_look), arms
        return compare(self.test, {**arms, **self.baselines.arms}, progress=False)

    def on(self, rooms: Rooms, arms: Mapping[str, Arm]) -> Results:
        """Some arms on the training rooms, or on a few of them."""
        # The view itself says that these are training rooms, so no warning is wanted.
        ready = {name: having_seen_nothing(self.fitted(arm)) for name, arm in arms.items()}
        return compare(rooms, ready, progress=False)
