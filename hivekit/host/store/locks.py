"""A second hold on an open store, which survives the closing of other descriptors.

SQLite marks a file as in use with POSIX locks, and the process loses those when any code in it
opens and closes the file, as ``shutil.copy`` does. The next process to leave would then think
itself the last, and delete the write-ahead log that we are still writing to.
"""

import os
import sqlite3
import struct
import sys
import threading
from collections import Counter
from contextlib import suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl

# The bytes that SQLite locks to say "in use": (suffix, start, length).
_IN_USE = (("", 0x4000_0002, 510), ("-shm", 128, 1))

guard = threading.RLock()
_connections: Counter[Path] = Counter()
_descriptors: dict[Path, list[int]] = {}


def opening(path: Path) -> None:
    """Count a connection before it is made, so that nobody closes our descriptors under it."""
    with guard:
        _connections[path] += 1


def hold(path: Path) -> None:
    """Hold a database that a connection has just read in WAL mode."""
    if sys.platform == "win32":  # Its locks belong to a handle.
        return
    with guard, suppress(OSError):
        if path not in _descriptors:
            held = _descriptors[path] = []
            for suffix, start, length in _IN_USE:
                held.append(descriptor := os.open(f"{path}{suffix}", os.O_RDONLY))
                _lock(descriptor, start, length, is_database=not suffix)


def is_replaced(path: Path) -> bool:
    """Whether the file that we hold under this path has been deleted, or another put there."""
    with guard:
        if not (held := _descriptors.get(path)):
            return False
        return not (path.exists() and os.path.samestat(os.fstat(held[0]), path.stat()))


def close(db: sqlite3.Connection | None, path: Path) -> None:
    """Close a counted connection. The last one lets go first, so that SQLite can tidy up."""
    with guard:
        _connections[path] -= 1
        if not _connections[path]:
            del _connections[path]
            held = _descriptors.pop(path, [])
        else:
            held = []
        # Closing a descriptor any sooner would drop SQLite's own locks while it still needs them.
        for descriptor in held:
            _unlock(descriptor)
        if db:
            db.close()
        for descriptor in held:
            os.close(descriptor)


def _lock(descriptor: int, start: int, length: int, *, is_database: bool) -> None:
    if sys.platform == "linux":
        fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, _region(fcntl.F_RDLCK, start, length))
    elif sys.platform != "win32" and is_database:
        # On macOS and the BSDs this keeps out POSIX write locks, which only a leaver takes.
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)


def _unlock(descriptor: int) -> None:
    with suppress(OSError):
        if sys.platform == "linux":
            fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, _region(fcntl.F_UNLCK, 0, 0))
        elif sys.platform != "win32":
            fcntl.flock(descriptor, fcntl.LOCK_UN)


def _region(kind: int, start: int, length: int) -> bytes:
    """Linux's ``struct flock``."""
    return struct.pack("hhqqi4x", kind, os.SEEK_SET, start, length, 0)
