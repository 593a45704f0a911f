"""Each row's probability for each of its question's options, or for its own free answer."""

from dataclasses import replace

import numpy as np

from hivekit.core.answers import canonical
from hivekit.lab.readers.answer_rows import PROBABILITY, AnswerRows, Flags, Floats
from hivekit.lab.readers.grading import Graded
from hivekit.lab.readers.tables import counted

_ROUNDING = 0.02
"""How far a row's sum may be from 1 before scaling it is worth a note."""


def with_declared_classes(rows: AnswerRows, graded: Graded) -> Graded:
    """Free answers as multiple choice, if each has a column, as ``p_yes`` and ``p_no`` give."""
    classes = len(graded.labels)
    if graded.counts.any() or not 1 < classes == len(_headings(rows, graded.labels)):
        return graded
    return replace(graded, counts=np.full_like(graded.counts, classes))


def read_confidences(rows: AnswerRows, graded: Graded) -> Floats | None:
    """The probability of each free answer, where the table gives one."""
    if graded.counts.all():
        return None
    free = (graded.counts == 0)[rows.room] & (graded.answers >= 0)
    stated = np.minimum(_shares(rows, "confidence"), 1)
    for code, heading in _headings(rows, graded.labels).items():
        own = (graded.answers == code) & np.isnan(stated)
        stated[own] = _shares(rows, heading)[own]
    stated[~free] = np.nan
    return None if np.isnan(stated).all() else stated


def read_probabilities(rows: AnswerRows, graded: Graded) -> tuple[Floats | None, list[str]]:
    """Probabilities by row and place, summing to 1 or all NaN, and notes on what was changed."""
    width = int(graded.counts.max())
    headings = _headings(rows, graded.labels[:width])
    if not width or not (headings or "confidence" in rows):
        return None, []
    offered = np.broadcast_to(True, (len(rows), width))
    ragged = (graded.counts < width).any()
    if ragged:
        offered = np.arange(width) < graded.counts[rows.room, None]
    stated = np.zeros((len(rows), width), order="F")
    for place, heading in headings.items():
        if len(graded.listings.lists) == 1:
            stated[:, place] = _shares(rows, heading)
        else:
            places = graded.listings.aligned(rows, np.full(len(rows), place))
            stated[np.arange(len(rows)), places] = _shares(rows, heading)
    if ragged:
        stated[~offered] = 0
    notes = _fill_gaps(stated, graded)
    if "confidence" in rows:
        notes += _spread_confidence(rows, graded, offered, stated)
    totals = stated.sum(axis=1)
    if not totals.any():
        return None, notes
    excess = abs(totals - 1)
    if scaled := int(((totals > 0) & (excess > _ROUNDING)).sum()):
        notes.append(f"Scaled the probabilities of {counted(scaled, 'answer')} to sum to 1.")
    # Sums that are 1 but for float error are left alone, so that an export reads back unchanged.
    totals[excess < 1e-9] = 1
    totals[totals == 0] = np.nan
    stated /= totals[:, None]
    if ragged:
        stated[~offered] = np.nan
    return stated, notes


def _headings(rows: AnswerRows, labels: list[str]) -> dict[int, str]:
    """The columns of probabilities, by the place of their label."""
    headings = [name for name in rows.frame.columns if name.startswith(PROBABILITY)]
    named = {name.removeprefix(PROBABILITY).casefold(): name for name in headings}
    named = {(canonical(label) or label).casefold(): name for label, name in named.items()} | named
    places = enumerate(labels if named else ())
    return {at: named[label.casefold()] for at, label in places if label.casefold() in named}


def _shares(rows: AnswerRows, column: str) -> Floats:
    values = rows.numbers(column)
    remedy = "Write a probability from 0 to 1, or a percentage with its % sign."
    rows.refuse(
        (values < 0) | (values > 1 + _ROUNDING),
        lambda row: f"{column} is {rows.shown(column, row)}. {remedy}",
    )
    return values


def _fill_gaps(stated: Floats, graded: Graded) -> list[str]:
    """Let a row's empty cells share the rest, unless that would speak against its own answer."""
    gapped = np.flatnonzero(np.isnan(stated.sum(axis=1)))
    part, answers = stated[gapped], graded.answers[gapped]
    empty, rest = np.isnan(part), 1 - np.nansum(part, axis=1)
    rest[rest <= _ROUNDING] = 0
    each = rest / empty.sum(axis=1)
    partly = np.nansum(part, axis=1) > 0
    part = np.where(empty, each[:, None], part)
    own = np.arange(part.shape[1]) == answers[:, None]
    guessed = empty | (empty & own).any(axis=1, keepdims=True)
    rival = np.where(guessed & ~own, part, -1).max(axis=1, initial=-1)
    reversing = (answers >= 0) & (rival >= (part * own).sum(axis=1))
    stated[gapped] = np.where((partly & ~reversing)[:, None], part, 0)
    return [
        note.format(counted(count, "answer"))
        for note, count in {
            "For {}, the empty probabilities share the rest.": (
                (partly & ~reversing & (rest > 0)).sum()
            ),
            "Left out the probabilities of {}, as too many are empty.": (partly & reversing).sum(),
        }.items()
        if count
    ]


def _spread_confidence(
    rows: AnswerRows, graded: Graded, offered: Flags, stated: Floats
) -> list[str]:
    """Fill the rows that give only their own answer's probability."""
    confidence = np.minimum(_shares(rows, "confidence"), 1)
    answered = (graded.answers >= 0) & offered[:, 0]
    lacking = np.flatnonzero(~stated.any(axis=1) & (confidence >= 0) & answered)
    if not len(lacking):
        return []
    real = offered[lacking]
    each_other = (1 - confidence[lacking]) / np.maximum(real.sum(axis=1) - 1, 1)
    stated[lacking] = np.where(real, each_other[:, None], 0)
    stated[lacking, graded.answers[lacking]] = confidence[lacking]
    answers = counted(len(lacking), "answer")
    return [f"For {answers} with only a confidence, the other options share the rest evenly."]
