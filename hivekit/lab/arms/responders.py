"""Arms in which one member answers for the room."""

from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from hivekit.core.routing import (
    Decided,
    Desk,
    DeskSet,
    ResponderRequest,
    Roster,
    responder_plan,
)
from hivekit.core.values import Value
from hivekit.lab.arms.base import Arm, Decisions, SearchSpace, require_members
from hivekit.lab.arms.fittable import Fittable
from hivekit.lab.arms.fitting import Training, subjects_of
from hivekit.lab.rooms import Chunk, Room, Rooms
from hivekit.lab.rooms.chunk import Ints
from hivekit.lab.simulation import Rng, mix

_SELECTOR_SALT = 0x726F7574


class OneMember(Arm, positional=("member",)):
    """An arm that asks one named member."""

    member: str | None = None
    """Who answers. None: the first of the rooms' members."""

    def prepare(self, rooms: Rooms) -> Self:
        if self.member is None:
            return self.replace(member=rooms.members[0])
        require_members(self, [self.member], rooms)
        return self


class Solo(OneMember, tag="Solo"):
    """One named member answers. If it gives no answer, there is no decision.

    >>> hk.compare(hk.simulate(500), hk.arms.Solo("critic"))
    """

    fixed_calls: ClassVar[bool] = True

    def decide(self, room: Room) -> str | None:
        return room.ask(self.member or room.members[0]).favourite

    def decide_chunk(self, chunk: Chunk) -> Decisions:
        return Decisions.from_member(chunk, chunk.members.index(self.member or chunk.members[0]))

    def search_space(self, rooms: Rooms) -> SearchSpace:
        return {"member": list(rooms.members)}


class RandomResponder(Arm, tag="RandomResponder"):
    """The responder ladder at an auto desk, with a selector that knows nothing and picks by lot.

    >>> hk.compare(hk.simulate(500), hk.arms.RandomResponder())
    """

    fixed_calls: ClassVar[bool] = True

    def decide(self, room: Room) -> str | None:
        candidates = _candidate_seats(len(room.members))
        return room.ask(room.members[candidates[_lot(room.seed, len(candidates))]]).favourite

    def decide_chunk(self, chunk: Chunk) -> Decisions:
        everyone = np.array([len(chunk.members)])
        sizes = everyone if chunk.present is None else chunk.present.sum(axis=1)
        seat = np.zeros(len(chunk), dtype=np.intp)
        for size in np.unique(sizes[sizes > 0]).tolist():
            candidates = np.array(_candidate_seats(size))
            seat = np.where(sizes == size, candidates[_lot(chunk.seeds, len(candidates))], seat)
        member = seat if chunk.seats is None else chunk.seats[np.arange(len(chunk)), seat]
        return Decisions.from_member(chunk, member)


class Picks(Value):
    """Who did best in training."""

    overall: str
    subjects: dict[str, str]


class BestSolo(Fittable, tag="BestSolo"):
    """The member who was right most often in training answers alone.

    On a subject, a tie goes to the member who is better overall, and then by name.

    >>> hk.compare(test, hk.arms.BestSolo(by_subject=True).fit(train))
    """

    fit_settings: ClassVar[tuple[str, ...]] = ()
    fixed_calls: ClassVar[bool] = True

    by_subject: bool = False
    """Whether each subject has its own best member. A new subject gets the overall one."""
    fitted: Picks | None = Field(default=None, repr=False)
    """What :meth:`fit` learnt."""

    def learn(self, rooms: Rooms) -> Picks:
        training = Training.of(rooms)
        by_strength = np.argsort(-training.accuracy(), kind="stable")

        def best_in(rows: Ints) -> str:
            return training.members[int(by_strength[training.accuracy(rows)[by_strength].argmax()])]

        subjects = {subject: best_in(rows) for subject, rows in training.by_subject.items()}
        return Picks(overall=training.members[by_strength[0]], subjects=subjects)

    def member_for(self, subject: str | None = None) -> str:
        """Who answers on a subject."""
        if self.fitted is None:
            raise self._unfitted_error()
        if subject is None or not self.by_subject:
            return self.fitted.overall
        return self.fitted.subjects.get(subject, self.fitted.overall)

    def prepare(self, rooms: Rooms) -> Self:
        require_members(self, [*map(self.member_for, (None, *rooms.subjects))], rooms)
        return self

    def decide(self, room: Room) -> str | None:
        return room.ask(self.member_for(room.subject)).favourite

    def decide_chunk(self, chunk: Chunk) -> Decisions:
        subjects, subject_of = subjects_of(chunk, self.by_subject)
        present, place = np.unique(subject_of, return_inverse=True)
        members = [chunk.members.index(self.member_for(subjects[index])) for index in present]
        return Decisions.from_member(chunk, np.array(members)[place])


@cache
def _candidate_seats(size: int) -> list[int]:
    """The seats that the ladder lets its selector pick from, or the one it settles on itself."""
    seats = tuple(map(str, range(size)))
    desk = Desk(id="room", name="Room", members=seats, responder_mode="auto")
    request = ResponderRequest(message="Which option?", chat=desk.id, orchestrator_id=seats[0])
    plan = responder_plan(request, Roster.of(seats), DeskSet(declared=(desk,)))
    if isinstance(plan, Decided):
        return [int(plan.decision.responder_id)]
    return [int(candidate.id) for candidate in plan.request.candidates]


def _lot(seed: Any, size: int) -> Any:
    return Rng(mix(seed, _SELECTOR_SALT)).below(size)
