"""What the Conductor reports as it goes. Events inform; a host need do nothing with them."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from hivekit.core.completion.driver_state import FROM
from hivekit.core.values import Value


class _Event(Value):
    step: Literal["event"] = "event"


class SeatEvent(_Event):
    """A seat was reminded of its work, stopped on an approval, or was released."""

    kind: Literal["nudged", "parked", "resumed"]
    seat: str
    thread: int | None = None


class BroadcastPlaced(_Event):
    """The broadcast in row ``at`` was taken by the seats ``to``."""

    kind: Literal["broadcast"] = "broadcast"
    seat: str
    to: tuple[str, ...]
    at: int
    routed_by: str = "router"
    """``router``; or why the work went to the next seat: ``no_router`` or a fallback's reason."""


class BroadcastEvent(_Event):
    """The broadcast in row ``at`` found no taker, closed its author's work, or was over budget."""

    kind: Literal["unplaced", "completed_by_broadcast", "discharged"]
    seat: str
    at: int


class Asked(_Event):
    """A question opened the conversation ``root``."""

    kind: Literal["asked"] = "asked"
    seat: str
    askees: tuple[str, ...]
    root: int


class HandedOff(_Event):
    """Queued work became the open work of the seat ``to``."""

    model_config = ConfigDict(serialize_by_alias=True)

    kind: Literal["handoff"] = "handoff"
    to: str
    from_: str = FROM
    origin: int


class Why(Value):
    """Why a completion was refused."""

    kind: Literal["awaiting_reply", "undelivered", "not_yet_shown"]
    waiting_on: tuple[str, ...] = ()
    assigned_at: int | None = None

    def __str__(self) -> str:
        if self.kind == "awaiting_reply":
            return f"an answer from {', '.join(self.waiting_on)} is still to come"
        if self.kind == "undelivered":
            return f"the work given at row {self.assigned_at} had not been shown yet"
        return "the question had not been shown yet"


class Refused(_Event):
    """The completion in row ``at`` stays in the journal, but closed nothing."""

    kind: Literal["refused"] = "refused"
    seat: str
    thread: int | None = None
    why: Why
    at: int


class Concluded(_Event):
    """A conversation ended. It is ``forced`` if someone had not answered."""

    kind: Literal["concluded"] = "concluded"
    root: int
    asker: str
    askees: tuple[str, ...]
    forced: bool
    at: int


Event = Annotated[
    SeatEvent | BroadcastPlaced | BroadcastEvent | Asked | HandedOff | Refused | Concluded,
    Field(discriminator="kind"),
]
