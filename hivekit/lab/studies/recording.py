"""Asking each model once, so that any amount of tuning afterwards is free."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hivekit.core.answers import Extract
from hivekit.core.errors import InputError
from hivekit.host.limits import LimitReached, Limits
from hivekit.host.models import ModelError
from hivekit.host.store import StoreLike
from hivekit.lab.arms.base import Arm
from hivekit.lab.arms.custom import as_arm
from hivekit.lab.arms.playing import Played
from hivekit.lab.arms.sampling import MOST_SAMPLES
from hivekit.lab.live.room import is_live
from hivekit.lab.live.rooms import LiveRooms, Members, live_rooms
from hivekit.lab.questions.keys import Judge
from hivekit.lab.readers.options import option_label
from hivekit.lab.readers.tasks import TaskSource
from hivekit.lab.rooms import RecordedRooms, Room, RoomError
from hivekit.lab.running.rows import Mishaps, warn_if_unparsed
from hivekit.lab.running.schedule import room_by_room
from hivekit.lab.studies.playing import play_live
from hivekit.lab.verdicts.caveats import IncompleteWarning

Verdicts = Mapping[str | None, float]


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

    >>> recorded = hk.record_answers(tasks, models, store="runs.db")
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
    everyone = np.repeat(rooms.members, samples).tolist()

    def ask_everyone(room: Room) -> None:
        room.ask_all(everyone)

    arm, source = as_arm(ask_everyone), "hk.record_answers"
    return RecordedRooms(**record_calls(rooms, arm, progress=progress, source=source))


def record_calls(rooms: LiveRooms, arm: Arm, *, progress: bool, source: str) -> dict[str, Any]:
    """Let an arm decide the rooms. Gives the arguments of rooms that hold each of its readings."""
    with rooms.meter.running():
        played, limit = play_live(arm.ready_for(rooms), rooms, source, progress=progress)
        failures = [RoomError(one.error) for one in played.values() if one.outcome == "error"]
        places = sorted(place for place, one in played.items() if one.outcome != "error")
        verdicts, failure = _verdicts(rooms, {place: played[place].room for place in places})
    cause = limit or failure or next(iter(failures), None)
    if not verdicts:
        assert cause is not None
        raise cause
    notes = []
    if cause:
        notes.append(
            f"{len(rooms) - len(verdicts):,} of {len(rooms):,} questions are left out for lack of "
            f"a reply. With a store, running again asks only for those. First cause: {cause}"
        )
        warnings.warn(notes[0], IncompleteWarning, stacklevel=3)
    places = sorted(verdicts)
    mishaps = Mishaps.joined([Mishaps.of(played[place].room) for place in places])
    warn_if_unparsed([mishaps], stacklevel=4)
    if mishaps.unparsed:
        few = f"No answer was found in {len(mishaps.unparsed):,} of {mishaps.replies:,} replies."
        notes.append(mishaps.unparsed_note or few)
    kept = [(played[place], verdicts[place]) for place in places]
    return _recorded(rooms.take(places), kept) | {"notes": [*rooms.notes, *notes], "source": source}


def _verdicts(
    rooms: LiveRooms, asked: Mapping[int, Room]
) -> tuple[dict[int, Verdicts], Exception | None]:
    """The judge's score for each answer of each room, and what stopped it in the others."""
    if rooms.judge is None:
        return {place: {} for place in asked}, None
    places, verdicts, failure = list(asked), {}, None

    def judge(at: int, _: int) -> Verdicts | ModelError:
        ((_room, key),) = rooms.take([places[at]]).with_keys()
        try:
            return {answer: key.score(answer, {}) for answer in (None, *_given(asked[places[at]]))}
        except ModelError as error:
            return error

    try:
        for at, _, judged in room_by_room(judge, rooms=len(places), meter=rooms.meter):
            if isinstance(judged, ModelError):
                failure = failure or judged
            else:
                verdicts[places[at]] = judged
    except LimitReached as limit:
        return verdicts, limit
    return verdicts, failure


def _given(room: Room) -> list[str]:
    return [*dict.fromkeys(one.favourite for _, one in room.heard if one.favourite is not None)]


def _recorded(rooms: LiveRooms, kept: Sequence[tuple[Played, Verdicts]]) -> dict[str, Any]:
    asked = [played.room for played, _ in kept if is_live(played.room)]
    widths = np.array([[len(room.option_texts)] for room in asked])
    slots = np.arange(max(1, widths.max()))
    letters = [option_label(slot) for slot in range(widths.max())]
    free = (text for one, _ in kept if one.room.free for text in (one.gold, *_given(one.room)))
    # In order of appearance, the labels would tell an arm which of them are golds.
    labels = dict.fromkeys([*letters, *sorted(filter(None, free))])
    code_of = {text: at for at, text in enumerate(labels)}

    def code(room: Room, answer: str | None) -> int:
        return (
            -1 if answer is None else code_of[answer] if room.free else room.options.index(answer)
        )

    depth = max(1, *(calls for room in asked for calls in room.asked.values()))
    shape = (len(asked), len(rooms.members), depth)
    present, unparsed = np.zeros(shape, bool), np.zeros(shape, bool)
    answers, replies = np.full(shape, -1), np.full(shape, None, object)
    scores, costs, tokens = (np.full(shape, np.nan) for _ in range(3))
    stated = np.full((*shape, len(slots)), np.nan)
    models = rooms.models
    for place, (room, (_, verdicts)) in enumerate(zip(asked, kept, strict=True)):
        for (_, reading), reply in zip(room.heard, room.replies, strict=True):
            member = rooms.members.index(reading.member)
            at = place, member, int(present[place, member].sum())
            present[at], unparsed[at], replies[at] = True, reading.unparsed, reading.text
            answers[at], scores[at] = code(room, reading.favourite), verdicts.get(reading.favourite)
            costs[at], tokens[at] = models[reading.member].cost_of(reply), reply.tokens
            for option, share in (reading.probabilities or {}).items():
                stated[(*at, code(room, option))] = share
    numbers = {"scores": scores, "costs": costs, "tokens": tokens, "probabilities": stated}
    known: dict[str, Any] = {name: t for name, t in numbers.items() if not np.isnan(t).all()}
    return dict(
        ids=rooms.ids,
        members=rooms.members,
        labels=list(code_of),
        options=np.where(slots < widths, slots, -1),
        truth=[code(played.room, played.gold) for played, _ in kept],
        answers=answers,
        present=present,
        replies=replies,
        unparsed=unparsed,
        **known,
        judge=rooms.judge,
        subjects=rooms.room_subjects if rooms.subjects else None,
        questions=rooms.questions,
        keys=rooms.keys,
        text_keys=rooms.text_keys,
        tasks=rooms.texts,
        option_texts=[list(room.option_texts.values()) for room in asked] if letters else None,
        seed=rooms.settings["seed"],
    )
