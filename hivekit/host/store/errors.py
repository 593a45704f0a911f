"""What can go wrong with a store's file, in a person's words."""

import sqlite3
from typing import Self

from hivekit.core.errors import HivekitError, InputError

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


def result_code(error: sqlite3.Error) -> int:
    """The primary result code, which is the low byte of the extended one."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def explain(error: sqlite3.Error, path: object) -> None:
    """Raise the error with its remedy, if it is one that a person can mend."""
    if result_code(error) == sqlite3.SQLITE_NOTADB:
        raise NotAStore.at(path) from None
    if remedy := _REMEDIES.get(result_code(error)):
        raise StoreError(f"Cannot use {path or 'the store'} ({error}). {remedy}") from error
