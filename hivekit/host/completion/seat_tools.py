"""The tools of one seat, for one turn."""

import hashlib
import json
import reprlib
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from pydantic_core import to_jsonable_python

from hivekit.core.completion import EpisodeTools, ToolResult
from hivekit.core.completion.tool_definitions import (
    READ_DEFAULT,
    SPEAKING_TOOLS,
    TOOL_NAMES,
    parse_arguments,
)
from hivekit.core.errors import InputError
from hivekit.core.transcript import SESSION_WINDOW
from hivekit.host.bridge import acall
from hivekit.host.completion.gate import ToolGate
from hivekit.host.completion.turn import Park, TurnJob
from hivekit.host.store.approval_calls import ToolUse
from hivekit.host.tools.gate import event_details
from hivekit.host.tools.tool import plain_data

_TURN_OVER = ToolResult(text="Refused (no_open_turn): Your turn is over.", code="no_open_turn")
_CODES = {"denied": "denied", "failed": "tool_failed"}


class SeatTools:
    """The episode's tools and the seat's own, with ``chat`` and ``parent`` filled in.

    Every call gives a :class:`ToolResult`. A mistake is a refusal in it, never an exception. Only
    a call that needs a person's approval raises: :class:`Park`, which ends the turn.
    """

    def __init__(
        self,
        job: TurnJob,
        episode: EpisodeTools,
        gate: ToolGate | None,
        prefix: str,
        emit: Callable[..., object],
    ) -> None:
        self.spoke = False
        """Whether a call of this turn will become a row."""
        self.completed = False
        """Whether this turn has called ``complete_episode``."""
        self.parked_on: str | None = None
        self._job = job
        self._seat = job.brief.seat
        self._episode = episode
        self._gate = gate
        self._own = gate.tools_of(self._seat) if gate else {}
        self._prefix = prefix
        self._emit = emit
        self._made: Counter[tuple[str, str]] = Counter()
        self._changes = 0
        """Sets this turn's read-only calls apart from those before a change. See forget_reads."""
        self._open = True
        self._lock = threading.Lock()

    def complete_episode(self, message: str) -> ToolResult:
        """Report the work done or, in a conversation, answer the question."""
        return self.call(f"{self._prefix}complete_episode", message=message)

    def broadcast(self, message: str) -> ToolResult:
        """Hand work on to whoever the router picks."""
        return self.call(f"{self._prefix}broadcast", message=message)

    def ask(self, to: str, message: str) -> ToolResult:
        """Ask one teammate. The answer comes in a later turn."""
        return self.call(f"{self._prefix}ask", to=to, message=message)

    def ask_teammates(self, to: Sequence[str], message: str) -> ToolResult:
        """Ask several teammates, in one conversation."""
        return self.call(f"{self._prefix}ask_teammates", to=to, message=message)

    def read(self, limit: int = READ_DEFAULT) -> ToolResult:
        """The newest rows of this channel, one to a line."""
        return self.call(f"{self._prefix}read", limit=limit)

    def definitions(self, *, speaking: bool = False) -> list[dict[str, Any]]:
        """Each tool as ``{name, description, inputSchema}``, or only those that make a row."""
        served = [
            tool | {"name": self._prefix + tool["name"]}
            for tool in self._episode.definitions(self._seat)
            if not speaking or tool["name"] in SPEAKING_TOOLS
        ]
        return served if speaking else [*served, *(t.definition() for t in self._own.values())]

    def offered(self, *, speaking: bool = False) -> list[dict[str, Any]]:
        """The :meth:`definitions` that can be of use in this turn. Each one costs prompt tokens."""
        job = self._job
        teammates = len(job.brief.names) - 1
        may_ask = teammates if job.brief.thread is None else 0
        is_useful = {
            "broadcast": may_ask > 0,
            "ask": may_ask > 0,
            "ask_teammates": may_ask > 1,
            "read": len(job.history) >= SESSION_WINDOW,  # Until then the prompt holds every row.
        }
        idle = {self._prefix + name for name, useful in is_useful.items() if not useful}
        return [tool for tool in self.definitions(speaking=speaking) if tool["name"] not in idle]

    def call(self, name: str, arguments: object = None, /, **named: Any) -> ToolResult:
        """Call a tool by the name in its definition, with keywords, a dict or JSON text."""
        if self.parked_on is not None:
            raise Park(self.parked_on)
        if not self._open:
            return _TURN_OVER
        blank = arguments is None or arguments == ""
        parsed = named if blank else parse_arguments(arguments)
        given = arguments if parsed is None else {**parsed, **named}
        made = self._identify(str(name), given)
        if made.tool in self._own and parsed is not None:
            return self._call_own(made)
        self._emit("before_tool", **event_details(made))
        result = self._call_episode(made.tool, given)
        self._emit("after_tool", tool_response=result.text, **event_details(made))
        return result

    async def acall(self, name: str, arguments: object = None, /, **named: Any) -> ToolResult:
        """:meth:`call`, without blocking the event loop while a tool or a hook runs."""
        return await acall(partial(self.call, name, arguments, **named))

    def forget_reads(self) -> None:
        """Have read-only tools run anew, if an approved call has changed things since they ran.

        Otherwise a turn that starts again after a parking is given what it read before, so that
        it comes to the same calls.
        """
        if self._gate and self._own:
            job = self._job
            self._changes = self._gate.changes_before(self._seat, attempt_of(job), job.number)

    def close(self) -> None:
        """Refuse all later calls, so that an agent that timed out cannot speak in the next turn."""
        with self._lock:
            self._open = False

    def _identify(self, name: str, given: object) -> ToolUse:
        arguments = _canonical(given)
        with self._lock:
            repeat = self._made[name, arguments] = self._made[name, arguments] + 1
        attempt = attempt_of(self._job)
        is_read = name in self._own and self._own[name].effect == "read_only"
        scope = f"{attempt}+{self._changes}" if is_read and self._changes else attempt
        id = _call_id(scope, name, arguments, repeat)
        return ToolUse(id, attempt, self._seat, self._job.number, name, arguments)

    def _call_episode(self, name: str, given: object) -> ToolResult:
        served = [tool["name"] for tool in self.definitions()]
        if name not in served:
            reason = f"There is no tool {name!r}. Use one of: {', '.join(served)}."
            return self._refuse(name, "unknown_tool", reason)
        if not isinstance(given, Mapping):
            return self._refuse(name, "bad_arguments", "The arguments are not a JSON object.")
        tool, brief = name.removeprefix(self._prefix), self._job.brief
        arguments = {"chat": brief.chat, "parent": brief.parent, **given}
        with self._lock:
            if not self._open:
                return _TURN_OVER
            result = self._episode.call(self._seat, tool, arguments)
            self.spoke |= result.ok and tool in SPEAKING_TOOLS
            self.completed |= result.ok and tool == "complete_episode"
        return result

    def _call_own(self, made: ToolUse) -> ToolResult:
        assert self._gate is not None
        try:
            self._own[made.tool].check(json.loads(made.arguments))
        except InputError as error:
            return self._refuse(made.tool, "bad_arguments", str(error))
        made = self._gate.call(made)
        if made.status == "asked":
            self.parked_on = f"{self._seat} called {made.tool}. {made.result}"
            raise Park(self.parked_on)
        if made.status == "ran":
            return ToolResult(text=made.result)
        return self._refuse(made.tool, _CODES[made.status], made.result)

    def _refuse(self, tool: str, code: str, reason: str) -> ToolResult:
        with self._lock:
            if not self._open:
                return _TURN_OVER
            return self._episode.refuse(self._seat, tool, code, reason)

    def __repr__(self) -> str:
        return f"<Tools of {self._seat!r}: {', '.join(t['name'] for t in self.definitions())}>"


def attempt_of(job: TurnJob) -> str:
    """Names a turn together with its reruns after a parking or a crash."""
    brief = job.brief
    return json.dumps([brief.seat, brief.thread, job.opened_at, brief.turns_ended])


def _canonical(arguments: object) -> str:
    """Arguments as a JSON object that is the same however they were ordered."""
    if isinstance(arguments, Mapping):
        with suppress(TypeError, ValueError, RecursionError):
            plain = partial(to_jsonable_python, fallback=plain_data)
            return json.dumps(dict(arguments), sort_keys=True, default=plain)
    return json.dumps({"malformed": reprlib.repr(arguments)})


def _call_id(attempt: str, tool: str, arguments: str, repeat: int) -> str:
    """An id that a rerun of the turn gives again to the same call."""
    named = json.dumps([attempt, tool, arguments, repeat])
    return f"{tool}-{hashlib.sha256(named.encode()).hexdigest()[:16]}"


def check_no_clash(names: Sequence[str], prefix: str) -> None:
    """Refuse own tools whose names are repeated, or are those of the episode's tools."""
    taken = {prefix + name for name in TOOL_NAMES}
    for name in names:
        if name in taken:
            raise InputError(f"Two tools are called {name!r}. Give one of them another name=.")
        taken.add(name)
