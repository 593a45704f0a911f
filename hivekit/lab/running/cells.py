"""A cell is one arm on one set of rooms. This is how its rooms get decided."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self, get_args

from hivekit.core.errors import InputError, suggest
from hivekit.lab.arms.base import OUTCOMES, Arm, Decision, Outcome
from hivekit.lab.rooms import Room, RoomError, Rooms
from hivekit.lab.running.rows import Row, Rows, Tally

Engine = Literal["auto", "readable", "compiled"]

READABLE_SPAN = 250
"""How many rooms the readable engine decides between two progress reports."""


@dataclass(frozen=True, eq=False)
class Cell:
    """One named arm, ready to run on its rooms."""

    name: str
    arm: Arm
    rooms: Rooms
    engine: str
    why_readable: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The values that a sweep gave this cell."""

    @classmethod
    def plan(
        cls,
        name: str,
        arm: Arm,
        rooms: Rooms,
        engine: Engine,
        settings: Mapping[str, Any] | None = None,
    ) -> Self:
        """Check the arm against the rooms, and choose its engine."""
        if engine not in get_args(Engine):
            raise InputError(f"engine is {engine!r}. {suggest(engine, get_args(Engine))}")
        arm = arm.prepare(rooms)
        reason = "it was asked for" if engine == "readable" else _why_readable(arm, rooms)
        if reason and engine == "compiled":
            raise InputError(
                f"engine='compiled' cannot run {name!r}: {reason}. "
                "Use engine='auto', which falls back to the readable engine."
            )
        chosen = "readable" if reason else arm.fast_engine
        return cls(name, arm, rooms, chosen, reason, settings or {})

    def spans(self) -> list[slice]:
        return self.rooms.spans(READABLE_SPAN if self.engine == "readable" else None)

    def decide(self, span: slice) -> Rows:
        """The rows of one of :meth:`spans`."""
        if self.engine == "readable":
            return Rows.of([self.decide_room(room) for room in self.rooms.take(span)])
        chunk = self.rooms.chunk_at(span)
        return Rows.of_chunk(chunk, self.arm.decide_chunk(chunk))

    def decide_all(self) -> Iterator[Rows]:
        return map(self.decide, self.spans())

    def seat(self, room: Room) -> Room:
        """Ready a fresh room for this arm."""
        room.arm = self.name
        if self.arm.ceiling:
            room.reveal()
        return room

    def decide_room(self, room: Room) -> Row:
        option, error = None, ""
        outcome: Outcome
        try:
            option, outcome = self._judge(self.arm.decide(self.seat(room)), room)
        except RoomError as failure:
            outcome, error = "error", str(failure)
        except Exception as failure:
            failure.add_note(f"Raised by the arm {self.name!r} in room {room.id!r}.")
            raise
        spent = (room.calls, room.rounds, room.cost, room.tokens)
        return Row(outcome, option, room.reveal(), *spent, error)

    def _judge(self, decision: Decision | str | None, room: Room) -> tuple[str | None, Outcome]:
        if not isinstance(decision, Decision):
            decision = Decision(decision)
        option, outcome = decision.option, decision.outcome
        if option is not None and option not in room.options:
            raise InputError(
                f"The arm decided on {option!r}, which is not one of room.options. Return an "
                f"option's name, or None for no decision. {suggest(option, room.options)}"
            )
        if outcome is not None and outcome not in OUTCOMES:
            raise InputError(f"The arm's outcome is {outcome!r}. {suggest(outcome, OUTCOMES)}")
        if outcome is not None and outcome not in ("decided", "converged"):
            return None, outcome
        if option is not None:
            return option, outcome or "decided"
        return None, "unparsed" if any(one.unparsed for _, one in room.heard) else "abstained"


@dataclass(frozen=True, eq=False)
class Finished:
    """A cell with its results."""

    cell: Cell
    tally: Tally
    rows: Rows | None
    """None in a large run, which decides a cell again if its rows are asked for."""
    from_store: bool = False

    def all_rows(self) -> Rows:
        return Rows.joined(list(self.cell.decide_all())) if self.rows is None else self.rows


def _why_readable(arm: Arm, rooms: Rooms) -> str | None:
    if not rooms.has_arrays:
        return "live members are asked one room at a time"
    # A subclass that changes `decide` alone must not inherit a fast form of the old rule.
    nearest = next(
        vars(kind) for kind in type(arm).__mro__ if {"decide", "decide_chunk"} & vars(kind).keys()
    )
    if "decide_chunk" not in nearest:
        return "an arm of your own has no fast form"
    return arm.why_readable(rooms)
