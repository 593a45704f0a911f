"""Cells that are written differently but mean one thing, or mean nothing."""

import re
import unicodedata
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

MISSING_MARKS = (
    *("NA", "N/A", "n/a", "#N/A", "#NA", "NaN", "nan", "NULL", "<NA>", "\\N"),
    *("#VALUE!", "#DIV/0!", "#REF!", "#NAME?", "#NUM!"),
)
"""What R, pandas, Excel and databases write for a missing value. ``Na`` is sodium."""
NO_ANSWER_MARKS = frozenset((*MISSING_MARKS, "None", "none", "null", "Null", "na", "-", "–", "—"))
"""What stands in for an answer that was not given, unless it is a gold or an option."""

_RIGHT = "true yes right correct pass passed ✓ ✔ ✅ wahr vrai verdadero"
_WRONG = "false no wrong incorrect fail failed ✗ ✘ ❌ falsch faux falso"
VERDICT_WORDS = dict.fromkeys(_RIGHT.split(), "1") | dict.fromkeys(_WRONG.split(), "0")

_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff]")


def evenly_spaced(text: str) -> str:
    """Text with one plain space for each run of spaces or line breaks, and nothing invisible."""
    return " ".join((text if text.isascii() else _INVISIBLE.sub("", text)).split())


def folded_name(name: str) -> str:
    """A name without its case, spacing and closing punctuation."""
    words = evenly_spaced(unicodedata.normalize("NFKC", name)).casefold()
    return words.rstrip(".,;: ") or words


def two_spellings(names: Iterable[str]) -> tuple[str, str] | None:
    """The first two names that differ only in case, spacing or closing punctuation."""
    first: dict[str, str] = {}
    for name in names:
        if (other := first.setdefault(folded_name(name), name)) != name:
            return other, name
    return None


def first_spellings(
    written: list[str], fold: Callable[[str], str]
) -> tuple[NDArray[np.intp], list[str], list[tuple[str, str]]]:
    """Each text's place among the first spellings; those; and each other with its first one."""
    folded = list(map(fold, written))
    if folded == written:
        return np.arange(len(written)), written, []
    places = pd.factorize(np.array(folded, dtype=object))[0]
    kept = [written[at] for at in np.unique(places, return_index=True)[1]]
    pairs = ((text, kept[place]) for text, place in zip(written, places, strict=True))
    return places, kept, [(other, one) for other, one in pairs if other != one]


def one_spelling(cells: pd.Series) -> tuple[pd.Series, list[tuple[str, str]]]:
    """Names, each in its first spelling; and each other spelling with that one."""
    codes, distinct = pd.factorize(cells)
    places, kept, changes = first_spellings(distinct.tolist(), folded_name)
    if changes:
        cells = pd.Series(kept, dtype=cells.dtype).take(places[codes]).set_axis(cells.index)
    return cells, changes


def respelling_note(column: str, changes: list[tuple[str, str]]) -> list[str]:
    shown = ", ".join(f"{other!r} for {one!r}" for other, one in changes[:5])
    return [f"Took the {column} {shown}{', and so on' * (len(changes) > 5)}."] if changes else []
