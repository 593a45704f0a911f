"""Calling one seat for one turn."""

import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from hivekit.core.errors import HivekitError, InputError
from hivekit.core.sizes import MAX_MEMBERS, MAX_MESSAGE_CHARS, check_size
from hivekit.core.transcript.text import flatten
from hivekit.host.bridge import call
from hivekit.host.extras import MissingExtra
from hivekit.host.keys import without_keys
from hivekit.host.limits import LimitReached
from hivekit.host.models import Model
from hivekit.host.models.identity import CannotTell, Identified
from hivekit.host.progress import Aborted
from hivekit.host.replies import clean_reply
from hivekit.host.seats.chat import ChatSeat
from hivekit.host.seats.turn import Spoken, Turn
from hivekit.host.spending import UnknownSpending
from hivekit.host.spending.charges import current_charge, current_sponsor
from hivekit.host.spending.sponsors import sponsoring
from hivekit.host.store import StoreError

T = TypeVar("T")

Seat = Callable[[Turn], str | Awaitable[str | None] | None]
Seats = Mapping[str, Seat | Model]

NOT_THE_SEATS_FAULT = (LimitReached, Aborted, StoreError, UnknownSpending, MissingExtra, CannotTell)


@dataclass(frozen=True, kw_only=True, slots=True)
class Answer:
    """How a turn ended."""

    status: Literal["replied", "empty", "error"]
    raw: str | None = None
    text: str = ""
    """What may be appended to the log."""
    error: str | None = None
    """What failed or, for an empty reply, any reason that is known."""
    exception: Exception | None = None
    seconds: float = 0.0


def as_seat(seat: Seat | Model, name: str = "A seat") -> Seat:
    """``seat`` itself or, for a bare model, a :class:`ChatSeat` on it."""
    if isinstance(seat, Model):
        return ChatSeat(seat)
    if not callable(seat):
        raise InputError(
            f"{name} is {seat!r}. Give a function from a turn to text, or an hk.ChatSeat(model)."
        )
    return seat


def check_seats(seats: Seats) -> dict[str, Seat]:
    """The seats by id, with each bare model put in a ``ChatSeat``."""
    if not isinstance(seats, Mapping) or not seats:
        raise InputError(
            f'seats is {seats!r:.80}. Give a dict such as {{"ana": seat, "bo": seat}}.'
        )
    check_size("The number of seats", len(seats), MAX_MEMBERS, "Use fewer.")
    for name in seats:
        # A prompt flattens names, so two that differ only in spaces could pose as each other.
        if not (isinstance(name, str) and name and name.isprintable() and name == flatten(name)):
            raise InputError(
                f"A seat's id is {name!r}. Give a name on one line, with no stray spaces."
            )
    return {name: as_seat(seat, f"The seat {name!r}") for name, seat in seats.items()}


def call_within_limits(function: Callable[[T], Any], given: T, timeout: float | None) -> Any:
    """Call a seat, tool, router or digester. Its model calls are metered even on its threads."""
    charge, outer = current_charge.get(), current_sponsor.get()
    if charge is None or (outer and outer.is_strict) or isinstance(function, Identified):
        return call(function, given, timeout=timeout)
    with sponsoring(strict=charge.is_capped):
        return call(function, given, timeout=timeout)


def ask_seat(seat: Seat, turn: Turn, timeout: float | None = None) -> Answer:
    """Call a sync or async seat, and clean its reply. Its exception or time-out is data."""
    started = time.perf_counter()
    try:
        said: object = call_within_limits(seat, turn, timeout)
        if not isinstance(said, str | None):
            raise TypeError(f"A seat must give a str or None, not {type(said).__name__}.")
    except NOT_THE_SEATS_FAULT:
        raise
    except Exception as error:
        seconds = time.perf_counter() - started
        return Answer(status="error", error=describe(error), exception=error, seconds=seconds)
    text = clean_reply(said)
    raw, problem = (said.raw, said.problem) if isinstance(said, Spoken) else (said, None)
    if len(said or "") > MAX_MESSAGE_CHARS:
        problem = f"The reply was cut at the limit of {MAX_MESSAGE_CHARS:,} characters."
    return Answer(
        status="replied" if text else "empty",
        raw=raw,
        text=text,
        error=problem,
        seconds=time.perf_counter() - started,
    )


def describe(error: BaseException) -> str:
    """A failure in one line."""
    kind = "" if isinstance(error, HivekitError) else f"{type(error).__name__}: "
    return without_keys(f"{kind}{error}")
