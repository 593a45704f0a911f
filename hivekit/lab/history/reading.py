"""From a path, a store or a frame to a history."""

import json
import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from hivekit.core.errors import HivekitError, InputError, suggest
from hivekit.host.progress import report_progress
from hivekit.host.store import Store
from hivekit.lab.history import exports
from hivekit.lab.history.analysis.extraction import ExtractorLike, choose_extractor
from hivekit.lab.history.doubts import HistoryWarning
from hivekit.lab.history.formats import tables
from hivekit.lab.history.formats.conversation import Conversation, load
from hivekit.lab.history.formats.documents import (
    FORMATS,
    OTHER_LAYOUTS,
    UnknownLayout,
    read_document,
)
from hivekit.lab.history.frames import Source
from hivekit.lab.history.history import History
from hivekit.lab.history.stored import Stored
from hivekit.lab.readers import read_table, read_text
from hivekit.lab.readers.files import PathLike, format_suffix, parse_json, parse_json_lines
from hivekit.lab.readers.inspect_logs import read_inspect_log
from hivekit.lab.readers.tables import JSON_SUFFIXES, TABLE_SUFFIXES

_STORE_SUFFIXES = (".db", ".sqlite", ".sqlite3")
_SUFFIXES = (*TABLE_SUFFIXES, *_STORE_SUFFIXES, ".eval")
_SQLITE_MARK = b"SQLite format 3\0"
_PATH = (str, os.PathLike)


def read_history(
    source: PathLike | Store | pd.DataFrame | list[Any] | dict[str, Any],
    *,
    format: str | None = None,
    extract: ExtractorLike | None = None,
    columns: Mapping[str, str | None] | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> History:
    """Read a store, an export, another tool's log, a table of messages, or a folder of any of them.

    The layout is recognised, or named by ``format``: "store", "export", "table", "openai", "ag2",
    "autogen", "magentic_one", "inspect", "mallm" or "debate". A log may also be given as the list
    or dict that its JSON holds, and files as a list of their paths. A store is opened read-only,
    and others may go on writing to it.

    ``extract`` finds the answer in a reply: a function from text to an answer or None, or a
    regular expression whose last match counts. ``columns`` and ``sheet`` are for tables.

    A failed, empty or unreadable run, or file of a folder, is reported in ``notes`` and by a
    ``HistoryWarning``, and the rest is read.
    """
    if format is not None and format not in (known := [*FORMATS, *OTHER_LAYOUTS]):
        raise InputError(f"format is {format!r}. {suggest(format, known)}")
    extractor = choose_extractor(extract)
    reader = _Reader(format, columns, encoding, sheet, has_extractor=extractor is not None)
    if isinstance(source, Store):
        reader.sources[""] = Stored(source)
    elif isinstance(source, pd.DataFrame):
        reader.add_table(source, "frame", prefix="")
    elif isinstance(source, list) and source and all(isinstance(s, _PATH) for s in source):
        reader.add_files({Path(file).as_posix(): Path(file).expanduser() for file in source})
    elif isinstance(source, list | dict):
        reader.add_document(parse_json(json.dumps(source, default=str), "The log"), "log", "")
    elif not isinstance(source, _PATH):
        hint = "its .store" if hasattr(source, "store") else "a path, an hk.Store or a DataFrame"
        raise InputError(f"Cannot read a history from {source!r:.80}. Pass {hint}.")
    elif (path := Path(source).expanduser()).is_dir():
        reader.add_folder(path)
    else:
        reader.add_file(path, path.name, prefix="")
    if reader.conversations:
        reader.sources[""] = load(reader.conversations)
    if notes := reader.notes:
        more = f" (History.notes has {len(notes) - 1:,} more.)" if len(notes) > 1 else ""
        warnings.warn(notes[0] + more, HistoryWarning, stacklevel=2)
    return History(reader.sources, notes=notes, extract=extractor)


@dataclass
class _Reader:
    """Gathers files. In a folder, each file's ``prefix`` keeps its ids apart from the others'."""

    format: str | None
    columns: Mapping[str, str | None] | None
    encoding: str
    sheet: str | None
    has_extractor: bool
    sources: dict[str, Source] = field(default_factory=dict)
    conversations: dict[str, Conversation] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add_folder(self, folder: Path) -> None:
        names = sorted(
            file.relative_to(folder).as_posix()
            for file in folder.rglob("*")
            if format_suffix(file) in _SUFFIXES and file.is_file()
        )
        # Jupyter keeps copies in .ipynb_checkpoints, which would count every run twice.
        names = [name for name in names if not any(p.startswith(".") for p in name.split("/"))]
        if not names:
            raise InputError(f"{folder} holds no file that ends in {', '.join(_SUFFIXES)}.")
        self.add_files({name: folder / name for name in names})

    def add_files(self, files: Mapping[str, Path]) -> None:
        errors = []
        for done, (name, path) in enumerate(files.items()):
            report_progress("Reading histories", done, len(files))
            try:
                self.add_file(path, name, prefix=f"{name}#")
            except HivekitError as error:
                errors.append(error)
                self.notes.append(f"Left out {name}: {str(error).partition(' These are')[0]}")
        if len(errors) == len(files):
            raise errors[0]

    def add_file(self, path: Path, name: str, prefix: str) -> None:
        suffix, format = format_suffix(path), self.format
        is_table = suffix in TABLE_SUFFIXES and suffix not in JSON_SUFFIXES
        if format == "store" or (not format and (suffix in _STORE_SUFFIXES or _is_sqlite(path))):
            self.sources[prefix] = Stored(Store(path, readonly=True))
        elif format == "table" or (not format and is_table):
            self.add_table(path, name, prefix)
        elif suffix == ".eval":
            self.add_document(read_inspect_log(path), name, prefix)
        else:
            value = _parse(read_text(path, encoding=self.encoding), name, suffix)
            if not format and _is_records(value):
                self.add_table(path, name, prefix)
            else:
                self.add_document(value, name, prefix)

    def add_table(self, source: Path | pd.DataFrame, name: str, prefix: str) -> None:
        table = read_table(
            source, tables.KNOWN, columns=self.columns, encoding=self.encoding, sheet=self.sheet
        )
        if format_suffix(name) == ".csv":
            table = replace(table, frame=table.frame.map(exports.unguard))
        for key, conversation in tables.read_rows(table).items():
            self._keep(conversation, prefix + key if key else name, name)
        self.notes += table.notes

    def add_document(self, value: Any, name: str, prefix: str) -> None:
        if self.format == "export" or exports.is_export(value):
            self.sources[prefix] = exports.read_lines(value, name, self.notes)
            if value[0].get("had_extractor") and not self.has_extractor:
                cause = "was exported from a history with extract=, which a file cannot hold"
                self.notes.insert(0, f"{name} {cause}. Pass it again for the same answers.")
        elif self.format in OTHER_LAYOUTS:
            raise UnknownLayout.of(name)
        else:
            for key, conversation in read_document(value, name, self.format, self.notes).items():
                self._keep(conversation, f"{name}#{key}" if key else name, name)

    def _keep(self, conversation: Conversation, id: str, file: str) -> None:
        conversation.about["file"] = file
        self.conversations[id] = conversation


def _is_sqlite(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(_SQLITE_MARK)) == _SQLITE_MARK
    except OSError:
        return False  # The next reader says what is wrong with the path.


def _parse(text: str, name: str, suffix: str) -> Any:
    """A JSON file's value, or a list of the values on its lines."""
    if not text.strip():
        raise InputError(f"{name} is empty. Check that the run wrote its log.")
    if suffix in (".jsonl", ".ndjson"):
        return [value for _, value in parse_json_lines(text, name)]
    if suffix != ".json" and not text.lstrip().startswith(("[", "{")):
        raise UnknownLayout.of(name)
    return parse_json(text, name)


def _is_records(value: Any) -> bool:
    """Whether this is a table of messages, as ``DataFrame.to_json`` writes one."""
    match value:
        case [dict(first), *_]:
            return "speaker" in first or (
                "episode" in first and not {"text", "content"}.isdisjoint(first)
            )
    return False
