"""Cells that are written differently but mean one thing, or mean nothing."""

import re
import unicodedata
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

MISSING_MARKS = ("NA", "N/A", "n/a", "#N/A", "#NA", "NaN", "nan", "NULL", "<NA>", "\\N")
"""What R, pandas, Excel and databases write for a missing value. ``Na`` is sodium."""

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


def one_spelling(
    cells: pd.Series, fold: Callable[[str], str] = folded_name
) -> tuple[pd.Series, list[tuple[str, str]]]:
    """The cells, each in the first spelling that folds as it does; and each other with that one."""
    codes, distinct = pd.factorize(cells)
    written: list[str] = distinct.tolist()
    first: dict[str, int] = {}
    kept = [first.setdefault(fold(cell), code) for code, cell in enumerate(written)]
    if len(first) == len(written):
        return cells, []
    changes = [(cell, written[at]) for cell, at in zip(written, kept, strict=True)]
    respelt = pd.Series(distinct.take(np.array(kept)[codes]), index=cells.index)
    return respelt, [(other, one) for other, one in changes if other != one]


def respelling_note(column: str, changes: list[tuple[str, str]]) -> list[str]:
    shown = ", ".join(f"{other!r} for {one!r}" for other, one in changes[:5])
    return [f"Took the {column} {shown}{', and so on' * (len(changes) > 5)}."] if changes else []
