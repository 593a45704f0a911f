"""Warnings about a history that was read, but may not say what its reader thinks."""

import warnings
from collections.abc import Iterable
from difflib import get_close_matches
from string import ascii_uppercase

import pandas as pd


class HistoryWarning(UserWarning):
    """A run was left out, as ``History.notes`` lists, or a result is likely to mislead."""


def doubt_truths(answers: pd.DataFrame) -> None:
    """Warn if answers are letters and truths are not, or the other way round."""
    scored = answers.dropna(subset="correct")
    lettered = scored[["answer", "truth"]].isin(list(ascii_uppercase))
    unlike = scored[lettered["answer"] != lettered["truth"]]
    if 2 * len(unlike) > len(scored):
        answer, truth = unlike[["answer", "truth"]].iloc[0]
        warnings.warn(
            f"{len(unlike):,} answers such as {answer!r:.40} cannot equal truths such as "
            f"{truth!r:.40}, and count as wrong. Write the truths as the answers are, or pass "
            "extract=.",
            HistoryWarning,
            stacklevel=2,
        )


def doubt_spelling(name: str, wanted: Iterable[object], held: Iterable[object]) -> None:
    """Warn of a wanted word that no episode has, if one has a word much like it."""
    known = {value for value in held if isinstance(value, str)}
    for word in wanted:
        is_missing = isinstance(word, str) and word.isalpha() and word not in known
        if is_missing and (alike := get_close_matches(str(word), known, n=1, cutoff=0.8)):
            message = f"No episode has the {name} {word!r}. Did you mean {alike[0]!r}?"
            warnings.warn(message, HistoryWarning, stacklevel=3)
