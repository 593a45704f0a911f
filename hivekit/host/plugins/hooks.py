"""A plugin's hook: what it reads on stdin, and what becomes of its output."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydantic_core import to_jsonable_python

from hivekit.core.errors import InputError
from hivekit.host.events import Event, Refusal
from hivekit.host.events.lifecycle import report
from hivekit.host.plugins.entries import MessagePolicy
from hivekit.host.plugins.operations import Operations

_WIRE_NAMES = {"before_tool": "PreToolUse", "after_tool": "PostToolUse"}
_ALWAYS = ("conversation_id", "branch_id", "run_id", "execution_id", "turn")
_WHEN_KNOWN = ("parent_conv_id", "role_id", "phase")


class HookOperations(Operations):
    """A hook acts on the run whose event it hears. Its wake waits for that run to stop."""

    def __init__(self, plugin: str, event: Event) -> None:
        super().__init__(plugin, event.origin, event.lifecycle.ledger, event.lifecycle.hooks)
        self._event = event

    def wake(self, desk: str, text: str, *, hidden: bool, wait: bool) -> Refusal | None:
        self._check_own(desk)
        return self._event.wake(text, hidden=hidden)

    def cancel(self, desk: str) -> None:
        self._check_own(desk)
        self._event.cancel()

    def _phase(self, stored: str | None) -> str:
        # The phase is stored once the Stop round is over, and a Stop hook asks before that.
        return stored or self._event.phase or "running"

    def _check_own(self, desk: str) -> None:
        if desk not in (self._event.conversation_id, self._event.lifecycle.desk):
            raise InputError(f"conv_id is {desk!r}. A hook acts on its own, {self.origin.desk!r}.")


def payload(event: Event, cwd: Path) -> dict[str, object]:
    """What the hook reads on stdin. It holds no transcript and no prompt."""
    fields = [*_ALWAYS, *(name for name in _WHEN_KNOWN if getattr(event, name) is not None)]
    if event.tool_name is not None:
        fields += ["tool_name", "tool_use_id", "tool_input"]
    if event.name == "after_tool":
        fields.append("tool_response")
    return {
        "hook_event_name": _WIRE_NAMES.get(event.name, event.name.title().replace("_", "")),
        "cwd": str(cwd),
        "event": {name: _jsonable(getattr(event, name)) for name in fields},
    }


def apply_output(event: Event, output: str, policies: Iterable[MessagePolicy]) -> None:
    """Store a tagged message by its policy. Any other text is context for the next turn."""
    parsed = None
    with suppress(ValueError, RecursionError):
        parsed = json.loads(output)
    match parsed:
        case {"message": str(message), "tag": tag} if tag is not None:
            declared = {p.tag.removeprefix(f"{event.source}:"): p for p in policies}
            if not isinstance(tag, str) or tag not in declared:
                advice = f"The tag {tag!r:.80} has no entry in message_policies. Add one."
                report(event.lifecycle.ledger, event.origin, "undeclared_tag", advice)
            elif message.strip():
                event.notice(
                    message,
                    tag=tag,
                    user_visible=declared[tag].user_visible,
                    model_visible=declared[tag].model_visible,
                )
        case _ if output.strip():
            event.add_context(output.strip())


def _jsonable(value: object) -> object:
    try:
        return to_jsonable_python(value, inf_nan_mode="null", fallback=str)
    except ValueError:  # It holds itself, or bytes that are no text.
        return repr(value)
