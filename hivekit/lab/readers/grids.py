"""Each table format as a grid of trimmed text, indexed by the row numbers that a person sees."""

import csv
import io
import json
import re
import unicodedata
import warnings
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from hivekit.core.errors import InputError, suggest
from hivekit.core.sizes import check_size
from hivekit.lab.readers.files import check_unzipped_size, open_zip
from hivekit.lab.readers.headers import HEAD_ROWS, Headings

MAX_CELLS = 200_000_000
TEXT = pd.StringDtype("pyarrow")

_SEPARATORS = ",;\t|"
_HEAD_CHARS = 100_000
_BLOCK_BYTES = 1 << 20
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')


def check_cells(name: str, rows: int, columns: int) -> None:
    remedy = "Leave out unused rows and columns, or split it."
    check_size(f"The number of cells in {name}", rows * columns, MAX_CELLS, remedy)


def cell_text(value: Any) -> str:
    """A value as a CSV file would hold it. Missing is empty, 1.0 is ``1``, and a list is JSON."""
    if isinstance(value, str):
        # JSON allows lone surrogates, which no frame can hold.
        return _composed(value.strip()).encode(errors="replace").decode()
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, default=str)
    if pd.isna(value):
        return ""
    return str(value).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)


def _composed(text: str) -> str:
    """Accents joined to their letters, so that names typed on any system are equal."""
    return unicodedata.normalize("NFC", text)


def frame_grid(frame: pd.DataFrame) -> pd.DataFrame:
    """A typed frame as text. A named index becomes columns."""
    if levels := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(levels)
    columns = {place: _column_text(column) for place, (_, column) in enumerate(frame.items())}
    grid = pd.DataFrame(columns, index=pd.RangeIndex(1, len(frame) + 1))
    return grid.set_axis([cell_text(heading) for heading in frame.columns], axis=1)


def _column_text(column: pd.Series) -> Any:
    if column.dtype == object:
        return pd.array([cell_text(value) for value in column], dtype=TEXT)
    codes, distinct = pd.factorize(column)
    # As a Python float, a 32-bit 0.3 would be 0.30000001192092896.
    values = distinct.to_numpy() if column.dtype == np.float32 else distinct
    return pd.array([*map(cell_text, values), ""], dtype=TEXT).take(codes)


def records_grid(records: Iterable[tuple[int, Any]], name: str) -> pd.DataFrame:
    """Numbered JSON objects, with a column for each key."""
    rows = dict(records)
    for number, record in rows.items():
        if not isinstance(record, dict):
            raise InputError(f"{name}, row {number}: expected a JSON object, one key a column.")
    if len(rows) == 1 and all(
        isinstance(v, dict | list) for r in rows.values() for v in r.values()
    ):
        raise not_records(name)
    keys = dict.fromkeys(key for record in rows.values() for key in record)
    check_cells(name, len(rows), len(keys))
    columns = {key: [cell_text(record.get(key)) for record in rows.values()] for key in keys}
    grid = pd.DataFrame(columns, index=list(rows), dtype=TEXT)
    return grid.set_axis([cell_text(key) for key in keys], axis=1)


def not_records(name: object) -> InputError:
    return InputError(
        f"{name} holds one JSON object, and not an object for each row. "
        "From pandas, write it with to_json(orient='records')."
    )


def parquet_grid(data: bytes, name: str) -> pd.DataFrame:
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(io.BytesIO(data))
        about = file.metadata
        check_cells(name, about.num_rows, about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        check_unzipped_size(name, sum(group.total_byte_size for group in groups))
        return frame_grid(file.read().to_pandas(integer_object_nulls=True))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{name} is a damaged Parquet file ({error}). Export it again.") from None


def delimited_grid(text: str, name: str, headings: Headings) -> pd.DataFrame:
    """Separated text, header and all. The separator is the one that reveals the best header."""
    heads = {separator: _head(text, separator) for separator in _SEPARATORS}

    def fitness(separator: str) -> tuple[int, int, int]:
        head = heads[separator]
        score, width = max(map(headings.score, head)), len(head[headings.find(head)])
        # With no heading known, a few commas in free text must not pass for the separator.
        split_rows = 0 if score else sum(len(row) == width > 1 for row in head)
        return score, split_rows, width

    separator = max(heads, key=fitness)
    width = max(map(len, heads[separator]))
    data = _composed(text).encode()
    if len(data) * width > MAX_CELLS:
        check_cells(name, _count(data, "\n") or _count(data, "\r"), width)
    grid = _read_regular(data, separator, width)
    if grid is None:
        grid = _read_ragged(data, separator, width, name)
    grid.index += 1
    return grid


def _read_regular(data: bytes, separator: str, width: int) -> pd.DataFrame | None:
    """The quick way, for rows of one length with tidy quotes. Otherwise None."""
    if b'"' in data and (_count(data, '"') % 2 or _has_spaced_quote(data, separator)):
        return None
    names = [str(place) for place in range(width)]
    try:
        table = pa.csv.read_csv(
            pa.BufferReader(data),
            pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
            pa.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            pa.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    return pd.DataFrame({name: _trimmed(table[name]) for name in names})


def _count(data: bytes, letter: str) -> int:
    """As ``bytes.count``, but several times as fast."""
    letters = np.frombuffer(data, np.uint8)
    blocks = (letters[at : at + _BLOCK_BYTES] for at in range(0, len(data), _BLOCK_BYTES))
    return sum(int(np.count_nonzero(block == ord(letter))) for block in blocks)


def _has_spaced_quote(data: bytes, separator: str) -> bool:
    return data.find(f'{separator} "'.encode(), 0, data.rfind(b'"') + 1) >= 0


def _trimmed(cells: Any) -> pd.Series:
    column = pd.Series(pd.arrays.ArrowStringArray(cells))
    # As signed bytes, every kind of space is 32 or less. A column with none needs no copy.
    letters = (np.frombuffer(chunk.buffers()[2] or b"", np.int8) for chunk in cells.chunks)
    return column.str.strip() if any(part.min(initial=33) <= 32 for part in letters) else column


def _read_ragged(data: bytes, separator: str, width: int, name: str) -> pd.DataFrame:
    try:
        grid = pd.read_csv(
            io.BytesIO(data),
            sep=separator,
            names=range(max(width, 1)),
            dtype=TEXT,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise _explain(str(error), name) from None
    return pd.DataFrame({place: cells.str.strip() for place, cells in grid.items()})


def _head(text: str, separator: str) -> list[list[str]]:
    start = io.StringIO(text[:_HEAD_CHARS], newline="")
    return list(islice(csv.reader(start, delimiter=separator, skipinitialspace=True), HEAD_ROWS))


def too_many_cells(name: str, row: object) -> InputError:
    return InputError(
        f"{name}, row {row}: there are more cells than the header has names. Put quotes around "
        "text and decimal commas that hold the separator, or name the column."
    )


def _explain(complaint: str, name: str) -> InputError:
    if found := re.search(r"fields in line (\d+)", complaint):
        return too_many_cells(name, found[1])
    if found := re.search(r"inside string starting at row (\d+)", complaint):
        row = int(found[1]) + 1
        return InputError(f"{name}, row {row}: a quote opens and never closes. Close or remove it.")
    return InputError(f"{name} is not a table ({complaint.strip()}). Export it again as CSV.")


def excel_grid(data: bytes, name: str, headings: Headings, sheet: str | None) -> pd.DataFrame:
    """A sheet, header and all. Unless it is named, it is the one sheet with the best header."""
    if not isinstance(sheet, str | None):
        raise InputError(f"sheet is {sheet!r}. Give the name of one sheet.")
    sheets = _read_sheets(data, name)
    if sheet is None:
        scores = {
            title: max(map(headings.score, rows[:HEAD_ROWS]))
            for title, rows in sheets.items()
            if any(map(any, rows))
        }
        best = [title for title, score in scores.items() if score == max(scores.values())]
        if len(best) > 1:
            raise InputError(f"{name} has tables on the sheets {best}. Choose one with sheet=.")
        if not best:
            return pd.DataFrame()
        sheet = best[0]
    if sheet not in sheets:
        raise InputError(f"{name} has no sheet {sheet!r}. {suggest(sheet, sheets)}")
    rows = sheets[sheet]
    width = max(map(len, rows), default=0)
    check_cells(name, len(rows), width)
    padded = [row + [""] * (width - len(row)) for row in rows]
    return pd.DataFrame(padded, index=pd.RangeIndex(1, len(rows) + 1), dtype=TEXT)


def _read_sheets(data: bytes, name: str) -> dict[str, list[list[str]]]:
    import openpyxl

    with open_zip(data, name) as archive:
        if "[Content_Types].xml" not in archive.namelist():
            raise InputError(f"{name} is a zip archive but no .xlsx workbook. Unzip or convert it.")
    sheets = {}
    try:
        # openpyxl warns of styles and extensions that it skips, which hold no values.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some programs state them wrongly.
                sheets[sheet.title] = [list(map(_excel_text, row)) for row in sheet.iter_rows()]
                # A read-only sheet does not tell of its merged cells, and any other is far slower.
                with sheet._get_source() as source:
                    _fill_merged(sheets[sheet.title], source.read())
    except Exception as error:  # openpyxl has no error type of its own for a damaged part.
        raise InputError(f"{name} is a damaged workbook ({error}). Save it again.") from None
    return sheets


def _fill_merged(rows: list[list[str]], xml: bytes) -> None:
    """Repeat a cell down the rows that it is merged over, as pandas writes a repeated index."""
    from openpyxl.utils import column_index_from_string

    for letters, first, last in _MERGED.findall(xml):
        place = column_index_from_string(letters.decode()) - 1
        top, *below = rows[int(first) - 1 : int(last)] or [[]]
        for row in below if place < len(top) else ():
            row += [""] * (place + 1 - len(row))
            row[place] = top[place]


def _excel_text(cell: Any) -> str:
    text = cell_text(cell.value)
    # An id shown as 007 is stored as 7 with the format 000.
    if text.isdecimal() and not cell.number_format.strip("0"):
        return text.zfill(len(cell.number_format))
    return text
