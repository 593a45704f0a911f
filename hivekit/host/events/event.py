"""What a hook is told, and what it can do in return."""

from __future__ import annotations

from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, Protocol, get_args

from hivekit.core.sizes import check_text
from hivekit.core.transcript.text import storable
from hivekit.host.store.events import HookTables, Origin

if TYPE_CHECKING:
    from hivekit.core.transcript import LogMessage

EventName = Literal[
    "session_start",
    "session_end",
    "user_prompt_submit",
    "before_model",
    "after_model",
    "before_tool",
    "after_tool",
    "subagent_start",
    "subagent_stop",
    "permission_request",
    "pre_compact",
    "post_compact",
    "interrupt",
    "stop",
]
EVENT_NAMES: tuple[EventName, ...] = get_args(EventName)

Phase = Literal["interrupted", "final_completed", "final_cancelled", "final_failed"]
"""Why an execution stopped. Only ``final_completed`` can be woken from."""

Refusal = Literal[
    "awaiting_input", "cancelled", "failed", "duplicate", "budget_exhausted", "session_ended"
]
"""Why a wake was refused."""


class HookSettings(Protocol):
    max_continuations: int
    locale: str
    directory: str | PathLike[str] | None
    env: tuple[str, ...]


class EventSource(Protocol):
    """The run that an event comes from, as far as a hook can act on it."""

    desk: str
    ledger: HookTables

    @property
    def hooks(self) -> HookSettings: ...

    def wake(self, origin: Origin, text: str, *, hidden: bool = False) -> Refusal | None: ...

    def cancel(self) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Event:
    """One moment in a run, as it is given to one hook.

    >>> def remind(event):
    ...     if event.name == "before_model":
    ...         event.add_context("Be brief.")
    >>> team = hk.Workspace(agents, hooks=remind)
    """

    name: EventName
    conversation_id: str
    """The desk. An episode that stands alone has the one desk ``main``."""
    branch_id: str
    run_id: str
    execution_id: str
    """The same from a start, resume or wake until the run next stops."""
    turn: int
    """The turn under way or last taken; 0 before the first."""
    role_id: str | None = None
    """The seat concerned, if there is one."""
    parent_conv_id: str | None = None
    tool_name: str | None = None
    tool_use_id: str | None = None
    tool_input: Any = None
    tool_response: Any = None
    phase: Phase | None = None
    """Set on ``stop`` only."""
    source: str = field(repr=False)
    """The hook's own namespace, such as ``plugin:lab``. The host sets it."""
    lifecycle: EventSource = field(repr=False, compare=False)

    @property
    def origin(self) -> Origin:
        """Where the hook's effects are filed."""
        return Origin(self.conversation_id, self.source, self.name, self.run_id, self.execution_id)

    def messages(self) -> list[LogMessage]:
        """The rows that the whole desk can read, oldest first. Asides are left out."""
        return self.lifecycle.ledger.open_rows(self.conversation_id)

    def notice(
        self,
        text: str,
        *,
        tag: str = "notice",
        user_visible: bool = True,
        model_visible: bool = False,
    ) -> None:
        """Store a message under the hook's namespace. By default no agent ever sees it."""
        self.lifecycle.ledger.add_notice(
            self.origin,
            f"{self.source}:{tag}",
            checked_text(text),
            user_visible=user_visible,
            model_visible=model_visible,
        )

    def add_context(self, text: str) -> None:
        """Add text to the prompt of the desk's next turn. It never enters the transcript."""
        self.lifecycle.ledger.add_context(self.conversation_id, checked_text(text))

    def wake(self, text: str, *, hidden: bool = False) -> Refusal | None:
        """Ask the run to go on once it has stopped, with ``text`` as a new operator row.

        Returns None if the wake is accepted, and otherwise the reason. A ``hidden`` text goes to
        the agents' prompts alone, and the row says only who asked.
        """
        return self.lifecycle.wake(self.origin, checked_text(text), hidden=hidden)

    def cancel(self) -> None:
        """Stop the run before its next turn."""
        self.lifecycle.cancel()


def checked_text(text: object, name: str = "text") -> str:
    """A hook's text as it can be stored."""
    return storable(check_text(name, text, "Give a string that is not blank."))
