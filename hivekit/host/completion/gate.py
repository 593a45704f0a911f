"""Users' own tools: each call is approved, run and remembered. A change is made at most once."""

import hashlib
import json
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Literal, NamedTuple

from pydantic_core import to_jsonable_python

from hivekit.core.errors import InputError
from hivekit.core.routing import (
    ApprovalPolicy,
    Desk,
    DeskSet,
    Person,
    Roster,
    RosterMember,
)
from hivekit.core.transcript import Conversation, quote
from hivekit.host.approvals import ASK_BEFORE_CHANGES, Approvals
from hivekit.host.bridge import call
from hivekit.host.completion.turn import emitter
from hivekit.host.events import Lifecycle
from hivekit.host.seats.asking import NOT_THE_SEATS_FAULT
from hivekit.host.store import Store
from hivekit.host.store.log import storable
from hivekit.host.tools import Tool, plain_data

_CUT_OFF = "It was cut off, and may or may not have taken effect."

Status = Literal["asked", "started", "ran", "failed", "denied"]


class ToolCall(NamedTuple):
    """One call to a tool, and what became of it."""

    id: str
    attempt: str
    seat: str
    turn: int
    tool: str
    arguments: str
    status: Status = "asked"
    result: str = ""

    @property
    def details(self) -> dict[str, Any]:
        """What hooks are told of it."""
        use = {"tool_name": self.tool, "tool_use_id": self.id}
        return {
            "role_id": self.seat,
            "turn": self.turn,
            "tool_input": json.loads(self.arguments),
            **use,
        }


class ToolGate:
    """Stands between seats and their own tools.

    ``tools`` maps each seat to its tools. By default a read-only tool is allowed, and any other
    asks the person ``operator``. A :class:`Journal` gives :meth:`released` as its own.
    """

    def __init__(
        self,
        store: Store,
        log: str,
        desk: Desk,
        tools: Mapping[str, Sequence[Tool]],
        *,
        policy: ApprovalPolicy | None = None,
        timeout: float | None = None,
        lifecycle: Lifecycle | None = None,
    ) -> None:
        self.approvals = Approvals(store, log, policy or ASK_BEFORE_CHANGES)
        self._store = store
        self._log = log
        self._timeout = timeout
        self._emit = emitter(lifecycle)
        self._tools = {seat: {tool.name: tool for tool in own} for seat, own in tools.items()}
        self._conversation = Conversation(desk_id=desk.id, desk_name=desk.name)
        self._desks = DeskSet(declared=(desk,))
        self._roster = Roster(
            members=tuple(RosterMember(id=seat) for seat in desk.members),
            people=tuple(Person(id=id, label=id) for id in _approvers(self.approvals.policy)),
        )

    def tools_of(self, seat: str) -> Mapping[str, Tool]:
        return self._tools.get(seat, {})

    def begin_turn(self, seat: str, attempt: str, turn: int) -> str:
        """Note that a seat runs, and word what became of the calls that it made before parking."""
        if not self.tools_of(seat):
            return ""
        with self._store.transaction() as db:
            sql = "UPDATE completion_tool_calls SET parks = 0 WHERE log = ? AND seat = ?"
            db.execute(sql, (self._log, seat))
        # Calls under this turn's own number are a crashed run's, and must not change the prompt.
        lines = [
            f"- {made.tool} with {made.arguments}: {made.status}, {quote(made.result)}"
            for made in self._select("attempt = ? AND turn < ?", attempt, turn)
        ]
        heading = "\n\nYour last turn stopped for an approval. What became of its calls:\n"
        return heading + "\n".join(lines) if lines else ""

    def changes_before(self, seat: str, attempt: str, turn: int) -> int:
        """How many mutating calls were made in a turn's runs that ended in a parking."""
        tools = self.tools_of(seat)
        made = self._select(
            "attempt = ? AND turn < ? AND status IN ('ran', 'failed')", attempt, turn
        )
        return sum(each.tool in tools and tools[each.tool].effect != "read_only" for each in made)

    def call(self, made: ToolCall) -> ToolCall:
        """Decide and run a call, unless it has run before. Bad arguments raise ``InputError``."""
        for earlier in self._select("id = ? AND status IN ('started', 'ran', 'failed')", made.id):
            return (
                self._keep(earlier, "failed", _CUT_OFF) if earlier.status == "started" else earlier
            )
        tool = self.tools_of(made.seat)[made.tool]
        arguments = json.loads(made.arguments)
        checked = tool.check(arguments)
        decision = self.approvals.request(
            actor_id=made.seat,
            call_id=made.id,
            conversation=self._conversation,
            action=tool.action(checked),
            roster=self._roster,
            desks=self._desks,
            detail=arguments,
        )
        if decision.decision == "deny":
            return self._keep(made, "denied", _denial(decision.reason))
        if decision.decision == "ask":
            made = self._keep(made, "asked", f"It waits for {decision.who} to approve it.")
            self._emit("permission_request", **made.details)
            return made
        self._emit("before_tool", **made.details)
        made = self._run(made, tool, checked)
        self._emit("after_tool", tool_response=made.result, **made.details)
        return made

    def released(self, parked: Iterable[str]) -> list[str]:
        """Retry each answered call, and give the seats that may go on.

        The retry is made here because a seat that has handed its work on gets no further turn.
        """
        released = []
        for seat in parked:
            if self.approvals.pending(seat):
                continue
            retried = [self._retry(made) for made in self._parking(seat)]
            if retried and all(made.status != "asked" for made in retried):
                released.append(seat)
        return released

    def _run(self, made: ToolCall, tool: Tool, arguments: Mapping[str, Any]) -> ToolCall:
        if tool.effect != "read_only":
            # Committed first: after a crash it is safer to say "unknown" than to act twice.
            self._keep(made, "started", "")
        try:
            result = call(tool.run, arguments, timeout=self._timeout)
        except NOT_THE_SEATS_FAULT:
            raise
        except Exception as error:
            return self._keep(made, "failed", tool.explain(error))
        return self._keep(made, "ran", result)

    def _retry(self, made: ToolCall) -> ToolCall:
        if made.tool not in self.tools_of(made.seat):
            raise InputError(
                f"{made.seat} waits on a call to {made.tool}, but has no such tool now. "
                "Give the same tools to go on."
            )
        return self.call(made)

    def _parking(self, seat: str) -> list[ToolCall]:
        return self._select("seat = ? AND parks", seat)

    def _keep(self, made: ToolCall, status: Status, result: str) -> ToolCall:
        made = made._replace(status=status, result=storable(result))
        with self._store.transaction() as db:
            db.execute(
                "INSERT INTO completion_tool_calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
                " ON CONFLICT (log, id) DO UPDATE SET status = excluded.status,"
                " result = excluded.result, parks = max(parks, excluded.parks)",
                (self._log, *made, status == "asked"),
            )
        return made

    def _select(self, condition: str, *parameters: object) -> list[ToolCall]:
        found = self._store.query(
            f"SELECT {', '.join(ToolCall._fields)} FROM completion_tool_calls"
            f" WHERE log = ? AND {condition} ORDER BY rowid",
            (self._log, *parameters),
        )
        return [ToolCall(*columns) for columns in found]


def canonical(arguments: object) -> str:
    """Arguments as a JSON object that is the same however they were ordered."""
    if isinstance(arguments, Mapping):
        with suppress(TypeError, ValueError, RecursionError):
            plain = partial(to_jsonable_python, fallback=plain_data)
            return json.dumps(dict(arguments), sort_keys=True, default=plain)
    return json.dumps({"malformed": reprlib.repr(arguments)})


def call_id(attempt: str, tool: str, arguments: str, repeat: int) -> str:
    """An id that a rerun of the turn gives again to the same call."""
    named = json.dumps([attempt, tool, arguments, repeat])
    return f"{tool}-{hashlib.sha256(named.encode()).hexdigest()[:16]}"


def _denial(reason: str) -> str:
    if reason == "remembered_refusal":
        return "A person refused this call. Do not make it again."
    return "This call is not allowed here. Do the work another way."


def _approvers(policy: ApprovalPolicy) -> list[str]:
    approver = policy.approver
    if approver.kind == "per_desk":
        return sorted({approver.default, *(desk.person_id for desk in approver.overrides)})
    return [approver.id] if approver.kind == "person" else []
