"""Checking rows of answers as a whole, and arranging them as recorded rooms."""

import warnings
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hivekit.core.errors import InputError, suggest
from hivekit.core.sizes import MAX_MEMBERS, check_size
from hivekit.lab.readers.answer_rows import AnswerRows, Ints, Source, counted
from hivekit.lab.readers.doubts import DoubtfulAnswersWarning, doubts, unlikely_answers
from hivekit.lab.readers.grading import BLANK, UNUSABLE, Graded, grade
from hivekit.lab.readers.grids import MAX_CELLS
from hivekit.lab.readers.normalisers import Normaliser
from hivekit.lab.readers.probabilities import read_probabilities
from hivekit.lab.rooms import RecordedRooms
from hivekit.lab.rooms.room import DEFAULT_GAP

Invalid = Literal["error", "blank"]

_NAMES_IN_A_NOTE = 5


def assemble(
    sources: Sequence[Source],
    *,
    origin: str,
    models: Sequence[str] | None = None,
    normalise: Normaliser | None = None,
    invalid: Invalid = "error",
    notes: Sequence[str] = (),
    gap: int = DEFAULT_GAP,
    seed: int = 0,
) -> RecordedRooms:
    """Rooms whose notes say what was read, blanked and dropped."""
    rows = AnswerRows(sources)
    notes = [*notes, *(note for source in sources for note in source.notes)]
    notes += _keep_models(rows, models) + _drop_ungraded(rows)
    member, names = pd.factorize(rows.text("model"))
    members: list[str] = names.tolist()
    check_size("The number of models", len(members), MAX_MEMBERS, "Choose some with models=.")
    _check_room_size(len(rows.first), len(members), 1)
    cells = rows.room * len(members) + member
    _refuse_repeats(rows, cells)
    graded = grade(rows, normalise)
    _check_room_size(len(rows.first), len(members), graded.options.shape[1])
    if invalid == "error" and not graded.free:
        _refuse_unusable(rows, graded)
    probabilities, scaling = read_probabilities(rows, graded)

    def by_room(values: NDArray[Any], missing: float) -> NDArray[Any]:
        size, each = len(rows.first) * len(members), values.shape[1:]
        table = values
        if not np.array_equal(cells, np.arange(size)):
            table = np.full((size, *each), missing, values.dtype)
            table[cells] = values
        return table.reshape(len(rows.first), len(members), *each)

    account = _account(rows, graded, member, members)
    doubted = list(doubts(rows, graded, member, members))
    if probabilities is not None:
        doubted += unlikely_answers(probabilities, graded.answers, member, members)
    for doubt in doubted:
        warnings.warn(doubt, DoubtfulAnswersWarning, stacklevel=3)
        account.append(doubt)
    return RecordedRooms(
        ids=rows.ids.iloc[rows.first].to_numpy(object),
        members=members,
        labels=graded.labels,
        options=graded.options.astype(np.int32),
        truth=graded.truth.astype(np.int32),
        answers=by_room(np.maximum(graded.answers, BLANK), BLANK),
        probabilities=None if probabilities is None else by_room(probabilities, np.nan),
        subjects=rows.agreed_text("subject") if "subject" in rows else None,
        costs=by_room(_costs(rows), np.nan) if "cost" in rows else None,
        questions=rows.agreed_text("question_id") if "repeat" in rows else None,
        tasks=rows.agreed_text("question") if "question" in rows else None,
        option_texts=graded.texts,
        notes=dict.fromkeys([*account, *notes, *graded.notes, *scaling]),
        source=origin,
        gap=gap,
        seed=seed,
    )


def _check_room_size(rooms: int, members: int, options: int) -> None:
    remedy = "Read fewer at once, and check that the models share their question ids."
    check_size("Questions × models × options", rooms * members * options, MAX_CELLS, remedy)


def _keep_models(rows: AnswerRows, models: Sequence[str] | None) -> list[str]:
    if models is None:
        return []
    present = rows.text("model").unique().tolist()
    for name in models:
        if name not in present:
            raise InputError(
                f"models= names {name!r}, which has no answers. {suggest(name, present)}"
            )
    others = ~rows.text("model").isin(models).to_numpy(bool)
    rows.drop(others)
    return [f"Dropped {counted(others.sum(), 'answer')} of other models."] if others.any() else []


def _drop_ungraded(rows: AnswerRows) -> list[str]:
    graded = np.bincount(rows.room, weights=(rows.text("gold") != "").to_numpy(bool)) > 0
    if graded.all():
        return []
    row = rows.first[np.argmin(graded)]
    if not graded.any():
        raise rows.error(row, "gold is empty, as on every row. Fill in the right answers.")
    first = f"{rows.shown('question_id', row)} ({rows.where(row)})"
    rows.drop(~graded[rows.room])
    return [f"Dropped {counted((~graded).sum(), 'question')} with no gold, first {first}."]


def _refuse_repeats(rows: AnswerRows, cells: Ints) -> None:
    if np.bincount(cells).max() > 1:
        row = int(np.argmax(pd.Index(cells).duplicated()))
        raise rows.error(
            row,
            f"the model {rows.shown('model', row)} answers question "
            f"{rows.shown('question_id', row)} again, after "
            f"{rows.where(int(np.argmax(cells == cells[row])))}. "
            "Remove one, or number repeated samples in a repeat column.",
        )


def _refuse_unusable(rows: AnswerRows, graded: Graded) -> None:
    refused = (graded.answers == UNUSABLE) & ~rows.generated
    if refused.any():
        row = int(np.argmax(refused))
        last = graded.labels[graded.options[rows.room[row]].max()]
        raise rows.error(
            row,
            f"the answer {rows.shown('answer', row)} of {rows.shown('model', row)} is no option "
            f"of question {rows.shown('question_id', row)}, which has A to {last}. Correct it or "
            "n_options, or pass invalid='blank' to let such answers abstain. If that is no "
            "model, list the real ones in models=.",
        )


def _costs(rows: AnswerRows) -> NDArray[np.float64]:
    costs = rows.numbers("cost")
    if (unusable := (costs < 0) | np.isinf(costs)).any():
        row = int(np.argmax(unusable))
        raise rows.error(row, f"cost is {rows.shown('cost', row)}. Write 0 or more, or nothing.")
    return costs


def _account(rows: AnswerRows, graded: Graded, member: Ints, members: list[str]) -> list[str]:
    rooms = len(rows.first)
    blank = int((graded.answers == BLANK).sum())
    notes = [
        f"Read {counted(len(rows), 'answer')} of {counted(len(members), 'model')} to "
        f"{counted(rooms, 'question')}."
        + (f" Blank, and so abstaining: {blank:,}." if blank else "")
    ]
    if (unusable := graded.answers == UNUSABLE).any():
        row = int(np.argmax(unusable))
        first = f"{rows.shown('answer', row)} ({rows.where(row)})"
        notes.append(f"Blanked {counted(unusable.sum(), 'unusable answer')}, first {first}.")
    lacking = [
        f"{name} lacks {counted(rooms - answered, 'question')}, and abstains there."
        for name, answered in zip(members, np.bincount(member), strict=True)
        if answered < rooms
    ]
    notes += lacking[:_NAMES_IN_A_NOTE]
    if more := len(lacking[_NAMES_IN_A_NOTE:]):
        notes.append(f"Questions are also lacking for {counted(more, 'other model')}.")
    return notes
