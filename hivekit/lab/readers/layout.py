"""Rows laid out by room, member and sample, with what answers and scores alike carry."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hivekit.core.errors import InputError, suggest
from hivekit.core.sizes import MAX_MEMBERS, check_size
from hivekit.lab.readers.answer_rows import AnswerRows, Flags, Floats, Ints, UnusableQuestions
from hivekit.lab.readers.grids import MAX_CELLS
from hivekit.lab.readers.plausibility import refuse_strangers
from hivekit.lab.readers.spellings import folded_name
from hivekit.lab.readers.tables import SKIP_THEM, counted, skipped_note
from hivekit.lab.verdicts.caveats import listed

T = TypeVar("T")

_NAMES_IN_A_NOTE = 5


def keep_models(rows: AnswerRows, models: Sequence[str] | None) -> None:
    if models is None:
        return
    present = {folded_name(name): at for at, name in enumerate(rows.members)}
    for name in models:
        if folded_name(name) not in present:
            hint = suggest(name, rows.members)
            raise InputError(f"models= names {name!r}, which has no answers. {hint}")
    others = ~np.isin(rows.member, [present[folded_name(name)] for name in models])
    if others.any():
        rows.drop(others)
        rows.notes.append(f"Dropped {counted(others.sum(), 'answer')} of other models.")


def with_usable_questions(rows: AnswerRows, build: Callable[[], T], *, skip: bool) -> T:
    """What ``build`` makes of the rows. With ``skip``, of those that it does not refuse."""
    notes, causes, skipped = list(rows.notes), [], 0
    while True:
        try:
            return build()
        except UnusableQuestions as error:
            if error.rows.all():
                raise InputError(str(error)) from None
            if not skip:
                raise InputError(f"{error} {SKIP_THEM}") from None
            causes.append(str(error))
            skipped += int(error.rows[rows.first].sum())
            rows.drop(error.rows)
            rows.notes = [*notes, *skipped_note(skipped, causes)]


class Layout:
    """Each row's cell in a table of rooms, members and, if there are several, samples or rounds."""

    def __init__(self, rows: AnswerRows) -> None:
        self._rows, self._axis = rows, "round" if "round" in rows else "sample"
        members = len(rows.members)
        check_size("The number of models", members, MAX_MEMBERS, "Choose some with models=.")
        refuse_strangers(rows)
        self.shape: tuple[int, ...] = (len(rows.first), members)
        self.check_size(1)
        self._cells = rows.room * members + rows.member
        self._asked = np.bincount(self._cells, minlength=np.prod(self.shape)).reshape(self.shape)
        if (samples := int(self._asked.max())) > 1:
            self.shape = (*self.shape, samples)
            self.check_size(1)
            self._cells = self._cells * samples + _places_along(self._axis, rows, self._cells)
        self._in_order = np.array_equal(self._cells, np.arange(np.prod(self.shape)))

    def check_size(self, options: int) -> None:
        cells = int(np.prod(self.shape, dtype=float)) * options
        remedy = "Read fewer at once, and check that the models share their question ids."
        check_size("Questions × models × samples × options", cells, MAX_CELLS, remedy)

    def table(self, values: NDArray[Any], missing: object) -> NDArray[Any]:
        """Each row's value, or row of values, in its cell."""
        each = values.shape[1:]
        if not self._in_order:
            table = np.full((np.prod(self.shape), *each), missing, values.dtype)
            table[self._cells] = values
            values = table
        return values.reshape(*self.shape, *each)

    @property
    def present(self) -> NDArray[np.bool_] | None:
        """Which cells have a row, unless all do."""
        whole = len(self._rows) == np.prod(self.shape)
        return None if whole else self.table(np.ones(len(self._rows), dtype=bool), False)

    def about_rooms(self, prices: Mapping[str, float] | None) -> dict[str, Any]:
        """The arguments of recorded rooms that do not depend on what was answered."""
        rows = self._rows
        costs = _amounts(rows, "cost") if prices is None else _priced(rows, prices)
        tokens = _amounts(rows, "tokens")
        return {
            "ids": rows.ids.iloc[rows.first].to_numpy(object),
            "members": rows.members,
            "subjects": _subjects(rows) if "subject" in rows else None,
            "questions": rows.agreed_text("question_id") if "repeat" in rows else None,
            "tasks": rows.agreed_text("question") if "question" in rows else None,
            "costs": None if costs is None else self.table(costs, np.nan),
            "tokens": None if tokens is None else self.table(tokens, np.nan),
        } | ({"teams": rows.text("team").iloc[rows.first]} if "team" in rows else {})

    def summary(self, noun: str) -> str:
        rooms, members, *samples = self.shape
        each = f", up to {samples[0]:,} {self._axis}s each" if samples else ""
        who, unit = ("member", "debate") if self._axis == "round" else ("model", "room")
        questions = self.questions(np.ones(rooms, dtype=bool))
        repeated = f" in {counted(rooms, unit)}" if questions < rooms else ""
        return (
            f"Read {counted(len(self._rows), noun)} of {counted(members, who)} to "
            f"{counted(questions, 'question')}{repeated}{each}."
        )

    def questions(self, rooms: Flags) -> int:
        """How many distinct questions these rooms have."""
        if "repeat" not in self._rows:
            return int(rooms.sum())
        return len(np.unique(self._rows.coded("question_id")[0][self._rows.first[rooms]]))

    def absences(self) -> list[str]:
        if self._axis == "round":
            return []  # A debate's members are whoever took part in it.
        lacking = [
            f"{name} lacks {counted(count, 'question')}, and is absent there."
            for name, count in zip(self._rows.members, (self._asked == 0).sum(axis=0), strict=True)
            if count
        ]
        if more := len(lacking[_NAMES_IN_A_NOTE:]):
            lacking[_NAMES_IN_A_NOTE:] = [f"So are {counted(more, 'other model')}, on some."]
        return lacking


def _places_along(axis: str, rows: AnswerRows, cells: Ints) -> Ints:
    """Each row's place among its member's samples: by their numbers, or else in their order."""
    codes, names = pd.factorize(rows.text(axis))
    numbers = pd.to_numeric(pd.Series(names, dtype=object), errors="coerce").to_numpy(float)
    if not np.isnan(numbers).any():
        codes = np.unique(numbers, return_inverse=True)[1][codes]
    keys = cells * len(names) + codes

    def cause(row: int) -> str:
        earlier = int(np.argmax(keys == keys[row]))
        name, before = rows.shown("model", row), rows.shown("model", earlier)
        remedy = (
            "Remove one, or number a model's tries at a question in a sample column. Read a table "
            "with a round column by hk.read_debates."
        )
        return (
            f"the model {name} answers question {rows.shown('question_id', row)} again, after "
            f"{rows.where(earlier)}. "
            + (remedy if name == before else f"If {before} is another model, rename one.")
        )

    rows.refuse(pd.Index(keys).duplicated(), cause)
    order = np.argsort(keys, kind="stable")
    places = np.empty_like(order)
    places[order] = pd.Series(cells[order]).groupby(cells[order]).cumcount().to_numpy()
    return places


def _amounts(rows: AnswerRows, column: str) -> Floats | None:
    if column not in rows:
        return None
    amounts = rows.numbers(column)
    rows.refuse(
        (amounts < 0) | np.isinf(amounts),
        lambda row: f"{column} is {rows.shown(column, row)}. Write 0 or more, or nothing.",
    )
    return amounts


def _priced(rows: AnswerRows, prices: Mapping[str, float]) -> Floats:
    """Each row's model's price, or else its own cost."""
    by_name = {folded_name(name): price for name, price in prices.items()}
    each = np.array([by_name.get(folded_name(name), np.nan) for name in rows.members])
    own = _amounts(rows, "cost")
    costed = np.bincount(rows.member, ~np.isnan(rows.numbers("cost"))) > 0
    if lacking := [rows.members[member] for member in np.flatnonzero(np.isnan(each) & ~costed)]:
        raise InputError(
            f"prices= has none for {listed(lacking, 20)}. Add each, or leave it out with models=. "
            f"It prices {', '.join(list(prices)[:20])}."
        )
    costs: Floats = each[rows.member]
    return costs if own is None else np.where(np.isnan(costs), own, costs)


def _subjects(rows: AnswerRows) -> NDArray[Any]:
    """Each room's subject. One that is written only at the head of its block stands for it all."""
    subjects = rows.agreed_text("subject", folded_name)
    named = subjects[pd.notna(subjects)]
    if subjects[0] is None or not 1 < len(named) == len(set(named)) < len(subjects) / 2:
        return subjects
    rows.notes.append("Took each subject to stand for the empty cells below it too.")
    filled: NDArray[Any] = named[np.cumsum(pd.notna(subjects)) - 1]
    return filled
