"""Probabilities as whole parts per million, so that sums and comparisons are exact."""

from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from hivekit.core.errors import Fault
from hivekit.core.values import Value

CERTAIN = 1_000_000
_LEAST_TYPED_PARTS = 1_000


# Not a ValueError, which pydantic would swallow into its own error.
class InvalidProbability(Fault):
    template = (
        "{field} is {value!r}, which is not a probability. "
        "Give whole parts per million, from 0 to 1_000_000: 60% is 600_000."
    )
    field: str
    value: object


def _check_probability(value: object, info: ValidationInfo) -> int:
    whole = type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))
    if whole and 0 <= (parts := int(value)) <= CERTAIN:  # type: ignore[call-overload]
        return int(parts)
    raise InvalidProbability(field=info.field_name, value=value)


Probability = Annotated[int, Field(ge=0, le=CERTAIN), BeforeValidator(_check_probability)]


class PartsPerMillion(int):
    """A threshold whose unit is settled, so that it means the same when it is given again."""


def _read_threshold(value: object, info: ValidationInfo) -> int:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InvalidProbability(field=info.field_name, value=value)
    stored = info.mode == "json" or (info.context or {}).get("stored")
    if isinstance(value, PartsPerMillion) or (stored and isinstance(value, int)):
        return _check_probability(value, info)
    number = float(value)
    if 0 <= number <= 1:
        return round(number * CERTAIN)
    if 1 < number < _LEAST_TYPED_PARTS:
        example = f"{number / 100:g} for {number:g}%" if number <= 100 else "0.7 for 70%"
        raise ValueError(f"{number:g} is no fraction from 0 to 1. Write {example}.")
    return _check_probability(int(number) if number.is_integer() else value, info)


Threshold = Annotated[
    int, Field(ge=0, le=CERTAIN), BeforeValidator(_read_threshold), AfterValidator(PartsPerMillion)
]
"""A probability that a person sets, as a fraction or as parts per million from 1,000 up.

In JSON, and under the context ``{"stored": True}``, any whole number is parts per million.
"""


class CandidateProbability(Value):
    """One entry of a distribution over candidates."""

    candidate_id: str
    probability: Probability


def lists_each_once(entries: Sequence[CandidateProbability], ids: Iterable[str]) -> bool:
    """Whether ``entries`` name exactly these ids, none of them twice."""
    listed = {entry.candidate_id for entry in entries}
    return len(listed) == len(entries) and listed == set(ids)


def distribution_flaw(
    entries: Sequence[CandidateProbability], ids: Iterable[str], choice: str
) -> str | None:
    """Why ``entries`` are no distribution over ``ids`` that peaks at ``choice``. A tie peaks."""
    if not lists_each_once(entries, ids):
        return "the probabilities do not list each option exactly once"
    by_id = {entry.candidate_id: entry.probability for entry in entries}
    if (total := sum(by_id.values())) != CERTAIN:
        return f"the probabilities total {total:,}, not {CERTAIN:,}"
    if by_id.get(choice) != max(by_id.values()):
        return f"the choice {choice!r} is not the likeliest option"
    return None


def percent(probability: int) -> str:
    """A probability for people, such as ``62.5%``. It rounds down, so a near miss shows.

    >>> percent(625_900)
    '62.5%'
    """
    return f"{probability // 1_000 / 10:g}%"
