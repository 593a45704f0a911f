"""Asking one member at a time, and stopping as soon as the lead is safe."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, product
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from hivekit.core.errors import InputError, suggest
from hivekit.core.sizes import MAX_MEMBERS
from hivekit.lab.arms.base import Decision, Decisions, SearchSpace
from hivekit.lab.arms.fitting import Skill, subjects_of
from hivekit.lab.arms.weighted import Weighing
from hivekit.lab.rooms import Chunk, Room, Rooms
from hivekit.lab.rooms.chunk import Ints, most_voted


@dataclass(frozen=True)
class _Queue:
    """Whom a fitted arm asks on one subject, in order."""

    members: list[int]
    weights: list[int]
    safe_leads: list[float]
    """After each call, the lead above which the asking stops."""


class Sequential(Weighing, tag="Sequential"):
    """Who answers and when to stop, as one policy. Each call is a round.

    Fitted, it first asks the member who is best on the room's subject, then the others by weight,
    and stops once the weighted lead passes ``margin``.

    Unfitted, it is adaptive self-consistency. It asks in seat order, counts ballots equally, and
    stops by the Beta rule: at a ``confidence`` of 0.95, 3-0 goes on, while 4-0 and 6-1 stop.

    A member with no answer costs a call and casts no ballot. When the members run out, the leader
    wins. A tie is then drawn; in a simulated room it goes to the last option.

    >>> hk.compare(test, hk.arms.Sequential(margin=0.5, max_calls=3).fit(train))
    """

    runs_unfitted: ClassVar[bool] = True

    margin: float = Field(default=1.0, ge=0, le=100, json_schema_extra={"usual": [0, 3]})
    """Fitted: the lead that is safe, in standard deviations of the swing that the unasked members
    would cause by tossing coins. 0 takes the first answer, and 100 decides as Weighted does."""
    confidence: float = Field(default=0.95, ge=0.5, lt=1)
    """Unfitted: how likely it must be that the leader is truly more popular than the runner-up."""
    max_calls: int | None = Field(default=None, ge=1, le=MAX_MEMBERS)
    """The most calls in any one room. None: one for each member, or for each recorded sample. Only
    an unfitted arm goes round the members again, where they are live or have more samples."""
    thrift: float = Field(default=0.0, ge=0, le=4, json_schema_extra={"usual": [0, 1]})
    """Fitted: how much the cost column matters. Members are ranked by merit / price ** thrift."""

    def prepare(self, rooms: Rooms) -> Self:
        if self.thrift and (self.fitted is None or self.fitted.overall.prices is None):
            raise InputError(
                f"thrift is {self.thrift:g}, but no prices are known. Set thrift=0, or fit on "
                "rooms with costs, as from hk.read_answers(path, columns={'cost': 'COLUMN'})."
            )
        return super().prepare(rooms)

    def order(self, subject: str | None = None) -> list[str]:
        """The members that the fitted arm would ask on a subject, first to last."""
        members, known = self._skills().members, self._skills().subjects
        if subject is not None and subject not in known:
            raise InputError(
                f"Sequential was not fitted on the subject {subject!r}, and asks there as order() "
                f"says. {suggest(subject, known)}"
            )
        return [members[index] for index in self._queue(subject).members]

    def decide(self, room: Room) -> str | None:
        totals: Counter[str] = Counter()
        for member, weight, safe_lead in self._turns(room):
            if member in room.members and (ballot := room.ask(member).favourite) is not None:
                totals[ballot] += weight
            first, second, *_ = [*sorted(totals.values(), reverse=True), 0, 0]
            bar = _beta_lead(second, self.confidence) if safe_lead is None else safe_lead
            if first - second > bar:
                break
        return room.best(totals)

    def decide_chunk(self, chunk: Chunk) -> Decisions:
        members, weights, safe_leads, queue_of = self._queues(chunk)
        totals = np.zeros((len(chunk), chunk.n_slots + 1), dtype=np.int64)
        asked = np.zeros(chunk.favourites.shape, dtype=np.int32)
        calls = np.zeros(len(chunk), dtype=np.int32)
        rooms = np.arange(len(chunk))
        laps = chunk.record.depth if self.fitted is None else 1
        for turn, (sample, place) in enumerate(product(range(laps), range(members.shape[1]))):
            queue = queue_of[rooms]
            member = members[queue, place]
            asked[rooms, member] = sample + 1
            full = chunk.record.counts is None
            calls[rooms] += 1 if full else sample < chunk.sample_counts[rooms, member]
            # A ballot of -1 lands in the spare last column.
            totals[rooms, chunk.samples[rooms, member, sample]] += weights[queue, place]
            first, second = _top_two(totals[rooms, :-1])
            if safe_leads is None:
                leads = np.array([_beta_lead(votes, self.confidence) for votes in range(turn + 1)])
                may_go_on = calls[rooms] < (self.max_calls or np.inf)
                rooms = rooms[may_go_on & (first - second <= leads[second])]
            else:
                rooms = rooms[first - second <= safe_leads[queue, place]]
            if not len(rooms):
                break
        if laps > 1:
            asked = np.minimum(asked, chunk.sample_counts)
        return Decisions.asking(chunk, chunk.break_ties(most_voted(totals[:, :-1])), asked, calls)

    def why(self, room: Room, decision: Decision) -> str:
        could_go_on = room.calls < (self.max_calls or len(room.members))
        early = f" The lead was safe after {room.calls} call(s)." if could_go_on else ""
        return super().why(room, decision) + (early if decision.option is not None else "")

    def reduces_to(self, rooms: Rooms) -> str | None:
        too_few = len(rooms.members) <= _beta_lead(0, self.confidence) + 1
        as_vote = rooms.offers.isdisjoint({"samples", "ratings"}) and self.max_calls is None
        if self.fitted is None and too_few and as_vote:
            return "Vote, since too few members vote for it to stop early"
        return None

    def notes(self, rooms: Rooms) -> list[str]:
        if self.fitted is None:
            return ["Sequential is not fitted: it stops by confidence, and margin has no effect."]
        notes = []
        if self.confidence != type(self).model_fields["confidence"].default:
            notes.append("Sequential is fitted: it stops by margin, and confidence has no effect.")
        if {"samples", "record"} <= rooms.offers:
            notes.append("Sequential is fitted: it asks each member once. Unfitted, it samples on.")
        return [*notes, *super().notes(rooms)]

    def search_space(self, rooms: Rooms) -> SearchSpace:
        space: dict[str, Any] = {"margin": (0.0, 3.0)}
        if "costs" in rooms.offers:
            space["thrift"] = [0.0, 0.25, 0.5, 1.0]
        return space

    def _turns(self, room: Room) -> Iterator[tuple[str, int, float | None]]:
        """Whom to ask next, what its ballot weighs, and if fitted, the lead that is safe then."""
        if self.fitted is not None:
            queue = self._queue(room.subject)
            members = [self.fitted.members[index] for index in queue.members]
            room.present(members)
            yield from zip(members, queue.weights, queue.safe_leads, strict=True)
            return
        most = self.max_calls or (len(room.members) if "new calls" in room.offers else None)
        yield from islice(((member, 1, None) for member in _laps(room)), most)

    def _queue(self, subject: str | None) -> _Queue:
        skill = self._skills().on(subject if self.by_subject else None)
        members = _ranked(skill, self.thrift)[: self.max_calls]
        weights = [skill.weights[index] for index in members]
        safe_leads = []
        for call in range(len(members)):
            unasked = weights[call + 1 :]
            # A lead that the rest cannot overturn is safe at any margin.
            safe_leads.append(min(self.margin * math.hypot(*unasked), sum(unasked)))
        return _Queue(members, weights, safe_leads)

    def _queues(self, chunk: Chunk) -> tuple[Ints, Ints, Any, Ints]:
        """The members, weights and safe leads of each queue, and the queue of each room."""
        if self.fitted is not None:
            subjects, subject_of = subjects_of(chunk, self.by_subject)
            queues = [self._queue(subject) for subject in subjects]
            members = self.fitted.columns(chunk)[np.array([queue.members for queue in queues])]
            weights = np.array([queue.weights for queue in queues])
            return members, weights, np.array([queue.safe_leads for queue in queues]), subject_of
        in_order = np.broadcast_to(np.arange(len(chunk.members)), chunk.favourites.shape)
        seats = chunk.by_seat(in_order)
        return seats, np.broadcast_to(1, seats.shape), None, np.arange(len(chunk))


def _laps(room: Room) -> Iterator[str]:
    """The members in seat order, and round again for as long as some have more samples."""
    due = room.members
    while due:
        yield from due
        due = tuple(member for member in due if room.samples_left(member))


def _ranked(skill: Skill, thrift: float) -> list[int]:
    """The most accurate member, then the rest by what their ballots add, each for its price."""
    everyone = range(len(skill.weights))
    prices = skill.prices or (1.0,) * len(everyone)
    dearness = [max(price, 1e-12) ** thrift for price in prices]
    first = max(everyone, key=lambda member: skill.accuracy[member] / dearness[member])
    rest = sorted(everyone, key=lambda member: -skill.weights[member] / dearness[member])
    return [first, *(member for member in rest if member != first)]


@lru_cache(maxsize=4096)
def _beta_lead(runner_up: int, confidence: float) -> int:
    """The largest lead over ``runner_up`` ballots at which the Beta rule still goes on."""
    from scipy.special import betainc

    lead = 1
    while betainc(runner_up + 1, runner_up + lead + 1, 0.5) < confidence - 1e-12:
        lead += 1
    return lead - 1


def _top_two(totals: Ints) -> tuple[Ints, Ints]:
    first = second = np.zeros(len(totals), dtype=totals.dtype)
    for column in totals.T:
        first, second = np.maximum(first, column), np.maximum(second, np.minimum(first, column))
    return first, second
