"""Questions to put to live models."""

import os
import re
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Self, overload

import pandas as pd
from pydantic import Field, model_validator

from hivekit.core.errors import InputError
from hivekit.core.sizes import MAX_MESSAGE_CHARS, MAX_OPTIONS
from hivekit.core.values import Value, explained
from hivekit.lab.readers.headers import plain_name
from hivekit.lab.readers.normalisers import final_answer, unbracketed
from hivekit.lab.readers.options import (
    gather_options,
    letter_place,
    match_option,
    parse_list,
    parse_options,
)
from hivekit.lab.readers.spellings import MISSING_MARKS
from hivekit.lab.readers.tables import SKIP_THEM, Table, read_table, skipped_note, unused_note

_COLUMNS = {
    "question_id": ["id", "task_id"],
    "question": ["task", "description", "prompt", "input", "problem"],
    "options": ["choices", "possible_answers"],
    "gold": ["correct_answer", "answer", "truth", "target", "label", "answer_key", "ground_truth"],
    "subject": ["category"],
    "shared_facts": ["shared_information", "shared_fact"],
    "hidden_facts": ["hidden_information", "hidden_fact", "private_facts"],
}
_PASSAGES = {"context", "passage", "paragraph", "article", "story", "premise"}
_SECOND_OPTION = re.compile(r"\b[Bb][).:\]]")

Cells = Mapping[str, str]


class PosedTask(Value):
    """One question, with its options and its right answer if it has them."""

    question_id: str
    question: str = Field(min_length=1, max_length=MAX_MESSAGE_CHARS)
    options: tuple[str, ...] = Field(default=(), max_length=MAX_OPTIONS)
    """With none, the answer is free."""
    gold: str | None = None
    """The right answer, or the text of the right option."""
    subject: str | None = None
    shared_facts: tuple[str, ...] = ()
    """What every member is told."""
    hidden_facts: tuple[str, ...] = ()
    """Dealt out among the members, so that nobody holds them all."""

    @model_validator(mode="after")
    def _has_one_right_option(self) -> Self:
        if len(self.options) == 1 or not all(self.options):
            raise ValueError('write two or more options, none empty, as ["oak", "elm"] or oak|elm')
        if self.options and self.gold is not None and self.options.count(self.gold) != 1:
            raise ValueError(f"the gold {reprlib.repr(self.gold)} must be among the options once")
        return self


class Tasks(Sequence[PosedTask]):
    """Tasks in their file's order. A slice is ``Tasks`` too."""

    def __init__(self, tasks: Iterable[PosedTask], notes: Iterable[str] = ()) -> None:
        self._tasks = tuple(tasks)
        self.notes = tuple(notes)
        """What was skipped in reading them."""

    @overload
    def __getitem__(self, index: int) -> PosedTask: ...
    @overload
    def __getitem__(self, index: slice) -> "Tasks": ...
    def __getitem__(self, index: int | slice) -> "PosedTask | Tasks":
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


TaskSource = str | os.PathLike[str] | pd.DataFrame | Sequence[PosedTask | Mapping[str, Any]]


def read_tasks(
    source: TaskSource,
    *,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    skip_unusable: bool = False,
) -> Tasks:
    """Read tasks from JSON Lines, JSON, a table file, a DataFrame or a list of dicts.

    >>> hk.read_tasks([{"question": "Six sevens?", "gold": "42"}])
    <Tasks: 1>

    Each needs a ``question``. With ``options`` (a list, or columns A, B, ...) the ``gold`` is the
    right option's text, letter or number; with none, the answer is free. A task with no gold can be
    decided but not scored. ``question_id``, ``subject``, ``shared_facts`` and ``hidden_facts`` are
    optional, and HiddenBench's names for them will do. Every other column, such as a
    ``rationale``, is dropped here and so reaches no model, which is why a ``passage`` or
    ``context`` is refused. ``skip_unusable`` leaves out the tasks that would be refused, and counts
    them in ``notes``.
    """
    are_texts = False
    if isinstance(source, Sequence) and not isinstance(source, str):
        if isinstance(source, Tasks) and source:
            return source
        if not source or not all(isinstance(task, PosedTask | Mapping) for task in source):
            raise InputError(
                f"tasks is {reprlib.repr(source)}. "
                "Give at least one task, each a dict with a question, and any options and gold."
            )
        records = [t.model_dump(mode="json") if isinstance(t, PosedTask) else t for t in source]
        are_texts = all(isinstance(record.get("gold", 0), str | None) for record in records)
        source = pd.DataFrame(records, dtype=object)
    table = read_table(source, _COLUMNS, columns=columns, encoding=encoding, sheet=sheet)
    table.require("question")
    _refuse_unseen_passages(table)
    table = table.changed(gather_options(table.frame, bare_letters=True))
    table = table.without_totals("question_id").with_one_spelling("subject")
    table = table.without_missing_marks("options", "shared_facts", "hidden_facts")
    tasks, faults = _tasks(table, are_texts)
    if faults and not (skip_unusable and tasks):
        raise InputError(f"{faults[0]} {SKIP_THEM}" if tasks else faults[0])
    unused = unused_note([name for name in table.frame.columns if name not in _COLUMNS])
    return Tasks(tasks, [*table.notes, *skipped_note(len(faults), faults), *unused])


def _tasks(table: Table, are_texts: bool) -> tuple[list[PosedTask], list[str]]:
    """The tasks that can be used, and what is wrong with each of the others."""
    rows: dict[Any, Any] = table.frame.to_dict("index")
    faults: dict[Any, str] = {}
    options = {}
    for row, cells in rows.items():
        try:
            options[row] = tuple(parse_options(cells.get("options", "")))
        except InputError as error:
            faults[row] = str(table.error(row, str(error)))
    golds = {row: _gold(rows[row], listed) for row, listed in options.items()}
    _refuse_letters_without_options(table, {row: golds[row] for row in golds if not options[row]})
    choices = {row: gold for row, gold in golds.items() if gold and options[row]}
    named = _named_options(table, choices, options, are_texts)
    tasks: dict[str, PosedTask] = {}
    for position, (row, cells) in enumerate(rows.items()):
        if row in faults:
            continue
        question_id = cells.get("question_id", str(position))
        cause = _lack(cells, question_id in tasks)
        if row in choices and row not in named:
            cause = (
                f"gold is {reprlib.repr(golds[row])}, which names none of "
                f"{reprlib.repr(list(options[row]))}. Write every gold as the option's text, "
                "or every one as its letter."
            )
        try:
            if cause:
                raise table.error(row, cause)
            with explained(f"{table.name}, row {row}"):
                tasks[question_id] = PosedTask(
                    question_id=question_id,
                    question=cells["question"],
                    options=options[row],
                    gold=named.get(row, golds[row]) or None,
                    subject=cells.get("subject") or None,
                    shared_facts=_facts(cells.get("shared_facts", "")),
                    hidden_facts=_facts(cells.get("hidden_facts", "")),
                )
        except InputError as error:
            faults[row] = str(error)
    return list(tasks.values()), [faults[row] for row in sorted(faults)]


def _lack(cells: Cells, id_is_taken: bool) -> str | None:
    for column in ("question_id", "question"):
        if cells.get(column) == "":
            return f"{column} is empty. Fill it, or delete the row."
    if id_is_taken:
        return f"the id {cells['question_id']!r} is used twice. Give each task its own."
    return None


def _gold(cells: Cells, options: Sequence[str]) -> str:
    gold = cells.get("gold", "")
    if gold in options:
        return gold
    return "" if gold in MISSING_MARKS else gold if options else final_answer(gold)


def _refuse_unseen_passages(table: Table) -> None:
    """A question about a text that reaches no model would be paid for, and answered by guessing."""
    for heading in table.frame.columns:
        if plain_name(heading) in _PASSAGES and table.frame[heading].ne("").any():
            raise InputError(
                f"{table.name} has the column {heading!r}, which no model would see. Put its text "
                "into the question or, to ask without it, drop the column."
            )


def _refuse_letters_without_options(table: Table, golds: Mapping[Any, str]) -> None:
    """Options under an unknown heading would reach no model, and every answer would be a guess."""
    written = {row: gold for row, gold in golds.items() if gold}
    if "options" in table.frame or len(set(written.values())) < 2:
        return
    if all(gold in "ABCDEFGHIJ" and len(gold) == 1 for gold in written.values()):
        questions = table.frame["question"].tolist()
        if len(table.frame.columns.difference(list(_COLUMNS))) and not any(
            map(_SECOND_OPTION.search, questions)
        ):
            table.require("options")


def _facts(cell: str) -> tuple[str, ...]:
    """A list, or else one fact to a line."""
    listed = parse_list(cell) if cell.startswith("[") else []
    facts = [str(fact) for fact in listed] if listed or cell == "[]" else cell.splitlines()
    return tuple(fact.strip() for fact in facts if fact.strip())


def _numbered_from(first: int, gold: str, options: Sequence[str]) -> int | None:
    return {str(place + first): place for place in range(len(options))}.get(unbracketed(gold))


def _named_options(
    table: Table, golds: Mapping[Any, str], options: Mapping[Any, Sequence[str]], are_texts: bool
) -> dict[Any, str]:
    """Read the whole column in one way, so that a "2" is never a text here and a number there."""
    lettered = all(letter_place(gold) is not None for gold in golds.values())
    readers: list[Callable[[str, Sequence[str]], int | None]] = [
        partial(match_option, letters_first=lettered),
        partial(_numbered_from, 0),
        partial(_numbered_from, 1),
    ]
    by_text, from_0, from_1 = attempts = [
        {
            row: options[row][place]
            for row, gold in golds.items()
            if (place := read(gold, options[row])) is not None
        }
        for read in readers
    ]
    best = max(attempts, key=len)
    rivals = [other for other in (from_0, from_1) if len(other) == len(best) and other != best]
    if rivals and not (are_texts and best is by_text):
        doubt = (
            "be the options' texts or their places" if best is by_text else "count from 0 or from 1"
        )
        raise InputError(
            f"{table.name}: the golds are numbers that could {doubt}. Write them as letters."
        )
    return best
