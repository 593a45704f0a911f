"""An arm in one room, scored by a key that the arm does not see."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from hivekit.core.answers import canonical
from hivekit.core.errors import InputError, suggest
from hivekit.host.models import ModelError
from hivekit.host.spending import Meter, tally
from hivekit.lab.arms.base import OUTCOMES, UNSCORED, Arm, Decision, Outcome
from hivekit.lab.questions.keys import RoomKey
from hivekit.lab.rooms import Absent, Room, RoomError, Rooms


@dataclass(frozen=True)
class Played:
    """A room once an arm has decided it."""

    room: Room
    decision: Decision
    outcome: Outcome
    score: float
    """From 0 to 1, or NaN if the outcome is not scored."""
    gold: str | None
    error: str = ""


def play(arm: Arm, rooms: Rooms, name: str = "") -> list[Played]:
    """Let an arm decide some rooms, one after another."""
    ready = arm.ready_for(rooms)
    return [play_room(ready, room, key, name) for room, key in rooms.with_keys()]


def seated(arm: Arm, room: Room, key: RoomKey, name: str) -> Room:
    """A fresh room, with as much of the key as this arm may have."""
    room.arm = name
    if arm.ceiling or arm.needs_gold():
        room.hand_key(key, to_ceiling=arm.ceiling)
    return room


@contextmanager
def counting_calls(room: Room, meter: Meter | None) -> Iterator[None]:
    """A block in which a model that is called directly is metered, and counts in the room."""
    if meter := room.meter or meter:
        with meter.charging(role="arm", repeat=room.repeat, on_reply=room.count_direct_call):
            yield
        return
    with tally() as counted:
        yield
    for model, reply in counted.replies:
        if reply is not None:
            room.count_direct_call(model, reply)


def play_room(arm: Arm, room: Room, key: RoomKey, name: str, meter: Meter | None = None) -> Played:
    """Decide one room with an arm that is ready for it, and score the decision."""
    try:
        with counting_calls(room, meter):
            decided = arm.decide(seated(arm, room, key, name))
        decision = _checked(decided, room)
        assert decision.outcome is not None
        if decision.outcome in UNSCORED:
            return Played(room, decision, decision.outcome, math.nan, key.gold)
        score = key.score(decision.option, room.asked)
    except (RoomError, ModelError) as failure:
        return Played(room, Decision(None, "error"), "error", math.nan, key.gold, str(failure))
    except Absent:
        return Played(room, Decision(None, "absent"), "absent", math.nan, key.gold)
    except Exception as failure:
        failure.add_note(f"Raised by the arm {name!r} in room {room.id!r}.")
        raise
    outcome = "ungraded" if math.isnan(score) else decision.outcome
    return Played(room, decision, outcome, score, key.gold)


def _checked(decided: Decision | str | None, room: Room) -> Decision:
    """The decision with its outcome, and with no option unless that outcome has one."""
    decision = decided if isinstance(decided, Decision) else Decision(decided)
    option, outcome = decision.option, decision.outcome
    if option is not None and option not in room.candidates:
        if not (room.free and isinstance(option, str) and "answers" in room.offers):
            raise InputError(
                f"The arm decided on {option!r:.80}, which is not one of room.options. Return a "
                f"reading's favourite, or None for no decision. {suggest(option, room.options)}"
            )
        option = canonical(option)
    if outcome is not None and outcome not in OUTCOMES:
        raise InputError(f"The arm's outcome is {outcome!r}. {suggest(outcome, OUTCOMES)}")
    if outcome not in (None, "decided", "converged"):
        option = None
    elif option is not None:
        outcome = outcome or "decided"
    else:
        outcome = "unparsed" if any(one.unparsed for _, one in room.heard) else "abstained"
    return replace(decision, option=option, outcome=outcome)
