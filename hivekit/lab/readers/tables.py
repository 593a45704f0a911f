"""One reader for tables as people really save them."""

import os
import re
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hivekit.core.errors import InputError
from hivekit.lab.readers import grids
from hivekit.lab.readers.files import (
    PathLike,
    decode,
    format_suffix,
    parse_json,
    parse_json_lines,
    read_bytes,
)
from hivekit.lab.readers.headers import HEAD_ROWS, Headings
from hivekit.lab.readers.numbers import parse_numbers

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".parquet", *JSON_SUFFIXES)

_FENCE = "```"
_RULE = re.compile(r":?-{2,}:?(\|:?-{2,}:?)+")


@dataclass(frozen=True)
class Table:
    """A table of trimmed text, in which an empty cell is ``""``."""

    name: str
    """The file, for messages."""
    frame: pd.DataFrame
    """Known columns go by their own names. The index is the row number that a spreadsheet shows."""
    notes: tuple[str, ...] = ()
    """What was skipped."""

    def error(self, row: object, cause: str) -> InputError:
        """An error that names this file and the row."""
        return InputError(f"{self.name}, row {row}: {cause}")

    def require(self, *columns: str) -> None:
        """Refuse a table that lacks one of these columns."""
        for column in columns:
            if column not in self.frame:
                found = ", ".join(reprlib.repr(name) for name in self.frame.columns[:20])
                raise InputError(
                    f"{self.name} has no column {column!r}; its header has {found}. "
                    f"Add it, or say which it is with columns={{{column!r}: 'your heading'}}."
                )

    def require_filled(self, *columns: str) -> None:
        """Refuse a table that lacks one of these columns, or has an empty cell in one."""
        self.require(*columns)
        for column in columns:
            if (empty := self.frame[column] == "").any():
                raise self.error(empty.idxmax(), f"{column} is empty. Fill it, or delete the row.")

    def numbers(self, column: str) -> NDArray[np.float64]:
        """A column as numbers, with decimal points or commas. ``80%`` is 0.8, and blank is NaN."""
        values, unusable = parse_numbers(self.frame[column])
        if unusable.any():
            row = self.frame.index[int(np.argmax(unusable))]
            remedy = "Write a plain number such as 1250 or 1.25, or leave it empty."
            raise self.error(row, f"{column} is {reprlib.repr(self.frame[column][row])}. {remedy}")
        return values


def unused_note(columns: Sequence[str]) -> list[str]:
    """The note on the columns that a reader passed over, if there are any."""
    return [f"Columns not used: {', '.join(columns)}."] if columns else []


def read_table(
    source: PathLike | pd.DataFrame,
    known: Mapping[str, Sequence[str]],
    *,
    columns: Mapping[str, str | None] | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> Table:
    """Read a DataFrame, or a CSV, TSV, Excel, Parquet, JSON or JSON Lines file, gzipped or not.

    ``known`` maps each column that the caller understands to its other names, best first, and
    ``columns`` is the user's mapping from those columns to their own headings, or to None.
    Headings match whatever their case and punctuation. Titles above the header, empty rows and
    repeats of the header are skipped. No cell is converted: ``007`` and ``NA`` stay as they are.
    """
    headings = Headings(known, columns or {})
    if isinstance(source, pd.DataFrame):
        return _tidy("the DataFrame", grids.frame_grid(source), headings)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Cannot read a table from {reprlib.repr(source)}. Pass a path or frame.")
    name, data = str(source), read_bytes(source)
    if data.startswith(b"PAR1"):
        return _tidy(name, grids.parquet_grid(data, name), headings)
    if data.startswith(b"PK\3\4"):
        return _below_header(name, grids.excel_grid(data, name, headings, sheet), headings)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{name} is an old or locked Excel workbook. Save it as a plain .xlsx.")
    text = decode(data, name, encoding)
    if not text or text.isspace():
        raise InputError(f"{name} is empty. It needs a header and at least one row.")
    if format_suffix(name) not in JSON_SUFFIXES:
        return _below_header(name, grids.delimited_grid(text, name, headings), headings)
    opening = text.lstrip()[:100].partition("\n")[0].rstrip()
    if opening == "{":
        raise grids.not_records(name)
    is_list = opening.startswith("[")
    records = enumerate(parse_json(text, name), 1) if is_list else parse_json_lines(text, name)
    return _tidy(name, grids.records_grid(records, name), headings)


def _below_header(name: str, grid: pd.DataFrame, headings: Headings) -> Table:
    if grid.empty:
        raise InputError(f"{name} is empty. It needs a header and at least one row.")
    head = grid.head(HEAD_ROWS).to_numpy().tolist()
    place = headings.find(head)
    header, body = head[place], grid.iloc[place + 1 :]
    body = _without_markdown(head[:place], body)
    width = max((at + 1 for at, heading in enumerate(header) if heading), default=0)
    if (overflowing := (body.iloc[:, width:] != "").any(axis=1)).any():
        raise grids.too_many_cells(name, overflowing.idxmax())
    notes = []
    if any(map(any, head[:place])):
        notes.append(f"{name}: skipped the text above the header, which is in row {place + 1}.")
    suspects = body[body.iloc[:, width - 1] == header[width - 1]]
    if len(repeats := suspects.index[(suspects == header).all(axis=1)]):
        notes.append(f"{name}: skipped each repeat of the header, first in row {repeats[0]}.")
        body = body.drop(repeats)
    return _tidy(name, body.set_axis(header, axis=1), headings, notes)


def _without_markdown(above: list[list[str]], body: pd.DataFrame) -> pd.DataFrame:
    """The rows of a table that was copied from a chat, with a code fence or a rule in it."""
    if any(row[0].startswith(_FENCE) for row in above):
        body = body[~(body.iloc[:, 0] == _FENCE).astype(bool).cummax()]
    ruled = len(body) and _RULE.fullmatch("|".join(body.iloc[0]).strip("|"))
    return body.iloc[1:] if ruled else body


def _tidy(name: str, grid: pd.DataFrame, headings: Headings, notes: Sequence[str] = ()) -> Table:
    frame = grid.set_axis(headings.rename(list(grid.columns), name), axis=1)
    unnamed = frame.columns == ""
    if (frame.loc[:, unnamed] != "").any(axis=None):
        notes = [*notes, f"{name}: skipped a column that has no heading."]
    frame = frame.loc[:, ~unnamed]
    filled = np.zeros(len(frame), dtype=bool)
    for _, column in frame.items():
        filled |= (column != "").to_numpy(bool)
        if filled.all():
            break
    if not filled.any():
        raise InputError(f"{name} has no rows below its header. It needs at least one.")
    return Table(name, frame if filled.all() else frame[filled], tuple(notes))
