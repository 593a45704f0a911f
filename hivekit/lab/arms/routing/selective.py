"""Abstaining where an arm is likely to be wrong, so that its errors stay under a bound."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from hivekit.core.errors import InputError
from hivekit.core.values import Value
from hivekit.lab.arms.base import Arm, Decision, SearchSpace
from hivekit.lab.arms.custom import HeldArm
from hivekit.lab.arms.fittable import Fittable
from hivekit.lab.arms.playing import Played, play
from hivekit.lab.arms.routing.budgets import FEWEST_QUESTIONS, Budgeted
from hivekit.lab.arms.routing.calibration import Calibration, certified
from hivekit.lab.arms.routing.features import QuestionText
from hivekit.lab.arms.routing.sureness import Sureness
from hivekit.lab.rooms import Room, Rooms, require
from hivekit.lab.verdicts import NoVerdict

_CALIBRATION_SHARE = 0.75


class SelectiveFit(Value):
    sureness: Sureness
    calibration: Calibration


class Selective(Fittable, tag="Selective", positional=("arm",)):
    """Gives an arm's answer only where it is sure enough, so that errors stay under a bound.

    With probability ``confidence`` over the training questions, the error among its answers to new
    questions that are drawn as those were is at most ``max_error``. This holds for any number of
    training questions: with too few, it answers none. It makes no call of its own.

    >>> careful = hk.arms.Selective(hk.arms.Weighted(), max_error=0.1).fit(train)
    >>> hk.compare(test, careful).summary()[["decided", "error_rate"]]
    """

    fit_settings: ClassVar[tuple[str, ...]] = ("arm",)
    holds_back: ClassVar[bool] = True

    arm: HeldArm
    """The arm whose answers are given or held back. If it learns, it is fitted here too."""
    max_error: float = Field(default=0.1, gt=0, lt=1, json_schema_extra={"usual": [0.01, 0.5]})
    """The bound on the share of its answers that are wrong. One fit serves every value."""
    confidence: float = Field(default=0.9, ge=0.5, lt=1, json_schema_extra={"usual": [0.5, 0.99]})
    """How likely it must be that the bound holds."""
    fitted: SelectiveFit | None = Field(default=None, repr=False)
    """What :meth:`fit` learnt."""

    def fit_held(self, rooms: Rooms) -> Self:
        practice, calibration = _parts(rooms)
        arm = self.arm
        if isinstance(arm, Fittable) and (arm.fitted is None or arm.share_seen(calibration)):
            # The bound is shown on rooms that the arm has not seen, so it must forget those.
            arm = _unfitted(arm).fit(practice)
        elif arm.share_seen(calibration):
            raise InputError(
                f"{type(arm).__name__} was chosen on these rooms, so no bound can be shown on "
                "them. Fit Selective on other rooms."
            )
        return self.model_copy(update={"arm": arm.ready_for(rooms)})

    def learn(self, rooms: Rooms) -> SelectiveFit:
        practice, calibration = _parts(rooms)
        rehearsed = _answered(play(self.arm, practice))
        if len(rehearsed) < FEWEST_QUESTIONS:
            raise InputError(
                f"{type(self.arm).__name__} answered only {len(rehearsed)} of the "
                f"{len(practice):,} rooms that Selective learns from, a quarter of those given, "
                f"and {FEWEST_QUESTIONS} are needed. Give hundreds of rooms if you can."
            )
        sureness = Sureness.learn(rehearsed)
        expected = sureness.of([(one.room, one.decision) for one in rehearsed])
        # The test needs independent rows, so a question counts once.
        clusters = (
            np.arange(len(calibration)) if calibration.clusters is None else calibration.clusters
        )
        calibration = calibration.take(np.unique(clusters, return_index=True)[1])
        answers = _answered(play(self.arm, calibration))
        sure = sureness.of([(one.room, one.decision) for one in answers])
        # A partial score is wrong by lot, which keeps the binomial test exact.
        wrong = np.random.default_rng(0).random(len(answers)) >= [one.score for one in answers]
        counted = Calibration.of(expected, sure, wrong, len(calibration))
        return SelectiveFit(sureness=sureness, calibration=counted)

    def decide(self, room: Room) -> Decision:
        given = self.arm.decide(room)
        decision = given if isinstance(given, Decision) else Decision(given)
        if decision.option is None or decision.outcome not in (None, "decided", "converged"):
            return decision
        sure, level = self._fit.sureness.of([(room, decision)])[0], self._level
        why = f"{self.arm.why(room, decision)} Selective is {sure:.0%} sure of {decision.option}"
        if level is None:
            return Decision(None, "abstained", decision.episode, f"{why}. {self.describe()}")
        needed = self._fit.calibration.levels[level]
        why += f", and needs {needed:.0%} to keep errors under {100 * self.max_error:g}%."
        if sure < needed:
            return Decision(None, "abstained", decision.episode, why)
        return Decision(decision.option, decision.outcome, decision.episode, why)

    def describe(self) -> str:
        """When the fitted arm answers, and what that rests on."""
        calibration, level = self._fit.calibration, self._level
        bound = (
            f"at most {100 * self.max_error:g}% wrong with {100 * self.confidence:g}% confidence"
        )
        if level is None:
            return (
                f"Selective answers nothing: on {calibration.questions:,} calibration questions, "
                f"no share of its answers could be shown to be {bound}. Give more training rooms, "
                "a better arm, or a higher max_error."
            )
        answers, wrong = calibration.counts[level]
        return (
            f"Selective answers when it is {calibration.levels[level]:.0%} sure. It would have "
            f"answered {answers:,} of {calibration.questions:,} calibration questions, {wrong:,} "
            f"of them wrongly, so on questions like them it is {bound}."
        )

    def to_saved(self) -> Self:
        """What :func:`hivekit.save` writes, unless the held arm refuses."""
        if isinstance(self.arm, Budgeted):
            self.arm.to_saved()
        return self

    def prepare(self, rooms: Rooms) -> Self:
        super().prepare(rooms)
        if self._fit.sureness.vocabulary.has_words:
            require(rooms, "text", who="A Selective that was fitted on texts")
        if "record" in rooms.offers:
            for chunk in rooms.chunks():  # Reading them together is far quicker.
                self._fit.sureness.of_questions(QuestionText.in_chunk(chunk))
        return self

    def notes(self, rooms: Rooms) -> list[str]:
        return [*self.arm.notes(rooms), self.describe()]

    def search_space(self, rooms: Rooms) -> SearchSpace:
        # The bound is the user's to set: a search for accuracy would only loosen it.
        inner = self.arm.search_space(rooms) or {}
        return {f"arm.{path}": values for path, values in inner.items()} or {
            "max_error": [self.max_error]
        }

    @property
    def _fit(self) -> SelectiveFit:
        if self.fitted is None:
            raise self._unfitted_error()
        return self.fitted

    @property
    def _level(self) -> int | None:
        return certified(self._fit.calibration, self.max_error, self.confidence)


def _parts(rooms: Rooms) -> tuple[Rooms, Rooms]:
    """The rooms to learn on, and those to show the bound on."""
    require(rooms, "key", who="Fitting Selective")
    return rooms.split(test=_CALIBRATION_SHARE, seed=0x5E1EC7)


def _unfitted(arm: Arm) -> Any:
    blank = {
        name: type(arm).model_fields[name].get_default(call_default_factory=True)
        for name in ("fitted", "fitted_with", "seen")
    }
    held = {name: _unfitted(one) for name, one in arm.held().items() if isinstance(one, Fittable)}
    return arm.model_copy(update=blank | held)


def _answered(played: Sequence[Played]) -> list[Played]:
    if failed := [one.error for one in played if one.outcome == "error"]:
        raise NoVerdict(
            f"No bound can be shown: {len(failed):,} of {len(played):,} rooms failed. {failed[0]} "
            "Fit again when the members are well."
        )
    return [one for one in played if one.decision.option is not None and not math.isnan(one.score)]
