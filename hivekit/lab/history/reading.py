"""From a path, a store or a frame to a history."""

import json
import os
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from hivekit.core.answers import Extract, check_extract
from hivekit.core.errors import HivekitError, InputError, suggest
from hivekit.host.progress import report_progress
from hivekit.host.store import Store
from hivekit.host.store.files import is_database
from hivekit.lab.history import exports
from hivekit.lab.history.formats import tables
from hivekit.lab.history.formats.conversation import ImportedRun, load
from hivekit.lab.history.formats.documents import (
    FORMATS,
    OTHER_LAYOUTS,
    UnknownLayout,
    read_document,
)
from hivekit.lab.history.frames import FrameSource
from hivekit.lab.history.history import History
from hivekit.lab.history.joined import HistoryWarning, JoinedFrames
from hivekit.lab.history.policies import flatten
from hivekit.lab.history.stored import StoredFrames
from hivekit.lab.readers.files import (
    PathLike,
    files_in,
    format_suffix,
    parse_json,
    parse_json_lines,
    read_text,
)
from hivekit.lab.readers.inspect_logs import read_inspect_log
from hivekit.lab.readers.tables import JSON_SUFFIXES, TABLE_SUFFIXES, read_table
from hivekit.lab.rooms.debates import DebateRooms

_STORE_SUFFIXES = (".db", ".sqlite", ".sqlite3")
_SUFFIXES = (*TABLE_SUFFIXES, *_STORE_SUFFIXES, ".eval")
_NEXT_OBJECT = re.compile(r"(?<=\})\s*\n(?=\{)")
_PATH = (str, os.PathLike)


def read_history(
    source: PathLike | Store | pd.DataFrame | DebateRooms | list[Any] | dict[str, Any],
    *,
    format: str | None = None,
    extract: Extract = None,
    regrade: bool = False,
    columns: Mapping[str, str | None] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> History:
    """Read a store, an export, another tool's log, a table of messages, or a folder of any of them.

    The layout is recognised, or named by ``format``: "store", "export", "table", "openai", "ag2",
    "autogen", "magentic_one", "langchain", "otel", "inspect", "mallm" or "debate". A log may also
    be given as the list or dict that its JSON holds, and files or folders as a list. A store is
    opened read-only, and others may go on writing to it.

    ``extract`` finds the answer in a reply: a function from text to an answer or None, or a
    regular expression whose last match counts. A log's own verdicts stand, unless ``regrade`` has
    each final answer compared with the truth. ``columns`` and ``sheet`` are for tables.

    A failed, empty or unreadable run, or file of a folder, is reported in ``notes`` and by a
    ``HistoryWarning``, and the rest is read.

    >>> hk.read_history("runs.db").accuracy()
    """
    if format is not None and format not in (known := [*FORMATS, *OTHER_LAYOUTS]):
        raise InputError(f"format is {format!r}. {suggest(format, known)}")
    check_extract(extract)
    reader = _Gatherer(format, columns, encoding, sheet, has_extractor=extract is not None)
    reader.add(source)
    for conversation in reader.conversations.values() if regrade else ():
        conversation.about["score"] = None
    if reader.conversations:
        reader.sources[""] = load(reader.conversations, reader.notes)
    if notes := reader.notes:
        more = f" (History.notes has {len(notes) - 1:,} more.)" if len(notes) > 1 else ""
        warnings.warn(notes[0] + more, HistoryWarning, stacklevel=2)
    return History(JoinedFrames(reader.sources, extract), notes, reader.files)


@dataclass
class _Gatherer:
    """Gathers files. In a folder, each file's ``prefix`` keeps its ids apart from the others'."""

    format: str | None
    columns: Mapping[str, str | None] | None
    encoding: str | None
    sheet: str | None
    has_extractor: bool
    sources: dict[str, FrameSource] = field(default_factory=dict)
    conversations: dict[str, ImportedRun] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)

    def add(self, source: Any) -> None:
        if isinstance(source, Store):
            self.sources[""] = StoredFrames(source)
        elif isinstance(source, pd.DataFrame):
            self.add_table(source, "frame", prefix="")
        elif isinstance(source, DebateRooms):
            self.add_table(source.to_frame(), "frame", prefix="")
            for conversation in self.conversations.values():
                conversation.about["settings"] = flatten(source.held_under)
        elif isinstance(source, list) and source and all(isinstance(s, _PATH) for s in source):
            self.add_files({name: file for one in source for name, file in _named(one, one)})
        elif not self.format and _is_records(source) and "role" not in source[0]:
            self.add_table(pd.DataFrame(source, dtype=object), "frame", prefix="")
        elif isinstance(source, list | dict):
            self.add_document(parse_json(json.dumps(source, default=_plain), "The log"), "log", "")
        elif not isinstance(source, _PATH):
            hint = (
                "its .store" if hasattr(source, "store") else "a path, an hk.Store or a DataFrame"
            )
            raise InputError(f"Cannot read a history from {source!r:.80}. Pass {hint}.")
        elif (path := Path(source).expanduser()).is_dir():
            self.add_files(dict(_named(path, "")))
        else:
            self.add_file(path, path.name, prefix="")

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
        self.files.append(path.absolute())
        if is_database(path) and format not in (None, "store"):
            raise InputError(f"{name} is a database, and format is {format!r}. Drop format=.")
        if format == "store" or (not format and (suffix in _STORE_SUFFIXES or is_database(path))):
            self.sources[prefix] = StoredFrames(Store(path, readonly=True))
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
            table = table.changed(table.frame.map(exports.unguard))
        table = table.changed(exports.rejoin(table.frame))
        for key, conversation in tables.read_rows(table, self.notes).items():
            self._keep(conversation, prefix + key if key else name, name)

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

    def _keep(self, conversation: ImportedRun, id: str, file: str) -> None:
        conversation.about["file"] = file
        self.conversations[id] = conversation


def _named(source: PathLike, name: PathLike) -> list[tuple[str, Path]]:
    """A file under a name, or each file of a folder under that name and its path within."""
    path = Path(source).expanduser()
    files = files_in(path, _SUFFIXES) if path.is_dir() else [path]
    return sorted((Path(name, file.relative_to(path)).as_posix(), file) for file in files)


def _plain(value: Any) -> Any:
    """The saved form of a library's own object: a message, a result or a span."""
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if hasattr(value, "get_span_context") and hasattr(value, "to_json"):
        return json.loads(value.to_json())
    return str(value)


def _parse(text: str, name: str, suffix: str) -> Any:
    """A JSON file's value, or a list of the values on its lines."""
    if not text.strip():
        raise InputError(f"{name} is empty. Check that the run wrote its log.")
    is_lines = suffix in (".jsonl", ".ndjson") and not text.startswith(("{\n", "{\r"))
    # OpenTelemetry's exporters write one object after another. No one JSON value has such a break.
    if not is_lines and len(parts := _NEXT_OBJECT.split(text)) > 1:
        return [parse_json(part, f"{name}, object {n}") for n, part in enumerate(parts, 1)]
    if is_lines:
        return [value for _, value in parse_json_lines(text, name)]
    if suffix != ".json" and not text.lstrip().startswith(("[", "{")):
        raise UnknownLayout.of(name)
    return parse_json(text, name)


def _is_records(value: Any) -> bool:
    """Whether this is a table of messages, as ``DataFrame.to_json`` writes one."""
    match value:
        case [dict(first), *_]:
            is_placed = not {"episode", "round"}.isdisjoint(first)
            has_text = not {"text", "content", "reply"}.isdisjoint(first)
            is_no_chat = "agent" in first and first.keys().isdisjoint(("role", "source", "type"))
            return "speaker" in first or (has_text and (is_placed or is_no_chat))
    return False
