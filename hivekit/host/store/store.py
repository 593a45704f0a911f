"""The store as drivers and users see it."""

import json
import os
import secrets
import time
from collections.abc import Mapping
from functools import partial
from typing import Any

from hivekit.core.errors import InputError, suggest
from hivekit.core.transcript.text import storable
from hivekit.host.json_form import json_form
from hivekit.host.store.database import Database
from hivekit.host.store.log import StoredLog
from hivekit.host.store.runs import RunEntry

_SELECT_RUNS = "SELECT id, kind, log, setup, labels FROM runs"


class Store(Database):
    """One SQLite file that holds logs, checkpoints, turns, model calls and cached replies.

    With no path it lives in memory. Threads may share one ``Store``, and several processes may
    open one file. A file that is not a store, or is of a newer version, is refused untouched.

    ``synchronous="normal"`` loses nothing when a process is killed, and at most the latest
    commits in a power cut. ``"full"`` waits for the disk at every commit.

    >>> with hk.Store("runs.db", readonly=True) as store:
    ...     store.frame("SELECT id, outcome, decision FROM runs")
    """

    def log(self, name: str) -> StoredLog:
        """The log of this name, which is empty until something is appended."""
        return StoredLog(self, name)

    def open_run(
        self,
        id: str | None,
        *,
        kind: str,
        setup: Mapping[str, Any],
        log: str | None = None,
        labels: Mapping[str, Any] | None = None,
    ) -> RunEntry:
        """Create a run, or open the one with this id if its kind and set-up are the same.

        ``labels`` are added to those that it has, and replace any of the same name.
        """
        if id is None:
            id = f"{kind}-{secrets.token_hex(6)}"
        elif not isinstance(id, str) or not id.strip() or storable(id) != id:
            raise InputError(f"id is {id!r}. Give some text, or None for a fresh id.")
        noted = json_form("labels", labels) if labels else {}
        columns = (id, kind, log or id, json.dumps(setup), json.dumps(noted))
        if not (run := self.find_run(id)):
            with self.transaction() as db:
                created = db.execute(
                    "INSERT OR IGNORE INTO runs (id, kind, log, setup, labels, created_at,"
                    " updated_at) VALUES (?, ?, ?, ?, ?, ?, ?)",
                    (*columns, now := time.time(), now),
                )
                if created.rowcount:
                    return RunEntry(self, *columns)
            run = self.run(id)
        run.check_same(kind, setup)
        if run.labels | noted != run.labels:
            with self.transaction() as db:
                run.labels = self.run(id).labels | noted
                db.execute("UPDATE runs SET labels = ? WHERE id = ?", (json.dumps(run.labels), id))
        return run

    def find_run(self, id: str) -> RunEntry | None:
        """The run with this id, if there is one."""
        found = self.query(f"{_SELECT_RUNS} WHERE id = ?", (id,))
        return RunEntry(self, *found[0]) if found else None

    def run(self, id: str, kind: str | None = None) -> RunEntry:
        """The run with this id, which must be of ``kind`` if that is given."""
        if (run := self.find_run(id)) and kind in (None, run.kind):
            return run
        known = self.query("SELECT id FROM runs WHERE kind = coalesce(?, kind)", (kind,))
        advice = suggest(id, (name for (name,) in known))
        raise InputError(f"{self!r} holds no {kind or 'run'} with the id {id!r}. {advice}")

    def runs(self, kind: str | None = None, *, prefix: str = "") -> list[RunEntry]:
        """Every run, or those of one kind or whose ids start with ``prefix``, oldest first."""
        # Any text sorts before a blob, so an empty one stands for the end of the range.
        end = prefix + chr(0x10FFFF) if prefix else b""
        sql = f"{_SELECT_RUNS} WHERE id >= ? AND id < ? AND kind = coalesce(?, kind) ORDER BY rowid"
        return [RunEntry(self, *row) for row in self.query(sql, (prefix, end, kind))]

    def __reduce__(self) -> tuple[Any, ...]:
        if self.path is None:
            raise InputError("A store in memory cannot go to another process. Give it a path.")
        return partial(Store, self.path, readonly=self.readonly, synchronous=self.synchronous), ()


StoreLike = Store | str | os.PathLike[str] | None


def open_store(store: StoreLike) -> Store:
    """What a ``store=`` argument stands for: None is a new store in memory."""
    return store if isinstance(store, Store) else Store(store)
