"""When two free answers are the same."""

from collections.abc import Callable

from hivekit.core.answers import canonical_number, canonical_text, find_answer
from hivekit.core.errors import InputError, suggest

Normaliser = Callable[[str], str | None]
"""From an answer to its one spelling, or None if it is no usable answer."""


def unbracketed(cell: str) -> str:
    """``(3)`` as ``3``, and anything else as it is."""
    inner = cell[1:-1] if cell.startswith("(") and cell.endswith(")") else ""
    return inner if inner and "," not in inner and canonical_number(inner) else cell


def final_answer(gold: str) -> str:
    """A gold without the worked solution that GSM8K and MATH publish it in."""
    if "####" in gold:
        return gold.rpartition("####")[2].strip()
    return (find_answer(gold, ()) or gold) if "\\boxed" in gold else gold


NORMALISERS: dict[str, Normaliser] = {
    "exact": str,
    "text": canonical_text,
    "numeric": lambda cell: canonical_number(unbracketed(cell)),
}


def choose_normaliser(normalise: str | Normaliser | None) -> Normaliser | None:
    if normalise is None or callable(normalise):
        return normalise
    if not isinstance(normalise, str) or normalise not in NORMALISERS:
        names = ", ".join(map(repr, NORMALISERS))
        hint = suggest(normalise, NORMALISERS)
        raise InputError(f"normalise is {normalise!r}, not {names} or a function. {hint}")
    return NORMALISERS[normalise]
