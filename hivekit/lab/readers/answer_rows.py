"""The one shape that every source of answers is brought to: a row per question and model."""

import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hivekit.core.errors import InputError
from hivekit.lab.readers.grids import TEXT, cell_text
from hivekit.lab.rooms.chunk import Flags

Ints = NDArray[np.intp]

PROBABILITY = "p_"
"""Starts the name of each column that holds one option's probability."""


@dataclass(frozen=True)
class Source:
    """The answers in one file.

    ``frame`` has the text columns question_id, model, gold and answer. It may have the text
    columns subject, question, options and repeat, and the number columns n_options, cost,
    confidence and ``p_<option>``. Its index is each answer's place in the file.
    """

    name: str
    frame: pd.DataFrame
    notes: Sequence[str] = ()
    unit: str = "row"
    """What the index counts."""
    generated: bool = False
    """Whether answers are raw model output, so that an unusable one is no mistake in the file."""


def log_source(
    name: str, rows: Mapping[Any, Mapping[str, Any]], notes: Sequence[str], unit: str
) -> Source:
    """A source from another tool's log, whose answers are whatever the models wrote."""
    cells = [
        {
            key: value if key.startswith(PROBABILITY) else cell_text(value)
            for key, value in row.items()
        }
        for row in rows.values()
    ]
    return Source(name, pd.DataFrame(cells, index=list(rows)), notes, unit, generated=True)


class AnswerRows:
    """The rows of all sources, grouped into rooms, with errors that say where a row came from."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = sources
        self._ends = np.cumsum([len(source.frame) for source in sources])
        self.frame = pd.concat([source.frame for source in sources], ignore_index=True)
        """Indexed by position among all rows that were read."""

    def __len__(self) -> int:
        return len(self.frame)

    def __contains__(self, column: str) -> bool:
        return column in self.frame

    def drop(self, unwanted: Flags) -> None:
        self.frame = self.frame[~unwanted]
        for cached in ("ids", "_rooms"):
            self.__dict__.pop(cached, None)

    def text(self, column: str) -> pd.Series:
        if column not in self.frame:
            return pd.Series("", index=self.frame.index, dtype=TEXT)
        cells = self.frame[column].astype(TEXT)
        return cells.fillna("") if cells.hasnans else cells

    def numbers(self, column: str) -> NDArray[np.float64]:
        if column not in self.frame:
            return np.full(len(self), np.nan)
        return self.frame[column].to_numpy(float)

    @property
    def generated(self) -> Flags:
        """Whether each row's answer is raw model output."""
        flags = [np.full(len(source.frame), source.generated) for source in self._sources]
        return np.concatenate(flags).take(self.frame.index.to_numpy(int))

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
        room = pd.factorize(self.ids)[0]
        return room, first_rows(room, int(room.max()) + 1)

    @property
    def room(self) -> Ints:
        """Each row's room, numbered in order of appearance."""
        return self._rooms[0]

    @property
    def first(self) -> Ints:
        """Each room's first row."""
        return self._rooms[1]

    def where(self, row: int) -> str:
        position = self.frame.index[row]
        file = int(np.searchsorted(self._ends, position, side="right"))
        source = self._sources[file]
        return f"{source.name}, {source.unit} {source.frame.index[position - self._ends[file]]}"

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.where(row)}: {cause}")

    def shown(self, column: str, row: int) -> str:
        """A cell, shortened for a message."""
        value = self.frame[column].iloc[row]
        return _short.repr(value) if isinstance(value, str) else f"{value:g}"

    def agreed(self, column: str, values: NDArray[Any], blank: object) -> NDArray[Any]:
        """One value for each room, which all of its rows that are not ``blank`` must share."""
        agreed: NDArray[Any] = values[self.first]
        if (agreed[self.room] == values).all():
            return agreed
        stated = np.flatnonzero(values != blank)
        first = first_rows(self.room[stated], len(self.first))
        witness = np.append(stated, -1)[first]
        agreed = np.where(witness >= 0, values[witness], np.asarray(blank))
        if len(differing := stated[values[stated] != agreed[self.room[stated]]]):
            row = differing[0]
            other = witness[self.room[row]]
            raise self.error(
                row,
                f"question {self.shown('question_id', row)} has the {column} "
                f"{self.shown(column, row)}, but {self.shown(column, other)} in "
                f"{self.where(other)}. Correct one, or give different questions different ids.",
            )
        return agreed

    def agreed_text(self, column: str) -> NDArray[Any]:
        """The text that each room's rows share in a column, or None."""
        cells = self.text(column)
        codes, texts = pd.factorize(cells.mask(cells == ""))
        agreed: Ints = self.agreed(column, codes, -1)
        return np.append(texts.to_numpy(object), np.array([None]))[agreed]


def first_rows(codes: Ints, count: int) -> Ints:
    """Where each code below ``count`` first appears, or -1."""
    first = np.full(count, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return np.where(first < len(codes), first, -1)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


_short = reprlib.Repr()
_short.maxstring = 80
