"""CSV and its relatives as a grid of trimmed text."""

import csv
import io
import re
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from hivekit.core.errors import InputError
from hivekit.lab.readers.grids import MAX_CELLS, TEXT, check_cells, composed
from hivekit.lab.readers.headers import HEAD_ROWS, SEARCHED_ROWS, Headings

_SEPARATORS = ",;\t|"
_HEAD_CHARS = 100_000
_BLOCK_BYTES = 1 << 20
_END = "\x01"


def delimited_grid(text: str, name: str, headings: Headings) -> tuple[pd.DataFrame, int | None]:
    """Separated text, header and all, and how many cells its last row has if no line break ends it.

    The separator is the one that reveals the best header.
    """
    heads = {separator: _head(text, separator) for separator in _SEPARATORS}

    def fitness(separator: str) -> tuple[int, int, int]:
        head = heads[separator]
        header = head[headings.find(head)]
        score, width = headings.score(header), len(header)
        # With no heading known, a few commas in free text must not pass for the separator.
        split_rows = 0 if score else sum(len(row) == width > 1 for row in head)
        return score, split_rows, width

    separator = max(heads, key=fitness)
    width = max(map(len, heads[separator]))
    data = composed(text).encode()
    if len(data) * width > MAX_CELLS:
        check_cells(name, _count(data, "\n") or _count(data, "\r"), width)
    grid = _read_regular(data, separator, width)
    last_cells = None if text.endswith(("\n", "\r")) else width
    if grid is None and last_cells is None:
        grid = _read_ragged(data, separator, width, name)
    elif grid is None:
        # pandas pads a short row in silence, so one more cell marks where the last row ends.
        grid = _read_ragged(data + (separator + _END).encode(), separator, width + 1, name)
        last_cells = grid.iloc[-1].tolist().index(_END)
        grid.iloc[-1, last_cells] = ""
    grid.index += 1
    return grid, last_cells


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
    rows = csv.reader(start, delimiter=separator, skipinitialspace=True)
    return list(islice(rows, SEARCHED_ROWS))


def too_many_cells(name: str, row: object) -> InputError:
    return InputError(
        f"{name}, row {row}: there are more cells than the header has names. Put quotes around "
        "text and decimal commas that hold the separator, or name the column. If that row is the "
        f"header, move it up: the limit is row {HEAD_ROWS}."
    )


def _explain(complaint: str, name: str) -> InputError:
    if found := re.search(r"fields in line (\d+)", complaint):
        return too_many_cells(name, found[1])
    if found := re.search(r"inside string starting at row (\d+)", complaint):
        row = int(found[1]) + 1
        remedy = "If the file was cut short, copy it again. If not, close or remove the quote."
        return InputError(f"{name}, row {row}: a quote opens and never closes. {remedy}")
    return InputError(f"{name} is not a table ({complaint.strip()}). Export it again as CSV.")
