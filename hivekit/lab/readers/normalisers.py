"""When two free answers are the same option."""

import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction

from hivekit.core.answers import canonical_number, find_answer
from hivekit.core.errors import InputError, suggest
from hivekit.lab.readers.spellings import two_spellings as two_spellings

Normaliser = Callable[[str], str | None]
"""From an answer to the name of its option, or None if it is no usable answer."""

_LONGEST_NUMBER = 200
_WRAPPING = re.compile(r"\\boxed|\\[()!,]|[$€£*]")
_LATEX_FRACTION = re.compile(r"\\[dt]?frac\{(-?\d+)\}\{(\d+)\}")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_SPACED = re.compile(r"[+-]?[1-9]\d{0,2}(\s\d{3})+([.,]\d+)?")
_NUMBER = re.compile(r"[+-]?(\d+/\d+|(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?)")


def normalise_text(answer: str) -> str | None:
    """Ignore case, spacing, surrounding quotes and closing punctuation."""
    words = " ".join(unicodedata.normalize("NFKC", answer).casefold().split())
    return words.lstrip("\"'“‘* ").rstrip("\"'”’*.!?,;: ") or words or None


def normalise_number(answer: str) -> str | None:
    """The exact value: ``0.5``, ``1/2``, ``0,50``, ``50%`` and ``$\\frac{1}{2}$`` are all ``0.5``.

    A comma or space before three digits, as in ``1,250``, marks thousands. No number gives None.
    """
    if len(answer) > _LONGEST_NUMBER:
        return None
    text = _WRAPPING.sub("", _LATEX_FRACTION.sub(r"\1/\2", answer)).lower().replace("−", "-")
    text = re.sub(r" ?/ ?", "/", text).rstrip(". ").strip("{} ")
    scale = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").rstrip("\\ ")
    if _SPACED.fullmatch(text):
        text = "".join(text.split()).replace(",", ".")
    text = text.replace(",", "" if _THOUSANDS.fullmatch(text) else ".")
    if not _NUMBER.fullmatch(text):
        return None
    try:
        value = Fraction(text) / scale
    except ZeroDivisionError:
        return None
    decimal = Decimal(value.numerator) / value.denominator
    return f"{decimal:f}" if decimal == value else str(value)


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
    "text": normalise_text,
    "numeric": normalise_number,
}


def choose_normaliser(normalise: str | Normaliser) -> Normaliser:
    if callable(normalise):
        return normalise
    if not isinstance(normalise, str) or normalise not in NORMALISERS:
        names = ", ".join(map(repr, NORMALISERS))
        hint = suggest(normalise, NORMALISERS)
        raise InputError(f"normalise is {normalise!r}, not {names} or a function. {hint}")
    return NORMALISERS[normalise]
