"""Opening a store's file in the way that is safe where it lies, and for who we are."""

import os
import sqlite3
import time
import weakref
from contextlib import closing
from functools import cache, partial
from pathlib import Path

from hivekit.host.store import files, locks
from hivekit.host.store.errors import NotAStore, StoreError, result_code
from hivekit.host.store.migrations import SCHEMA_VERSION, upgrade, version_of
from hivekit.host.store.pieces import full_text

BUSY_SECONDS = 30.0
OLDEST_SQLITE = (3, 35, 0)
_PATIENCE_MILLISECONDS = 1000
_COPY_ATTEMPTS = 5


class Connection:
    """A connection to the file, or to a private copy if the file cannot safely be read in place."""

    def __init__(
        self, path: Path | None, *, readonly: bool, create: bool, synchronous: str
    ) -> None:
        _check_sqlite()
        self._path = path
        self.has_log = False
        """Whether commits go to a write-ahead log, and reach the file only at a checkpoint."""
        self._copied_at: tuple[object, ...] | None = None
        self._is_held_back = False
        if path is None:
            self.db = _connect(":memory:")
            self.close = weakref.finalize(self, self.db.close)
            upgrade(self.db, None)
        else:
            locks.opening(path)
            try:
                self.db = self._open(path, readonly, create, synchronous)
            except BaseException:
                locks.close(None, path)
                raise
            self.close = weakref.finalize(self, partial(locks.close, self.db, path))
        self.db.create_function("full_text", 1, partial(full_text, self.db))

    def _open(
        self, path: Path, readonly: bool, create: bool, synchronous: str
    ) -> sqlite3.Connection:
        may_write = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
        if not path.is_file() or (may_write and not readonly):
            db = _connect(path.as_uri())
        elif files.is_in_use(path) or (may_write and files.is_local(path.parent)):
            db = files.connect_to_read(path, as_it_lies=False, timeout=BUSY_SECONDS)
            readonly = True
        else:
            # Side files could not be made here, or would lock the owner out of the store.
            return self._private_copy(path)
        try:
            version = version_of(db, path)
            # SQLite takes a file of one byte for an empty one.
            if not version and (readonly or not create or path.stat().st_size == 1):
                raise NotAStore.at(path)
            if readonly and version < SCHEMA_VERSION:
                db.close()
                return self._private_copy(path)
            if not readonly:
                _choose_journal(db, path, is_new=not version)
            has_log = db.execute("PRAGMA journal_mode").fetchall() == [("wal",)]
            if not readonly:
                db.execute(f"PRAGMA synchronous = {synchronous if has_log else 'full'}")
                db.execute("PRAGMA wal_autocheckpoint = 0")
                if version < SCHEMA_VERSION:
                    upgrade(db, path)
            if has_log:
                locks.hold(path)
                self.has_log = not readonly
        except BaseException:
            db.close()
            raise
        return db

    def _private_copy(self, path: Path) -> sqlite3.Connection:
        """A temporary database with the file's rows, in today's version."""
        for _ in range(_COPY_ATTEMPTS):
            self._copied_at, is_idle = files.change_mark(path), not files.is_in_use(path)
            copy = _connect("")
            try:
                with closing(files.connect_to_read(path, as_it_lies=is_idle)) as source:
                    if not version_of(source, path):
                        raise NotAStore.at(path)
                    source.backup(copy)
                if not (is_idle and self.is_stale()):
                    upgrade(copy, path)
                    copy.execute("PRAGMA query_only = 1")
                    return copy
            except BaseException as error:
                if not (isinstance(error, sqlite3.DatabaseError) and self.is_stale()):
                    copy.close()
                    raise
            copy.close()
        raise StoreError(f"{path} changed each time that it was read. Try again.")

    @property
    def is_copy(self) -> bool:
        return self._copied_at is not None

    def is_stale(self) -> bool:
        """Whether this is a private copy of a file that has been written since."""
        path = self._path
        return path is not None and self.is_copy and self._copied_at != files.change_mark(path)

    def checkpoint(self) -> bool:
        """Copy the log into the file. False if another connection held some of it back."""
        # FULL takes the write lock, so unlike an automatic checkpoint it cannot race with a writer.
        # A reader that has already outlasted our patience is not waited for again.
        patience = 0 if self._is_held_back else _PATIENCE_MILLISECONDS
        self.db.execute(f"PRAGMA busy_timeout = {patience}")
        try:
            ((busy, _, copied),) = self.db.execute("PRAGMA wal_checkpoint(FULL)").fetchall()
        finally:
            self.db.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000:.0f}")
        self._is_held_back = busy and copied >= 0
        return not busy


def _connect(address: str) -> sqlite3.Connection:
    return sqlite3.connect(
        address, uri=True, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
    )


def _choose_journal(db: sqlite3.Connection, path: Path, *, is_new: bool) -> None:
    """A write-ahead log needs shared memory, which machines that share a disk do not have.

    A store without one keeps it so, since other machines may be using what to us is a local disk.
    """
    if not files.is_local(path.parent):
        _set_journal(db, "DELETE")
    elif is_new:
        _set_journal(db, "WAL")


def _set_journal(db: sqlite3.Connection, mode: str) -> None:
    # SQLite does not wait for this lock by itself, as when two processes create one file.
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            db.execute(f"PRAGMA journal_mode = {mode}").fetchall()
            return
        except sqlite3.OperationalError as error:
            if result_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


@cache
def _check_sqlite() -> None:
    with closing(sqlite3.connect(":memory:")) as db:
        try:
            has_json = bool(db.execute("SELECT json_valid('1')").fetchall())
        except sqlite3.OperationalError:
            has_json = False
    if sqlite3.sqlite_version_info < OLDEST_SQLITE or not has_json:
        raise StoreError(
            f"A store needs SQLite {'.'.join(map(str, OLDEST_SQLITE))} or later with its JSON "
            f"functions, and this Python has {sqlite3.sqlite_version}. "
            "Use a Python from python.org, conda-forge or uv."
        )
