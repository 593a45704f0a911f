"""Seats: anything that takes a turn and gives text."""

from hivekit.host.seats.asking import Answer, Seat, Seats, as_seat, ask_seat, check_seats
from hivekit.host.seats.chat import ChatSeat
from hivekit.host.seats.rules import RuleSeat
from hivekit.host.seats.turn import Turn

__all__ = [
    "Answer",
    "ChatSeat",
    "RuleSeat",
    "Seat",
    "Seats",
    "Turn",
    "as_seat",
    "ask_seat",
    "check_seats",
]
