"""What a search found."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from hivekit.core.errors import InputError
from hivekit.lab.arms import Arm, BestSolo, Fittable
from hivekit.lab.rooms import Rooms
from hivekit.lab.rooms.base import of_questions
from hivekit.lab.statistics import Estimate
from hivekit.lab.studies.results import Results
from hivekit.lab.studies.results.results import pareto
from hivekit.lab.studies.sweep import brief, cell_name
from hivekit.lab.verdicts import Caveat

TO_MATCH = "to match"


@dataclass(frozen=True, eq=False)
class Trial:
    """One candidate of a search, and how it did."""

    settings: dict[str, Any]
    arm: Arm
    figures: dict[str, float]
    merit: float
    most_merit: float
    """If every room that it has no score for had gone its way."""


@dataclass(frozen=True, eq=False, repr=False)
class Tuned:
    """What :func:`hivekit.tune` returns. Quote ``holdout``: the trials flatter their winner.

    >>> tuned = hk.tune(hk.simulate(500), hk.arms.Hive(), {"quorum.threshold": [2, 3, 4]})
    >>> tuned.best, tuned.holdout.versus("vote")
    """

    best: Arm
    """The winning arm, fitted on all the search rooms if it is of a kind that learns."""
    winner: int
    """Its row of ``trials``."""
    holdout: Results
    """``tuned`` beside ``start`` and the baselines, on rooms that no fit or trial saw."""
    trials: pd.DataFrame
    """A row for each trial on the search rooms: its settings, accuracy and costs. A setting that
    is named like a figure has a column such as ``rounds_setting``."""
    cost: str
    """The column that the search treated as the cost."""
    rival: str | None
    """The arm that the verdict is against: the one to match, or the strongest baseline."""
    tolerance: float | None
    """How far below ``rival`` still counts as a match, if the search was to match it."""
    caveats: tuple[Caveat, ...]
    search_rooms: Rooms
    """The rooms that the trials were scored on."""
    _tried: Sequence[Trial]

    @property
    def settings(self) -> dict[str, Any]:
        """The values that the search gave the winner."""
        return self.settings_of(self.winner)

    @property
    def notes(self) -> tuple[str, ...]:
        """What to know of the search, in sentences."""
        return tuple(caveat.text for caveat in self.caveats)

    def arm(self, trial: int) -> Arm:
        """The arm of any row of ``trials``, made ready as ``best`` is."""
        return finalised(self._trial(trial).arm, self.search_rooms)

    def settings_of(self, trial: int) -> dict[str, Any]:
        """The values that any row of ``trials`` was given."""
        return dict(self._trial(trial).settings)

    @property
    def frontier(self) -> pd.DataFrame:
        """The trials that no cheaper or equally cheap trial matches, cheapest first."""
        return pareto(self.trials, self.cost)

    @property
    def verdict(self) -> str:
        """How the winner did on the held-out rooms, in a sentence or two."""
        unsettled = (caveat.text for caveat in self.caveats if caveat.kind == "missing")
        return " ".join([self._on_the_holdout(), *unsettled])

    def _trial(self, number: int) -> Trial:
        if number not in self.trials.index:
            raise InputError(f"There is no trial {number!r}. They are 0 to {len(self.trials) - 1}.")
        return self._tried[number]

    def _on_the_holdout(self) -> str:
        rows = self.holdout.summary()

        def figures(arm: str) -> str:
            row = rows.loc[arm]
            price = "" if self.cost == "calls" else f" ({self.cost} {row[self.cost]:,.4g})"
            return f"{row['accuracy']:.1%} in {row['calls']:.2f} calls{price}"

        if not self.holdout.complete:
            return "The hold-out was not finished, so there is no verdict yet."
        rooms = self.holdout.rooms
        unseen = f"{len(rooms):,} unseen rooms{of_questions(rooms)}"
        opening = f"On {unseen} it scores {figures('tuned')}"
        if self.rival is None:
            return f"{opening}. {self.holdout.accuracy('tuned').caveat}".rstrip()
        gain = self.holdout.difference("tuned", self.rival)
        return (
            f"{opening}, against {figures(self.rival)} for {self._named(self.rival)}: "
            f"{gain.value * 100:+.1f} points ({gain.low * 100:+.1f} to {gain.high * 100:+.1f}), "
            f"which is {gain.standing}."
            f"{self._match_words(gain)} {gain.caveat}"
        ).rstrip()

    def _named(self, rival: str) -> str:
        arm = self.holdout.arms[rival]
        if isinstance(arm, BestSolo) and not arm.by_subject:
            return f"{rival!r} ({arm.member_for()})"
        return brief(arm) if rival == TO_MATCH else repr(rival)

    def _match_words(self, gain: Estimate) -> str:
        if self.tolerance is None:
            return ""
        match = f"a match to within {self.tolerance * 100:.1f} points"
        if gain.assured[0] >= -self.tolerance:
            return f" That confirms {match}."
        if gain.assured[1] < -self.tolerance:
            return f" That rules out {match}."
        sample = self.holdout.score_table().sample
        return f" These {sample} {'cannot' if gain.caveat else 'are too few to'} confirm {match}."

    def __repr__(self) -> str:
        head = f"Tuned {type(self.best).__name__}: {cell_name(self.settings)}"
        asides = (caveat.text for caveat in self.caveats if caveat.kind != "missing")
        return "\n".join([head, self.verdict, *asides])


def finalised(arm: Arm, search_rooms: Rooms) -> Arm:
    """A trial's arm, fitted on all the search rooms if it learns, and marked as chosen on them."""
    fitted = arm.fit(search_rooms) if isinstance(arm, Fittable) else arm
    return fitted.prepare(search_rooms).having_seen(search_rooms)
