"""A store's version, and the steps from each version to the next.

``schema/<group>.sql`` makes a group's tables as they were in version 1, and ``<group>.<n>.sql``
takes them to version n. A new store goes through every step, so old and new files end up alike.
"""

import sqlite3
from functools import cache
from pathlib import Path

from hivekit.host.store.errors import NewerStore, NotAStore

SCHEMA_VERSION = 2
_APPLICATION_ID = int.from_bytes(b"hive")


def version_of(db: sqlite3.Connection, path: Path | None) -> int:
    """The store's version, or 0 for an empty file. Refuses a file that we must not touch."""
    application, version, tables = db.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application != _APPLICATION_ID and (application or version or tables):
        raise NotAStore.at(path)
    if version > SCHEMA_VERSION:
        raise NewerStore(
            f"{path} is a store of version {version}, and this hivekit reads up to "
            f"version {SCHEMA_VERSION}. It was left as it is. Upgrade hivekit to open it."
        )
    return int(version)


def upgrade(db: sqlite3.Connection, path: Path | None) -> None:
    """Take every step that is missing, or none."""
    with db:
        db.execute("BEGIN IMMEDIATE")
        # Read under the lock, since another process may have got here first.
        for version in range(version_of(db, path) + 1, SCHEMA_VERSION + 1):
            for statement in _step_to(version):
                db.execute(statement)
        db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")


@cache
def _step_to(version: int) -> list[str]:
    """One statement at a time, because ``executescript`` would commit the open transaction."""
    statements = []
    for file in sorted(Path(__file__).with_name("schema").glob("*.sql")):
        if int(file.stem.partition(".")[2] or 1) == version:
            pending = ""
            for line in file.read_text(encoding="utf-8").splitlines(keepends=True):
                pending += line
                if sqlite3.complete_statement(pending):
                    statements.append(pending)
                    pending = ""
    return statements
