"""Signs that a table was read as written, but not as it was meant."""

import re
from collections.abc import Iterator

import numpy as np

from hivekit.lab.readers.answer_rows import AnswerRows, Ints, counted
from hivekit.lab.readers.grading import BLANK, UNUSABLE, Graded
from hivekit.lab.readers.normalisers import normalise_number, two_spellings
from hivekit.lab.rooms.chunk import Flags, Floats, across

_TOO_MANY_MISSES = 15
_TOO_MANY_HITS = 50
_FOOTERS = {"total", "totals", "sum", "mean", "average", "accuracy"}
_MARKS_OF_NO_ANSWER = {"na", "n/a", "#n/a", "nan", "null", "none", "<na>"}
_DECIMAL_COMMA = re.compile(r"[+-]?(0,\d+|\d+,(\d\d?|\d{4,}))")
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


class DoubtfulAnswersWarning(UserWarning):
    """Answers were read, but something in them suggests a mistake in the table."""


def doubts(rows: AnswerRows, graded: Graded, member: Ints, members: list[str]) -> Iterator[str]:
    """A sentence for each doubt, with its remedy. ``member`` is each row's place in ``members``."""
    yield from _odd_models(rows, graded, member, members)
    subjects = rows.text("subject").iloc[rows.first].unique().tolist()
    for kind, names in {"models": members, "subjects": subjects}.items():
        if twins := two_spellings(names):
            one, other = twins
            yield f"Took {one!r} and {other!r} for two {kind}. If they are one, spell it one way."
    yield from _footer(rows)
    yield from _few_subjects(rows)
    if graded.free:
        yield from _marks_of_no_answer(rows, graded)
        yield from _two_kinds_of_comma(rows)


def _odd_models(
    rows: AnswerRows, graded: Graded, member: Ints, members: list[str]
) -> Iterator[str]:
    def by_model(flags: Flags) -> Ints:
        return np.bincount(member[flags], minlength=len(members))

    given = by_model(graded.answers != BLANK)
    right = by_model(graded.answers == graded.truth[rows.room])
    all_unusable = (given > 0) & (by_model(graded.answers == UNUSABLE) == given)
    shared = by_model((np.bincount(rows.room) > 1)[rows.room])
    no_model = "If that is no model, list the real ones in models=."
    suspects = {
        f"Never right: {{}}. Check that golds and answers are written alike. {no_model}": (
            all_unusable | ((right == 0) & (given >= _TOO_MANY_MISSES))
        ),
        f"Always right: {{}}. Check that the answers are no copy of the golds. {no_model}": (
            (right == given) & (given >= _TOO_MANY_HITS)
        ),
        "Sharing no question with another model: {}. Check that the ids name questions and not "
        "rows, or choose their column with columns=.": (shared == 0) & (len(members) > 1),
    }
    for doubt, suspect in suspects.items():
        if suspect.any():
            yield doubt.format(_some(members, suspect))


def _footer(rows: AnswerRows) -> Iterator[str]:
    last = len(rows) - 1
    if rows.text("question_id").iloc[last].lower().rstrip(":") in _FOOTERS:
        yield (
            f"Took {rows.shown('question_id', last)} ({rows.where(last)}) for a question. "
            "If that row sums up the others, delete it."
        )


def _few_subjects(rows: AnswerRows) -> Iterator[str]:
    named = np.bincount(rows.room, (rows.text("subject") != "").to_numpy(bool)) > 0
    if 0 < named.sum() < len(named) / 2:
        yield (
            f"Only {named.sum():,} of {len(named):,} questions have a subject. If each stands for "
            "the empty cells below it, fill those in."
        )


def unlikely_answers(
    probabilities: Floats, answers: Ints, member: Ints, members: list[str]
) -> Iterator[str]:
    """A doubt about the models that mostly answer against their own probabilities."""
    own = probabilities[np.arange(len(answers)), np.maximum(answers, 0)]
    stated = (answers >= 0) & ~np.isnan(own)
    against = stated & (own < across(np.fmax, probabilities))
    given, odd = (np.bincount(member[flags], minlength=len(members)) for flags in (stated, against))
    if (suspect := (given >= _TOO_MANY_MISSES) & (2 * odd > given)).any():
        yield (
            f"Mostly answering what is not their likeliest option: {_some(members, suspect)}. Mean "
            "and Hive go by the probabilities, so check their scale and their columns' order."
        )


def _some(members: list[str], chosen: Flags) -> str:
    names = [repr(name) for name, is_chosen in zip(members, chosen, strict=True) if is_chosen]
    return ", ".join(names[:5] + ["..."] * (len(names) > 5))


def _marks_of_no_answer(rows: AnswerRows, graded: Graded) -> Iterator[str]:
    golds = graded.options[np.arange(len(graded.truth)), graded.truth]
    marks = [at for at, label in enumerate(graded.labels) if label.lower() in _MARKS_OF_NO_ANSWER]
    said = graded.options[rows.room, np.maximum(graded.answers, 0)]
    marked = (graded.answers >= 0) & np.isin(said, np.setdiff1d(marks, golds))
    if marked.any():
        row = int(np.argmax(marked))
        yield (
            f"Took {counted(marked.sum(), 'cell')} such as {rows.shown('answer', row)} "
            f"({rows.where(row)}) for answers, which can win a vote. If they mark missing "
            "answers, empty them, or blank them with normalise=."
        )


def _two_kinds_of_comma(rows: AnswerRows) -> Iterator[str]:
    cells = [*rows.text("gold").unique(), *rows.text("answer").unique()]
    decimal = next(filter(_DECIMAL_COMMA.fullmatch, cells), None)
    if decimal and (unclear := next(filter(_EITHER_WAY.fullmatch, cells), None)):
        yield (
            f"Took {unclear!r} for {normalise_number(unclear)}, though {decimal!r} has a decimal "
            "comma. Save them with decimal points and no thousands marks, or pass normalise=."
        )
