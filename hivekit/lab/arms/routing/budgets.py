"""What a router and a cascade share: one fit that serves every budget."""

import warnings
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field

from hivekit.core.errors import InputError
from hivekit.core.values import Value
from hivekit.host.routers.embedding import DEFAULT_MODEL
from hivekit.lab.arms.base import SearchSpace, require_members
from hivekit.lab.arms.fittable import Fittable
from hivekit.lab.arms.routing import curves
from hivekit.lab.arms.routing.features import QuestionText
from hivekit.lab.arms.routing.forecasts import FOLDS, Forecast, lots
from hivekit.lab.rooms import Chunk, Rooms, require
from hivekit.lab.rooms.chunk import Floats, Ints
from hivekit.lab.verdicts.caveats import SeenRoomsWarning, seen_caveat

FEWEST_QUESTIONS = 10
_MOST_TRAINING_ROOMS = 20_000
_ROOMS_TO_PRICE = 200
_CURVE_POINTS = 41
_LOT_SALT, _LOTS = 0x6275646765, 2**20
_MARGIN = 0.5
"""Standard errors kept in hand. New rooms then show a clear overspend less than 1 time in 20."""


class Frontier(Value):
    """What a fit knows, with the costs of its plans from the cheapest up."""

    members: tuple[str, ...]
    prices: tuple[float, ...]
    """The mean cost of a call to each member, or 1 where the rooms had no costs."""
    priced: bool
    forecast: Forecast
    costs: tuple[float, ...]

    def mixture(self, max_cost: float | None) -> tuple[int, float]:
        """The dearest plan within a budget, and the share of rooms that can have the next one."""
        last = len(self.costs) - 1
        place = last if max_cost is None else np.interp(max_cost, self.costs, range(last + 1))
        return int(place), float(place % 1)

    def plans_for(self, seeds: Any, max_cost: float | None) -> Ints:
        """The plan of each room, drawn from its seed."""
        plan, share = self.mixture(max_cost)
        return np.asarray(plan + (lots(seeds, _LOT_SALT, _LOTS) < share * _LOTS))

    def columns(self, chunk: Chunk) -> Ints:
        """Where each of these members is in a chunk, or -1."""
        places = {name: place for place, name in enumerate(chunk.members)}
        return np.array([places.get(name, -1) for name in self.members])


@dataclass(frozen=True)
class Lesson:
    """Training rooms as arrays by room and member, with the members in alphabetical order."""

    chunk: Chunk
    columns: Ints
    scores: Floats
    """By sample too, and NaN where there is none."""
    costs: Floats
    held_out: Floats
    """Each member's chance of being right, as forecast without that question."""
    questions: int
    fields: dict[str, Any]
    """Those of a :class:`Frontier`, less its costs."""

    def safe_cost(self, costs: Floats) -> float:
        """A plan's mean cost, with a margin for the luck of these questions."""
        return float(round(costs.mean() + _MARGIN * costs.std() / np.sqrt(self.questions), 12))


def worthwhile(costs: Sequence[float], scores: Sequence[float]) -> list[int]:
    """The plans that beat every cheaper one, from the cheapest up."""
    kept: list[int] = []
    for plan in sorted(range(len(costs)), key=lambda plan: (costs[plan], -scores[plan])):
        if not kept or scores[plan] > scores[kept[-1]]:
            kept.append(plan)
    return kept


class Budgeted(Fittable):
    """An arm that is as accurate as it can be within a mean cost."""

    fit_settings: ClassVar[tuple[str, ...]] = ("features", "by_subject", "estimator", "max_calls")

    max_cost: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """The most that a room may cost on average, in the unit of the training rooms' costs, or in
    calls if they have none. None: no limit. One fit serves every value."""
    features: Literal["lexical", "embedding"] = "lexical"
    """How a question is read: by its words and shape, or by a sentence embedding too, which needs
    the `embed` extra."""
    by_subject: bool = True
    """Whether to learn from the rooms' subjects too. A question with none gets the likeliest."""
    estimator: Any = None
    """A scikit-learn classifier or regressor to forecast each member's score, in place of the
    logistic model. A pipeline may start from the texts. An arm with one cannot be saved."""
    fitted: Frontier | None = Field(default=None, repr=False)
    """What :meth:`fit` learnt."""

    @abstractmethod
    def describe(self) -> str:
        """What the fitted arm does at its budget, in a few lines."""

    @property
    def frontier(self) -> Frontier:
        if self.fitted is None:
            raise self._unfitted_error()
        return self.fitted

    @property
    def budget_range(self) -> tuple[float, float]:
        """The least budget that can be kept, and the one past which more would not be spent."""
        return self.frontier.costs[0], self.frontier.costs[-1]

    def curve(self, rooms: Rooms, budgets: Iterable[float] | None = None) -> pd.DataFrame:
        """Accuracy against cost on these rooms at many budgets, from this one fit.

        A row a ``budget``: the ``cost`` spent, the ``accuracy`` with its interval ``low`` to
        ``high``, and at that budget ``chance`` (the best lottery among single members) and the
        ``ceiling`` (a choice that knows who is right). ``gap_recovered`` runs from 0 at the
        cheapest member's accuracy to 1 at the best member's.

        >>> curve = hk.arms.Router().fit(train).curve(test)
        >>> curve.gap_recovered.mean()
        """
        for offer in ("record", "key"):
            require(rooms, offer, who="A curve")
        self.replace(max_cost=None).ready_for(rooms)
        chunk, priced = rooms.chunk(), self.frontier.priced
        singles = curves.Singles.of(chunk, _call_costs(chunk, priced), self._most_samples)
        if budgets is None:
            cheapest, enough = self.budget_range
            budgets = np.unique(np.linspace(cheapest, max(enough, singles.dearest), _CURVE_POINTS))
        arms = {float(one): self.replace(max_cost=float(one)).ready_for(rooms) for one in budgets}
        if not arms:
            raise InputError("budgets is empty. Give some mean costs, or leave it out.")
        decided = {budget: arm.decide_chunk(chunk.blind) for budget, arm in arms.items()}
        frame = curves.curve_frame(decided, chunk, rooms.clusters, singles, priced)
        if seen := self.share_seen(rooms):
            frame.attrs["caveat"] = seen_caveat(seen, [type(self).__name__]).text
            warnings.warn(frame.attrs["caveat"], SeenRoomsWarning, stacklevel=2)
        return frame

    def to_saved(self) -> Self:
        """What :func:`hivekit.save` writes."""
        if self.estimator is not None:
            raise InputError(
                f"This {type(self).__name__} holds your own estimator, which only a pickle could "
                "keep, and loading a pickle runs code. Fit it with estimator=None to save it."
            )
        return self

    def prepare(self, rooms: Rooms) -> Self:
        super().prepare(rooms)
        frontier, name = self.frontier, type(self).__name__
        if frontier.forecast.vocabulary.has_words:
            require(rooms, "text", who=f"A {name} that was fitted on texts")
        if self.max_cost is not None:
            if self.max_cost < frontier.costs[0] * (1 - 1e-9):
                unit = "" if frontier.priced else " call, as the training rooms had no costs"
                raise InputError(
                    f"max_cost is {self.max_cost:g}, but the cheapest member alone needs "
                    f"{frontier.costs[0]:.6g}{unit}. Give at least that."
                )
            if {"costs", "record"} <= rooms.offers:
                self._check_prices(rooms)
        require_members(self, self._members_asked(), rooms)
        return self

    def search_space(self, rooms: Rooms) -> SearchSpace:
        if self.fitted is not None:
            low, high = self.budget_range
        else:
            chunk = rooms.chunk()
            costs = _call_costs(chunk, "costs" in rooms.offers)
            prices, spread = np.nanmean(costs, axis=0), np.nanstd(costs, axis=0)
            # A fit on part of these rooms may find the cheapest member a little dearer.
            low = float((prices + 6 * spread / np.sqrt(len(costs))).min())
            high = float(max(prices.max(), low * self._most_samples))
        return {"max_cost": (low, high) if low < high else [None]}

    @property
    def _most_samples(self) -> int:
        return 1

    @abstractmethod
    def _members_asked(self) -> Sequence[str]: ...

    def _check_prices(self, rooms: Rooms) -> None:
        """Refuse rooms that are priced otherwise than training was, where no budget would hold."""
        frontier, name = self.frontier, type(self).__name__
        remedy = "so its max_cost would not hold. Fit it on rooms with the same prices."
        if not frontier.priced:
            raise InputError(f"These rooms have costs, and {name} was fitted on none, {remedy}")
        if len(rooms) < FEWEST_QUESTIONS:
            return
        chunk = rooms.take(slice(None, None, -(-len(rooms) // _ROOMS_TO_PRICE))).chunk()
        costs = pd.DataFrame(_call_costs(chunk, True), columns=list(chunk.members))
        for member, then in zip(frontier.members, frontier.prices, strict=True):
            paid = costs.get(member, pd.Series(dtype=float)).dropna()
            # A cost by the token differs from one set of questions to the next.
            leeway = 1.01 if paid.nunique() == 1 else 2
            if len(paid) >= FEWEST_QUESTIONS and not then / leeway <= paid.mean() <= then * leeway:
                was = f"{member} costs {paid.mean():g} here, and {name} was fitted at {then:g}"
                raise InputError(f"{was}, {remedy}")

    def _lesson(self, rooms: Rooms) -> Lesson:
        name = type(self).__name__
        for offer in ("record", "key"):
            require(rooms, offer, who=f"Fitting {name}")
        if self.estimator is not None and not hasattr(self.estimator, "get_params"):
            raise InputError(f"estimator is {self.estimator!r:.80}. Give one from scikit-learn.")
        rooms = rooms.take(slice(None, None, -(-len(rooms) // _MOST_TRAINING_ROOMS)))
        graded = ~np.isnan(rooms.member_scores())
        rooms = rooms.take(np.flatnonzero(graded.any(axis=1)))
        questions = len(rooms) if rooms.clusters is None else len(np.unique(rooms.clusters))
        if questions < FEWEST_QUESTIONS:
            raise InputError(
                f"{name} cannot learn from {questions} questions. Give at least "
                f"{FEWEST_QUESTIONS}, and hundreds if you can."
            )
        members = sorted(np.array(rooms.members)[graded.any(axis=0)].tolist())
        columns = np.array([rooms.members.index(member) for member in members])
        chunk, priced = rooms.chunk(), "costs" in rooms.offers
        costs = _call_costs(chunk, priced)[:, columns]
        prices = np.nanmean(costs, axis=0)
        forecast, held_out = Forecast.learn(
            [
                one if self.by_subject else QuestionText(one.text, None)
                for one in QuestionText.in_chunk(chunk)
            ],
            rooms.member_scores()[:, columns],
            rooms.fold_numbers(FOLDS, 0),
            embedding=DEFAULT_MODEL if self.features == "embedding" else None,
            estimator=self.estimator,
        )
        fields = {"members": members, "priced": priced, "forecast": forecast}
        return Lesson(
            chunk,
            columns,
            chunk.shown_key.answer_scores[:, columns],
            np.where(np.isnan(costs), prices, costs),
            held_out,
            questions,
            fields | {"prices": [float(f"{price:.9g}") for price in prices]},
        )


def _call_costs(chunk: Chunk, priced: bool) -> Floats:
    """What a call to each member costs in each room, and NaN where it is absent."""
    return np.where(chunk.here, chunk.costs if priced and chunk.costs is not None else 1, np.nan)
