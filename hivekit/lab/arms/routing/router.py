"""One call, to the member that the question suits for its price."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from hivekit.lab.arms.base import Decision, Decisions
from hivekit.lab.arms.routing.budgets import Budgeted, Frontier, worthwhile
from hivekit.lab.arms.routing.features import QuestionText
from hivekit.lab.rooms import Chunk, Room, Rooms, require
from hivekit.lab.rooms.chunk import Flags, Floats, Ints

_RATES = 100


class RouterFit(Frontier):
    """A plan is a rate of exchange. It picks the highest chance less that rate times the price."""

    rates: tuple[float, ...]
    shares: tuple[tuple[float, ...], ...]
    """For each plan, the share of the training rooms that each member got."""

    @model_validator(mode="after")
    def _one_figure_for_each_plan(self) -> Self:
        if not len(self.costs) == len(self.rates) == len(self.shares) > 0:
            raise ValueError("costs, rates and shares need one entry for each plan")
        return self


class Router(Budgeted, tag="Router"):
    """Asks one member, chosen from the question's text, within a mean cost.

    It forecasts each member's chance of being right, and pays for a dearer one on the questions
    where that gains most. It needs only scores to learn from, and no answers.

    >>> router = hk.arms.Router(max_cost=5).fit(train)
    >>> hk.compare(test, {"router": router, "best": hk.arms.BestSolo().fit(train)})
    """

    fixed_calls: ClassVar[bool] = True

    fitted: RouterFit | None = Field(default=None, repr=False)
    """What :meth:`fit` learnt."""

    def learn(self, rooms: Rooms) -> RouterFit:
        if not (self.by_subject and rooms.subjects):
            require(rooms, "text", who="Router")
        lesson = self._lesson(rooms)
        chances, here = lesson.held_out, ~np.isnan(lesson.scores[:, :, 0])
        prices, rows = np.array(lesson.fields["prices"]), np.arange(len(chances))
        rates = _turning_points(chances, prices)
        picks = [_picks(chances, prices, np.array([rate]), here) for rate in rates]
        costs = [lesson.safe_cost(lesson.costs[rows, pick]) for pick in picks]
        plans = worthwhile(costs, [chances[rows, pick].mean() for pick in picks])
        shares = (np.bincount(picks[plan], minlength=len(prices)) / len(rows) for plan in plans)
        return RouterFit(
            **lesson.fields,
            costs=[costs[plan] for plan in plans],
            rates=rates[plans].tolist(),
            shares=[share.round(4).tolist() for share in shares],
        )

    def decide(self, room: Room) -> Decision:
        fit = self._fit
        (chances,) = fit.forecast.chances([QuestionText.in_room(room)], [room.seed])
        here = np.isin(fit.members, room.members)
        (pick,) = self._choose(chances[None], [room.seed], here[None])
        reading, best = room.ask(fit.members[pick]), np.where(here, chances, -np.inf).argmax()
        why = f"{reading.member} has a {chances[pick]:.0%} chance of being right"
        if best == pick:
            why += ", the best of any member"
        else:
            why += (
                f". {fit.members[best]} has {chances[best]:.0%}, which within the budget is not "
                f"worth {fit.prices[best]:g} against {fit.prices[pick]:g}"
            )
        return Decision(reading.favourite, reason=f"By the question, {why}.")

    def decide_chunk(self, chunk: Chunk) -> Decisions:
        columns = self._fit.columns(chunk)
        chances = self._fit.forecast.chances(QuestionText.in_chunk(chunk), chunk.seeds)
        picks = self._choose(chances, chunk.seeds, chunk.here[:, columns] & (columns >= 0))
        return Decisions.from_member(chunk, columns[picks])

    def describe(self) -> str:
        fit = self._fit
        plan, mixed = fit.mixture(self.max_cost)
        near = np.array(fit.shares[plan : plan + 2])
        shares = (1 - mixed) * near[0] + mixed * near[-1]
        lines = [
            f"{shares[at]:.0%} of questions go to {fit.members[at]}, at {fit.prices[at]:g} a call."
            for at in np.argsort(-shares, kind="stable")
            if shares[at] >= 0.005
        ]
        if self.max_cost is not None and self.max_cost < fit.costs[-1]:
            rate = fit.rates[plan + bool(mixed)]
            lines.append(f"Each unit of cost must add {100 * rate:.2g} points to the forecast.")
        return "\n".join(lines)

    def reduces_to(self, rooms: Rooms) -> str | None:
        if self.fitted is not None and self.fitted.mixture(self.max_cost) == (0, 0.0):
            shares = self.fitted.shares[0]
            if max(shares) == 1:
                return f"Solo({self.fitted.members[shares.index(1)]!r}), as it picks no other"
        return None

    def notes(self, rooms: Rooms) -> list[str]:
        if self._fit.forecast.vocabulary.has_words:
            return []
        return ["Router was fitted without the questions' text, so it goes by their subject alone."]

    @property
    def _fit(self) -> RouterFit:
        if self.fitted is None:
            raise self._unfitted_error()
        return self.fitted

    def _members_asked(self) -> Sequence[str]:
        return self._fit.members

    def _choose(self, chances: Floats, seeds: object, here: Flags) -> Ints:
        fit = self._fit
        rates = np.array(fit.rates)[fit.plans_for(seeds, self.max_cost)]
        return _picks(chances, np.array(fit.prices), rates, here)


def _picks(chances: Floats, prices: Floats, rates: Floats, here: Flags) -> Ints:
    return np.asarray(np.where(here, chances - rates[:, None] * prices, -np.inf).argmax(axis=1))


def _turning_points(chances: Floats, prices: Floats) -> Floats:
    """Rates spread evenly over the choices that they change, and one that keeps the cheapest."""
    by_price = np.argsort(prices, kind="stable")
    cheaper, dearer = (by_price[side] for side in np.triu_indices(len(prices), 1))
    apart = prices[dearer] > prices[cheaper]
    cheaper, dearer = cheaper[apart], dearer[apart]
    if not len(dearer):
        return np.zeros(1)
    sample = chances[:: 1 + len(chances) * len(dearer) // 2_000_000]
    turns = (sample[:, dearer] - sample[:, cheaper]) / (prices[dearer] - prices[cheaper])
    turns = turns[turns > 0]
    spread = np.quantile(turns, np.linspace(0, 1, _RATES)) if len(turns) else turns
    never = 1e3 / (prices[dearer] - prices[cheaper]).min()
    # Just past a turn, so that no choice hangs on a rounding. The least breaks ties by price.
    return np.unique([1e-12 / prices.max(), *np.multiply(spread, 1 + 1e-6), never])
