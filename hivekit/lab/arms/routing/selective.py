"""Abstaining where an arm is likely to be wrong, so that its errors stay under a bound."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from hivekit.core.errors import InputError
from hivekit.core.values import Value
from hivekit.lab.arms.base import Arm, Decision, SearchSpace
from hivekit.lab.arms.custom import HeldArm
from hivekit.lab.arms.fittable import Fittable
from hivekit.lab.arms.playing import Played, play
from hivekit.lab.arms.routing.budgets import FEWEST_QUESTIONS
from hivekit.lab.arms.routing.features import Asked
from hivekit.lab.arms.routing.forecasts import FOLDS, Forecast, log_odds
from hivekit.lab.questions import fold_numbers, text_keys
from hivekit.lab.rooms import Room, Rooms, require
from hivekit.lab.rooms.chunk import Floats
from hivekit.lab.verdicts import NoVerdict

_CALIBRATION_SHARE = 0.6
_CUTS = 50


class Calibration(Value):
    """For each level of sureness from the highest down, the answers that reach it."""

    levels: tuple[float, ...]
    foreseen: tuple[float, ...]
    """The error among them, as expected before calibrating."""
    counts: tuple[tuple[int, int], ...]
    """How many calibration answers reach it, and how many of those are wrong."""
    questions: int

    @classmethod
    def of(cls, expected: Floats, sureness: Floats, wrong: Any, questions: int) -> Self:
        """``expected`` is the sureness of answers on other rooms, which fixes the levels."""
        cuts = np.quantile(expected, np.linspace(0, 1, _CUTS + 1)[1:-1], method="lower")
        levels = np.unique([0.0, *(cuts - 1e-9)])[::-1]
        sure, reach = (one >= levels[:, None] for one in (expected, sureness))
        errors = 1 - (sure @ expected) / sure.sum(axis=1)
        return cls(
            levels=levels.tolist(),
            foreseen=errors.round(5).tolist(),
            counts=np.column_stack([reach.sum(axis=1), (reach & wrong).sum(axis=1)]).tolist(),
            questions=questions,
        )


@lru_cache(maxsize=256)
def certified(calibration: Calibration, max_error: float, confidence: float) -> int | None:
    """The lowest level whose error is shown to be within the bound, if any is.

    The levels are tested downwards by the exact binomial test until one fails, so that the tests
    need no correction (Learn then Test: Angelopoulos et al., arXiv:2110.01052). They start at the
    level that is likeliest to pass, which is chosen without looking at the calibration's errors.
    """
    from scipy.special import bdtr

    answers, wrong = np.array(calibration.counts).T
    errors = np.array(calibration.foreseen)
    enough = answers >= math.log(1 - confidence) / math.log(1 - max_error)
    start = int(np.where(enough, (max_error - errors) * np.sqrt(answers), -np.inf).argmax())
    passes = bdtr(wrong[start:], answers[start:], max_error) <= 1 - confidence
    run = int(np.append(passes, False).argmin())
    return start + run - 1 if run else None


class Sureness(Value):
    """A logistic model of whether the held arm's answer is right."""

    members: tuple[str, ...]
    forecast: Forecast
    weights: tuple[float, ...]
    """The bias, the question's forecast, and then each sign of :func:`_signs`."""

    @classmethod
    def learn(cls, played: Sequence[Played], members: Sequence[str]) -> tuple[Self, Floats]:
        """The model, and how sure it is of each of these answers."""
        from sklearn.linear_model import LogisticRegression

        questions = [Asked.in_room(one.room) for one in played]
        scores = np.array([one.score for one in played])
        labels = [question.text or str(at) for at, question in enumerate(questions)]
        folds = fold_numbers(text_keys(labels), FOLDS, 0)
        forecast, held_out = Forecast.learn(questions, scores[:, None], folds)
        signs = [_signs(one.room, one.decision, members) for one in played]
        rows = np.column_stack([log_odds(held_out), signs])
        # Each answer is a right row and a wrong row, weighted by its score and never quite 0.
        model = LogisticRegression(C=0.3).fit(
            np.vstack([rows, rows]),
            np.repeat([1, 0], len(rows)),
            np.concatenate([scores, 1 - scores]) + 1e-3,
        )
        weights = np.append(model.intercept_, model.coef_).tolist()
        learnt = cls(members=tuple(members), forecast=forecast, weights=weights)
        return learnt, model.predict_proba(rows)[:, 1]

    def of(self, room: Room, decision: Decision) -> float:
        """The chance that this decision is right."""
        (forecast,) = log_odds(self.forecast.chances([Asked.in_room(room)]))
        odds = np.dot(self.weights, [1, *forecast, *_signs(room, decision, self.members)])
        return float(1 / (1 + np.exp(-np.clip(odds, -30, 30))))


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
            return self.model_copy(update={"arm": _unfitted(arm).fit(practice)})
        if arm.share_seen(calibration):
            raise InputError(
                f"{type(arm).__name__} was chosen on these rooms, so no bound can be shown on "
                "them. Fit Selective on other rooms."
            )
        return self

    def learn(self, rooms: Rooms) -> SelectiveFit:
        practice, calibration = _parts(rooms)
        rehearsed = _answered(play(self.arm, practice))
        if len(rehearsed) < FEWEST_QUESTIONS:
            raise InputError(
                f"{type(self.arm).__name__} answered only {len(rehearsed)} of the "
                f"{len(practice):,} rooms that Selective learns from. Give more rooms."
            )
        sureness, expected = Sureness.learn(rehearsed, sorted(rooms.members))
        # The test needs independent rows, so a question counts once.
        clusters = (
            np.arange(len(calibration)) if calibration.clusters is None else calibration.clusters
        )
        calibration = calibration.take(np.unique(clusters, return_index=True)[1])
        answers = _answered(play(self.arm, calibration))
        sureness.forecast.chances([Asked.in_room(one.room) for one in answers])
        sure = np.array([sureness.of(one.room, one.decision) for one in answers])
        # A partial score is wrong by lot, which keeps the binomial test exact.
        wrong = np.random.default_rng(0).random(len(answers)) >= [one.score for one in answers]
        counted = Calibration.of(expected, sure, wrong, len(calibration))
        return SelectiveFit(sureness=sureness, calibration=counted)

    def decide(self, room: Room) -> Decision:
        given = self.arm.decide(room)
        decision = given if isinstance(given, Decision) else Decision(given)
        if decision.option is None or decision.outcome not in (None, "decided", "converged"):
            return decision
        sure, level = self._fit.sureness.of(room, decision), self._level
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


def _signs(room: Room, decision: Decision, members: Sequence[str]) -> list[float]:
    """What the calls that were made say for and against a decision."""
    readings = [reading for _, reading in room.heard]
    if not readings and "record" in room.offers:
        readings = [room.peek(member) for member in room.asked]
    votes = Counter(one.favourite for one in readings if one.favourite is not None)
    backing, calls = votes.pop(decision.option or "", 0), len(readings) or 1
    agree = Counter(one.member for one in readings if one.favourite == decision.option)
    asked = Counter(one.member for one in readings)
    stated = [
        one.probabilities.get(decision.option or "", 0.0) for one in readings if one.probabilities
    ]
    return [
        *(agree[member] / (asked[member] or 1) for member in members),
        *(0.5 * bool(asked[member]) for member in members),
        3 * backing / calls,
        3 * max(votes.values(), default=0) / calls,
        math.log1p(len(votes)),
        math.log1p(room.calls),
        math.log1p(room.rounds),
        float(log_odds(np.array(stated)).mean()) if stated else 0.0,
    ]
