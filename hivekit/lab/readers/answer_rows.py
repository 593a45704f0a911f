"""The one shape that every source of answers or scores is brought to: a row for each."""

import reprlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hivekit.core.errors import InputError
from hivekit.lab.readers.grids import TEXT, cell_text, holds
from hivekit.lab.readers.numbers import decimal_mark
from hivekit.lab.readers.spellings import (
    evenly_spaced,
    first_spellings,
    folded_name,
    respelling_note,
)

Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]

BLANK = -1
UNUSABLE = -2
PROBABILITY = "p_"
"""Starts the name of each column that holds one option's probability."""


@dataclass(frozen=True)
class Source:
    """The answers or scores in one file.

    ``frame`` has the text columns question_id and model. It may have the text columns gold,
    aliases (a JSON list of every right answer), answer, reply, subject, question, options, repeat,
    sample, team and round, and the number columns score, n_options, cost, tokens, confidence and
    ``p_<option>``. Its index is each row's place in the file.
    """

    name: str
    frame: pd.DataFrame
    notes: Sequence[str] = ()
    unit: str = "row"
    """What the index counts."""
    generated: bool = False
    """Whether answers are raw model output, so that an unusable one is no mistake in the file."""
    guessed: bool = False
    """Whether its models are columns that were only taken for models."""
    number_cells: Sequence[pd.Series] = ()
    """Its first costs and probabilities as written, which may show the file's decimal mark."""


def log_source(
    name: str, rows: Mapping[Any, Mapping[str, Any]], notes: Sequence[str], unit: str
) -> Source:
    """A source from another tool's log, whose answers are whatever the models wrote."""
    cells = [
        {
            key: value if key.startswith(PROBABILITY) or key == "score" else cell_text(value)
            for key, value in row.items()
        }
        for row in rows.values()
    ]
    return Source(name, pd.DataFrame(cells, index=list(rows)), notes, unit, generated=True)


class UnusableQuestions(InputError):
    """Some questions cannot be used, whatever the others are. The message is of the first."""

    rows: Flags


class AnswerRows:
    """The rows of all sources, grouped into rooms, with errors that say where a row came from."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = [replace(source, frame=source.frame[[]]) for source in sources]
        self._ends = np.cumsum([len(source.frame) for source in sources])
        self.frame = pd.concat([source.frame for source in sources], ignore_index=True)
        """Indexed by position among all rows that were read."""
        self._codes: dict[str, tuple[Ints, list[str]]] = {}
        self.notes = [note for source in sources for note in source.notes]

    def __len__(self) -> int:
        return len(self.frame)

    def __contains__(self, column: str) -> bool:
        return column in self.frame

    def drop(self, unwanted: Flags) -> None:
        self.frame, self._codes = self.frame[~unwanted], {}
        for cached in ("ids", "_rooms", "_members"):
            self.__dict__.pop(cached, None)

    def text(self, column: str) -> pd.Series:
        if column not in self.frame:
            return pd.Series(pd.array([""], dtype=TEXT).repeat(len(self)), index=self.frame.index)
        cells = self.frame[column].astype(TEXT)
        return cells.fillna("") if cells.hasnans else cells

    def coded(self, column: str) -> tuple[Ints, list[str]]:
        """Each row's place among a column's distinct cells, and those cells."""
        if column not in self._codes:
            codes, cells = pd.factorize(self.text(column))
            self._codes[column] = codes, cells.tolist()
        return self._codes[column]

    @property
    def has_decimal_commas(self) -> bool:
        """Whether the costs or probabilities are written with them."""
        cells = [column for source in self._sources for column in source.number_cells]
        return bool(cells) and decimal_mark(pd.concat(cells, ignore_index=True)) == ","

    def filled(self, column: str) -> Flags:
        if column not in self.frame:
            return np.zeros(len(self), dtype=bool)
        return (self.text(column) != "").to_numpy(bool)

    def numbers(self, column: str) -> Floats:
        if column not in self.frame:
            return np.full(len(self), np.nan)
        return self.frame[column].to_numpy(float)

    @property
    def generated(self) -> Flags:
        """Whether each row's answer is raw model output."""
        return self._by_row([source.generated for source in self._sources])

    @property
    def guessed(self) -> Flags:
        """Whether each row's model is a column that was only taken for one."""
        return self._by_row([source.guessed for source in self._sources])

    def _by_row(self, flags: list[bool]) -> Flags:
        if len(set(flags)) == 1:
            return np.full(len(self), flags[0])
        return np.repeat(flags, np.diff(self._ends, prepend=0)).take(self.frame.index.to_numpy(int))

    @cached_property
    def ids(self) -> pd.Series:
        """Each row's room id: the question's, then ``#2`` and so on for its later repeats."""
        ids = self.text("question_id")
        if "repeat" not in self:
            return ids
        repeats = self.text("repeat")
        return ids.where(repeats.isin(["", "1"]), ids + "#" + repeats)

    @cached_property
    def _rooms(self) -> tuple[Ints, Ints]:
        room, ids = pd.factorize(self.ids)
        if holds(ids, b" ", b"\xc2"):  # Questions that stand in as ids may be spaced differently.
            room = first_spellings(ids.tolist(), evenly_spaced)[0][room]
        return room, first_rows(room, int(room.max()) + 1)

    @property
    def room(self) -> Ints:
        """Each row's room, numbered in order of appearance."""
        return self._rooms[0]

    @property
    def first(self) -> Ints:
        """Each room's first row."""
        return self._rooms[1]

    @cached_property
    def _members(self) -> tuple[Ints, list[str]]:
        cells = self.text("model")
        member, names, changes = self._spelt_one_way("model", folded_name)
        if changes:  # The slip may be in the first row, so the commonest spelling is kept.
            names = [str(own.value_counts().idxmax()) for _, own in cells.groupby(member)]
            others = (
                (name, names[at]) for name, at in dict(zip(cells, member, strict=True)).items()
            )
            self.notes += respelling_note("model", [pair for pair in others if pair[0] != pair[1]])
        return member, names

    @property
    def member(self) -> Ints:
        """Each row's place in ``members``."""
        return self._members[0]

    @property
    def members(self) -> list[str]:
        return self._members[1]

    def _spelt_one_way(
        self, column: str, fold: Callable[[str], str]
    ) -> tuple[Ints, list[str], list[tuple[str, str]]]:
        codes, cells = self.coded(column)
        merged, kept, changes = first_spellings(cells, fold)
        return merged[codes] if changes else codes, kept, changes

    def any_in_room(self, flags: Flags) -> Flags:
        """For each room, whether any of its rows is flagged."""
        return np.bincount(self.room[flags], minlength=len(self.first)) > 0

    def where(self, row: int) -> str:
        position = self.frame.index[row]
        file = int(np.searchsorted(self._ends, position, side="right"))
        source = self._sources[file]
        return f"{source.name}, {source.unit} {source.frame.index[position - self._ends[file]]}"

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.where(row)}: {cause}")

    def refuse(self, unusable: Flags, cause: Callable[[int], str]) -> None:
        """Refuse the questions of these rows, if there are any. ``cause`` words a row's fault."""
        if unusable.any():
            row = int(np.argmax(unusable))
            error = UnusableQuestions(f"{self.where(row)}: {cause(row)}")
            error.rows = self.any_in_room(unusable)[self.room]
            raise error

    def shown(self, column: str, row: int) -> str:
        """A cell, shortened for a message."""
        value = self.frame[column].iloc[row]
        return _short.repr(value) if isinstance(value, str) else f"{value:g}"

    def agreed(self, column: str, values: NDArray[Any], blank: object) -> NDArray[Any]:
        """One value for each room, which all of its rows that are not ``blank`` must share."""
        agreed: NDArray[Any] = values[self.first]
        if (agreed[self.room] == values).all():
            return agreed
        witness = self.first_in_room(values != blank)
        agreed = np.where(witness >= 0, values[witness], np.asarray(blank))

        def cause(row: int) -> str:
            other = witness[self.room[row]]
            return (
                f"question {self.shown('question_id', row)} has the {column} "
                f"{self.shown(column, row)}, but {self.shown(column, other)} in "
                f"{self.where(other)}. Correct one, or give different questions different ids."
            )

        self.refuse((values != blank) & (values != agreed[self.room]), cause)
        return agreed

    def first_in_room(self, flags: Flags) -> Ints:
        """Each room's first flagged row, or -1."""
        flagged = np.flatnonzero(flags)
        return np.append(flagged, -1)[first_rows(self.room[flagged], len(self.first))]

    def agreed_text(self, column: str, fold: Callable[[str], str] = evenly_spaced) -> NDArray[Any]:
        """The text that each room's rows share in a column, or None."""
        codes, texts, _ = self._spelt_one_way(column, fold)
        blank = texts.index("") if "" in texts else -1
        named = np.array([*(text or None for text in texts), None], dtype=object)
        agreed: NDArray[Any] = named[self.agreed(column, codes, blank)]
        return agreed


def first_rows(codes: Ints, count: int) -> Ints:
    """Where each code below ``count`` first appears, or -1."""
    first = np.full(count, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return np.where(first < len(codes), first, -1)


def for_distinct(work: Callable[..., Any], *codes: Ints, dtype: type = int) -> NDArray[Any]:
    """``work`` on each row's codes, done once for each distinct combination."""
    if not len(codes[0]):
        return np.empty(0, dtype)
    combination = codes[0]
    for more in codes[1:]:
        combination = pd.factorize(combination * (more.max() + 3) + more + 2)[0]
    combination, distinct = pd.factorize(combination)
    first = first_rows(combination, len(distinct))
    done = (work(*values) for values in zip(*(c[first].tolist() for c in codes), strict=True))
    results: NDArray[Any] = np.fromiter(done, dtype, len(first))
    return results[combination]


_short = reprlib.Repr()
_short.maxstring = 80
