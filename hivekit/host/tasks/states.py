"""A task's statuses, its snapshot, and the events that tell of it."""

import secrets
import string
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from hivekit.host.progress import Progress
from hivekit.host.tasks.errors import InvalidTransitionError

Status = Literal[
    "running",
    "completed",
    "error",
    "killed",
    "killed_on_disconnect",
    "cancelled",
    "rejected_limit",
    "passthrough",
]

TAGS: dict[Status, str] = {
    "running": "[RUN]",
    "completed": "[OK]",
    "error": "[ERR]",
    "killed": "[KIL]",
    "killed_on_disconnect": "[DIS]",
    "cancelled": "[CAN]",
    "rejected_limit": "[LIM]",
    "passthrough": "[PTH]",
}
ANNOUNCED: tuple[Status, ...] = ("completed", "error", "killed", "killed_on_disconnect")
"""The endings that ``on_complete`` hears of."""
_MOVES: dict[Status, tuple[Status, ...]] = {
    "running": (*ANNOUNCED, "cancelled"),
    "passthrough": ("completed", "error"),
}


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def new_id() -> str:
    return "tsk_" + "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(12))


@dataclass(frozen=True)
class Failure:
    """Why a task has no result."""

    message: str
    stack: str | None = None
    kind: str | None = field(default=None, compare=False)
    """The name of the exception's class."""


@dataclass(frozen=True, kw_only=True)
class TaskState:
    """A task at one moment. Times are milliseconds since the epoch."""

    id: str
    status: Status
    meta: Mapping[str, Any] = field(default_factory=dict)
    started_at: int
    updated_at: int
    completed_at: int | None = None
    result: Any = None
    error: Failure | None = None
    progress: Progress | None = None
    """The latest report."""

    @property
    def is_final(self) -> bool:
        return self.status not in _MOVES

    @property
    def agent(self) -> str:
        names = (self.meta.get(key) for key in ("agent", "agent_name", "subagent_type"))
        return str(next(filter(None, names), "<unknown>"))

    @property
    def duration(self) -> str:
        """How long it ran or has run, rounded down: ``42s``, ``3m7s`` or ``2h5m``."""
        end = now_ms() if self.completed_at is None else self.completed_at
        minutes, seconds = divmod(max(end - self.started_at, 0) // 1000, 60)
        if minutes >= 60:
            return f"{minutes // 60}h{minutes % 60}m"
        return f"{minutes}m{seconds}s" if minutes else f"{seconds}s"

    def moved(
        self, status: Status, *, result: Any = None, error: Failure | None = None
    ) -> "TaskState":
        """This task once it has ended, or :class:`InvalidTransitionError` if it cannot end so."""
        if status not in _MOVES.get(self.status, ()):
            raise InvalidTransitionError(task_id=self.id, from_status=self.status, to_status=status)
        now = now_ms()
        return replace(
            self, status=status, updated_at=now, completed_at=now, result=result, error=error
        )


@dataclass(frozen=True, kw_only=True)
class CompletionEvent:
    """A task that ran has ended."""

    task_id: str
    status: Status
    result: Any
    error: Failure | None
    ts: int


@dataclass(frozen=True, kw_only=True)
class ProgressEvent:
    """A running task has reported."""

    task_id: str
    message: str
    ts: int
