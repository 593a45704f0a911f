"""Intervals and tests for scores and other numbers: paired, and clustered by question."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from numbers import Real
from statistics import NormalDist
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from hivekit.core.errors import InputError

__all__ = ["Estimate", "holm", "mean_interval", "paired_difference", "proportion", "rooms_needed"]

Range = tuple[float, float]
SCORES: Range = (0.0, 1.0)
_NORMAL = NormalDist()


@dataclass(frozen=True)
class Estimate:
    """A figure with its interval. Whatever cannot be estimated is NaN.

    >>> gain = results.difference("hive", "vote")
    >>> gain.value, gain.low, gain.high, gain.standing
    """

    value: float
    low: float = math.nan
    high: float = math.nan
    p_value: float = math.nan
    """Two-sided, against a true value of 0. Only a difference has one."""
    n: int = 0
    """How many rooms it rests on."""
    deviation: float = math.nan
    """The spread of one room, with repeats allowed for: the standard error times √n."""
    confidence: float = 0.95
    comparisons: int = 1
    """The interval and p-value allow for this figure having been picked out of so many."""
    caveat: str = ""
    """Why :attr:`assured` is wider than the interval, if it is."""
    outer: Range | None = field(default=None, repr=False)

    @property
    def assured(self) -> Range:
        """The interval that conclusions rest on.

        It holds whatever the missing rooms would have scored, and is open on a side that is
        flattered by rooms seen in fitting.
        """
        return self.outer or (self.low, self.high)

    @property
    def standing(self) -> Literal["better", "worse", "no clear gap", "in doubt"]:
        """What a difference comes to."""
        low, high = self.assured
        if low > 0 or high < 0:
            return "better" if low > 0 else "worse"
        return "in doubt" if self.caveat else "no clear gap"

    @property
    def level(self) -> str:
        """The interval's name, such as ``corrected 99% interval``."""
        return f"{'corrected ' if self.comparisons > 1 else ''}{100 * self.confidence:g}% interval"


def proportion(
    correct: ArrayLike, clusters: ArrayLike | None = None, *, confidence: float = 0.95
) -> Estimate:
    """The mean of scores from 0 to 1. If all are 0 or 1, its interval is Wilson's.

    NaN entries are left out. Entries with the same cluster are repeats of one question. With
    fewer than two questions there is no interval.

    >>> proportion([1, 1, 0, 1], clusters=["a", "a", "b", "c"]).value
    0.75
    """
    check_share("confidence", confidence)
    scores = as_numbers("correct", correct)
    if not _is_binary(scores):
        return mean_interval(correct, clusters, confidence=confidence, within=SCORES)
    sample = _Sample.of(scores, _aligned("clusters", clusters, correct), confidence, binary=True)
    if sample.questions < 2:
        return sample.estimate()
    pull = sample.quantile**2 / sample.effective_n
    centre = (sample.mean + pull / 2) / (1 + pull)
    half = math.sqrt(pull * sample.mean * (1 - sample.mean) + pull**2 / 4) / (1 + pull)
    return sample.estimate(*sample.with_room_for_unseen(centre - half, centre + half, SCORES))


def mean_interval(
    values: ArrayLike,
    clusters: ArrayLike | None = None,
    *,
    confidence: float = 0.95,
    within: Range | None = None,
) -> Estimate:
    """The mean of any numbers, with Student's interval. NaN entries are left out.

    Given the range that the values must lie ``within``, the interval also allows for a rare
    extreme that the sample missed. Without it, values that are all equal give no interval.

    >>> mean_interval([1, 2, 2, 5], within=(1, 5)).value
    2.5
    """
    check_share("confidence", confidence)
    numbers = as_numbers("values", values)
    _check_within(numbers, within)
    return _Sample.of(numbers, _aligned("clusters", clusters, values), confidence).student(within)


def paired_difference(
    first: ArrayLike,
    second: ArrayLike,
    clusters: ArrayLike | None = None,
    *,
    confidence: float = 0.95,
    within: Range | None = None,
) -> Estimate:
    """How much higher ``first`` is than ``second``, room by room.

    For right and wrong (1 and 0) the interval is Tango's and the test is McNemar's. Other numbers
    are treated as in :func:`mean_interval`. The interval leaves out 0 exactly when the test
    rejects. Series are paired by their index. A room that is NaN on either side is left out.

    >>> paired_difference([1, 1, 0, 1], [1, 0, 0, 0]).value
    0.5
    """
    check_share("confidence", confidence)
    left = as_numbers("first", first)
    right = as_numbers("second", _aligned("second", second, first))
    if left.shape != right.shape:
        raise InputError(f"Paired results need the same rooms, not {left.size} and {right.size}.")
    binary = within in (None, SCORES) and _is_binary(left) and _is_binary(right)
    differences = left - right
    sample = _Sample.of(differences, _aligned("clusters", clusters, first), confidence, binary)
    if not binary:
        _check_within(left, within)
        _check_within(right, within)
        span = None if within is None else within[1] - within[0]
        gain = sample.student(None if span is None else (-span, span))
        return gain if math.isnan(gain.low) else replace(gain, p_value=sample.student_test(span))
    if sample.questions < 2:
        return sample.estimate()
    wins = np.count_nonzero(differences > 0) / sample.n
    losses = np.count_nonzero(differences < 0) / sample.n

    def score(gain: float) -> float:
        return _tango_score(wins, losses, gain) * math.sqrt(sample.effective_n)

    limit = sample.quantile
    low = _last_inside(sample.mean, -1.0, lambda gain: score(gain) <= limit)
    high = _last_inside(sample.mean, 1.0, lambda gain: score(gain) >= -limit)
    distance = min(abs(score(0.0)), sample.distance_beyond_unseen(1.0))
    low, high = sample.with_room_for_unseen(low, high, (-1.0, 1.0))
    return sample.estimate(low, high, sample.p_value(distance))


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """P-values corrected for having made all of these tests. NaN stays NaN and is not counted.

    >>> holm([0.01, 0.04]).tolist()
    [0.02, 0.04]
    """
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

    >>> hk.rooms_needed(0.02, disagreement=0.1)
    1960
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


@dataclass(frozen=True)
class _Sample:
    """Values by room, boiled down to what an interval needs."""

    n: int
    mean: float
    variance: float
    effective_n: float
    """How many independent rooms would say as much."""
    questions: int
    even_questions: float
    """How many questions of equal weight would say as much (Kish)."""
    confidence: float
    is_normal: bool
    """Whether the normal stands in for Student's t, as it does for independent ones and zeros."""

    @classmethod
    def of(
        cls, values: NDArray[np.float64], clusters: Any, confidence: float, binary: bool = False
    ) -> "_Sample":
        codes = None if clusters is None else cluster_codes(clusters, len(values))
        if (missing := np.isnan(values)).any():
            values, codes = values[~missing], None if codes is None else codes[~missing]
        if not (n := len(values)):
            return cls(0, math.nan, math.nan, 0, 0, 0, confidence, binary)
        mean = float(values.mean())
        centred = values - mean
        variance = float(np.einsum("i,i", centred, centred)) / n
        if variance < (1e-12 * mean) ** 2:
            variance = 0.0
        sizes = None if codes is None else np.bincount(codes)
        if codes is None or sizes is None or (questions := int(np.count_nonzero(sizes))) == n:
            return cls(n, mean, variance, n, n, n, confidence, binary)
        even = effective_n = n**2 / float(np.square(sizes).sum())
        if questions > 1 and variance:
            totals = np.bincount(codes, weights=centred)
            of_mean = float(np.square(totals).sum()) / n**2 * even / (even - 1)
            # Repeats never count for more than as many separate questions would.
            effective_n = variance / max(of_mean, variance / n)
        return cls(n, mean, variance, effective_n, questions, even, confidence, False)

    @property
    def quantile(self) -> float:
        tail = (1 + self.confidence) / 2
        if self.is_normal:
            return _NORMAL.inv_cdf(tail)
        from scipy.special import stdtrit

        return float(stdtrit(max(1, self.even_questions - 1), tail))

    @property
    def standard_error(self) -> float:
        return math.sqrt(self.variance / min(self.effective_n, self.n - 1))

    def p_value(self, distance: float) -> float:
        if self.is_normal:
            return math.erfc(distance / math.sqrt(2))
        from scipy.special import stdtr

        return float(2 * stdtr(max(1, self.even_questions - 1), -distance))

    def unseen(self, quantile: float) -> float:
        """The share of all questions that could be unlike every one in this sample."""
        return quantile**2 / (self.even_questions + quantile**2)

    def distance_beyond_unseen(self, span: float) -> float:
        """The quantile at which unseen questions alone could bring a difference to 0."""
        return (
            math.inf if self.is_normal else math.sqrt(self.even_questions * abs(self.mean) / span)
        )

    def with_room_for_unseen(self, low: float, high: float, within: Range) -> Range:
        """Repeats cannot show a kind of question that was never drawn, however many they are."""
        unseen = 0.0 if self.is_normal else self.unseen(self.quantile)
        least, most = (self.mean + unseen * (end - self.mean) for end in within)
        return max(within[0], min(low, least)), min(within[1], max(high, most))

    def student(self, within: Range | None) -> Estimate:
        if self.questions < 2 or (within is None and not self.variance):
            return self.estimate()
        quantile = self.quantile
        least, most = within or (-math.inf, math.inf)
        below, above = (
            self._reach(quantile, abs(end - self.mean) if within else 0) for end in (least, most)
        )
        return self.estimate(max(least, self.mean - below), min(most, self.mean + above))

    def student_test(self, span: float | None) -> float:
        """The p-value of a difference that is at most ``span`` in any room."""
        size = abs(self.mean)
        if span is None:
            return self.p_value(size / self.standard_error)
        furthest = self.distance_beyond_unseen(span)
        return self.p_value(
            _last_inside(0, furthest, lambda t: self._reach(t, size + span) <= size)
        )

    def _reach(self, quantile: float, to_extreme: float) -> float:
        return math.hypot(quantile * self.standard_error, self.unseen(quantile) * to_extreme)

    def estimate(
        self, low: float = math.nan, high: float = math.nan, p_value: float = math.nan
    ) -> Estimate:
        spread = math.nan if math.isnan(low) else self.variance * self.n / self.effective_n
        return Estimate(self.mean, low, high, p_value, self.n, math.sqrt(spread), self.confidence)


def as_numbers(name: str, values: Any) -> NDArray[np.float64]:
    """One number for each room, with NaN for whatever is missing."""
    try:
        if not isinstance(values, np.ndarray) or values.dtype == object:
            values = pd.Series(values).astype("Float64").to_numpy(float, na_value=np.nan)
        numbers = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} should be a list of numbers, one a room: {error}") from None
    if numbers.ndim != 1:
        raise InputError(f"{name} has the shape {numbers.shape}. Give one number for each room.")
    return numbers


def cluster_codes(clusters: Any, rooms: int) -> NDArray[np.intp]:
    """Any labels as small whole numbers."""
    if len(clusters) != rooms:
        raise InputError(
            f"clusters has {len(clusters)} labels. Give one for each of {rooms} rooms."
        )
    whole = isinstance(clusters, np.ndarray) and clusters.dtype.kind == "i" and rooms
    if whole and clusters.min() >= 0 and clusters.max() < rooms:
        return np.asarray(clusters, dtype=np.intp)
    return pd.factorize(pd.Series(clusters), use_na_sentinel=False)[0]


def _aligned(name: str, values: Any, model: Any) -> Any:
    """``values`` in the order of ``model``, if both are Series."""
    if not (isinstance(values, pd.Series) and isinstance(model, pd.Series)):
        return values
    if values.index.equals(model.index):
        return values
    unique = values.index.is_unique and model.index.is_unique
    if unique and len(values) == len(model) and model.index.isin(values.index).all():
        return values.reindex(model.index)
    raise InputError(
        f"Series are paired by their index, and that of {name} "
        f"{'holds other labels' if unique else 'cannot be matched, since a label repeats'}. Index "
        "each by room, as with .set_index('room'), or pass .to_numpy() to pair them by position."
    )


def _is_binary(values: NDArray[np.float64]) -> bool:
    plain = np.count_nonzero(values == 0) + np.count_nonzero(values == 1)
    return bool(plain == len(values) or plain + np.isnan(values).sum() == len(values))


def _check_within(values: NDArray[np.float64], within: Range | None) -> None:
    if within and (outside := values[(values < within[0]) | (values > within[1])]).size:
        raise InputError(
            f"The value {outside[0]:g} is not from {within[0]:g} to {within[1]:g}. "
            "For numbers with no such bounds, use mean_interval or paired_difference as they are."
        )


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
