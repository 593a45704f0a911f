"""The stored record of what hooks saw and did on one log."""

import json
import uuid
from collections.abc import Sequence
from typing import Any, NamedTuple

from hivekit.core.transcript import DESK, LogMessage, same_conversation
from hivekit.core.transcript.text import storable
from hivekit.host.store.log import StoredLog
from hivekit.host.store.store import Store


class Origin(NamedTuple):
    """Who did something, and at which moment. A command belongs to no run."""

    desk: str
    source: str
    event: str
    run: str | None = None
    execution: str | None = None


class HookExecution(NamedTuple):
    """One stretch of a run."""

    id: str
    phase: str | None
    closed: bool


class Wake(NamedTuple):
    """An accepted request to go on."""

    execution: str
    source: str
    text: str
    hidden: bool
    status: str


class HookTables:
    """Reads and writes the hook tables. It decides nothing."""

    def __init__(self, store: Store, log: StoredLog) -> None:
        self.store = store
        self.log = log

    def open_rows(self, desk: str) -> list[LogMessage]:
        """The rows of a desk that are no aside, oldest first."""
        rows = self.log.read_after(0)
        return [r for r in rows if r.audience == DESK and same_conversation(r.chat_id, desk)]

    def branch_id(self, desk: str) -> str:
        """A desk has one line of history in a log. A fork is another log."""
        return f"{self.log.name}/{desk}"

    def open_execution(self, run: str, desk: str, hooks: Sequence[str]) -> str:
        execution = uuid.uuid4().hex
        self._insert(
            "hook_executions", execution=execution, run=run, desk=desk, hooks=json.dumps(hooks)
        )
        return execution

    def end_execution(self, execution: str, phase: str, *, closed: bool) -> None:
        self.store.query(
            "UPDATE hook_executions SET phase = ?, closed = ? WHERE log = ? AND execution = ?",
            (phase, closed, self.log.name, execution),
        )

    def last_execution(self, run: str) -> HookExecution | None:
        return self._last("run", run)

    def last_execution_at(self, desk: str) -> HookExecution | None:
        return self._last("desk", desk)

    def unstopped_runs(self) -> list[str]:
        """The runs whose latest execution has not had its Stop round to the end, oldest first."""
        rows = self.store.query(
            "SELECT run, phase, max(number) AS last FROM hook_executions WHERE log = ? "
            "GROUP BY run ORDER BY last",
            (self.log.name,),
        )
        return [run for run, phase, _ in rows if phase is None]

    def add_wake(self, origin: Origin, text: str, *, hidden: bool, status: str) -> None:
        self._file(
            "hook_wakes", origin, source=origin.source, text=text, hidden=hidden, status=status
        )

    def accepted_wakes(self, run: str) -> list[Wake]:
        rows = self.store.query(
            "SELECT execution, source, text, hidden, status FROM hook_wakes "
            "WHERE log = ? AND run = ? AND status IN ('pending', 'delivered') ORDER BY number",
            (self.log.name, run),
        )
        return [Wake(*row) for row in rows]

    def settle_wakes(self, run: str, status: str) -> None:
        """Mark the run's pending wakes as delivered, or as refused after all."""
        self.store.query(
            "UPDATE hook_wakes SET status = ? WHERE log = ? AND run = ? AND status = 'pending'",
            (status, self.log.name, run),
        )

    def add_notice(
        self, origin: Origin, tag: str, text: str, *, user_visible: bool, model_visible: bool
    ) -> None:
        with self.store.transaction():
            self._file(
                "hook_notices",
                origin,
                event=origin.event,
                tag=tag,
                text=text,
                user_visible=user_visible,
                model_visible=model_visible,
            )
            if model_visible:
                self.add_context(origin.desk, text)

    def add_diagnostic(self, origin: Origin, kind: str, message: str) -> None:
        self._file(
            "hook_diagnostics",
            origin,
            event=origin.event,
            source=origin.source,
            kind=kind,
            message=storable(message),
        )

    def add_signal(self, origin: Origin, name: str, payload: Any) -> None:
        self._file(
            "hook_signals", origin, source=origin.source, name=name, payload=json.dumps(payload)
        )

    def add_context(self, desk: str, text: str) -> None:
        self._insert("hook_context", desk=desk, text=text)

    def claim_context(self, desk: str, turn: str) -> list[str]:
        """Give a turn the text that waits at its desk, and any that it was given before."""
        with self.store.transaction() as db:
            db.execute(
                "UPDATE hook_context SET claimed_by = ? "
                "WHERE log = ? AND desk = ? AND claimed_by IS NULL",
                (turn, self.log.name, desk),
            )
            rows = db.execute(
                "SELECT text FROM hook_context WHERE log = ? AND claimed_by = ? ORDER BY number",
                (self.log.name, turn),
            )
            return [text for (text,) in rows]

    def drop_context(self, turn: str) -> None:
        self.store.query(
            "DELETE FROM hook_context WHERE log = ? AND claimed_by = ?", (self.log.name, turn)
        )

    def set_flow(self, desk: str, source: str, flow: Any) -> None:
        self.store.query(
            "INSERT OR REPLACE INTO hook_flows VALUES (?, ?, ?, ?)",
            (self.log.name, desk, source, json.dumps(flow)),
        )

    def flow(self, desk: str, source: str) -> Any:
        rows = self.store.query(
            "SELECT flow FROM hook_flows WHERE log = ? AND desk = ? AND source = ?",
            (self.log.name, desk, source),
        )
        return json.loads(rows[0][0]) if rows else None

    def _last(self, column: str, value: str) -> HookExecution | None:
        rows = self.store.query(
            f"SELECT execution, phase, closed FROM hook_executions WHERE log = ? AND {column} = ? "
            "ORDER BY number DESC LIMIT 1",
            (self.log.name, value),
        )
        return HookExecution(*rows[0]) if rows else None

    def _file(self, table: str, origin: Origin, **values: object) -> None:
        where = {"run": origin.run, "desk": origin.desk, "execution": origin.execution}
        self._insert(table, after_row=self.log.head(), **where, **values)

    def _insert(self, table: str, **values: object) -> None:
        self.store.query(
            f"INSERT INTO {table} (log, {', '.join(values)}) VALUES (?{', ?' * len(values)})",
            (self.log.name, *values.values()),
        )
