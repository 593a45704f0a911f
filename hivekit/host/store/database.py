"""The SQLite file under a store: transactions, flushes and forks."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self
from weakref import WeakSet

from hivekit.core.errors import InputError
from hivekit.host.store import locks
from hivekit.host.store.connection import BUSY_SECONDS, Connection
from hivekit.host.store.errors import StoreError, explain
from hivekit.host.store.flushing import flusher

if TYPE_CHECKING:
    import pandas as pd

Parameters = Sequence[Any] | Mapping[str, Any]

_databases: "WeakSet[Database]" = WeakSet()
_registry_lock = threading.RLock()


class Database:
    """One connection, shared by every thread of this process under a lock."""

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        readonly: bool = False,
        create: bool = True,
        synchronous: Literal["normal", "full"] = "normal",
    ) -> None:
        if synchronous not in ("normal", "full"):
            raise InputError(f"synchronous is {synchronous!r}. Choose 'normal' or 'full'.")
        if not isinstance(path, str | os.PathLike | None):
            raise InputError(f"store is {path!r:.80}. Give a path, or an hk.Store.")
        self.path = None if path in (None, ":memory:") else Path(path or "").expanduser().resolve()
        self.readonly = readonly
        self.synchronous = synchronous
        self.lock = threading.RLock()
        """Held for every read and for the whole of a transaction."""
        self._connection: Connection | None = None
        self._why_closed: str | None = None
        self._holder: int | None = None
        """The thread whose transaction is open."""
        self._has_finished_work = False
        # A deleted store's side files would be taken for those of the new one at its path.
        is_replaced = self.path and locks.is_replaced(self.path)
        with _registry_lock:
            orphans = [old for old in _databases if old.path == self.path] if is_replaced else []
            _databases.add(self)
        for orphan in orphans:
            orphan._close("was deleted or replaced while it was open")
        with self.lock:
            self._connect(create=create and not readonly)

    def _connect(self, *, create: bool = False) -> Connection:
        if self._why_closed:
            raise StoreError(f"{self!r} {self._why_closed}. Open it again.")
        if self.path in _forks.unsafe_paths:
            raise StoreError(
                f"This process was forked while {self!r} was being written, and cannot use it. "
                "Start workers outside a transaction, or with the 'spawn' method."
            )
        if not create and not (self.path and self.path.is_file()):
            raise InputError(f"There is no store at {self.path}. Check the path.")
        try:
            if self.path:
                self.path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(f"Cannot make the folder for {self.path}: {error}") from error
        try:
            self._connection = Connection(
                self.path, readonly=self.readonly, create=create, synchronous=self.synchronous
            )
        except sqlite3.DatabaseError as error:
            explain(error, self.path)
            raise
        return self._connection

    def _current(self) -> sqlite3.Connection:
        if self._connection and self._holder is None and self._connection.is_stale():
            self._disconnect()
        return (self._connection or self._connect()).db

    def _disconnect(self) -> None:
        if path := self._logged_path:
            flusher.flush(path, self)
        if self._connection:
            self._connection.close()
        self._connection = None

    def transaction(self) -> AbstractContextManager[sqlite3.Connection]:
        """Write all or nothing. A transaction opened inside another on this thread joins it."""
        return self._joined() or self._begun("BEGIN IMMEDIATE")

    def snapshot(self) -> AbstractContextManager[sqlite3.Connection]:
        """Make several reads see the store at one moment, while others go on writing."""
        return self._joined() or self._begun("BEGIN")

    def _joined(self) -> AbstractContextManager[sqlite3.Connection] | None:
        return nullcontext(self._current()) if self._holder == threading.get_ident() else None

    @contextmanager
    def _begun(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self.lock:
            db = self._current()
            changes = db.total_changes
            if self._connection and self._connection.is_copy:
                begin = "BEGIN"  # It is refused only if it writes, as with the file itself.
            try:
                self._holder = threading.get_ident()
                db.execute(begin)
                yield db
                db.execute("COMMIT")
            except sqlite3.DatabaseError as error:
                explain(error, self.path)
                raise
            finally:
                self._holder = None
                if self._connection and db.in_transaction:
                    db.execute("ROLLBACK")
            if db.total_changes != changes:
                self._note_write()
            if self._has_finished_work:
                self.finish_work()

    def query(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        """Run one statement, and give its rows as tuples. A write joins any open transaction."""
        with self.lock:
            db = self._current()
            changes = db.total_changes
            try:
                rows = db.execute(sql, parameters).fetchall()
            except sqlite3.DatabaseError as error:
                explain(error, self.path)
                raise
            if db.total_changes != changes:
                self._note_write()
            return rows

    def frame(self, sql: str, parameters: Parameters = ()) -> "pd.DataFrame":
        """Every row of a SELECT, as a DataFrame."""
        import pandas as pd

        with self.snapshot() as db:
            cursor = db.execute(sql, parameters)
            rows = cursor.fetchall()
        return pd.DataFrame.from_records(rows, columns=[name for name, *_ in cursor.description])

    @property
    def _logged_path(self) -> Path | None:
        """The path, if this connection writes to a log that must be flushed into it."""
        return self.path if self._connection and self._connection.has_log else None

    def _note_write(self) -> None:
        if path := self._logged_path:
            flusher.note_write(path, self)

    def finish_work(self) -> None:
        """Say that a run has ended, so that a copy of the file taken from now on holds it."""
        with self.lock:
            self._has_finished_work = self._holder is not None
            if not self._has_finished_work and (path := self._logged_path):
                flusher.note_finish(path, self)

    @contextmanager
    def flushing(self) -> Iterator[None]:
        """However this block ends, a copy of the file then holds what it wrote."""
        try:
            yield
        finally:
            self.finish_work()

    def checkpoint(self) -> bool:
        """Move every commit from the write-ahead log into the file. False if one was held back."""
        if not self.lock.acquire(timeout=BUSY_SECONDS):
            return False
        try:
            if self._holder is not None:
                return False
            return self._connection is None or self._connection.checkpoint()
        except sqlite3.Error:
            return True  # On a full disk the log still has every commit. The next write reports it.
        finally:
            self.lock.release()

    def close(self) -> None:
        """Release the file. Everything is already saved."""
        self._close("is closed")

    def _close(self, why: str) -> None:
        with self.lock:
            self._why_closed = why
            self._disconnect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.path)!r})" if self.path else "Store()"


class _Forks:
    """Closes every file before a fork. Each side opens it again when it next needs it.

    A child inherits SQLite's belief that it holds the parent's locks, but not the locks.
    """

    def __init__(self) -> None:
        self._locked: list[Database] = []
        self._still_open: list[Database] = []
        self.unsafe_paths: dict[Path | None, list[Connection]] = {}
        """In a child, the connections that came along. Even closing them could harm the file."""

    def before(self) -> None:
        _registry_lock.acquire()
        for database in list(_databases):
            if is_ours := database.lock.acquire(timeout=BUSY_SECONDS):
                self._locked.append(database)
            if database.path and is_ours and database._holder is None:
                database._disconnect()
            elif database.path:
                self._still_open.append(database)
        locks.guard.acquire()

    def after(self) -> None:
        locks.guard.release()
        for database in self._locked:
            database.lock.release()
        self._locked, self._still_open = [], []
        _registry_lock.release()

    def in_child(self) -> None:
        for database in self._still_open:
            if connection := database._connection:
                connection.close.detach()
                self.unsafe_paths.setdefault(database.path, []).append(connection)
                database._connection, database.lock = None, threading.RLock()
        self._locked = [database for database in self._locked if database not in self._still_open]
        self.after()


_forks = _Forks()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_forks.before, after_in_parent=_forks.after, after_in_child=_forks.in_child
    )
