"""What can go wrong with a task. Each ``code`` is the one that bg-subagents uses."""

from typing import Any, ClassVar

from hivekit.core.errors import Fault, InputError
from hivekit.host.progress import Aborted


class TaskWarning(UserWarning):
    """Something around a task went wrong, and the work goes on."""


class PolicyValidationError(Fault, InputError):
    """A policy has bad syntax or a bad value."""

    code: ClassVar[str] = "POLICY_VALIDATION_FAILED"
    template = "{place}: expected {expected}, got {got}."
    place: str
    path: str
    """For bad syntax the file, otherwise the dotted field or ``<root>``."""
    expected: str
    got: str
    approx_line: int | None = None
    approx_col: int | None = None


class InvalidTransitionError(Fault):
    """A task was to take a status that cannot follow its present one."""

    code: ClassVar[str] = "TASK_INVALID_TRANSITION"
    template = "The task {task_id} cannot go from {from_status} to {to_status}."
    task_id: str
    from_status: str
    to_status: str


class BgLimitError(Fault):
    """As many tasks are running as the policy allows."""

    code: ClassVar[str] = "BG_LIMIT_REACHED"
    template = (
        "The limit is {limit} background task(s), with {running} running. Wait for one, kill "
        "one, or raise security.max_concurrent_bg_tasks."
    )
    limit: int
    running: int


class BgToolBlockedError(Fault):
    """The work has a tool that the policy keeps out of the background."""

    code: ClassVar[str] = "BG_TOOL_BLOCKED"
    template = (
        "{agent_name!r} has the tool {tool!r}, which security.blocked_tools_in_bg keeps out of "
        "the background. Run it in the foreground."
    )
    agent_name: str
    tool: str


class PickerBusyError(Fault):
    """A picker was asked while it was waiting for an answer."""

    code: ClassVar[str] = "PICKER_BUSY"
    template = "This picker is still waiting for an answer. Answer it, or use another picker."


class NoViableStrategyError(Fault):
    """No strategy can send this work to the background."""

    code: ClassVar[str] = "INVOKER_NO_STRATEGY"
    template = "{spec.agent_name!r} cannot run in the background: {reason}."
    spec: Any
    reason: str


class TaskStopped(Fault, Aborted):
    """The task was killed or called off, so it has no result."""

    template = "The task {task_id} has no result: {reason}. Its resume() runs it again."
    task_id: str
    status: str
    reason: str
