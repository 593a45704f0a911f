"""Intervals and tests for shares of rooms: paired, clustered by question, and corrected."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hivekit.core.errors import InputError

_NORMAL = NormalDist()


@dataclass(frozen=True)
class Estimate:
    """A figure with its interval. Whatever cannot be estimated is NaN."""

    value: float
    low: float = math.nan
    high: float = math.nan
    p_value: float = math.nan
    """Two-sided, against a true value of 0. Only a difference has one."""
    n: int = 0
    """How many rooms it rests on."""
    deviation: float = math.nan
    """The spread of one room, with repeats allowed for: the standard error times √n."""


@dataclass(frozen=True)
class _Sample:
    """Values by room, boiled down to what an interval needs."""

    n: int
    mean: float
    variance: float
    effective_n: float
    """How many independent rooms would say as much."""
    questions: int

    def quantile(self, confidence: float) -> float:
        tail = (1 + confidence) / 2
        if self.questions == self.n:
            return _NORMAL.inv_cdf(tail)
        from scipy.special import stdtrit

        return float(stdtrit(self.questions - 1, tail))

    def p_value(self, score: float) -> float:
        if self.questions == self.n:
            return math.erfc(abs(score) / math.sqrt(2))
        from scipy.special import stdtr

        return float(2 * stdtr(self.questions - 1, -abs(score)))

    def estimate(self, low: float, high: float, p_value: float = math.nan) -> Estimate:
        deviation = math.sqrt(self.variance * self.n / self.effective_n)
        return Estimate(self.mean, low, high, p_value, self.n, deviation)


def proportion(
    correct: ArrayLike, clusters: ArrayLike | None = None, *, confidence: float = 0.95
) -> Estimate:
    """The share of ones, with Wilson's interval.

    NaN entries are left out. Entries with the same cluster are repeats of one question. With
    fewer than two questions there is no interval.
    """
    check_share("confidence", confidence)
    sample = _summarise(*_present(correct, clusters))
    if sample.questions < 2:
        return Estimate(sample.mean, n=sample.n)
    pull = sample.quantile(confidence) ** 2 / sample.effective_n
    centre = (sample.mean + pull / 2) / (1 + pull)
    half = math.sqrt(pull * sample.mean * (1 - sample.mean) + pull**2 / 4) / (1 + pull)
    # Rounding must not leave a share of 0 or 1 outside its own interval.
    low, high = min(centre - half, sample.mean), max(centre + half, sample.mean)
    return sample.estimate(max(0.0, low), min(1.0, high))


def mean_interval(
    values: ArrayLike, clusters: ArrayLike | None = None, *, confidence: float = 0.95
) -> Estimate:
    """The mean of any numbers, with Student's interval. NaN entries are left out."""
    from scipy.special import stdtrit

    check_share("confidence", confidence)
    sample = _summarise(*_present(values, clusters))
    if sample.questions < 2:
        return Estimate(sample.mean, n=sample.n)
    quantile = float(stdtrit(sample.questions - 1, (1 + confidence) / 2))
    half = quantile * math.sqrt(sample.variance / sample.effective_n * sample.n / (sample.n - 1))
    return sample.estimate(sample.mean - half, sample.mean + half)


def paired_difference(
    first: ArrayLike,
    second: ArrayLike,
    clusters: ArrayLike | None = None,
    *,
    confidence: float = 0.95,
) -> Estimate:
    """How much more often ``first`` is right than ``second``, room by room.

    The interval is Tango's and the test is McNemar's, so the interval leaves out 0 exactly when
    the test rejects. Two arms that never differ still get an interval of some width. A room that
    is NaN on either side is left out.
    """
    check_share("confidence", confidence)
    left, right = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    if left.shape != right.shape:
        raise InputError(f"Paired results need the same rooms, not {left.size} and {right.size}.")
    differences, groups = _present(left - right, clusters)
    sample = _summarise(differences, groups)
    if sample.questions < 2:
        return Estimate(sample.mean, n=sample.n)
    wins = np.count_nonzero(differences > 0) / sample.n
    losses = np.count_nonzero(differences < 0) / sample.n

    def score(gain: float) -> float:
        return _tango_score(wins, losses, gain) * math.sqrt(sample.effective_n)

    limit = sample.quantile(confidence)
    low = _last_inside(sample.mean, -1.0, lambda gain: score(gain) <= limit)
    high = _last_inside(sample.mean, 1.0, lambda gain: score(gain) >= -limit)
    return sample.estimate(low, high, sample.p_value(score(0.0)))


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """P-values corrected for having made all of these tests. NaN stays NaN and is not counted."""
    corrected = np.array(p_values, dtype=float)
    made = np.count_nonzero(~np.isnan(corrected))
    rising = np.argsort(corrected)[:made]
    scaled = corrected[rising] * np.arange(made, 0, -1)
    corrected[rising] = np.minimum(1.0, np.maximum.accumulate(scaled))
    return corrected


def rooms_needed(
    gain: float,
    *,
    disagreement: float | None = None,
    power: float = 0.8,
    confidence: float = 0.95,
    comparisons: int = 1,
) -> int:
    """How many rooms would show a true ``gain`` in accuracy (0.01 is one point) between two arms.

    ``disagreement`` is the share of rooms in which just one of the two is right. Measure it with
    :meth:`Results.rooms_needed` if you have a pilot run; the default is 0.2, or the gain if that is
    larger. ``power`` is the chance that the paired interval then leaves out 0.
    """
    size = abs(gain) if isinstance(gain, int | float) else gain
    for name, share in (("gain", size), ("power", power), ("confidence", confidence)):
        check_share(name, share)
    if disagreement is None:
        disagreement = max(0.2, size)
    if not size <= disagreement <= 1:
        raise InputError(
            f"disagreement is {disagreement!r}. Arms that differ by {size} disagree on at least "
            "that share of rooms, and at most on all of them."
        )
    if comparisons < 1:
        raise InputError(f"comparisons is {comparisons!r}. It should be at least 1.")
    to_reject = _NORMAL.inv_cdf(1 - (1 - confidence) / (2 * comparisons)) * math.sqrt(disagreement)
    to_be_likely = _NORMAL.inv_cdf(power) * math.sqrt(disagreement - size**2)
    return max(2, math.ceil(((to_reject + to_be_likely) / size) ** 2))


def _present(
    values: ArrayLike, clusters: ArrayLike | None
) -> tuple[NDArray[np.float64], NDArray[Any] | None]:
    numbers = np.asarray(values, dtype=float)
    groups = None if clusters is None else np.asarray(clusters)
    known = ~np.isnan(numbers)
    if known.all():
        return numbers, groups
    return numbers[known], None if groups is None else groups[known]


def _summarise(values: NDArray[np.float64], clusters: NDArray[Any] | None) -> _Sample:
    n = len(values)
    if not n:
        return _Sample(0, math.nan, math.nan, 0, 0)
    mean, variance = float(values.mean()), float(values.var())
    if clusters is None:
        return _Sample(n, mean, variance, n, n)
    totals = np.bincount(np.unique(clusters, return_inverse=True)[1], weights=values - mean)
    questions = len(totals)
    if questions in (1, n) or not variance:
        return _Sample(n, mean, variance, questions, questions)
    variance_of_mean = float(np.square(totals).sum()) / n**2 * questions / (questions - 1)
    # Repeats never count for more than as many separate questions would.
    return _Sample(n, mean, variance, variance / max(variance_of_mean, variance / n), questions)


def _tango_score(wins: float, losses: float, gain: float) -> float:
    """How far one room's data lie from a true difference of ``gain``, in standard deviations."""
    slope = wins + losses - (2 - wins + losses) * gain
    root = math.sqrt(max(0.0, slope**2 + 8 * losses * gain * (1 - gain)))
    likeliest_losses = (slope + root) / 4
    variance = 2 * likeliest_losses + gain * (1 - gain)
    distance = wins - losses - gain
    if variance <= 0:
        return math.copysign(math.inf, distance) if distance else 0.0
    return distance / math.sqrt(variance)


def _last_inside(inside: float, outside: float, is_inside: Callable[[float], bool]) -> float:
    for _ in range(45):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if is_inside(middle) else (inside, middle)
    return inside


def check_share(name: str, share: float) -> None:
    """Refuse anything but a number between 0 and 1."""
    if not isinstance(share, Real) or not 0 < share < 1:
        raise InputError(f"{name} is {share!r}. Give a fraction between 0 and 1, not a percentage.")
