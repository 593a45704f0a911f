"""Checking the calls that agents make during a turn, and recording the accepted ones."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from threading import RLock
from typing import Any

from hivekit.core.completion import errors
from hivekit.core.completion.policy import DEFAULT_ROUND_WIDTH
from hivekit.core.completion.tool_definitions import (
    ASKING_TOOLS,
    READ_LIMIT,
    TOOL_NAMES,
    limit_argument,
    parse_arguments,
    recipients_argument,
    text_argument,
    tool_definitions,
)
from hivekit.core.completion.utterances import Ask, Broadcast, CompleteEpisode, Utterance
from hivekit.core.sizes import MAX_MESSAGE_CHARS
from hivekit.core.transcript.text import storable
from hivekit.core.values import Value


class ToolResult(Value):
    """What an agent reads after a call: an acknowledgement, or a refusal that it can correct."""

    text: str
    code: str | None = None
    """Why the call was refused, or None if it was accepted."""

    @property
    def ok(self) -> bool:
        return self.code is None


class ToolRefusal(Value):
    """The record of one refused call."""

    seat: str
    tool: str
    code: str
    reason: str


class _Refused(Exception):
    def __init__(self, code: str, reason: str) -> None:
        self.code, self.reason = code, reason


@dataclass
class _Seat:
    dispatch: tuple[str, str | None] | None = None
    window: Sequence[str] = ()
    awaiting: set[str] = field(default_factory=set)
    asked: set[str] = field(default_factory=set)
    calls: list[Utterance] = field(default_factory=list)


class EpisodeTools:
    """The tools of one episode, for all its seats. It is safe to share between threads.

    Before a turn, call :meth:`register`, :meth:`window` and :meth:`awaiting`. After it, call
    :meth:`clear`, then :meth:`drain` and :meth:`drain_refusals`.
    """

    def __init__(self, seats: Iterable[str], round_width: int = DEFAULT_ROUND_WIDTH) -> None:
        if round_width < 1:
            raise errors.ZeroRoundWidth()
        self._seats = {seat: _Seat() for seat in seats}
        self._round_width = round_width
        self._served = list(TOOL_NAMES)
        self._refusals: dict[str, list[ToolRefusal]] = {}
        self._lock = RLock()

    def definitions(self, seat: str | None = None) -> list[dict[str, Any]]:
        """The served tools, each as ``{name, description, inputSchema}``.

        For one ``seat``, whose host fills in ``chat`` and ``parent``, those two are left out.
        """
        with self._lock:
            others = [one for one in self._seats if one != seat]
            every = tool_definitions(others, dispatch=seat is None)
            return [tool for tool in every if tool["name"] in self._served]

    def withhold(self, names: Iterable[str]) -> None:
        """Stop serving some tools. Calls to them are refused as unknown."""
        hidden = set(names)
        with self._lock:
            self._served = [name for name in self._served if name not in hidden]

    def register(self, seat: str, chat: str, parent: str | int | None) -> None:
        """Open a seat's turn. ``parent`` is the root of its thread, or None on the desk."""
        with self._lock:
            record = self._seat(seat)
            record.dispatch, record.asked = (chat, None if parent is None else str(parent)), set()

    def window(self, seat: str, rows: Sequence[str]) -> None:
        """Set the rows that ``read`` gives, oldest first."""
        with self._lock:
            self._seat(seat).window = tuple(rows[-READ_LIMIT:])

    def awaiting(self, seat: str, ids: Iterable[str]) -> None:
        """Set who still owes the seat an answer, and so cannot be asked again."""
        with self._lock:
            self._seat(seat).awaiting = set(ids)

    def clear(self, seat: str) -> None:
        """Close a seat's turn. Its recorded calls stay until they are drained."""
        with self._lock:
            self._seats[seat] = _Seat(calls=self._seat(seat).calls)

    def drain(self, seat: str) -> list[Utterance]:
        """Take the seat's accepted calls, in the order made."""
        with self._lock:
            record = self._seat(seat)
            calls, record.calls = record.calls, []
            return calls

    def drain_refusals(self, seat: str) -> list[ToolRefusal]:
        """Take the seat's refused calls, in the order made."""
        with self._lock:
            return self._refusals.pop(seat, [])

    def call(self, seat: str, name: str, arguments: object) -> ToolResult:
        """Check and record one call. ``arguments`` is an object or its JSON text. Never raises."""
        with self._lock:
            try:
                return ToolResult(text=self._accept(seat, name, parse_arguments(arguments)))
            except _Refused as refused:
                return self.refuse(seat, name, refused.code, refused.reason)

    def refuse(self, seat: str, tool: str, code: str, reason: str) -> ToolResult:
        """Record a refusal. A host calls this for its own tools, so that one list holds all."""
        reason = storable(reason)
        refusal = ToolRefusal(seat=str(seat), tool=storable(str(tool)), code=code, reason=reason)
        with self._lock:
            self._refusals.setdefault(seat, []).append(refusal)
        return ToolResult(text=f"Refused ({code}): {reason}", code=code)

    def _seat(self, seat: str) -> _Seat:
        if seat not in self._seats:
            raise errors.UnknownBoundAgent(agent_id=seat)
        return self._seats[seat]

    def _accept(self, seat: str, name: str, parsed: Mapping[str, Any] | None) -> str:
        record = self._seats.get(seat)
        if record is None:
            raise _Refused("unknown_seat", f"{seat!r} has no seat in this episode.")
        if record.dispatch is None:
            raise _Refused("no_open_turn", "Your turn is over. Wait for the next one.")
        arguments = _dispatched(parsed, record.dispatch)
        if name not in self._served:
            served = ", ".join(self._served)
            raise _Refused("unknown_tool", f"There is no tool {name!r}. Use one of: {served}.")
        if name == "read":
            return "\n".join(record.window[-limit_argument(arguments) :])
        if name in ASKING_TOOLS and record.dispatch[1] is not None:
            raise _Refused(
                "ask_in_conversation",
                "You cannot ask from inside a conversation. Answer with complete_episode.",
            )
        message = _message(arguments)
        if name in ASKING_TOOLS:
            to = recipients_argument(arguments)
            _check_count(name, to)
            self._check_recipients(seat, to)
            record.asked.update(to)
            record.calls.append(Ask(to=to, message=message))
            return f"Recorded your question to {', '.join(to)}. The answer comes in a later turn."
        if name == "broadcast":
            record.calls.append(Broadcast(message=message))
            return "Recorded the work that you hand on. It is routed when your turn ends."
        record.calls.append(CompleteEpisode(message=message))
        return "Recorded your report. You can end your turn."

    def _check_recipients(self, seat: str, to: Sequence[str]) -> None:
        if seat in to:
            raise _Refused("self_recipient", "You cannot ask yourself. Leave your own id out.")
        if unknown := [one for one in to if one not in self._seats]:
            valid = ", ".join(one for one in self._seats if one != seat)
            raise _Refused("unknown_recipient", f"{unknown[0]!r} is not here. Valid ids: {valid}.")
        record = self._seats[seat]
        if asked := [one for one in to if one in record.awaiting or one in record.asked]:
            raise _Refused(
                "already_asked", f"You already asked {', '.join(asked)}. Wait for the answer."
            )
        if len(to) > self._round_width:
            raise _Refused("too_many_recipients", f"Ask at most {self._round_width} at once.")


def _dispatched(
    arguments: Mapping[str, Any] | None, dispatch: tuple[str, str | None]
) -> Mapping[str, Any]:
    """The arguments, once they are known to be meant for the open turn."""
    wanted = describe_dispatch(*dispatch)
    if arguments is None:
        raise _Refused(
            "wrong_dispatch", f"The arguments are not a JSON object. Send one, with {wanted}."
        )
    given = text_argument(arguments, "chat"), text_argument(arguments, "parent")
    if given != dispatch:
        raise _Refused(
            "wrong_dispatch", f"This turn has {wanted}, but you gave {describe_dispatch(*given)}."
        )
    return arguments


def describe_dispatch(chat: str | None, parent: str | None) -> str:
    """The two arguments that tie a call to its turn, as an agent should write them."""
    return f"chat={json.dumps(chat, ensure_ascii=False)} and parent={json.dumps(parent)}"


def _message(arguments: Mapping[str, Any]) -> str:
    message = (text_argument(arguments, "message") or "").strip()
    if not message:
        raise _Refused("empty_message", "Give `message` as a string that is not blank.")
    if len(message) > MAX_MESSAGE_CHARS:
        raise _Refused("message_too_long", f"Keep it under {MAX_MESSAGE_CHARS:,} characters.")
    return storable(message)


def _check_count(name: str, to: Sequence[str]) -> None:
    if not to:
        raise _Refused("no_recipients", "Name who to ask in `to`.")
    if name == "ask" and len(to) > 1:
        raise _Refused("one_recipient", "ask takes one id. Use ask_teammates for several.")
    if name == "ask_teammates" and len(to) == 1:
        raise _Refused("not_a_group", "ask_teammates takes two or more ids. Use ask for one.")
