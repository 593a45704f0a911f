"""The gate through which every call to a user's tool is approved, run and remembered."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from hivekit.core.routing import DeskSet, Roster
from hivekit.core.routing.approval import DenyReason
from hivekit.core.transcript import Conversation
from hivekit.host.seats.asking import NOT_THE_SEATS_FAULT, call_within_limits
from hivekit.host.store.approval_calls import ToolUse, ToolUses
from hivekit.host.tools.approvals import Approvals
from hivekit.host.tools.tool import Tool

_CUT_OFF = "It was cut off, and may or may not have taken effect."


@dataclass(frozen=True, kw_only=True)
class CallSite:
    """Where calls are made, and who hears of them."""

    conversation: Conversation
    roster: Roster
    desks: DeskSet
    emit: Callable[..., object]
    word_denial: Callable[[DenyReason], str]


@dataclass(frozen=True)
class Gate:
    """A call that changes things is made at most once, whatever kills or repeats its caller."""

    approvals: Approvals
    uses: ToolUses
    timeout: float | None

    def call(self, use: ToolUse, tool: Tool, site: CallSite) -> ToolUse:
        """Decide and run a call, unless it has run before. Bad arguments raise ``InputError``."""
        if earlier := self.uses.begun(use.id):
            was_cut_off = earlier.status == "started"
            return self.uses.keep(earlier, "failed", _CUT_OFF) if was_cut_off else earlier
        details = event_details(use)
        checked = tool.check(details["tool_input"])
        decision = self.approvals.request(
            actor_id=use.seat,
            call_id=use.id,
            conversation=site.conversation,
            action=tool.action(checked),
            roster=site.roster,
            desks=site.desks,
            detail=details["tool_input"],
        )
        if decision.decision == "deny":
            return self.uses.keep(use, "denied", site.word_denial(decision.reason))
        if decision.decision == "ask":
            use = self.uses.keep(use, "asked", f"It waits for {decision.who} to approve it.")
            site.emit("permission_request", **details)
            return use
        site.emit("before_tool", **details)
        use = self._run(use, tool, checked)
        site.emit("after_tool", tool_response=use.result, **details)
        return use

    def _run(self, use: ToolUse, tool: Tool, arguments: Mapping[str, Any]) -> ToolUse:
        if tool.effect != "read_only":
            # Committed first: after a crash it is safer to say "unknown" than to act twice.
            self.uses.keep(use, "started", "")
        try:
            result = call_within_limits(tool.run, arguments, self.timeout)
        except NOT_THE_SEATS_FAULT:
            raise
        except Exception as error:
            return self.uses.keep(use, "failed", tool.explain(error))
        return self.uses.keep(use, "ran", result)


def event_details(use: ToolUse) -> dict[str, Any]:
    """What hooks are told of a call."""
    return {
        "role_id": use.seat,
        "turn": use.turn,
        "tool_name": use.tool,
        "tool_use_id": use.id,
        "tool_input": json.loads(use.arguments),
    }
