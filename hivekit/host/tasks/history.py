"""The history of tasks: JSON Lines that many processes append to, with gzipped archives.

Writers take turns by a lock file. A rotation first renames the active file, and removes that copy
only when its archive is whole, so every record is in a readable file at every moment.
"""

import gzip
import io
import json
import os
import re
import shutil
import threading
import time
import warnings
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hivekit.core.errors import InputError
from hivekit.core.sizes import MAX_FILE_BYTES, check_size
from hivekit.host.tasks.errors import TaskWarning
from hivekit.host.tasks.paths import PathLike, resolve_history_path
from hivekit.host.tasks.policy import MEGABYTE
from hivekit.host.tasks.records import Record, as_json, flaw, time_of

if TYPE_CHECKING:
    from filelock import BaseFileLock

_STAMP = "%Y%m%d-%H%M%S-%f"
_ARCHIVE, _ROTATING, _DRAFT = ".jsonl.gz", ".jsonl.rotating", ".jsonl.gz.tmp"
_LOCK_SECONDS = 60
_DAY_SECONDS = 86_400


class HistoryStore:
    """One history file and its archives. Nothing is created until a record is appended.

    The file is archived once it holds ``max_bytes``, and archives are kept ``retention_days``.

    >>> HistoryStore("tasks.jsonl").read(status="error")
    []
    """

    def __init__(
        self, path: PathLike | None = None, max_bytes: int = 10 * MEGABYTE, retention_days: int = 30
    ) -> None:
        for name, limit in {"max_bytes": max_bytes, "retention_days": retention_days}.items():
            if not isinstance(limit, int | float) or not limit > 0:
                raise InputError(f"{name} is {limit!r}. Give a number above 0.")
        self.path = resolve_history_path(path).absolute()
        self.max_bytes = max_bytes
        self.retention_days = retention_days
        self._one_thread = threading.Lock()

    def append(self, record: Mapping[str, Any]) -> None:
        """Write an event or an envelope. Once this returns, killing the process cannot lose it."""
        text = as_json(dict(record))
        if problem := flaw(json.loads(text)):
            raise InputError(f"This record cannot go in a history, since {problem}.")
        line = f"{text}\n".encode(errors="backslashreplace")
        with self._writing():
            with self.path.open("a+b") as file:
                # A writer that died in mid-line must not take this record with it.
                if file.tell() and file.seek(-1, os.SEEK_END) >= 0 and file.read(1) != b"\n":
                    line = b"\n" + line
                file.write(line)
                full = file.tell() >= self.max_bytes
            if full:
                # Windows renames no file that is being read. The next append tries again.
                with suppress(PermissionError):
                    self._rotate()

    def read(
        self,
        task_id: str | None = None,
        since: float | None = None,
        until: float | None = None,
        status: str | None = None,
    ) -> list[Record]:
        """The records in written order, archives included. Malformed lines are warned of.

        ``since`` and ``until`` are inclusive, in epoch milliseconds. ``status`` keeps only the
        ``complete`` events and the envelopes that have it.
        """
        return [
            record
            for path, content in self._contents()
            for record in _records(content, path)
            if task_id in (None, record["task_id"])
            and (since is None or time_of(record) >= since)
            and (until is None or time_of(record) <= until)
            and (status is None or _final_status(record) == status)
        ]

    def rotate(self) -> None:
        """Archive the file now, unless it is empty or missing."""
        if self.path.exists():
            with self._writing():
                if self.path.stat().st_size:
                    self._rotate()

    def gc(self) -> int:
        """Delete this history's archives that are past retention, and count them."""
        if not self._stamps():
            return 0
        with self._writing():
            return self._prune()

    def close(self) -> None:
        """Have the system put what was appended on the disk. The store stays usable."""
        with suppress(FileNotFoundError), self.path.open("r+b") as file:
            os.fsync(file.fileno())

    def __repr__(self) -> str:
        return f"<HistoryStore {self.path}>"

    @cached_property
    def _one_process(self) -> "BaseFileLock":
        from filelock import FileLock

        return FileLock(f"{self.path}.lock", timeout=_LOCK_SECONDS)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._one_thread, self._one_process.acquire(poll_interval=0.005):
            yield

    def _beside(self, stamp: str, ending: str) -> Path:
        return self.path.with_name(f"{self.path.stem}-{stamp}{ending}")

    def _stamps(self) -> list[str]:
        """The times in the names of the archives, whole or not, oldest first."""
        ours = re.compile(
            re.escape(self.path.stem) + r"-(\d{8}-\d{6}-\d{3})\.jsonl\.(?:gz|rotating)"
        )
        try:
            matches = [ours.fullmatch(entry.name) for entry in self.path.parent.iterdir()]
        except (FileNotFoundError, NotADirectoryError):
            return []
        return sorted({match[1] for match in matches if match})

    def _rotate(self) -> None:
        stamps, moment = self._stamps(), datetime.now(UTC)
        if stamps:
            # Names give the order, so each is later than the last even if the clock is not.
            last = datetime.strptime(stamps[-1], _STAMP).replace(tzinfo=UTC)
            moment = max(moment, last + timedelta(milliseconds=1))
        stamps.append(moment.strftime(_STAMP)[:-3])
        self.path.rename(self._beside(stamps[-1], _ROTATING))
        self.path.touch()
        for stamp in stamps:
            if self._beside(stamp, _ROTATING).exists():
                self._compress(stamp)
        self._prune()

    def _compress(self, stamp: str) -> None:
        source, draft = self._beside(stamp, _ROTATING), self._beside(stamp, _DRAFT)
        with source.open("rb") as plain, draft.open("wb") as file:
            with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file) as zipped:
                shutil.copyfileobj(plain, zipped)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._beside(stamp, _ARCHIVE))
        source.unlink()

    def _prune(self) -> int:
        now, kept_for = time.time(), self.retention_days * _DAY_SECONDS
        archives = filter(Path.exists, (self._beside(stamp, _ARCHIVE) for stamp in self._stamps()))
        expired = [archive for archive in archives if now - archive.stat().st_mtime > kept_for]
        for archive in expired:
            archive.unlink()
        return len(expired)

    def _contents(self) -> Iterator[tuple[Path, bytes]]:
        # Reading takes no lock, so that it works in a folder where it may not write. It starts
        # again if a rotation came between listing the archives and reading the active file.
        while True:
            stamps, active = self._stamps(), _content(self.path)
            if stamps == self._stamps():
                break
        for stamp in stamps:
            archive = self._beside(stamp, _ARCHIVE)
            yield archive, _content(self._beside(stamp, _ROTATING)) or _content(archive)
        yield self.path, active


def _content(path: Path) -> bytes:
    """A file's bytes, unzipped. A missing file has none, and a damaged one what can be read."""
    read = io.BytesIO()
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            for block in iter(partial(file.read1, MEGABYTE), b""):
                read.write(block)
                check_size(f"The size of {path}", read.tell(), MAX_FILE_BYTES, "Split it.")
    except FileNotFoundError:
        pass
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        warnings.warn(f"{path} is damaged: {error}", TaskWarning, stacklevel=1)
    return read.getvalue()


def _records(content: bytes, path: Path) -> Iterator[Record]:
    skipped = []
    for number, line in enumerate(content.splitlines(), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line.decode("utf-8-sig"))
            problem = flaw(record)
        except (ValueError, RecursionError):
            problem = "it is not JSON in UTF-8"
        if problem:
            skipped.append(f"line {number}: {problem}")
        else:
            yield record
    if skipped:
        message = f"Skipped {len(skipped)} line(s) of {path}, first {skipped[0]}."
        warnings.warn(message, TaskWarning, stacklevel=1)


def _final_status(record: Record) -> str | None:
    return record["status"] if record.get("type", "complete") == "complete" else None
