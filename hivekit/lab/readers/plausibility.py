"""Refusing a table that can be read as written, but would give figures that nobody meant."""

from collections.abc import Iterator

import numpy as np

from hivekit.core.errors import InputError
from hivekit.lab.readers.answer_rows import BLANK, UNUSABLE, AnswerRows, Flags, Floats, Ints
from hivekit.lab.readers.grading import Graded
from hivekit.lab.verdicts.caveats import listed

_TOO_MANY_MISSES = 15
_TOO_MANY_HITS = 50
_BY_CHANCE = 0.2
"""This share of a column of counts or years may equal the answer to some other question."""


def refuse_strangers(rows: AnswerRows) -> None:
    """Refuse models of which no two were asked the same question."""
    alone = rows.member == rows.member[rows.first][rows.room]
    if len(rows.members) > 1 and alone.all():
        raise InputError(
            f"No two of the models {_some(rows, np.ones(len(rows.members), bool))} share a "
            "question. If the ids number rows, choose the questions' own with "
            "columns={'question_id': 'your heading'}. If not, read each model apart, with models=."
        )


def refuse_stray_columns(rows: AnswerRows, graded: Graded) -> None:
    """Refuse a column that was taken for a model, but holds nothing like an answer."""
    if not rows.guessed.any():
        return
    given = _by_model(rows, graded.answers != BLANK)
    suspects = (_by_model(rows, rows.guessed) > 0) & (_by_model(rows, graded.right > 0) == 0)
    suspects &= (given >= _TOO_MANY_MISSES) | (_by_model(rows, graded.answers == UNUSABLE) == given)
    suspects &= _by_model(rows, (graded.answers >= 0) & (graded.counts > 0)[rows.room]) == 0
    for member in np.flatnonzero(suspects & (given > 0)):
        own = rows.member == member
        elsewhere = np.concatenate([graded.truth, graded.answers[~own]])
        filled = own & (graded.answers != BLANK)
        if np.isin(graded.answers[filled], elsewhere[elsewhere >= 0]).mean() <= _BY_CHANCE:
            row = int(np.argmax(filled))
            raise rows.error(
                row,
                f"the column {rows.members[member]!r} holds {rows.shown('answer', row)}, is never "
                "right, and is unlike the golds and the other models' answers. List the columns "
                "that are models in models=.",
            )


def refuse_contrary_probabilities(rows: AnswerRows, graded: Graded, stated: Floats) -> None:
    """Refuse a model that mostly answers against its own probabilities."""
    own = stated[np.arange(len(rows)), np.clip(graded.answers, 0, stated.shape[1] - 1)]
    known = (graded.answers >= 0) & ~np.isnan(own)
    against = np.zeros(len(rows), dtype=bool)
    for column in stated.T:
        against |= own < column
    given, odd = _by_model(rows, known), _by_model(rows, known & against)
    if (suspects := (given >= _TOO_MANY_MISSES) & (2 * odd > given)).any():
        raise InputError(
            f"Most answers of {_some(rows, suspects)} are not its likeliest option. Check the "
            "scale of confidence and the order of the p_ columns, or leave them out."
        )


def extreme_models(rows: AnswerRows, graded: Graded) -> Iterator[str]:
    """Notes on the models that are never or always right."""
    given, right = _by_model(rows, graded.answers != BLANK), _by_model(rows, graded.right > 0)
    if (never := (right == 0) & (given >= _TOO_MANY_MISSES)).any():
        yield f"Never right: {_some(rows, never)}."
    if (always := (right == given) & (given >= _TOO_MANY_HITS)).any():
        yield f"Always right: {_some(rows, always)}."


def _by_model(rows: AnswerRows, flags: Flags) -> Ints:
    return np.bincount(rows.member[flags], minlength=len(rows.members))


def _some(rows: AnswerRows, chosen: Flags) -> str:
    return listed([rows.members[member] for member in np.flatnonzero(chosen)])
