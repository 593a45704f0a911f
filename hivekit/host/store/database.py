"""The SQLite file under a store: opening it, its version, transactions, and its failures."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from hivekit.core.errors import HivekitError, InputError
from hivekit.host.store.pieces import full_text

if TYPE_CHECKING:
    import pandas as pd

SCHEMA_VERSION = 1
_PAGES_A_CHECKPOINT = 4000
APPLICATION_ID = int.from_bytes(b"hive")
BUSY_SECONDS = 30.0

Parameters = Sequence[Any] | Mapping[str, Any]

_REMEDIES = {
    sqlite3.SQLITE_FULL: "The disk is full. Free some space and run again.",
    sqlite3.SQLITE_IOERR: "The disk refused a read or write; it may be full. Check, and run again.",
    sqlite3.SQLITE_READONLY: "It is read-only. Make it writable and open it again, or use a copy.",
    sqlite3.SQLITE_CANTOPEN: "Check that the path names a file in a folder that you can write to.",
    sqlite3.SQLITE_BUSY: "Another process has held it locked too long. End that, and run again.",
    sqlite3.SQLITE_CORRUPT: "The file is damaged. Restore a copy, or try sqlite3's .recover.",
}


class StoreError(HivekitError):
    """The store cannot be read or written. What was committed before is kept."""


class NotAStore(StoreError, InputError):
    """The file is something else, and was left as it is."""

    @classmethod
    def at(cls, path: object) -> Self:
        return cls(f"{path} is not a hivekit store, and was left as it is. Choose another path.")


class NewerStore(StoreError, InputError):
    """A later hivekit wrote the file, and it was left as it is."""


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
        self._closed = False
        self._holder: int | None = None
        """The thread whose transaction is open."""
        self._may_create = create and not readonly
        try:
            self._db = self._connect()
            weakref.finalize(self, self._db.close)
            self._db.create_function("full_text", 1, partial(full_text, self._db))
            with ExitStack() as unless_ready:
                unless_ready.callback(self._db.close)
                self._prepare()
                unless_ready.pop_all()
        except sqlite3.DatabaseError as error:
            self._explain(error)
            raise

    def _connect(self) -> sqlite3.Connection:
        address = ":memory:"
        if not self._may_create and not (self.path and self.path.is_file()):
            raise InputError(f"There is no store at {self.path}. Check the path.")
        if self.path and _is_archived(self.path):
            address = f"{self.path.as_uri()}?mode=ro&immutable=1"
        elif self.path and self.readonly:
            address = f"{self.path.as_uri()}?mode=ro"
        elif self.path:
            try:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise StoreError(f"Cannot make the folder for {self.path}: {error}") from error
            address = self.path.as_uri()
        return sqlite3.connect(
            address, uri=True, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )

    def _prepare(self) -> None:
        is_empty = self._check_identity()
        # SQLite takes a file of one byte for an empty one.
        if is_empty and (not self._may_create or (self.path and self.path.stat().st_size == 1)):
            raise NotAStore.at(self.path)
        self._db.execute(f"PRAGMA synchronous = {self.synchronous}")
        # Every round rewrites the same few pages, so copying the log back less often saves work.
        self._db.execute(f"PRAGMA wal_autocheckpoint = {_PAGES_A_CHECKPOINT}")
        if is_empty:
            self._use_wal()
            with self.transaction() as db:
                if self._check_identity():  # Another process may have got here first.
                    for statement in _schema():
                        db.execute(statement)

    def _check_identity(self) -> bool:
        """Refuse a file that this version must not touch, and say whether it is still empty."""
        application, version, tables = self._db.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if not (application or version or tables):
            return True
        if application != APPLICATION_ID:
            raise NotAStore.at(self.path)
        if version > SCHEMA_VERSION:
            raise NewerStore(
                f"{self.path} is a store of version {version}, and this hivekit reads up to "
                f"version {SCHEMA_VERSION}. It was left as it is. Upgrade hivekit to open it."
            )
        return False

    def _use_wal(self) -> None:
        # SQLite does not wait for this lock by itself when two processes create one file.
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                self._db.execute("PRAGMA journal_mode = WAL").fetchall()
                return
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def _explain(self, error: sqlite3.DatabaseError) -> None:
        """Raise the error in a person's words, if it is one that a person can mend."""
        if self._closed:
            raise StoreError(f"{self!r} is closed. Open it again.") from None
        if _code(error) == sqlite3.SQLITE_NOTADB:
            raise NotAStore.at(self.path) from None
        if remedy := _REMEDIES.get(_code(error)):
            raise StoreError(f"Cannot use {self!r} ({error}). {remedy}") from error

    def transaction(self) -> AbstractContextManager[sqlite3.Connection]:
        """Write all or nothing. A transaction opened inside another on this thread joins it."""
        return self._joined() or self._begun("BEGIN IMMEDIATE")

    def snapshot(self) -> AbstractContextManager[sqlite3.Connection]:
        """Make several reads see the store at one moment, while others go on writing."""
        return self._joined() or self._begun("BEGIN")

    def _joined(self) -> AbstractContextManager[sqlite3.Connection] | None:
        return nullcontext(self._db) if self._holder == threading.get_ident() else None

    @contextmanager
    def _begun(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self.lock:
            try:
                self._holder = threading.get_ident()
                self._db.execute(begin)
                yield self._db
                self._db.execute("COMMIT")
            except sqlite3.DatabaseError as error:
                self._explain(error)
                raise
            finally:
                self._holder = None
                if not self._closed and self._db.in_transaction:
                    self._db.execute("ROLLBACK")

    def query(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        """Run one statement, and give its rows as tuples. A write joins any open transaction."""
        with self.lock:
            try:
                return self._db.execute(sql, parameters).fetchall()
            except sqlite3.DatabaseError as error:
                self._explain(error)
                raise

    def frame(self, sql: str, parameters: Parameters = ()) -> "pd.DataFrame":
        """Every row of a SELECT, as a DataFrame."""
        import pandas as pd

        with self.snapshot() as db:
            cursor = db.execute(sql, parameters)
            rows = cursor.fetchall()
        return pd.DataFrame.from_records(rows, columns=[name for name, *_ in cursor.description])

    def close(self) -> None:
        """Release the file. Everything is already saved."""
        with self.lock:
            self._closed = True
            self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.path)!r})" if self.path else "Store()"


def _is_archived(path: Path) -> bool:
    """Whether the file is read-only to us, and nobody has it open.

    SQLite must then do without its two side files. It could not make them in a read-only folder,
    and beside a read-only file they would stay behind and keep it so.
    """
    is_writable = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
    return path.is_file() and not is_writable and not Path(f"{path}-wal").exists()


def _code(error: sqlite3.Error) -> int:
    """The primary result code, which is the low byte of the extended one."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


@cache
def _schema() -> list[str]:
    """One statement at a time, because ``executescript`` would commit the open transaction."""
    statements = [
        f"PRAGMA application_id = {APPLICATION_ID}",
        f"PRAGMA user_version = {SCHEMA_VERSION}",
    ]
    for file in sorted(Path(__file__).with_name("schema").glob("*.sql")):
        pending = ""
        for line in file.read_text(encoding="utf-8").splitlines(keepends=True):
            pending += line
            if sqlite3.complete_statement(pending):
                statements.append(pending)
                pending = ""
    return statements
