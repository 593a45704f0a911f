"""A cell is one arm on one set of rooms. This is how its rooms get decided."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, Literal, Self, get_args

from hivekit.core.errors import InputError, suggest
from hivekit.host.spending import Meter, Sitting
from hivekit.lab.arms.base import Arm
from hivekit.lab.arms.playing import ReadyArm
from hivekit.lab.rooms import Rooms
from hivekit.lab.running.rows import RoomResult, Rows, Tally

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
        arm = arm.ready_for(rooms)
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

    def decide(self, span: slice, meter: Meter | None = None) -> Rows:
        """The rows of one of :meth:`spans`."""
        if self.engine == "readable":
            player, rooms = ReadyArm(self.arm, self.name, meter), self.rooms.take(span).with_keys()
            return Rows.of([RoomResult.of(player.play(room, key)) for room, key in rooms])
        chunk = self.rooms.chunk_at(span)
        return Rows.of_chunk(
            chunk, self.arm.decide_chunk(chunk if self.arm.ceiling else chunk.blind)
        )

    def decide_all(self, meter: Meter | None = None) -> Rows:
        return Rows.joined([self.decide(span, meter) for span in self.spans()])


@dataclass(frozen=True, eq=False)
class Finished:
    """A cell with its results."""

    cell: Cell
    tally: Tally
    rows: Rows | None
    """None in a large run, which decides a cell again if its rows are asked for."""
    from_store: bool = False
    meter: Meter | None = None
    sitting: Sitting | None = None
    """The run's own, in which the replies that it bought can be read again."""

    def explain(self, room: Any) -> Any:
        """How the room with this id was decided: an episode, or else a :class:`Poll`."""
        cell = self.cell
        (pair,) = cell.rooms.take([cell.rooms.position(room)]).with_keys()
        with self.meter.running(self.sitting) if self.meter else nullcontext():
            return ReadyArm(cell.arm, cell.name, self.meter).explain(*pair)

    def all_rows(self) -> Rows:
        return self.cell.decide_all() if self.rows is None else self.rows

    def notes(self) -> list[str]:
        """What went amiss in this arm's rooms, errors aside."""
        name, mishaps = self.cell.name, self.tally.mishaps
        notes = [f"{name!r}: {note}"] if (note := mishaps.unparsed_note) else []
        if mishaps.noted_rooms:
            notes.append(f"{name!r}, in {mishaps.noted_rooms:,} room(s): {mishaps.first_note}")
        return notes


def _why_readable(arm: Arm, rooms: Rooms) -> str | None:
    if "record" not in rooms.offers:
        return "live members are asked one room at a time"
    # A subclass that changes `decide` alone must not inherit a fast form of the old rule.
    nearest = next(
        vars(kind) for kind in type(arm).__mro__ if {"decide", "decide_chunk"} & vars(kind).keys()
    )
    if "decide_chunk" not in nearest:
        return "an arm of your own has no fast form"
    return arm.why_readable(rooms)
