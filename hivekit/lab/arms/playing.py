"""An arm in one room, scored by a key that the arm does not see."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from hivekit.core.answers import canonical
from hivekit.core.errors import InputError, suggest
from hivekit.host.models import ModelError
from hivekit.host.progress import check_not_stopped
from hivekit.host.spending import Meter, tally
from hivekit.host.spending.sponsors import sponsoring
from hivekit.lab.arms.base import OUTCOMES, UNSCORED, Arm, Decision, Outcome, Poll, parts_of
from hivekit.lab.questions.keys import RoomKey
from hivekit.lab.rooms import Absent, Room, RoomError, Rooms
from hivekit.lab.saving import is_built_in

T = TypeVar("T")


class Played(NamedTuple):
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
    player = ReadyArm(arm.ready_for(rooms), name)
    return [player.play(room, key) for room, key in rooms.with_keys()]


class ReadyArm:
    """An arm that is ready for its rooms. ``meter`` pays for its own calls if they are not live."""

    def __init__(self, arm: Arm, name: str, meter: Meter | None = None) -> None:
        self._arm, self._name, self._meter = arm, name, meter
        self._gets_key = arm.ceiling or arm.needs_gold()
        # Only a user's class, function or model can call a model past the room.
        self._calls_only_rooms = all(
            is_built_in(type(part)) and not any(callable(value) for _, value in part)
            for part in parts_of(arm)
        )

    def play(self, room: Room, key: RoomKey) -> Played:
        """Decide one fresh room, and score the decision."""
        check_not_stopped()
        try:
            decision, outcome = _checked(self._run(self._arm.decide, room, key), room)
            score = math.nan if outcome in UNSCORED else key.score(decision.option, room.asked)
        except (RoomError, ModelError) as failure:
            return Played(room, Decision(None, "error"), "error", math.nan, key.gold, str(failure))
        except Absent:
            return Played(room, Decision(None, "absent"), "absent", math.nan, key.gold)
        except Exception as failure:
            failure.add_note(f"Raised by the arm {self._name!r} in room {room.id!r}.")
            raise
        if math.isnan(score) and outcome not in UNSCORED:
            outcome = "ungraded"
        return Played(room, decision, outcome, score, key.gold)

    def explain(self, room: Room, key: RoomKey) -> Any:
        """The full record of how a fresh room is decided: an episode, or else a :class:`Poll`."""
        try:
            record = self._run(self._arm.explain, room, key)
        except Absent as absence:
            return replace(Poll.of(room, None, str(absence)), truth=key.gold)
        if isinstance(record, Poll):
            return replace(record, truth=key.gold, score=key.score(record.decision, room.asked))
        return record

    def _run(self, method: Callable[[Room], T], room: Room, key: RoomKey) -> T:
        """A model that the arm calls directly is metered, and counts in the room."""
        room.arm = self._name
        if self._gets_key:
            room.hand_key(key, to_ceiling=self._arm.ceiling)
        meter = room.meter or self._meter
        if self._calls_only_rooms:
            return method(room)
        if meter is not None:
            own = meter.charging(role="arm", repeat=room.repeat, on_reply=room.count_direct_call)
            with own, sponsoring():
                return method(room)
        with tally() as counted, sponsoring():
            result = method(room)
        for model, reply in counted.replies:
            if reply is not None:
                room.count_direct_call(model, reply)
        return result


def _checked(decided: Decision | str | None, room: Room) -> tuple[Decision, Outcome]:
    """The decision with its outcome, and with no option unless that outcome has one."""
    if isinstance(decided, str) and decided in room.candidates:
        return Decision(decided, "decided"), "decided"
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
    return replace(decision, option=option, outcome=outcome), outcome
