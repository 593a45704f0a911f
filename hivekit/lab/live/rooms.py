"""Rooms whose members are live models."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set, ValuesView
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from hivekit.core.answers import Extract, check_extract
from hivekit.core.errors import InputError
from hivekit.host.limits import Limits
from hivekit.host.models import ChatModel, Model, ModelLike, ScriptedModel
from hivekit.host.models.identity import fingerprint
from hivekit.host.seats import ChatSeat
from hivekit.host.spending import Meter, meter_for
from hivekit.host.store import StoreLike
from hivekit.lab.live.room import LiveRoom, LiveSettings, TaskKey
from hivekit.lab.questions import draws, text_keys
from hivekit.lab.questions.keys import Judge, check_judge
from hivekit.lab.readers.tasks import Tasks, TaskSource, read_tasks
from hivekit.lab.rooms import Offer, Rooms

Members = Mapping[str, ChatSeat | ModelLike] | Sequence[ChatSeat | ModelLike]

_OFFERS: Set[Offer] = frozenset({"new calls", "answers", "samples", "tokens", "text", "replies"})


class LiveRooms(Rooms):
    """A room for each task and repeat. :func:`hivekit.live_rooms` builds these."""

    kind = "live"
    meter: Meter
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
        extract: Extract = None,
        judge: Judge | None = None,
    ) -> None:
        self._sources, self._seats, self._settings = tasks, dict(seats), settings
        self._has_own_store = has_own_store
        self._extract, self.judge = extract, judge
        self.meter = meter
        """Its ``spent`` is what has been paid for, and its ``store`` holds the record."""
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
            tasks=[task.question for task in asked],
            text_keys=text_keys(
                [task.question for task in asked],
                ((*task.options, *task.shared_facts, *task.hidden_facts) for task in asked),
            ),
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
    def offers(self) -> Set[Offer]:
        if "offers" not in self._cache:
            has_key = any(self._sources[place].gold is not None for place in self._task_places)
            self._cache["offers"] = _OFFERS | {"key"} if has_key else _OFFERS
        return frozenset(self._cache["offers"])

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self._settings)

    @property
    def fingerprint(self) -> str:
        self._cache.pop("fingerprint", None)  # A member's function may have been edited since.
        return super().fingerprint

    def with_keys(self) -> Iterator[tuple[LiveRoom, TaskKey]]:
        for id, place, repeat in zip(self.ids, self._task_places, self._repeats, strict=True):
            task, laid = self._sources[place], (self._seats, self._settings, self.meter)
            room = LiveRoom(id, task, int(repeat), *laid, self.offers, self._extract)
            yield room, TaskKey(task.gold, room.option_texts, self.judge, self.meter)

    def using(self, store: StoreLike, limits: Limits | None = None) -> Self:
        """With no store or limits of their own, the rooms take the run's."""
        if limits is not None and self.meter.limits not in (Limits(), limits):
            raise InputError(
                f"These rooms have their own limits, {self.meter.limits}. Give them only once."
            )
        takes_store = store is not None and not self._has_own_store
        if not takes_store and limits in (None, self.meter.limits):
            return self
        store, limits = store if takes_store else self.meter.store, limits or self.meter.limits
        return self.paid_by(meter_for(store, limits, id=self.meter.account, models=self.models))

    def paid_by(self, meter: Meter) -> Self:
        rooms = self.take(slice(None))
        rooms.meter = meter
        return rooms

    def check_reusable(self) -> None:
        self.meter.check_reusable(self.models)

    @property
    def models(self) -> dict[str, Model]:
        return {name: seat.model for name, seat in self._seats.items()}

    def to_frame(self) -> pd.DataFrame:
        """A row for each room, with its task and its options as the members see them."""
        rooms, keys = zip(*self.with_keys(), strict=True)
        return pd.DataFrame(
            {
                "room": self.ids,
                "question_id": self.questions,
                "repeat": self._repeats,
                "subject": self.room_subjects,
                "question": [room.task for room in rooms],
                "options": [room.option_texts for room in rooms],
                "truth": [key.gold for key in keys],
            }
        )

    def _keep_members(self, indices: list[int]) -> None:
        self._seats = {name: self._seats[name] for name in self.members}

    def _content(self) -> Iterable[Any]:
        yield [fingerprint(seat) for seat in self._seats.values()]
        yield [seat.model.price for seat in self._seats.values()]
        yield [self._sources[place].model_dump_json() for place in self._task_places]
        yield fingerprint((self._extract, self.judge))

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
    extract: Extract = None,
    score: Judge | None = None,
) -> LiveRooms:
    """Rooms in which an arm's every reading, and every turn of a ``Hive``, is a model call.

    ``tasks`` is whatever :func:`read_tasks` takes. ``members`` maps names to models or
    ``ChatSeat`` objects; those in a list are named after their models. Nothing is called until an
    arm asks, and arms that ask the same thing share one cached reply. ``limits`` cover all that is
    paid for under ``id`` in the store, which is that of the comparison if none is given here.

    ``extract`` is a function or a regular expression that finds the answer in a reply, in place of
    :func:`find_answer`. ``score(answer, gold)`` judges an answer, from 0 to 1.

    >>> live = hk.live_rooms(tasks, models, store="runs.db", limits=hk.Limits(calls=200))
    >>> hk.compare(live, hk.arms.Vote())
    """
    if not isinstance(repeats, int | np.integer) or repeats < 1:
        raise InputError(f"repeats is {repeats!r}. Give a whole number, 1 or more.")
    check_judge(score)
    check_extract(extract)
    if _are_members(tasks) and not _are_members(members):
        tasks, members = cast(Any, (members, tasks))
    read, seats = read_tasks(tasks), _seats(members)
    return LiveRooms(
        read,
        seats,
        repeats=int(repeats),
        settings=LiveSettings(seed=seed, shuffle=shuffle, evidence_first=evidence_first),
        meter=meter_for(store, limits, id=id, models={name: s.model for name, s in seats.items()}),
        has_own_store=store is not None,
        extract=extract,
        judge=score,
    )


def _are_members(given: object) -> bool:
    items = given.values() if isinstance(given, Mapping) else given
    return isinstance(items, list | tuple | ValuesView) and any(map(callable, items))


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
