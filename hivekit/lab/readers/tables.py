"""One reader for tables as people really save them."""

import os
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hivekit.core.errors import InputError, suggest
from hivekit.lab.readers import grids
from hivekit.lab.readers.delimited import delimited_grid
from hivekit.lab.readers.files import (
    PathLike,
    decode,
    format_suffix,
    parse_json,
    parse_json_lines,
    read_bytes,
)
from hivekit.lab.readers.headers import SURE_SCORE, Headings
from hivekit.lab.readers.margins import below_header, header_row, total_rows
from hivekit.lab.readers.numbers import DecimalMark, decimal_mark, parse_numbers
from hivekit.lab.readers.spellings import MISSING_MARKS, one_spelling, respelling_note
from hivekit.lab.readers.workbooks import sheet_grids

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".parquet", *JSON_SUFFIXES)
SKIP_THEM = "skip_unusable=True leaves out such questions, and counts them."


@dataclass(frozen=True)
class Table:
    """A table of trimmed text, in which an empty cell is ``""``."""

    name: str
    """The file, for messages."""
    frame: pd.DataFrame
    """Known columns go by their own names. The index is the row number that a spreadsheet shows."""
    notes: tuple[str, ...] = ()
    """What was skipped or changed."""
    sheet: str | None = None
    """The sheet's title, where a workbook gave several tables."""

    def changed(self, frame: pd.DataFrame, *notes: str) -> Self:
        """This table with other cells, and notes on the change."""
        return replace(self, frame=frame, notes=(*self.notes, *notes))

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
        values, unusable = parse_numbers(self.frame[column], self._decimal_mark)
        if unusable.any():
            row = self.frame.index[int(np.argmax(unusable))]
            remedy = "Write a plain number such as 1250 or 1.25, or leave it empty."
            raise self.error(row, f"{column} is {reprlib.repr(self.frame[column][row])}. {remedy}")
        return values

    def _decimal_mark(self) -> DecimalMark | None:
        columns = (cells.drop_duplicates() for _, cells in self.frame.items())
        return decimal_mark(pd.concat(columns, ignore_index=True))

    def with_one_spelling(self, *columns: str) -> Self:
        """Names that differ only in case, spacing or closing punctuation, spelt as the first."""
        table = self
        for column in self.frame.columns.intersection(list(columns)):
            cells, changes = one_spelling(table.frame[column])
            notes = respelling_note(column, changes)
            table = table.changed(table.frame.assign(**{column: cells}), *notes)
        return table

    def without_missing_marks(self, *columns: str) -> Self:
        """These columns with ``NA``, ``NaN`` and their like emptied."""
        table = self
        for column in self.frame.columns.intersection(list(columns)):
            cells = table.frame[column]
            if (marked := cells.isin(MISSING_MARKS)).any():
                note = f"{self.name}: took the {column} {cells[marked].iloc[0]!r} for missing."
                table = table.changed(table.frame.assign(**{column: cells.mask(marked, "")}), note)
        return table

    def without_totals(self, column: str) -> Self:
        """Without the rows that this column calls ``Total``, ``Mean`` or the like."""
        if column not in self.frame:
            return self
        rows = total_rows(self.frame, column)
        if len(rows) in (0, len(self.frame)):
            return self
        note = f"{self.name}: skipped each row of totals, first in row {rows[0]}."
        return self.changed(self.frame.drop(rows), note)


def skipped_note(count: int, causes: Sequence[str]) -> list[str]:
    """The note on the questions that ``skip_unusable=True`` left out, if there are any."""
    return [f"Skipped {counted(count, 'unusable question')}. First: {causes[0]}"] if count else []


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def unused_note(columns: Sequence[str]) -> list[str]:
    """The note on the columns that a reader passed over, if there are any."""
    return [f"Columns not used: {', '.join(columns)}."] if columns else []


def read_table(
    source: PathLike | pd.DataFrame,
    known: Mapping[str, Sequence[str]],
    *,
    columns: Mapping[str, str | None] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Read a DataFrame, or a CSV, TSV, Excel, Parquet, JSON or JSON Lines file, gzipped or not.

    ``known`` maps each column that the caller understands to its other names, best first, and
    ``columns`` is the user's mapping from those columns to their own headings, or to None.
    Headings match whatever their case and punctuation. Titles above the header, a row of units,
    empty rows and repeats of the header are skipped. No cell is converted: ``007`` and ``NA`` stay
    as they are. Of a workbook's sheets, the one with the best header is read.
    """
    tables = read_tables(source, Headings(known, columns or {}), encoding, sheet, only_best=True)
    if len(tables) > 1:
        raise which_sheet(source, tables)
    return tables[0]


def which_sheet(source: object, tables: Sequence[Table]) -> InputError:
    titles = [table.sheet for table in tables]
    return InputError(f"{source} has tables on the sheets {titles}. Choose one with sheet=.")


def read_tables(
    source: PathLike | pd.DataFrame,
    headings: Headings,
    encoding: str | None,
    sheet: str | None,
    *,
    only_best: bool,
) -> list[Table]:
    """A table for each sheet whose header is the best or, unless ``only_best``, like the best."""
    if isinstance(source, pd.DataFrame):
        return [_tidy("the DataFrame", headings, grids.frame_grid(source))]
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Cannot read a table from {reprlib.repr(source)}. Pass a path or frame.")
    name, data = str(source), read_bytes(source)
    if data.startswith(b"PAR1"):
        return [_tidy(name, headings, grids.parquet_grid(data, name))]
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{name} is an old or locked Excel workbook. Save it as a plain .xlsx.")
    if not data.startswith(b"PK\3\4"):
        return [_text_table(decode(data, name, encoding), name, headings)]
    sheets = sheet_grids(data, name)
    if sheet is not None and not (isinstance(sheet, str) and sheet in sheets):
        hint = f"Give the name of one sheet. {suggest(sheet, sheets)}"
        raise InputError(f"{name} has no sheet {sheet!r}. {hint}")
    titles = [sheet] if sheet is not None else _sheets_with_tables(sheets, headings, only_best)
    if len(titles) < 2:
        grid = sheets[titles[0]] if titles else pd.DataFrame()
        return [_tidy(name, headings, *below_header(name, grid, headings))]
    places = {title: f"{name}, sheet {title}" for title in titles}
    return [
        replace(_tidy(place, headings, *below_header(place, sheets[title], headings)), sheet=title)
        for title, place in places.items()
    ]


def _sheets_with_tables(
    sheets: Mapping[str, pd.DataFrame], headings: Headings, only_best: bool
) -> list[str]:
    named = {
        title: headings.named(header_row(grid, headings)[1])
        for title, grid in sheets.items()
        if (grid != "").any(axis=None)
    }
    best: list[str] = max(named.values(), key=len, default=[])
    return [
        title
        for title, columns in named.items()
        if len(columns) == len(best)
        # The first known column is what a row is about, which a sheet of summaries lacks.
        or (not only_best and len(columns) >= SURE_SCORE and best[0] in columns)
    ]


def _text_table(text: str, name: str, headings: Headings) -> Table:
    if not text or text.isspace():
        raise InputError(f"{name} is empty. It needs a header and at least one row.")
    if format_suffix(name) not in JSON_SUFFIXES:
        grid, last_cells = delimited_grid(text, name, headings)
        return _tidy(name, headings, *below_header(name, grid, headings, last_cells))
    opening = text.lstrip()[:100].partition("\n")[0].rstrip()
    if opening == "{":
        raise grids.not_records(name)
    is_list = opening.startswith("[")
    records = enumerate(parse_json(text, name), 1) if is_list else parse_json_lines(text, name)
    return _tidy(name, headings, grids.records_grid(records, name))


def _tidy(name: str, headings: Headings, grid: pd.DataFrame, notes: Sequence[str] = ()) -> Table:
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
