"""Asking each model once, so that any amount of tuning afterwards is free."""

import warnings
from collections.abc import Sequence
from contextlib import closing
from functools import partial

import numpy as np

from hivekit.host.bridge import gather
from hivekit.host.limits import LimitReached, Limits
from hivekit.host.store import StoreLike
from hivekit.lab.live.room import LiveRoom
from hivekit.lab.live.rooms import LiveRooms, Members, live_rooms
from hivekit.lab.live.tasks import TaskSource
from hivekit.lab.readers.options import option_label
from hivekit.lab.results import IncompleteWarning
from hivekit.lab.rooms import RecordedRooms, RoomError
from hivekit.lab.running.gauge import Gauge


def record_answers(
    models: Members,
    tasks: TaskSource,
    *,
    repeats: int = 1,
    store: StoreLike = None,
    limits: Limits | None = None,
    id: str = "live",
    seed: int = 0,
    shuffle: bool | None = None,
    progress: bool = True,
) -> RecordedRooms:
    """Ask each model each task, alone, and give the answers as recorded rooms.

    A reply that names no option abstains. A task on which a model failed, or which a limit cut
    off, is left out with a warning, and so is never scored as a wrong answer. With a ``store``,
    running again asks only for what is missing. The options are those of :func:`live_rooms`.
    """
    rooms = live_rooms(
        tasks,
        models,
        repeats=repeats,
        store=store,
        limits=limits,
        id=id,
        seed=seed,
        shuffle=shuffle,
    )
    answered, failures = _ask_everyone(rooms, progress)
    if not answered:
        raise failures[0]
    notes = []
    if failures:
        notes.append(
            f"{len(rooms) - len(answered):,} of {len(rooms):,} questions are left out for lack of "
            f"a reply. With a store, running again asks only for those. First cause: {failures[0]}"
        )
        warnings.warn(notes[0], IncompleteWarning, stacklevel=2)
    places = sorted(answered)
    return _recorded(rooms.take(places), [answered[place] for place in places], notes, seed)


def _ask_everyone(rooms: LiveRooms, progress: bool) -> tuple[dict[int, LiveRoom], list[Exception]]:
    answered: dict[int, LiveRoom] = {}
    failures: list[Exception] = []

    def ask(position: int) -> LiveRoom:
        room = rooms.room(position)
        room.ask_all(rooms.members)
        return room

    work = [partial(ask, position) for position in range(len(rooms))]
    with (
        Gauge(len(rooms), "questions", show=progress) as gauge,
        closing(gather(work, limit=rooms.concurrency)) as endings,
    ):
        if rooms.is_slow:
            gauge.show()
        for position, room, error in endings:
            if isinstance(error, RoomError | LimitReached):
                failures.append(error)
            elif error is not None:
                raise error
            else:
                answered[position] = room
            gauge.advance(1, "Recording answers")
    return answered, failures


def _recorded(
    rooms: LiveRooms, asked: Sequence[LiveRoom], notes: list[str], seed: int
) -> RecordedRooms:
    widths = np.array([[len(room.options)] for room in asked])
    slots = np.arange(widths.max())

    def slot(room: LiveRoom, label: str | None) -> int:
        return -1 if label is None else room.options.index(label)

    if unparsed := sum(reading.unparsed for room in asked for _, reading in room.heard):
        replies = len(asked) * len(rooms.members)
        notes = [*notes, f"{unparsed:,} of {replies:,} replies named no option, and abstain."]
    costs = np.array([[room.member_costs[name] for name in rooms.members] for room in asked], float)
    return RecordedRooms(
        ids=rooms.ids,
        members=rooms.members,
        labels=[option_label(int(place)) for place in slots],
        options=np.where(slots < widths, slots, -1),
        truth=np.array([slot(room, room.reveal()) for room in asked]),
        answers=np.array([[slot(room, one.favourite) for _, one in room.heard] for room in asked]),
        subjects=rooms.room_subjects if rooms.subjects else None,
        costs=None if np.isnan(costs).all() else costs,
        questions=rooms.questions,
        keys=rooms.keys,
        tasks=[room.task for room in asked],
        option_texts=[list(room.option_texts.values()) for room in asked],
        seed=seed,
        notes=[*rooms.notes, *notes],
        source="hk.record_answers",
    )
