"""Asking each model once, so that any amount of tuning afterwards is free."""

import warnings
from collections.abc import Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hivekit.core.answers import Extract
from hivekit.core.errors import InputError
from hivekit.host.limits import LimitReached, Limits
from hivekit.host.models import ModelError
from hivekit.host.store import StoreLike
from hivekit.lab.arms.sampling import MOST_SAMPLES
from hivekit.lab.live.room import LiveRoom, TaskKey
from hivekit.lab.live.rooms import LiveRooms, Members, live_rooms
from hivekit.lab.live.tasks import TaskSource
from hivekit.lab.questions.keys import Judge
from hivekit.lab.readers.options import option_label
from hivekit.lab.rooms import RecordedRooms, RoomError
from hivekit.lab.running.progress import ProgressBar
from hivekit.lab.running.rows import Mishaps, UnparsedWarning
from hivekit.lab.running.schedule import room_by_room
from hivekit.lab.verdicts.caveats import IncompleteWarning


class _Asked(NamedTuple):
    room: LiveRoom
    key: TaskKey
    scores: list[float] | None
    """The judge's verdict on each reading, if there is a judge."""


def record_answers(
    tasks: TaskSource,
    models: Members,
    *,
    samples: int = 1,
    repeats: int = 1,
    store: StoreLike = None,
    limits: Limits | None = None,
    id: str = "live",
    seed: int = 0,
    shuffle: bool | None = None,
    extract: Extract = None,
    score: Judge | None = None,
    progress: bool = True,
) -> RecordedRooms:
    """Ask each model each task, alone, and give the answers as recorded rooms.

    ``samples`` are a model's tries within one room, and ``repeats`` make a room each. A reply with
    no answer abstains. A task on which a model failed, or which a limit cut off, is left out with a
    warning. With a ``store``, running again asks only for what is missing. The other arguments are
    those of :func:`live_rooms`.

    >>> rooms = hk.record_answers(tasks, {"small": small, "big": big}, store="runs.db")
    """
    if not isinstance(samples, int | np.integer) or not 1 <= samples <= MOST_SAMPLES:
        raise InputError(f"samples is {samples!r}. Give a whole number from 1 to {MOST_SAMPLES:,}.")
    rooms = live_rooms(
        tasks,
        models,
        repeats=repeats,
        store=store,
        limits=limits,
        id=id,
        seed=seed,
        shuffle=shuffle,
        extract=extract,
        score=score,
    )
    answered, failures = _ask_everyone(rooms, samples, progress)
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
    asked = [answered[place] for place in places]
    mishaps = Mishaps.joined([Mishaps.of(each.room) for each in asked])
    if note := mishaps.unparsed_note:
        notes.append(note)
        warnings.warn(note, UnparsedWarning, stacklevel=2)
    elif mishaps.unparsed:
        notes.append(f"{len(mishaps.unparsed):,} of {mishaps.replies:,} replies gave no answer.")
    return _recorded(rooms.take(places), asked, notes, seed)


def _ask_everyone(
    rooms: LiveRooms, samples: int, progress: bool
) -> tuple[dict[int, _Asked], list[Exception]]:
    answered: dict[int, _Asked] = {}
    failures: list[Exception] = []

    def ask(position: int, _: int) -> None:
        ((room, key),) = rooms.take([position]).with_keys()
        try:
            readings = room.ask_all(np.repeat(rooms.members, samples).tolist())
            answers = [reading.favourite for reading in readings]
            verdicts = {one: key.score(one, {}) for one in set(answers)} if key.judge else None
        except (RoomError, ModelError) as failure:
            failures.append(failure)
        else:
            answered[position] = _Asked(room, key, verdicts and [verdicts[one] for one in answers])

    work = room_by_room(ask, rooms=len(rooms), meter=rooms.meter)
    bar = ProgressBar(len(rooms), "questions", show=progress)
    with rooms.meter.running(), bar, closing(work):
        rooms.check_reusable()
        if rooms.is_slow:
            bar.show()
        try:
            for _ in work:
                bar.advance(1, "Recording answers")
        except LimitReached as limit:
            failures.append(limit)
    return answered, failures


def _recorded(
    rooms: LiveRooms, asked: Sequence[_Asked], notes: list[str], seed: int
) -> RecordedRooms:
    widths = np.array([[len(each.room.option_texts)] for each in asked])
    slots = np.arange(max(1, widths.max()))
    letters = [option_label(int(slot)) for slot in slots[: widths.max()]]
    free = (text for room, key, _ in asked if room.free for text in (key.gold, *room.options))
    labels = [*dict.fromkeys([*letters, *(text for text in free if text is not None)])]
    code_of = {label: code for code, label in enumerate(labels)}

    def code(room: LiveRoom, answer: str | None) -> int:
        return (
            -1 if answer is None else code_of[answer] if room.free else room.options.index(answer)
        )

    def table(cells: Sequence[Any], kind: type, *more: int) -> NDArray[Any]:
        return np.array(cells, kind).reshape(len(asked), len(rooms.members), -1, *more)

    def known(cells: Sequence[Any], *more: int) -> NDArray[Any] | None:
        numbers = table(cells, float, *more)
        return None if np.isnan(numbers).all() else numbers

    heard = [
        (room, reading, reply)
        for room, _, _ in asked
        for reading, reply in zip(room.polled, room.replies, strict=True)
    ]
    stated = [
        [(one.probabilities or {}).get(label) for label in room.option_texts]
        + [None] * (len(slots) - len(room.option_texts))
        for room, one, _ in heard
    ]
    return RecordedRooms(
        ids=rooms.ids,
        members=rooms.members,
        labels=labels,
        options=np.where(slots < widths, slots, -1),
        truth=[code(room, key.gold) for room, key, _ in asked],
        answers=table([code(room, one.favourite) for room, one, _ in heard], int),
        scores=known([each.scores for each in asked]) if rooms.judge else None,
        judge=rooms.judge,
        probabilities=known(stated, len(slots)),
        replies=table([one.text for _, one, _ in heard], object),
        unparsed=table([one.unparsed for _, one, _ in heard], bool),
        costs=known([room.seat(one.member).model.cost_of(reply) for room, one, reply in heard]),
        tokens=known([reply.tokens for _, _, reply in heard]),
        subjects=rooms.room_subjects if rooms.subjects else None,
        questions=rooms.questions,
        keys=rooms.keys,
        text_keys=rooms.text_keys,
        tasks=rooms.texts,
        option_texts=[list(each.room.option_texts.values()) for each in asked] if letters else None,
        seed=seed,
        notes=[*rooms.notes, *notes],
        source="hk.record_answers",
    )
