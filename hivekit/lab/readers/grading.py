"""From golds and answers as written to each room's options and truth, and each row's score."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hivekit.core.answers import Extract, check_extract
from hivekit.lab.questions import keys
from hivekit.lab.questions.keys import Judge
from hivekit.lab.readers.answer_rows import (
    BLANK,
    UNUSABLE,
    AnswerRows,
    Flags,
    Floats,
    Ints,
    for_distinct,
)
from hivekit.lab.readers.choices import (
    BY_NUMBER,
    NUMBERED,
    Listings,
    grade_choices,
    read_listings,
)
from hivekit.lab.readers.free_answers import Spellings, grade_free
from hivekit.lab.readers.normalisers import Normaliser
from hivekit.lab.readers.numbers import DecimalMark
from hivekit.lab.readers.options import letter_place, option_label
from hivekit.lab.readers.said import Said, what_was_said
from hivekit.lab.readers.spellings import MISSING_MARKS

_YES_OR_NO = ({"T", "F"}, {"T"}, {"Y", "N"}, {"Y"}, {"N"})
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Grading:
    """How answers are found and judged. The fields are arguments of ``read_answers``."""

    extract: Extract = None
    score: Judge | None = None
    normalise: Normaliser | None = None
    decimal: DecimalMark | None = None
    regrade: bool = False
    blank_invalid: bool = False

    def __post_init__(self) -> None:
        keys.check_judge(self.score)
        check_extract(self.extract)

    @property
    def keeps_verdicts(self) -> bool:
        return not (self.regrade or self.extract or self.score or self.normalise)


@dataclass(frozen=True)
class Graded:
    """Each room's options and truth, and each row's answer, as places in ``labels``."""

    labels: list[str]
    counts: Ints
    """Each room's number of options, which are the first labels. A free room has none."""
    listings: Listings
    truth: Ints
    said: Said
    answers: Ints
    """BLANK and UNUSABLE are no answers."""
    right: Floats
    """Each row's score."""
    by_equality: bool
    """Whether every score is what comparing the answer with the truth would give."""
    notes: list[str]


def grade(rows: AnswerRows, how: Grading) -> Graded:
    """Grade each question as multiple choice or as a free answer, whichever it is."""
    listings = read_listings(rows)
    said = what_was_said(rows, how.extract, how.normalise)
    chosen = listings.of_room > 0
    if how.normalise is None and not chosen.all():
        chosen = chosen | _lettered_rooms(rows, ~chosen)
    counts, truth, answers, notes = grade_choices(rows, chosen, listings, said, how.normalise)
    letters = [option_label(place) for place in range(counts.max())]
    spellings = Spellings(letters, how.normalise, of_replies=bool(said.is_reply.any()))
    if not chosen.all():
        inside = ~chosen[rows.room]
        free = grade_free(
            rows, inside, said, spellings, decimal=how.decimal, as_written=how.normalise is str
        )
        truth = np.where(chosen, truth, free.truth)
        answers = np.where(inside, free.answers, answers)
        notes += free.notes
    equal = (answers == truth[rows.room]).astype(float)
    if (truth < 0).any():
        equal[truth[rows.room] < 0] = np.nan
    right = equal
    if how.score or "aliases" in rows:
        right = _judged(rows, answers, truth, spellings, how.score)
    if how.keeps_verdicts and "score" in rows:
        verdicts = _verdicts(rows)
        right = np.where(np.isnan(verdicts), right, verdicts)
        _name_rewarded(rows, (verdicts > 0) & (answers < 0), answers, counts, said, spellings)
    by_equality = right is equal or np.array_equal(right, equal, equal_nan=True)
    labels = spellings.labels
    if len(labels) > len(letters):
        # In order of appearance, the labels would tell an arm which of them are golds.
        free_labels = labels[len(letters) :]
        ranks = pd.factorize(np.array(free_labels, dtype=object), sort=True)[0] + len(letters)
        moved = np.concatenate([np.arange(len(letters)), ranks, [UNUSABLE, BLANK]])
        labels, truth, answers = [*letters, *sorted(free_labels)], moved[truth], moved[answers]
    return Graded(labels, counts, listings, truth, said, answers, right, by_equality, notes)


def _lettered_rooms(rows: AnswerRows, unlisted: Flags) -> Flags:
    """Which rooms with no option texts are multiple choice, going by their subject's golds."""
    codes, golds = rows.coded("gold")
    inside = np.ones(len(rows), dtype=bool) if unlisted.all() else unlisted[rows.room]
    is_stated = np.array([gold not in ("", *MISSING_MARKS) for gold in golds])
    is_letter = np.array([letter_place(gold) is not None for gold in golds])
    counts = np.bincount(codes[inside], minlength=len(golds)) * is_stated
    if {golds[code].upper() for code in np.flatnonzero(counts)} in _YES_OR_NO:
        return np.zeros_like(unlisted)
    share = counts[is_letter].sum() / max(counts.sum(), 1)
    if share == 1:
        return unlisted
    stated = is_stated[codes] & inside
    if share <= 1 - _NEARLY_ALL:
        _refuse_unlettered_golds(rows, stated)
        return np.zeros_like(unlisted)
    lettered = stated & is_letter[codes]
    subject = rows.coded("subject")[0]
    mostly = 2 * np.bincount(subject, lettered) >= np.maximum(np.bincount(subject, stated), 1)
    # In a table, a word among letters is a slip. In a log, it is the gold.
    worded = rows.any_in_room(stated & ~lettered & rows.generated)
    lettered_rooms: Flags = unlisted & mostly[subject[rows.first]] & ~worded
    return lettered_rooms


def _refuse_unlettered_golds(rows: AnswerRows, stated: Flags) -> None:
    answers = rows.text("answer")[stated].value_counts().drop("", errors="ignore")
    letters = answers[answers.index.str.fullmatch(r"\(?[A-Ea-e][).]?")].sum()
    if letters and 2 * letters >= answers.sum() and "score" not in rows:
        numbered = rows.text("gold").str.fullmatch(NUMBERED).all()
        remedy = BY_NUMBER if numbered else "List each question's texts in an options column."
        row = int(np.argmax(stated))
        cause = f"the gold is {rows.shown('gold', row)}, but the answers are letters."
        raise rows.error(row, f"{cause} {remedy}")


def _judged(
    rows: AnswerRows, answers: Ints, truth: Ints, spellings: Spellings, judge: Judge | None
) -> Floats:
    """Each answer's best score against its gold and the gold's aliases."""
    alias_codes, cells = pd.factorize(rows.text("aliases"))
    aliases = [[spellings.code(alias) for alias in json.loads(cell or "[]")] for cell in cells]
    labels = spellings.labels

    def best(answer: int, gold: int, others: int) -> float:
        golds = [code for code in (gold, *aliases[others]) if code >= 0]
        if not golds or answer < 0:
            return 0.0 if golds else np.nan
        if judge is None:
            return float(answer in golds)
        return max(keys.grade(labels[answer], labels[code], judge) for code in golds)

    return for_distinct(best, answers, truth[rows.room], alias_codes, dtype=float)


def _verdicts(rows: AnswerRows) -> Floats:
    verdicts = rows.numbers("score")
    if (outside := (verdicts < 0) | (verdicts > 1)).any():
        row = int(np.argmax(outside))
        remedy = "Scores run from 0 to 1. Pass regrade=True to grade against the golds instead."
        raise rows.error(row, f"the score is {rows.shown('score', row)}. {remedy}")
    return verdicts


def _name_rewarded(
    rows: AnswerRows, rewarded: Flags, answers: Ints, counts: Ints, said: Said, spellings: Spellings
) -> None:
    """A reply that earned a score is an answer, even if none can be found in it."""
    rows.refuse(
        rewarded & (counts[rows.room] > 0),
        lambda row: (
            f"{said.texts[said.codes[row]]!r:.60} is no option, but has the score "
            f"{rows.shown('score', row)}. Pass regrade=True to grade against the golds instead."
        ),
    )
    answers[rewarded] = for_distinct(
        lambda code: spellings.code(said.texts[code] or "no answer"), said.codes[rewarded]
    )
