"""How far back a trace lies, and how much it still stands out."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple, Self

from hivekit.core.deliberation.errors import ZeroHalfLife
from hivekit.core.deliberation.policy import SalienceWeights
from hivekit.core.deliberation.traces import IMPORTANCE, Trace

NEUTRAL_RELEVANCE = 50

_sequence = attrgetter("sequence")


class Vantage(NamedTuple):
    """The row from which a fold looks back."""

    at: int
    live: Sequence[int] | None = None
    """The rising sequences of the live rows, when only those count towards a distance."""

    @classmethod
    def of(cls, at: int, live: Iterable[int] | None) -> Self:
        """A vantage from live rows in any order."""
        return cls(at, None if live is None else sorted(set(live)))

    def distance(self, sequence: int) -> int:
        """How many rows lie from ``sequence`` up to here. 0 for a later row."""
        at, live = self
        if sequence >= at:
            return 0
        if live is None:
            return at - sequence
        return bisect_left(live, at) - bisect_left(live, sequence)

    def within(self, traces: Sequence[Trace], window: int) -> Sequence[Trace]:
        """Those of the ordered ``traces`` that are at most ``window`` rows back, and not ahead."""
        at, live = self
        if live is None:
            oldest = at - window
        else:
            too_far = bisect_left(live, at) - window - 1
            oldest = live[too_far] + 1 if too_far >= 0 else 0
        start = bisect_left(traces, oldest, key=_sequence)
        return traces[start : bisect_right(traces, at, key=_sequence)]


def decay(distance: int, half_life: int) -> int:
    """1000 at distance 0, halved at each ``half_life``, and straight in between.

    >>> decay(20, half_life=20)
    500
    """
    if half_life == 0:
        raise ZeroHalfLife(field="half_life")
    high = 1000 >> (distance // half_life)
    return high - (high - high // 2) * (distance % half_life) // half_life


def salience(
    kind: str, distance: int, weights: SalienceWeights, relevance: int = NEUTRAL_RELEVANCE
) -> int:
    """How strongly a trace of that kind and distance urges a reply. Relevance stops at 100.

    >>> salience("propose", 0, SalienceWeights())
    4200
    """
    return (
        weights.recency * decay(distance, weights.half_life)
        + weights.importance * IMPORTANCE[kind]
        + weights.relevance * 10 * min(relevance, 100)
    ) // 10
