"""Each row's probability for each of its question's options."""

import numpy as np

from hivekit.lab.readers.answer_rows import PROBABILITY, AnswerRows, counted
from hivekit.lab.readers.grading import Graded
from hivekit.lab.rooms.chunk import Floats

_ROUNDING = 0.02
"""How far a row's sum may be from 1 before scaling it is worth a note."""


def read_probabilities(rows: AnswerRows, graded: Graded) -> tuple[Floats | None, list[str]]:
    """Probabilities by row and place, summing to 1 or all NaN, and notes on what was changed."""
    by_name = {label.casefold(): code for code, label in enumerate(graded.labels)}
    headings = [name for name in rows.frame.columns if name.startswith(PROBABILITY)]
    codes = {name: by_name.get(name.removeprefix(PROBABILITY).casefold()) for name in headings}
    strangers = [n for n in headings if codes[n] is None and rows.frame[n].notna().any()]
    notes = [f"Columns not used, as they name no option: {', '.join(strangers)}."] * bool(strangers)
    if len(strangers) == len(headings) and "confidence" not in rows:
        return None, notes
    stated = np.zeros((len(rows), graded.options.shape[1]), order="F")
    for heading, code in codes.items():
        if code is not None:
            values, offered = _shares(rows, heading), graded.options == code
            for slot in np.flatnonzero(offered.any(axis=0)):
                np.copyto(stated[:, slot], values, where=offered[:, slot][rows.room] & (values > 0))
    if "confidence" in rows:
        notes += _spread_confidence(rows, graded, stated)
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
    if (padding := graded.options < 0).any():
        stated[padding[rows.room]] = np.nan
    return stated, notes


def _shares(rows: AnswerRows, column: str) -> Floats:
    values = rows.numbers(column)
    if (outside := (values < 0) | (values > 1 + _ROUNDING)).any():
        row = int(np.argmax(outside))
        remedy = "Write a probability from 0 to 1, or a percentage with its % sign."
        raise rows.error(row, f"{column} is {rows.shown(column, row)}. {remedy}")
    return values


def _spread_confidence(rows: AnswerRows, graded: Graded, stated: Floats) -> list[str]:
    """Fill the rows that give only their own answer's probability."""
    confidence = np.minimum(_shares(rows, "confidence"), 1)
    lacking = np.flatnonzero(~stated.any(axis=1) & (confidence >= 0) & (graded.answers >= 0))
    if not len(lacking):
        return []
    real = graded.options[rows.room[lacking]] >= 0
    each_other = (1 - confidence[lacking]) / np.maximum(real.sum(axis=1) - 1, 1)
    stated[lacking] = np.where(real, each_other[:, None], 0)
    stated[lacking, graded.answers[lacking]] = confidence[lacking]
    answers = counted(len(lacking), "answer")
    return [f"For {answers} with only a confidence, the other options share the rest evenly."]
