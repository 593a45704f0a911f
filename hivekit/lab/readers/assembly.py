"""Checking rows of answers as a whole, and arranging them as recorded rooms."""

import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hivekit.core.answers import unparsed_note
from hivekit.lab.readers import plausibility
from hivekit.lab.readers.answer_rows import BLANK, UNUSABLE, AnswerRows, Flags, Source
from hivekit.lab.readers.grading import Graded, Grading, grade
from hivekit.lab.readers.layout import Layout, keep_models, with_usable_questions
from hivekit.lab.readers.probabilities import (
    read_confidences,
    read_probabilities,
    with_declared_classes,
)
from hivekit.lab.readers.tables import counted
from hivekit.lab.verdicts.caveats import UnparsedWarning


def assemble(
    sources: Sequence[Source],
    how: Grading | None = None,
    *,
    models: Sequence[str] | None = None,
    prices: Mapping[str, float] | None = None,
    skip_unusable: bool = False,
    notes: Sequence[str] = (),
) -> dict[str, Any]:
    """The arguments of recorded rooms, whose notes say what was read, blanked and dropped."""
    rows = AnswerRows(sources)
    rows.notes[:0] = notes
    keep_models(rows, models)
    build = partial(_arguments, rows, how or Grading(), prices)
    arguments, warning = with_usable_questions(rows, build, skip=skip_unusable)
    if warning:
        warnings.warn(warning, UnparsedWarning, stacklevel=3)
    return arguments


def _arguments(
    rows: AnswerRows, how: Grading, prices: Mapping[str, float] | None
) -> tuple[dict[str, Any], str | None]:
    """The arguments of the rooms, and what to warn of."""
    graded = grade(rows, how)
    if (graded.truth < 0).any() and not (keyed := rows.any_in_room(graded.right >= 0)).all():
        _drop_ungraded(rows, keyed)
        graded = grade(rows, how)
    graded = with_declared_classes(rows, graded)
    layout = Layout(rows)
    slots = np.arange(graded.counts.max())
    layout.check_size(len(slots))
    if not how.blank_invalid:
        _refuse_unusable(rows, graded)
    plausibility.refuse_stray_columns(rows, graded)
    probabilities, scaling = read_probabilities(rows, graded)
    if probabilities is not None:
        plausibility.refuse_contrary_probabilities(rows, graded, probabilities)
    replies = _replies(rows, graded)
    unparsed, warning = None, None
    if replies is not None:
        replied = pd.notna(replies)
        unparsed = replied & (graded.answers < 0)
        warning = unparsed_note(replies[unparsed].tolist(), int(replied.sum()))
    tables: dict[str, tuple[Any, object]] = {
        "answers": (np.maximum(graded.answers, BLANK), BLANK),
        "scores": (None if graded.by_equality else graded.right, np.nan),
        "probabilities": (probabilities, np.nan),
        "confidences": (read_confidences(rows, graded), np.nan),
        "replies": (replies, None),
        "unparsed": (unparsed, False),
    }
    lists = [list(texts) or None for texts in graded.listings.lists]
    arguments = {
        **layout.about_rooms(prices),
        **{name: layout.table(*table) for name, table in tables.items() if table[0] is not None},
        "present": layout.present,
        "labels": graded.labels,
        "options": np.where(slots < graded.counts[:, None], slots, -1) if len(slots) else None,
        "option_texts": [lists[at] for at in graded.listings.of_room] if any(lists) else None,
        "truth": graded.truth,
        "judge": how.score,
    }
    account = _account(rows, graded, layout, warned=bool(warning))
    notes = [*account, *rows.notes, *graded.notes, *scaling, warning]
    return {**arguments, "notes": dict.fromkeys(filter(None, notes))}, warning


def _drop_ungraded(rows: AnswerRows, keyed: Flags) -> None:
    row = rows.first[np.argmin(keyed)]
    if not keyed.any():
        raise rows.error(row, "gold is empty, as on every row. Fill in the right answers.")
    first = f"{rows.shown('question_id', row)} ({rows.where(row)})"
    rows.notes.append(f"Dropped {counted((~keyed).sum(), 'question')} with no gold, first {first}.")
    rows.drop(~keyed[rows.room])


def _refuse_unusable(rows: AnswerRows, graded: Graded) -> None:
    refused = graded.answers == UNUSABLE
    if not refused.any():
        return
    offered = graded.counts[rows.room]
    rows.refuse(
        refused & (offered > 0) & ~rows.generated & ~graded.said.is_reply,
        lambda row: (
            f"the answer {rows.shown('answer', row)} of {rows.shown('model', row)} is no option "
            f"of question {rows.shown('question_id', row)}, which has A to "
            f"{graded.labels[offered[row] - 1]}. Correct it or n_options, or pass invalid='blank' "
            "to let such answers abstain. If that is no model, list the real ones in models=."
        ),
    )


def _replies(rows: AnswerRows, graded: Graded) -> NDArray[Any] | None:
    """Each row's whole reply or None, if the table has any."""
    said = graded.said
    if "reply" not in rows and not said.is_reply.any():
        return None
    read = np.array(said.texts, dtype=object)[said.codes]
    read[~said.is_reply | (graded.answers == BLANK)] = None
    return np.where(rows.filled("reply"), rows.text("reply").to_numpy(object), read)


def _account(rows: AnswerRows, graded: Graded, layout: Layout, *, warned: bool) -> list[str]:
    blank = int((graded.answers == BLANK).sum())
    notes = [layout.summary("answer") + (f" Blank, and so abstaining: {blank:,}." if blank else "")]
    # A warning of replies with no answer has said it all.
    if (unusable := (graded.answers == UNUSABLE) & ~(graded.said.is_reply & warned)).any():
        row = int(np.argmax(unusable))
        text, count = graded.said.texts[graded.said.codes[row]], unusable.sum()
        first = f"{'...' * (len(text) > 80) + text[-80:]!r} ({rows.where(row)})"
        if graded.said.is_reply[row]:
            notes.append(f"No answer was found in {count:,} of the replies, first {first}.")
        else:
            notes.append(f"Blanked {counted(count, 'unusable answer')}, first {first}.")
    if (free := graded.counts == 0).any():
        notes.append(f"{counted(layout.questions(free), 'question')} with free answers.")
    return [*notes, *layout.absences(), *plausibility.extreme_models(rows, graded)]
