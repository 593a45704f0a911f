"""Frames, JSON and Parquet as grids of trimmed text, indexed by the rows that a person sees."""

import io
import json
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from hivekit.core.errors import InputError
from hivekit.core.sizes import check_size
from hivekit.lab.readers.files import check_unzipped_size

MAX_CELLS = 200_000_000
TEXT = pd.StringDtype("pyarrow")


def check_cells(name: str, rows: int, columns: int) -> None:
    remedy = "Leave out unused rows and columns, or split it."
    check_size(f"The number of cells in {name}", rows * columns, MAX_CELLS, remedy)


def cell_text(value: Any) -> str:
    """A value as a CSV file would hold it. Missing is empty, 1.0 is ``1``, and a list is JSON."""
    if isinstance(value, str):
        # JSON allows lone surrogates, which no frame can hold.
        return composed(value.strip()).encode(errors="replace").decode()
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, default=str)
    if pd.isna(value):
        return ""
    return str(value).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)


def composed(text: str) -> str:
    """Accents joined to their letters, so that names typed on any system are equal."""
    return unicodedata.normalize("NFC", text)


def holds(cells: "pd.Series[str] | pd.Index[str]", *parts: bytes) -> bool:
    """Whether any of these bytes may be in the cells. If not, no cell needs a closer look."""
    array = pa.array(cells, pa.large_string())
    chunks = array.chunks if isinstance(array, pa.ChunkedArray) else [array]
    texts = (bytes(chunk.buffers()[2] or b"") for chunk in chunks)
    return any(part in text for text in texts for part in parts)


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
