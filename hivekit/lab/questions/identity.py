"""When two rows are one question, and the splits and folds that keep a question together.

Rows are one question if they share an id, or a text and its options. Letter case, spacing and the
order of the options do not matter.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hivekit.core.errors import InputError
from hivekit.lab.questions import draws

Column = Sequence[Any] | NDArray[Any]

NO_TEXT = np.uint64(0)


@dataclass(frozen=True, eq=False)
class Questions:
    """The keys by which :class:`Seen` knows some questions."""

    keys: draws.Keys
    """By id, for questions that have no text."""
    text_keys: draws.Keys | None = None

    @classmethod
    def of_texts(cls, texts: Column) -> Self:
        keys = text_keys(texts)
        return cls(keys, keys)


def text_keys(texts: Column, details: Iterable[Iterable[str] | None] | None = None) -> draws.Keys:
    """A key for each text, or ``NO_TEXT``. Its low bits stand for its details, such as options.

    They are 0 where there are none, so that a table without options still matches its tasks.
    """
    plain = np.array([_plain(text) for text in texts], dtype=object)
    checks = np.zeros(len(plain), dtype=np.uint64)
    if details is not None:
        joined = np.array(["\n".join(sorted(map(_plain, row or ()))) for row in details], object)
        lowest_check_bit = np.uint64(1 << (64 - draws.CHECK_BITS))
        checks = np.where(joined == "", checks, draws.name_keys(joined) | lowest_check_bit)
    return np.where(plain == "", NO_TEXT, draws.with_check(draws.name_keys(plain), checks))


def identities(ids: Column, texts: draws.Keys | None) -> draws.Keys:
    """One key for all the rows of a question: the lowest key of any of its ids."""
    by_id = draws.name_keys(ids)
    if texts is None:
        return by_id
    by_text = np.where(texts == NO_TEXT, by_id, texts)
    keys = by_id
    # An id may have two wordings, and each of those other ids.
    while not np.array_equal(joined := _lowest(_lowest(keys, by_text), by_id), keys):
        keys = joined
    return keys


def question_codes(ids: Column | None, texts: Column | None = None) -> NDArray[np.intp]:
    """A number for each row's question, from its id, its text or both."""
    keys = None if texts is None else text_keys(texts)
    if ids is None:
        ids = np.arange(0 if keys is None else len(keys))
    return pd.factorize(identities(np.asarray(ids), keys))[0]


def held_out(
    keys: draws.Keys, share: float, seed: int, strata: NDArray[Any] | None = None
) -> NDArray[np.bool_]:
    """Which rows are for testing: ``share`` of the questions of each stratum, in any row order."""
    if not isinstance(share, Real) or not 0 < share < 1:
        raise InputError(f"test is {share!r}. Give a share between 0 and 1, such as 0.5.")
    if not isinstance(seed, int | np.integer):
        raise InputError(f"seed is {seed!r}. Give a whole number.")
    drawn, question_of = np.unique(draws.salted(keys, f"split {seed}"), return_inverse=True)
    order = np.arange(len(drawn))
    if strata is not None:
        order = np.argsort(pd.Series(strata).groupby(question_of).min().to_numpy(), kind="stable")
    # Dealing down one list, stratum after stratum, keeps each share and the total even.
    tested = np.empty(len(drawn), dtype=bool)
    tested[order] = np.diff(np.floor(np.arange(len(drawn) + 1) * share + 0.5)) > 0
    if tested.all() or not tested.any():
        raise InputError(
            f"A split of {len(drawn)} question(s) at test={share} leaves one side empty. Rows with "
            "the same text are one question. Use more questions, or a share nearer 0.5."
        )
    return tested[question_of]


def fold_numbers(keys: draws.Keys, folds: int, seed: int = 0) -> NDArray[np.intp]:
    """Each row's fold, from 0. Fewer questions than ``folds`` make fewer folds."""
    drawn = draws.salted(keys, f"fold {seed}" if seed else "fold")
    numbers = np.unique(drawn, return_inverse=True)[1] % folds
    if not numbers.any():
        raise InputError("One question is too few to fit on and to score. Use more rooms.")
    return numbers


def _plain(text: object) -> str:
    return " ".join(text.casefold().split()) if isinstance(text, str) else ""


def _lowest(keys: draws.Keys, groups: draws.Keys) -> draws.Keys:
    group_of, distinct = pd.factorize(groups)
    lowest = np.full(len(distinct), np.iinfo(np.uint64).max, dtype=np.uint64)
    np.minimum.at(lowest, group_of, keys)
    return lowest[group_of]
