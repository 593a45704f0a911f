"""Rooms whose members are live models."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from hivekit.core.errors import InputError
from hivekit.host.limits import Limits
from hivekit.host.models import ChatModel, Meter, ModelLike, ScriptedModel
from hivekit.host.models.identity import fingerprint
from hivekit.host.seats import ChatSeat
from hivekit.host.store import StoreLike, open_store
from hivekit.lab.live.room import LiveRoom, LiveSettings
from hivekit.lab.live.tasks import Tasks, TaskSource, read_tasks
from hivekit.lab.rooms import Rooms, draws

Members = Mapping[str, ChatSeat | ModelLike] | Sequence[ChatSeat | ModelLike]


class LiveRooms(Rooms):
    """A room for each task and repeat. :func:`hivekit.live_rooms` builds these."""

    kind = "live"
    has_arrays = False
    _per_room = (*Rooms._per_room, "_task_places", "_repeats")

    def __init__(
        self,
        tasks: Tasks,
        seats: Mapping[str, ChatSeat],
        *,
        repeats: int,
        settings: LiveSettings,
        meter: Meter,
        has_own_store: bool,
    ) -> None:
        self._tasks, self._seats, self._settings = tasks, dict(seats), settings
        self._has_own_store = has_own_store
        self.meter = meter
        """Its ``spent`` is what has been paid for, and its ``store`` holds the record."""
        self.concurrency = meter.limits.concurrency
        self.is_slow = any(isinstance(seat.model, ChatModel) for seat in seats.values())
        self._task_places, self._repeats = np.divmod(np.arange(len(tasks) * repeats), repeats)
        asked = [tasks[place] for place in self._task_places]
        suffixes = [f"#{repeat}" if repeats > 1 else "" for repeat in self._repeats]
        super().__init__(
            ids=[task.question_id + suffix for task, suffix in zip(asked, suffixes, strict=True)],
            members=seats,
            keys=draws.name_keys([repr((task.question, sorted(task.options))) for task in asked]),
            questions=[task.question_id for task in asked],
            subjects=[task.subject for task in asked] if any(t.subject for t in tasks) else None,
            notes=tasks.notes,
        )

    @property
    def agents(self) -> str:
        models = [seat.model for seat in self._seats.values()]
        if all(isinstance(model, ScriptedModel) for model in models):
            return f"The agents are scripted: {len(models)} stand-ins, called as live models are."
        names = ", ".join(dict.fromkeys(model.name for model in models))
        return f"The agents are live: {len(models)} members, on {names}."

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self._settings)

    @property
    def fingerprint(self) -> str:
        self._cache.pop("fingerprint", None)  # A member's function may have been edited since.
        return super().fingerprint

    def room(self, position: int) -> LiveRoom:
        task, repeat = self._tasks[self._task_places[position]], int(self._repeats[position])
        return LiveRoom(self.ids[position], task, repeat, self._seats, self._settings, self.meter)

    def using(self, store: StoreLike) -> Self:
        """With no store of their own, the rooms keep their replies and episodes in the run's."""
        if store is None or self._has_own_store:
            return self
        rooms = self.take(slice(None))
        rooms.meter = Meter(open_store(store), self.meter.limits, account=self.meter.account)
        return rooms

    def to_frame(self) -> pd.DataFrame:
        """A row for each room, with its task and its options as the members see them."""
        rooms = [self.room(position) for position in range(len(self))]
        return pd.DataFrame(
            {
                "room": self.ids,
                "question_id": self.questions,
                "repeat": self._repeats,
                "subject": self.room_subjects,
                "question": [room.task for room in rooms],
                "options": [room.option_texts for room in rooms],
                "truth": [room.reveal() for room in rooms],
            }
        )

    def _keep_members(self, indices: list[int]) -> None:
        self._seats = {name: self._seats[name] for name in self.members}

    def _content(self) -> Iterable[Any]:
        yield [fingerprint(seat) for seat in self._seats.values()]
        yield [seat.model.price for seat in self._seats.values()]
        yield [self._tasks[place].model_dump_json() for place in self._task_places]

    def _with_settings(self, settings: dict[str, Any]) -> Self:
        rooms = self.take(slice(None))
        rooms._settings = LiveSettings(**settings)
        return rooms


def live_rooms(
    tasks: TaskSource,
    members: Members,
    *,
    repeats: int = 1,
    store: StoreLike = None,
    limits: Limits | None = None,
    id: str = "live",
    seed: int = 0,
    shuffle: bool | None = None,
    evidence_first: bool | None = None,
) -> LiveRooms:
    """Rooms in which an arm's every reading, and every turn of a ``Hive``, is a model call.

    ``tasks`` is whatever :func:`read_tasks` takes. ``members`` maps names to models or
    ``ChatSeat`` objects; those in a list are named after their models. Nothing is called until an
    arm asks, and arms that ask the same thing share one cached reply. ``limits`` cover all that is
    paid for under ``id`` in the store, which is that of the comparison if none is given here.
    """
    if not isinstance(repeats, int | np.integer) or repeats < 1:
        raise InputError(f"repeats is {repeats!r}. Give a whole number, 1 or more.")
    if isinstance(members, Tasks):
        raise InputError(
            "The tasks stand where the models should. Write hk.live_rooms(tasks, members), "
            "or hk.record_answers(models, tasks)."
        )
    return LiveRooms(
        read_tasks(tasks),
        _seats(members),
        repeats=int(repeats),
        settings=LiveSettings(seed=seed, shuffle=shuffle, evidence_first=evidence_first),
        meter=Meter(open_store(store), limits, account=id),
        has_own_store=store is not None,
    )


def _seats(members: Members) -> dict[str, ChatSeat]:
    if isinstance(members, str) or not isinstance(members, Mapping | Sequence) or not members:
        raise InputError(
            f"The members are {members!r:.80}. Give a list of models, or a dict of names to models."
        )
    given = members.values() if isinstance(members, Mapping) else members
    seats = [seat if isinstance(seat, ChatSeat) else ChatSeat(seat) for seat in given]
    if isinstance(members, Mapping):
        return dict(zip(map(str, members), seats, strict=True))
    names = [seat.model.name for seat in seats]
    return {
        name if names.count(name) == 1 else f"{name}-{names[: at + 1].count(name)}": seat
        for at, (name, seat) in enumerate(zip(names, seats, strict=True))
    }
