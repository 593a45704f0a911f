"""Writing a history as JSON Lines or for a spreadsheet, and reading the first back."""

import gzip
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from hivekit.core.errors import InputError
from hivekit.core.sizes import check_size
from hivekit.host.files import replacing
from hivekit.lab.history.frames import COLUMNS, Loaded, records

FORMAT, VERSION = "hivekit-history", 1

_EXCEL_ROWS, _EXCEL_CHARS = 1_048_575, 32_767
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# Text that already starts with apostrophes gets one more, so that taking one off restores it.
_FORMULA = re.compile(r"(?='*\s*[=+\-@])")
_GUARD = re.compile(r"'(?='*\s*[=+\-@])")


def write_lines(
    path: Path, frames: Mapping[str, pd.DataFrame], notes: Sequence[str], *, had_extractor: bool
) -> None:
    """A header, then a line for each row of each frame."""
    counts = {name: len(frame) for name, frame in frames.items()}
    opener: Callable[..., Any] = gzip.open if path.suffix.lower() == ".gz" else open
    with _draft(path) as draft, opener(draft, "wt", encoding="utf-8", newline="\n") as file:
        header = {"format": FORMAT, "version": VERSION, "rows": counts, "notes": notes}
        print(json.dumps(header | {"had_extractor": had_extractor}), file=file)
        for name, frame in frames.items():
            for row in records(frame):
                filled = {key: value for key, value in row.items() if value is not None}
                print(json.dumps({"frame": name} | filled, default=str), file=file)


def is_export(lines: Any) -> bool:
    match lines:
        case [{"format": str(format)}, *_]:
            return format == FORMAT
    return False


def read_lines(lines: Any, name: str, notes: list[str]) -> Loaded:
    """The frames in an export's parsed lines."""
    if not is_export(lines):
        raise InputError(f"{name} lacks the first line that History.export writes. Drop format=.")
    header, *body = lines
    if (version := header.get("version")) != VERSION:
        raise InputError(
            f"{name} is an export of version {version!r}, and this hivekit reads version "
            f"{VERSION}. Upgrade hivekit to open it."
        )
    rows = defaultdict(list)
    try:
        for row in body:
            rows[row["frame"]].append(row)
        for frame in COLUMNS:
            if len(rows[frame]) != (stated := header["rows"][frame]):
                raise ValueError(f"it holds {len(rows[frame])} of its {stated} rows of {frame}")
        notes += map(str, header.get("notes", ()))
        return Loaded(rows)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        cause = f"a line has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{name} is cut short or damaged: {cause}. Export it again.") from None


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    """One frame, with an apostrophe before any text that a spreadsheet would run as a formula."""

    def guard(value: Any) -> Any:
        cell = _cell(value)
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    rows = [[guard(value) for value in row.values()] for row in records(frame)]
    with _draft(path) as draft:
        # Excel takes a file without the byte-order mark for one in the local code page.
        table = pd.DataFrame(rows, columns=frame.columns, dtype=object)
        table.to_csv(draft, index=False, encoding="utf-8-sig", lineterminator="\r\n")


def unguard(cell: str) -> str:
    """A cell without the apostrophe that :func:`write_csv` put before it."""
    return cell[1:] if _GUARD.match(cell) else cell


def write_workbook(path: Path, frames: Mapping[str, pd.DataFrame]) -> None:
    """A sheet for each frame. Text is typed as text, so that none of it is a formula."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def typed(sheet: Any, value: Any) -> Any:
        if not isinstance(plain := _cell(value), str):
            return plain
        text = _NOT_IN_XML.sub("\ufffd", plain)
        if len(text) > _EXCEL_CHARS:
            mark = f" [cut from {len(text):,} characters]"
            text = text[: _EXCEL_CHARS - len(mark)] + mark
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"
        return cell

    for name, frame in frames.items():
        check_size(f"The number of {name}", len(frame), _EXCEL_ROWS, "Export to .csv or .jsonl.")
    with _draft(path) as draft:
        workbook = Workbook(write_only=True)
        for name, frame in frames.items():
            sheet = workbook.create_sheet(name)
            sheet.append(list(frame.columns))
            for row in records(frame):
                sheet.append([typed(sheet, value) for value in row.values()])
        workbook.save(draft)


def _cell(value: Any) -> Any:
    if isinstance(value, tuple | dict):
        return json.dumps(value, ensure_ascii=False) if value else None
    return value.isoformat() if isinstance(value, pd.Timestamp) else value


@contextmanager
def _draft(path: Path) -> Iterator[Path]:
    try:
        with replacing(path) as draft:
            yield draft
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
