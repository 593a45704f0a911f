"""The stored calls to users' own tools."""

from typing import Literal, NamedTuple

from hivekit.core.transcript.text import storable
from hivekit.host.store.database import Database

CallStatus = Literal["asked", "started", "ran", "failed", "denied"]


class ToolUse(NamedTuple):
    """One call to a tool, and what became of it."""

    id: str
    attempt: str
    """The same for a turn and for its reruns after a parking or a crash."""
    seat: str
    turn: int
    tool: str
    arguments: str
    """A JSON object."""
    status: CallStatus = "asked"
    result: str = ""


class ToolUses:
    """One log's tool calls."""

    def __init__(self, database: Database, log: str) -> None:
        self._database = database
        self._log = log

    def keep(self, use: ToolUse, status: CallStatus, result: str) -> ToolUse:
        """Store how far a call has got. One that has asked parks its seat until :meth:`unpark`."""
        use = use._replace(status=status, result=storable(result))
        self._database.query(
            "INSERT INTO tool_calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
            " ON CONFLICT (log, id) DO UPDATE SET status = excluded.status,"
            " result = excluded.result, parks = max(parks, excluded.parks)",
            (self._log, *use, status == "asked"),
        )
        return use

    def unpark(self, seat: str) -> None:
        sql = "UPDATE tool_calls SET parks = 0 WHERE log = ? AND seat = ?"
        self._database.query(sql, (self._log, seat))

    def begun(self, id: str) -> ToolUse | None:
        """The call with this id, if its tool was ever started."""
        return next(iter(self._select("id = ? AND status NOT IN ('asked', 'denied')", id)), None)

    def before(self, attempt: str, turn: int) -> list[ToolUse]:
        """The calls of an attempt's earlier runs."""
        return self._select("attempt = ? AND turn < ?", attempt, turn)

    def parking(self, seat: str) -> list[ToolUse]:
        return self._select("seat = ? AND parks", seat)

    def all(self) -> list[ToolUse]:
        return sorted(self._select("TRUE"), key=lambda use: use.turn)

    def _select(self, condition: str, *parameters: object) -> list[ToolUse]:
        found = self._database.query(
            f"SELECT {', '.join(ToolUse._fields)} FROM tool_calls"
            f" WHERE log = ? AND {condition} ORDER BY rowid",
            (self._log, *parameters),
        )
        return [ToolUse(*columns) for columns in found]
