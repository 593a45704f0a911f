"""Questions to put to live models."""

import os
import reprlib
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from string import ascii_letters, ascii_uppercase
from typing import Any, Self, overload

import pandas as pd
from pydantic import Field, model_validator

from hivekit.core.errors import InputError
from hivekit.core.sizes import MAX_MESSAGE_CHARS, MAX_OPTIONS
from hivekit.core.values import Value, explained
from hivekit.lab.readers import Table, read_table
from hivekit.lab.readers.doubts import DoubtfulAnswersWarning
from hivekit.lab.readers.options import letter_place, match_option, parse_list, parse_options
from hivekit.lab.readers.tables import unused_note

_COLUMNS = {
    "question_id": ["id", "task_id"],
    "question": ["task", "description", "prompt", "input"],
    "options": ["choices", "possible_answers"],
    "gold": ["correct_answer", "answer", "truth", "target", "label"],
    "subject": ["category"],
    "shared_facts": ["shared_information", "shared_fact"],
    "hidden_facts": ["hidden_information", "hidden_fact", "private_facts"],
}


class Task(Value):
    """One question with a known right answer."""

    question_id: str
    question: str = Field(min_length=1, max_length=MAX_MESSAGE_CHARS)
    options: tuple[str, ...] = Field(min_length=2, max_length=MAX_OPTIONS)
    gold: str
    """The text of the right option."""
    subject: str | None = None
    shared_facts: tuple[str, ...] = ()
    """What every member is told."""
    hidden_facts: tuple[str, ...] = ()
    """Dealt out among the members, so that nobody holds them all."""

    @model_validator(mode="after")
    def _has_one_right_option(self) -> Self:
        if self.options.count(self.gold) != 1:
            raise ValueError(f"the gold {reprlib.repr(self.gold)} must be among the options once")
        return self


class Tasks(Sequence[Task]):
    """Tasks in their file's order. A slice is ``Tasks`` too."""

    def __init__(self, tasks: Iterable[Task], notes: Iterable[str] = ()) -> None:
        self._tasks = tuple(tasks)
        self.notes = tuple(notes)
        """What was skipped or doubted in reading them."""

    @overload
    def __getitem__(self, index: int) -> Task: ...
    @overload
    def __getitem__(self, index: slice) -> "Tasks": ...
    def __getitem__(self, index: int | slice) -> "Task | Tasks":
        if isinstance(index, slice):
            return Tasks(self._tasks[index], self.notes)
        return self._tasks[index]

    def __len__(self) -> int:
        return len(self._tasks)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tasks) and self._tasks == other._tasks

    def to_frame(self) -> pd.DataFrame:
        """A row for each task, in the columns that :func:`read_tasks` takes."""
        return pd.DataFrame([task.model_dump(mode="json") for task in self], columns=list(_COLUMNS))

    def __repr__(self) -> str:
        hidden = sum(bool(task.hidden_facts) for task in self)
        return f"<Tasks: {len(self):,}{f', {hidden:,} with hidden facts' if hidden else ''}>"


TaskSource = str | os.PathLike[str] | pd.DataFrame | Sequence[Task | Mapping[str, Any]]


def read_tasks(
    source: TaskSource,
    *,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Tasks:
    """Read tasks from JSON Lines, JSON, a table file, a DataFrame or a list of dicts.

    Each needs a ``question``, its ``options`` (a list, or columns A, B, ...) and the ``gold``: the
    right option's text, letter or number. ``question_id``, ``subject``, ``shared_facts`` and
    ``hidden_facts`` are optional, and HiddenBench's names for them will do. Every other column,
    such as a ``rationale``, is dropped here and so reaches no model.
    """
    are_texts = False
    if isinstance(source, Sequence) and not isinstance(source, str):
        if isinstance(source, Tasks) and source:
            return source
        if not source or not all(isinstance(task, Task | Mapping) for task in source):
            raise InputError(
                f"tasks is {reprlib.repr(source)}. "
                "Give at least one task, each a dict with question, options and gold."
            )
        records = [t.model_dump(mode="json") if isinstance(t, Task) else t for t in source]
        are_texts = all(isinstance(record.get("gold"), str) for record in records)
        source = pd.DataFrame(records, dtype=object)
    table = read_table(source, _COLUMNS, columns=columns, encoding=encoding, sheet=sheet)
    table.require_filled("question", "gold")
    rows: dict[Any, dict[Any, str]] = table.frame.to_dict("index")
    options = {row: _options(table, row, cells) for row, cells in rows.items()}
    golds = _golds(table, options)
    notes = list(table.notes)
    if not are_texts and (doubt := _could_be_numbered(table, options, golds)):
        warnings.warn(doubt, DoubtfulAnswersWarning, stacklevel=2)
        notes.append(doubt)
    tasks = []
    for (row, cells), question_id in zip(rows.items(), _ids(table), strict=True):
        with explained(f"{table.name}, row {row}"):
            task = Task(
                question_id=question_id,
                question=cells["question"],
                options=options[row],
                gold=golds[row],
                subject=cells.get("subject") or None,
                shared_facts=_facts(cells.get("shared_facts", "")),
                hidden_facts=_facts(cells.get("hidden_facts", "")),
            )
        tasks.append(task)
    return Tasks(tasks, [*notes, *_unused(table)])


def _unused(table: Table) -> list[str]:
    used = {*_COLUMNS, *(() if "options" in table.frame else ascii_letters)}
    return unused_note([name for name in table.frame.columns if name not in used])


def _ids(table: Table) -> list[str]:
    if "question_id" not in table.frame:
        return [str(position) for position in range(len(table.frame))]
    table.require_filled("question_id")
    ids = table.frame["question_id"]
    if (repeated := ids.duplicated()).any():
        cause = f"the id {ids[repeated].iloc[0]!r} is used twice. Give each task its own."
        raise table.error(repeated.idxmax(), cause)
    return ids.tolist()


def _options(table: Table, row: object, cells: Mapping[str, str]) -> tuple[str, ...]:
    if "options" in cells:
        try:
            options = tuple(parse_options(cells["options"]))
        except InputError as error:
            raise table.error(row, str(error)) from None
    else:
        by_letter = {name.upper(): text for name, text in cells.items()}
        if not {"A", "B"} <= by_letter.keys():
            table.require("options")
        written = [by_letter.get(letter, "") for letter in ascii_uppercase]
        options = tuple(written[: max((at + 1 for at, o in enumerate(written) if o), default=0)])
    if len(options) < 2 or not all(options):
        cause = 'it needs two or more options, none empty. Write them as ["oak", "elm"] or oak|elm.'
        raise table.error(row, cause)
    return options


def _facts(cell: str) -> tuple[str, ...]:
    """A list, or else one fact to a line."""
    listed = parse_list(cell) if cell.startswith("[") else []
    facts = [str(fact) for fact in listed] if listed or cell == "[]" else cell.splitlines()
    return tuple(fact.strip() for fact in facts if fact.strip())


def _numbered_from(first: int, gold: str, options: Sequence[str]) -> int | None:
    return {str(place + first): place for place in range(len(options))}.get(gold)


def _could_be_numbered(
    table: Table, options: Mapping[Any, Sequence[str]], golds: Mapping[Any, str]
) -> str | None:
    """A doubt about golds that were read as texts, but would all fit as places too."""
    if table.frame["gold"].to_dict() != golds:
        return None
    for first in (0, 1):
        places = {row: _numbered_from(first, gold, options[row]) for row, gold in golds.items()}
        numbered = {row: options[row][at] for row, at in places.items() if at is not None}
        if len(numbered) == len(golds) and numbered != golds:
            return (
                f"{table.name}: took each gold for an option's text, though all could number the "
                f"options from {first}. If they do, write them as letters."
            )
    return None


def _golds(table: Table, options: Mapping[Any, Sequence[str]]) -> dict[Any, str]:
    """Read the whole column in one way, so that a "2" is never a text here and a number there."""
    written = table.frame["gold"]
    lettered = all(letter_place(gold) is not None for gold in written)
    readers: list[Callable[[str, Sequence[str]], int | None]] = [
        partial(match_option, letters_first=lettered),
        partial(_numbered_from, 0),
        partial(_numbered_from, 1),
    ]
    attempts = [
        {
            row: options[row][place]
            for row, gold in written.items()
            if (place := read(gold, options[row])) is not None
        }
        for read in readers
    ]
    best = max(attempts, key=len)
    if len(best) < len(written):
        row = next(row for row in written.index if row not in best)
        raise table.error(
            row,
            f"gold is {reprlib.repr(written[row])}, which names none of "
            f"{reprlib.repr(list(options[row]))}. Write every gold as the option's text, "
            "or every one as its letter.",
        )
    if best is attempts[1] and len(attempts[2]) == len(written):
        raise InputError(
            f"{table.name}: the golds are numbers that could count from 0 or from 1. "
            "Write them as letters, or as the options' texts."
        )
    return best
