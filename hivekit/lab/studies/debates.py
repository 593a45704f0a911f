"""Holding each debate once in full, so that any earlier stop is tried for free afterwards."""

from typing import Any

from hivekit.core.errors import InputError
from hivekit.lab.arms.debate import Debate
from hivekit.lab.live.rooms import Members, live_rooms
from hivekit.lab.readers.tasks import TaskSource
from hivekit.lab.rooms.debates import DebateRooms
from hivekit.lab.studies.recording import record_calls


def record_debates(
    tasks: TaskSource,
    members: Members,
    debate: Debate | None = None,
    *,
    progress: bool = True,
    **options: Any,
) -> DebateRooms:
    """Let live members debate each task through every round, and give the recorded debates.

    ``debate`` says how: its rounds, topology and prompt. Its way of stopping is ignored.
    The other arguments are those of :func:`live_rooms`. With a ``store``, running again asks only
    for what is missing.

    >>> debates = hk.record_debates(tasks, models, hk.arms.Debate(rounds=3), store="runs.db")
    """
    debate = Debate() if debate is None else debate
    if not isinstance(debate, Debate) or debate.members is not None:
        raise InputError(
            f"debate is {debate!r:.80}. Give an hk.arms.Debate with no members= of its own."
        )
    in_full = Debate(rounds=debate.rounds, **debate.held_under)
    rooms = live_rooms(tasks, members, **options)
    recorded = record_calls(rooms, in_full, progress=progress, source="hk.record_debates")
    return DebateRooms.of(recorded, [""] * len(recorded), in_full.held_under)
