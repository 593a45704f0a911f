"""What a search is after: the most accuracy within a budget, or a given accuracy for the least."""

import math
from dataclasses import dataclass

from hivekit.lab import statistics
from hivekit.lab.rooms.chunk import Ints
from hivekit.lab.tuning.scoring import Score

HOPELESS = -1e9
"""The merit of settings that could not be scored."""


@dataclass(frozen=True)
class Goal:
    cost: str
    max_calls: float | None
    target: Score | None
    """The score of the arm to match, if there is one."""
    tolerance: float
    clusters: Ints | None

    def excess_calls(self, score: Score) -> float:
        return 0.0 if self.max_calls is None else max(0.0, score.figures["calls"] - self.max_calls)

    def shortfall(self, score: Score) -> float:
        """How far a candidate is from being shown, one-sided at 95%, to match the target."""
        if self.target is None:
            return 0.0
        gain = statistics.paired_difference(
            score.correct, self.target.correct, self.clusters, confidence=0.9
        )
        return 1.0 if math.isnan(gain.low) else max(0.0, -self.tolerance - gain.low)

    def merit(self, score: Score) -> float:
        """Higher is better. Whatever meets the goal is above 0, and whatever misses it below."""
        accuracy, cost = score.figures["accuracy"], score.figures.get(self.cost, math.nan)
        if math.isnan(accuracy):
            return HOPELESS
        if excess := self.excess_calls(score):
            # The cap is a limit and matching is a wish, so to miss the cap is worse.
            return -2 - excess
        if self.target is None:
            return accuracy
        if shortfall := self.shortfall(score):
            return -shortfall
        return HOPELESS if math.isnan(cost) else 1 / (1 + cost)
