"""Looking at a file that may be an open database.

On POSIX, closing any descriptor of a file drops every lock that the process has on it. So such a
file is read only through SQLite, which puts off closing its own until that is safe.
"""

import hashlib
import os
import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path

from hivekit.host.store.errors import result_code

_SMALLEST_DATABASE = 512
_SIDE_SUFFIXES = ("-wal", "-shm", "-journal")
_LOCAL_FILE_SYSTEMS = frozenset(
    {"apfs", "bcachefs", "btrfs", "exfat", "ext2", "ext3", "ext4", "f2fs", "fat32", "hfs", "jfs"}
    | {"msdos", "ntfs", "ntfs3", "overlay", "ramfs", "refs", "tmpfs", "ufs", "vfat", "xfs", "zfs"}
)


def is_database(path: str | os.PathLike[str]) -> bool:
    """Whether this is a SQLite file, whole or damaged."""
    file = Path(path)
    try:
        if not file.is_file() or file.stat().st_size < _SMALLEST_DATABASE:
            return False
        with closing(connect_to_read(file, as_it_lies=True)) as db:
            db.execute("PRAGMA schema_version").fetchall()
    except sqlite3.DatabaseError as error:
        return result_code(error) == sqlite3.SQLITE_CORRUPT
    except OSError:
        return False
    return True


def is_side_file(path: str | os.PathLike[str]) -> bool:
    """Whether this is one of the files that SQLite keeps beside a database in use."""
    name = os.fspath(path)
    return name.endswith(_SIDE_SUFFIXES) and is_database(name.rpartition("-")[0])


def file_digest(path: str | os.PathLike[str]) -> str:
    """SHA-256 of a file's bytes or, for a database, of its rows wherever they now lie."""
    file = Path(path).resolve()
    if not is_database(file):
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    digest = hashlib.sha256()
    try:
        with closing(connect_to_read(file, as_it_lies=not is_in_use(file))) as db:
            db.text_factory = bytes
            db.execute("BEGIN")
            tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage ORDER BY 1"
            for (name,) in db.execute(tables).fetchall():
                quoted = name.decode().replace('"', '""')
                for row in db.execute(f'SELECT * FROM "{quoted}"'):
                    digest.update(ascii((name, row)).encode())
    except sqlite3.DatabaseError as error:
        raise OSError(f"Cannot read {file}: {error}.") from error
    return digest.hexdigest()


def connect_to_read(path: Path, *, as_it_lies: bool, timeout: float = 5) -> sqlite3.Connection:
    """``as_it_lies`` takes no lock and makes no side file, and so misses what others write."""
    address = f"{path.resolve().as_uri()}?mode=ro&immutable={as_it_lies:d}"
    return sqlite3.connect(
        address, uri=True, timeout=timeout, isolation_level=None, check_same_thread=False
    )


def is_in_use(path: Path) -> bool:
    """Whether a process has the database open, or was killed while it had."""
    return Path(f"{path}-wal").exists() or Path(f"{path}-journal").exists()


def change_mark(path: Path) -> tuple[object, ...]:
    """Differs once anybody has written to the database."""
    marks: list[object] = []
    for file in (path, Path(f"{path}-wal")):
        try:
            status = file.stat()
        except FileNotFoundError:
            continue
        if status.st_size:
            marks.append((status.st_ino, status.st_size, status.st_mtime_ns))
    return tuple(marks)


@cache
def is_local(folder: Path) -> bool:
    """Whether a folder is known to be on this machine's own disk."""
    import psutil

    try:
        table = psutil.disk_partitions(all=True)
    except OSError:
        return False
    mounts = [m for m in table if folder.is_relative_to(m.mountpoint)]
    # Of two mounts at one point, the later hides the earlier.
    mount = max(reversed(mounts), key=lambda m: len(m.mountpoint), default=None)
    if mount is None or "remote" in mount.opts.split(","):
        return False
    return mount.fstype.lower() in _LOCAL_FILE_SYSTEMS
