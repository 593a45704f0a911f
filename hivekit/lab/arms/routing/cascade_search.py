"""Finds whom a cascade should ask, in what order, and when it should stop, for every budget.

A plan's worth is its accuracy less its cost at some rate of exchange. For one order of calls the
best places to stop follow by backward induction, at all rates at once. Orders are improved one
change at a time, and a change must gain more than noise would.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hivekit.core.values import Value
from hivekit.lab.arms.routing.agreement import Replies, gain_terms
from hivekit.lab.rooms.chunk import Floats, Ints

Order = tuple[int, ...]

_ALWAYS = -100.0
"""A least gain that every room exceeds."""
_RATES = 24
_GAIN_PENALTY = 0.3
_NOISE = 0.5
"""The standard errors by which a longer order must be better."""
_TRUST_IN_MODEL = 0.5
"""An answer counts partly as its modelled chance, which is less noisy than right or wrong."""


class Step(Value):
    """One call of a plan, and what follows it."""

    member: int
    weights: tuple[float, ...]
    """Of the agreement model for the calls up to this one."""
    strongest_left: int = 0
    gain_weights: tuple[float, ...] = ()
    """Empty after the last call."""
    least_gain: float = 0.0
    """The plan goes on where it expects more than this from its other calls."""
    reached: float = 1.0
    """The share of training rooms in which this call was made."""


class PlayedPlan(NamedTuple):
    """A plan, and what it did in each training room."""

    steps: tuple[Step, ...]
    scores: Floats
    costs: Floats


class _Stage(NamedTuple):
    """What is known after one set of calls."""

    weights: Floats
    chances: Floats
    worth: Floats


class _Outlook(NamedTuple):
    """What some further calls are expected to add to a set of calls."""

    strongest: int
    weights: Floats
    gains: Floats


class _Tried(NamedTuple):
    """One order at every rate."""

    least_gains: Floats
    worth: Floats
    """By rate and room."""


@dataclass(eq=False)
class CascadeSearch:
    """The arrays' axes are member, sample and room. A call that was never made scores NaN."""

    answers: Ints
    scores: Floats
    confidences: Floats
    forecasts: Floats
    """By member and room."""
    costs: Floats
    """By member and room."""
    most_calls: int
    _stages: dict[Order, _Stage] = field(default_factory=dict)

    def plans(self) -> list[PlayedPlan]:
        """The best plan found at each rate, and the cheapest member alone."""
        self._prices = self.costs.mean(axis=1)
        paid = self._prices[self._prices > 0] if self._prices.any() else np.ones(1)
        self._rates = np.geomspace(0.005 / paid.max(), 0.5 / paid.min(), _RATES)
        self._accuracies = np.nan_to_num(self.scores[:, 0]).mean(axis=1)
        self._samples = (~np.isnan(self.scores)).any(axis=2).sum(axis=1)
        alone: list[Order] = [(member,) for member in range(len(self._prices))]
        strongest = alone[self._accuracies.argmax()]
        orders, stops = [alone[0]] * _RATES, [np.zeros(0)] * _RATES
        worth, seen = self._try(alone[0]).worth, set(alone)
        waiting = alone
        while waiting:
            # Each round's orders meet the winners of the round before, so none gains by its turn.
            before, lengths, gains = worth.copy(), np.array([*map(len, orders)]), np.zeros(_RATES)
            for order in waiting:
                tried = self._try(order)
                change = tried.worth - before
                noise = _NOISE * change.std(axis=1) / np.sqrt(self._rooms) * (len(order) > lengths)
                gain = change.mean(axis=1) - noise
                for rate in np.flatnonzero(gain > gains + 1e-9):
                    gains[rate], worth[rate] = gain[rate], tried.worth[rate]
                    orders[rate], stops[rate] = order, tried.least_gains[rate]
            near = (other for order in [*orders, strongest] for other in self._near(order))
            fresh = (order for order in dict.fromkeys(near) if order not in seen)
            # A member who is never right can only seem to help by noise.
            waiting = [order for order in fresh if self._accuracies[[*order]].all()]
            seen.update(waiting)
        cheapest = min(alone, key=lambda one: (self._prices[one[0]], -self._accuracies[one[0]]))
        return list(map(self._played, [cheapest, *orders], [np.zeros(0), *stops]))

    @property
    def _rooms(self) -> int:
        return int(self.answers.shape[2])

    def _near(self, order: Order) -> Iterator[Order]:
        """With a call dropped, two swapped, or one or two added where their price puts them."""
        for at in range(len(order) if len(order) > 1 else 0):
            yield order[:at] + order[at + 1 :]
            if at:
                yield (*order[: at - 1], order[at], order[at - 1], *order[at + 1 :])
        for member, price in enumerate(self._prices):
            at = sum(self._prices[other] <= price for other in order)
            room = min(self.most_calls - len(order), self._samples[member] - order.count(member))
            for times in range(1, min(room, 2) + 1):
                yield order[:at] + (member,) * times + order[at:]

    def _try(self, order: Order) -> _Tried:
        least_gains = np.zeros((_RATES, len(order) - 1))
        worth = self._stage(order).worth - self._rates[:, None] * self._cost_of_last(order)
        for made in range(len(order) - 1, 0, -1):
            now, expected = self._stage(order[:made]).worth, self._outlook(order, made).gains
            most_first = np.argsort(-expected)
            ranked, gains = expected[most_first], np.cumsum((worth - now)[:, most_first], axis=1)
            # Rooms with the same outlook go on or stop together.
            ends = np.flatnonzero(np.append(np.diff(ranked) < -1e-9, True))
            best = ends[gains[:, ends].argmax(axis=1)]
            between = np.append((ranked[:-1] + ranked[1:]) / 2, _ALWAYS)
            least = np.where(gains[np.arange(_RATES), best] > 0, between[best], -_ALWAYS)
            least_gains[:, made - 1] = least
            worth = np.where(expected > least[:, None], worth, now)
            worth -= self._rates[:, None] * self._cost_of_last(order[:made])
        return _Tried(least_gains, worth)

    def _outlook(self, order: Order, made: int) -> _Outlook:
        stage = self._stage(order[:made])
        strongest = max(order[made:], key=self._accuracies.__getitem__)
        terms = gain_terms(
            stage.chances, self.forecasts[[*order[:made]]], self.forecasts[strongest]
        )
        gram = terms @ terms.T + _GAIN_PENALTY * np.eye(len(terms))
        gained = self._stage(order).worth - stage.worth
        weights = np.linalg.solve(gram, terms @ gained).astype(float).round(6)
        return _Outlook(strongest, weights, weights @ terms)

    def _cost_of_last(self, order: Order) -> Floats:
        member = order[-1]
        was_made = ~np.isnan(self.scores[member, order.count(member) - 1])
        return np.asarray(self.costs[member] * was_made)

    def _stage(self, order: Order) -> _Stage:
        members = tuple(sorted(order))
        if members not in self._stages:
            calls = list(members), samples_of(members)
            forecasts, scores = self.forecasts[calls[0]], np.nan_to_num(self.scores[calls])
            replies = Replies(members, self.answers[calls], self.confidences[calls], forecasts)
            weights = replies.fit(scores)
            best, chances = replies.likeliest(weights)
            right = scores[best, np.arange(self._rooms)]
            worth = right + _TRUST_IN_MODEL * (chances - right)
            self._stages[members] = _Stage(weights, chances, worth)
        return self._stages[members]

    def _played(self, order: Order, least_gains: Floats) -> PlayedPlan:
        scores, costs, steps = np.zeros(self._rooms), np.zeros(self._rooms), []
        going = np.ones(self._rooms, dtype=bool)
        for made, member in enumerate(order, start=1):
            stage = self._stage(order[:made])
            scores[going] = stage.worth[going]
            costs += going * self._cost_of_last(order[:made])
            known = {"member": member, "weights": stage.weights.tolist(), "reached": going.mean()}
            if made == len(order):
                break
            outlook, least = self._outlook(order, made), least_gains[made - 1]
            going &= outlook.gains > least
            if not going.any():
                break
            gate = {"gain_weights": outlook.weights.tolist(), "least_gain": least}
            steps.append(Step(**known, **gate, strongest_left=outlook.strongest))
        return PlayedPlan((*steps, Step(**known)), scores, costs)


def samples_of(members: Order) -> list[int]:
    """Which of its member's samples each call takes."""
    return [members[:at].count(member) for at, member in enumerate(members)]
