"""Writing a history as JSON Lines or for a spreadsheet, and reading the first back."""

import filecmp
import gzip
import io
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from hivekit.core.errors import InputError
from hivekit.core.sizes import check_size
from hivekit.host.files import replacing
from hivekit.lab.history.frames import LoadedFrames, listed, records

FORMAT, VERSION = "hivekit-history", 2

_EXCEL_ROWS, _EXCEL_CHARS = 1_048_575, 32_767
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# Text that already starts with apostrophes gets one more, so that taking one off restores it.
_FORMULA = re.compile(r"(?='*\s*[=+\-@])")
_GUARD = re.compile(r"'(?='*\s*[=+\-@])")
_CONTINUED = re.compile(r"(.+) \(continued \d+\)")
# Readers trim each cell, so a long text is split between two characters that are no spaces.
_PIECE = re.compile(r".{1,16000}\Z|.{1,16000}(?<=\S)(?=\S)|.{1,16000}", re.DOTALL)


@dataclass(frozen=True)
class ExportFile:
    """A file to write, and what must not be lost by writing it."""

    path: Path
    overwrite: bool
    sources: Sequence[Path]

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """A file that takes the path's place once it is whole."""
        path = self.path
        try:
            if path.exists() and any(
                each.exists() and path.samefile(each) for each in self.sources
            ):
                raise InputError(f"This history was read from {path}. Export to another name.")
            with replacing(path) as draft:
                yield draft
                # A cell that is run again loses nothing by writing the same bytes.
                if not self.overwrite and path.exists() and not filecmp.cmp(draft, path, False):
                    raise InputError(
                        f"{path} already exists. Choose another name, or pass overwrite=True."
                    )
        except OSError as error:
            raise InputError(f"{path} cannot be written: {error.strerror}.") from None


def write_lines(
    target: ExportFile,
    frames: Mapping[str, pd.DataFrame],
    notes: Sequence[str],
    *,
    had_extractor: bool,
) -> None:
    """A header, then a line for each row of each frame."""
    counts = {name: len(frame) for name, frame in frames.items()}
    is_zipped = target.path.suffix.lower() == ".gz"
    with (
        target.draft() as draft,
        draft.open("wb") as raw,
        # With no name and no time in it, the same history gives the same bytes.
        gzip.GzipFile("", "wb", fileobj=raw, mtime=0) if is_zipped else raw as stream,
        io.TextIOWrapper(stream, encoding="utf-8", newline="\n") as file,
    ):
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


def read_lines(lines: Any, name: str, notes: list[str]) -> LoadedFrames:
    """The frames in an export's parsed lines."""
    if not is_export(lines):
        raise InputError(f"{name} lacks the first line that History.export writes. Drop format=.")
    header, *body = lines
    if (version := header.get("version")) not in (1, VERSION):
        raise InputError(
            f"{name} is an export of version {version!r}, and this hivekit reads up to version "
            f"{VERSION}. Upgrade hivekit to open it."
        )
    rows = defaultdict(list)
    try:
        for row in body:
            rows[row["frame"]].append(row)
        for frame, stated in header["rows"].items():
            if len(rows[frame]) != stated:
                raise ValueError(f"it holds {len(rows[frame])} of its {stated} rows of {frame}")
        notes += map(str, header.get("notes", ()))
        if version == 1:
            _upgrade(rows)
        return LoadedFrames(rows)
    except (KeyError, AttributeError, TypeError, ValueError, OverflowError) as error:
        cause = f"a line has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{name} is cut short or damaged: {cause}. Export it again.") from None


def _upgrade(rows: Mapping[str, list[Any]]) -> None:
    """Version 1 has verdicts in place of scores, and may count turns that were never taken."""
    turns = Counter(row["episode"] for row in rows["turns"])
    for row in rows["episodes"]:
        row |= {"score": row.get("correct"), "turns": turns[row["episode"]]}
    for row in rows["calls"]:
        row["reread"] = False


def write_csv(target: ExportFile, frame: pd.DataFrame) -> None:
    """One frame, with an apostrophe before any text that a spreadsheet would run as a formula."""

    def guard(value: Any) -> Any:
        cell = _cell(value)
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    rows = [[guard(value) for value in row.values()] for row in records(frame)]
    with target.draft() as draft:
        # Excel takes a file without the byte-order mark for one in the local code page.
        table = pd.DataFrame(rows, columns=frame.columns, dtype=object)
        header = [guard(name) for name in frame.columns]
        table.to_csv(draft, header=header, index=False, encoding="utf-8-sig", lineterminator="\r\n")


def unguard(cell: str) -> str:
    """A cell without the apostrophe that :func:`write_csv` put before it."""
    return cell[1:] if _GUARD.match(cell) else cell


def write_workbook(target: ExportFile, frames: Mapping[str, pd.DataFrame]) -> None:
    """A sheet for each frame. Text is typed as text, so that none of it is a formula."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def typed(sheet: Any, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, _NOT_IN_XML.sub("\ufffd", value))
        cell.data_type = "s"
        return cell

    for name, frame in frames.items():
        check_size(f"The number of {name}", len(frame), _EXCEL_ROWS, "Export to .csv or .jsonl.")
    with target.draft() as draft:
        workbook = Workbook(write_only=True)
        for name, frame in frames.items():
            sheet = workbook.create_sheet(name)
            columns = _within_cell_limit(frame)
            for row in chain([list(columns)], zip(*columns.values(), strict=True)):
                sheet.append([typed(sheet, value) for value in row])
        workbook.save(draft)


def _within_cell_limit(frame: pd.DataFrame) -> dict[str, list[Any]]:
    """A frame's cells by column. A text that is too long goes on in further columns."""
    columns = {}
    for name in frame.columns:
        pieces = [_pieces(_cell(value)) for value in listed(frame[name])]
        for part in range(max(map(len, pieces), default=1)):
            heading = f"{name} (continued {part})" if part else name
            columns[heading] = [each[part] if part < len(each) else None for each in pieces]
    return columns


def _pieces(value: Any) -> list[Any]:
    # Excel counts a character beyond the basic plane as two.
    is_long = (
        isinstance(value, str) and len(value.encode("utf-16-le", "replace")) > 2 * _EXCEL_CHARS
    )
    return _PIECE.findall(value) if is_long else [value]


def rejoin(frame: pd.DataFrame) -> pd.DataFrame:
    """A sheet with the texts that :func:`write_workbook` split made whole again."""
    for heading in list(frame.columns):
        if (part := _CONTINUED.fullmatch(heading)) and part[1] in frame:
            frame = frame.assign(**{part[1]: frame[part[1]] + frame[heading]}).drop(columns=heading)
    return frame


def _cell(value: Any) -> Any:
    if isinstance(value, tuple | dict):
        return json.dumps(value, ensure_ascii=False) if value else None
    return value.isoformat() if isinstance(value, pd.Timestamp) else value
