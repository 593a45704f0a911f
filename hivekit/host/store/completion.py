"""What a completion keeps beside its log, its turns and its checkpoint."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from hivekit.core.routing import ApprovalPolicy
from hivekit.core.values import Value
from hivekit.host.store.database import Database


class CompletionTables:
    """Reads and writes one completion's own tables."""

    def __init__(self, database: Database, run: str) -> None:
        self._database = database
        self._run = run

    def add_kinds(self, wave: int, kinds: Iterable[tuple[int, str]]) -> None:
        """Note the wave and the kind of rows, by their sequences."""
        rows = ((sequence, wave, kind) for sequence, kind in kinds)
        self._write("INSERT OR IGNORE INTO completion_rows VALUES (?, ?, ?, ?)", rows)

    def kinds(self) -> dict[int, tuple[int, str]]:
        """Each row's wave and kind, by its sequence, oldest first."""
        sql = "SELECT sequence, wave, kind FROM completion_rows WHERE run = ? ORDER BY sequence"
        return {sequence: (wave, kind) for sequence, wave, kind in self._read(sql)}

    def add_events(self, wave: int, events: Iterable[Value]) -> None:
        rows = ((wave, event.model_dump_json()) for event in events)
        self._write("INSERT INTO completion_events VALUES (NULL, ?, ?, ?)", rows)

    def events(self) -> list[tuple[int, str]]:
        """Each event's wave and JSON text, in order."""
        return self._read("SELECT wave, event FROM completion_events WHERE run = ? ORDER BY id")

    def add_past(self, items: Iterable[tuple[str, int, Value]]) -> None:
        """Keep items of a checkpoint's growing parts, each with its part and its number there."""
        rows = ((part, number, item.model_dump_json()) for part, number, item in items)
        self._write("INSERT INTO completion_past VALUES (?, ?, ?, ?)", rows)

    def past(self) -> defaultdict[str, list[Any]]:
        parts = defaultdict(list)
        sql = "SELECT part, item FROM completion_past WHERE run = ? ORDER BY part, number"
        for part, item in self._read(sql):
            parts[part].append(json.loads(item))
        return parts

    def rules(self) -> ApprovalPolicy | None:
        """The approval policy that it was last given, if any."""
        found = self._read("SELECT policy FROM completion_rules WHERE run = ?")
        return ApprovalPolicy.model_validate_json(found[0][0]) if found else None

    def keep_rules(self, policy: ApprovalPolicy) -> None:
        sql = "INSERT OR REPLACE INTO completion_rules VALUES (?, ?)"
        self._write(sql, [(policy.model_dump_json(),)])

    def hook_faults(self) -> list[tuple[str, str]]:
        """The source and the message of each failure of a hook."""
        return self._read(
            "SELECT source, message FROM hook_diagnostics"
            " WHERE run = ? AND kind != 'stray_process' ORDER BY number"
        )

    def replies_used(self) -> int:
        """How many model replies the completion needed, whether it paid for them or not."""
        sql = "SELECT count(DISTINCT request_key) FROM calls WHERE run = ? AND status != 'error'"
        return int(self._read(sql)[0][0])

    def _read(self, statement: str) -> list[Any]:
        return self._database.query(statement, (self._run,))

    def _write(self, statement: str, rows: Iterable[tuple[object, ...]]) -> None:
        with self._database.transaction() as db:
            db.executemany(statement, [(self._run, *row) for row in rows])
