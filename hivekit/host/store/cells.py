"""The finished cells of comparisons and sweeps."""

import json
import time
from collections.abc import Sequence

from hivekit.host.store.database import Database


class CellTable:
    """Each cell's option names and its packed columns, by key."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def find(self, key: str) -> tuple[list[str], bytes] | None:
        found = self._database.query("SELECT labels, data FROM lab_cells WHERE key = ?", (key,))
        return (json.loads(found[0][0]), found[0][1]) if found else None

    def keep(self, key: str, name: str, labels: Sequence[str], data: bytes) -> None:
        row = (key, name, json.dumps(labels), data, time.time())
        self._database.query("INSERT OR REPLACE INTO lab_cells VALUES (?, ?, ?, ?, ?)", row)
