"""Seats: anything that takes a turn and gives text."""

from hivekit.host.seats.asking import (
    Answer,
    Seat,
    Seats,
    as_seat,
    ask_seat,
    check_seats,
    require_seats,
)
from hivekit.host.seats.changes import ChangedSeatsWarning, seats_fingerprint, warn_if_changed
from hivekit.host.seats.chat import ChatSeat, chat_messages
from hivekit.host.seats.rules import RuleSeat
from hivekit.host.seats.turn import Turn

__all__ = [
    "Answer",
    "ChangedSeatsWarning",
    "ChatSeat",
    "RuleSeat",
    "Seat",
    "Seats",
    "Turn",
    "as_seat",
    "ask_seat",
    "chat_messages",
    "check_seats",
    "require_seats",
    "seats_fingerprint",
    "warn_if_changed",
]
