"""Rooms that hold every round of real debates."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self, TypeGuard

import numpy as np
import pandas as pd

from hivekit.core.debate.stopping import Answers
from hivekit.core.debate.topologies import Topology
from hivekit.core.errors import InputError
from hivekit.lab.questions.keys import Flags, Floats, Ints, Key
from hivekit.lab.rooms.base import PerRoom, Rooms, among, as_column, of_questions, require_rooms
from hivekit.lab.rooms.chunk import Chunk, ChunkRoom, across, most_voted
from hivekit.lab.rooms.offers import Offer, require
from hivekit.lab.rooms.record import NO_OPTION, AnswerArrays
from hivekit.lab.rooms.recorded import RecordedRooms
from hivekit.lab.rooms.room import Reading
from hivekit.lab.statistics import proportion


@dataclass(frozen=True)
class Lead:
    """How one round's vote stands in each room."""

    choice: Ints
    """The slot that wins it, with any tie drawn, or -1."""
    votes: Ints
    alone: Flags
    """Whether no other slot has as many."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DebateChunk(Chunk):
    """Its ``record`` is the blind round, which is all that an arm that does not debate can ask."""

    rounds: AnswerArrays
    """Every round, along the axis of samples."""

    @cached_property
    def whole(self) -> Self:
        """This chunk, with every round as its record."""
        return replace(self, record=self.rounds)

    @cached_property
    def sizes(self) -> Ints:
        return across(np.add, self.here.astype(np.int32))

    @cached_property
    def lengths(self) -> Ints:
        """How many rounds each debate has."""
        counts = self.rounds.counts
        return (
            np.full(len(self), self.rounds.depth) if counts is None else across(np.maximum, counts)
        )

    @cached_property
    def leads(self) -> list[Lead]:
        """No stopping rule changes these, so a sweep works them out once."""
        leads = []
        for number in range(self.rounds.depth):
            votes = self.count(self.rounds.answers[:, :, number])
            tied = most_voted(votes)
            alone = across(np.add, tied.astype(np.int8)) == 1
            leads.append(Lead(self.break_ties(tied), across(np.maximum, votes), alone))
        return leads


@dataclass(frozen=True, eq=False)
class _BlindKey(Key):
    """A key to the first round's answers, which can still score those of later rounds."""

    whole: Key | None = None

    @cached_property
    def marks(self) -> Floats:
        assert self.whole is not None
        return self.whole.marks


class DebateRoom(ChunkRoom):
    """One recorded debate. Asking a member gives its blind answer."""

    def __init__(self, chunk: Chunk, row: int) -> None:
        super().__init__(chunk, row)
        assert isinstance(chunk, DebateChunk)
        self.length = int(chunk.lengths[row])
        """How many rounds were recorded."""
        self._whole, self._round = chunk.whole, 0

    def hear_round(self, number: int) -> list[Reading]:
        if number > self.length:
            raise cut_short(self.id, self.length)
        blind, self.chunk, self._round = self.chunk, self._whole, number - 1
        try:
            return self._hear([self._reading(m, self._round, self._slots) for m in self.members])
        finally:
            self.chunk, self._round = blind, 0

    def _sample_due(self, member: str, calls: int) -> int:
        return self._round


def cut_short(room: object, length: int) -> InputError:
    return InputError(
        f"The debate {room!r} was recorded for {length} round(s), and this setting would go on. "
        "Use fewer rounds or an earlier stop, or record every round with hk.record_debates."
    )


class DebateRooms(RecordedRooms):
    """Recorded debates. :func:`hivekit.read_debates` and :func:`hivekit.record_debates` make these.

    A ``Debate`` re-decides them exactly, and every other arm sees their blind first round.

    >>> hk.sweep(hk.datasets.small_debates(), hk.arms.Debate(), {"quorum": [2 / 3, 1.0, None]})
    """

    room_type = DebateRoom
    _per_room = (*RecordedRooms._per_room, "teams")

    def __init__(
        self,
        *,
        teams: PerRoom | None = None,
        held_under: Mapping[str, Any] | None = None,
        **recorded: Any,
    ) -> None:
        super().__init__(**recorded)
        self.teams = as_column([""] * len(self) if teams is None else teams)
        """Each debate's team, or an empty name."""
        self.held_under = dict(held_under or {})
        """The settings of ``Debate`` that shaped the replies, where they were not its defaults."""

    @property
    def rounds(self) -> int:
        """The most rounds of any debate."""
        return self._record.depth

    @property
    def topology(self) -> Topology:
        """Whom each member read."""
        topology: Topology = self.held_under.get("topology", "full")
        return topology

    @property
    def agents(self) -> str:
        origin = f" from {self.source}" if self.source else ""
        return f"The agents are recorded: real debates of up to {self.rounds} rounds{origin}."

    @property
    def offers(self) -> Set[Offer]:
        return {*super().offers, "rounds"} - {"samples"}

    def __repr__(self) -> str:
        size = f"up to {len(self.members)}" if self.has_absences else len(self.members)
        debates = f"{len(self):,} recorded debates{of_questions(self)}"
        return f"<Rooms: {debates}, {size} members, {self.rounds} rounds>"

    def select(
        self,
        *,
        teams: Iterable[str] | None = None,
        members: Iterable[str] | None = None,
        subjects: Iterable[str] | None = None,
        questions: Iterable[Any] | None = None,
    ) -> Self:
        """These debates with only some teams, subjects, question ids or members.

        Without one of its members a debate would have gone otherwise, so a choice of members keeps
        only the blind round.
        """
        rooms = self
        if teams is not None:
            rooms = self.take(np.flatnonzero(among("team", teams, self.teams)))
        return Rooms.select(rooms, members=members, subjects=subjects, questions=questions)

    def chunk(self) -> DebateChunk:
        whole = super().chunk()
        blind, key = _first_round(whole.record), whole.shown_key
        verdicts = None if key.verdicts is None else key.verdicts[:, :, :1]
        parts = {field.name: getattr(whole, field.name) for field in fields(whole)}
        parts["record"] = blind
        parts["key"] = _BlindKey(
            **vars(replace(key, answers=blind.answers, counts=blind.counts, verdicts=verdicts)),
            whole=key,
        )
        return DebateChunk(rounds=whole.record, **parts)

    def to_frame(self) -> pd.DataFrame:
        """A row for each reply, in the columns that ``read_debates`` takes."""
        frame = super().to_frame().drop(columns="sample", errors="ignore")
        room, _, number = np.nonzero(self._record.present)
        if pd.MultiIndex.from_arrays([self.teams, self.questions]).is_unique:
            frame = frame.drop(columns="repeat", errors="ignore")
        else:  # A room's id holds its team before its repeat.
            sittings = zip(frame["repeat"], self.teams[room], strict=True)
            frame["repeat"] = [sitting.removeprefix(team).strip() for sitting, team in sittings]
        frame.insert(list(frame).index("model") + 1, "round", number + 1)
        if self.teams.any():
            frame.insert(0, "team", self.teams[room])
        return frame

    def by_round(self) -> pd.DataFrame:
        """For each round, with intervals: the ``accuracy`` of its vote, ``member_accuracy``, the
        ``agreement`` of members with the leading answer, and the share of ``unanimous`` rooms.

        A debate that ended earlier stays as it ended.
        """
        parts = zip(*map(_standing_by_round, self.chunks()), strict=True)
        vote, members, agreement = (np.concatenate(part) for part in parts)
        measures = {"accuracy": vote, "member_accuracy": members, "agreement": agreement}
        columns = {}
        for name, table in (measures | {"unanimous": agreement == 1}).items():
            shares = [proportion(column, self.clusters) for column in table.T]
            columns[name] = [share.value for share in shares]
            columns[f"{name}_low"] = [share.low for share in shares]
            columns[f"{name}_high"] = [share.high for share in shares]
        return pd.DataFrame(columns, pd.RangeIndex(1, self.rounds + 1, name="round"))

    def _keep_members(self, indices: list[int]) -> None:
        dropped = np.delete(self._record.present[:, :, 0], indices, axis=1).any()
        super()._keep_members(indices)
        if dropped:
            self._record = _first_round(self._record)

    def _content(self) -> Iterable[Any]:
        yield from super()._content()
        yield self.held_under


def has_rounds(rooms: Rooms) -> TypeGuard[DebateRooms]:
    return "rounds" in rooms.offers


@dataclass(frozen=True, slots=True)
class Course:
    """The answers of one debate, round by round, for a model to learn from."""

    members: tuple[str, ...]
    rounds: list[Answers]
    options: tuple[str, ...]
    """Empty where the answers are free."""
    gold: str | None
    topology: Topology
    seed: int


def courses_of(debates: Rooms, who: str) -> list[Course]:
    require_rooms(debates)
    require(debates, "rounds", who=who)
    if not has_rounds(debates) or debates.rounds < 2:
        raise InputError(f"{who} needs debates of two rounds or more, and these have one.")
    courses = []
    for room, key in debates.with_keys():
        assert isinstance(room, DebateRoom)
        options, members = room.options, tuple(sorted(room.members))
        rounds: list[Answers] = []
        for number in range(1, room.length + 1):
            said = {one.member: one.favourite for one in room.hear_round(number)}
            rounds.append([said[member] for member in members])
        courses.append(Course(members, rounds, options, key.gold, debates.topology, room.seed))
    return courses


def _first_round(record: AnswerArrays) -> AnswerArrays:
    tables = {n: t[:, :, :1] for n, t in vars(record).items() if t is not None and n != "counts"}
    counts = None if record.counts is None or record.counts.all() else np.minimum(record.counts, 1)
    return AnswerArrays(counts=counts, **tables)


def _standing_by_round(chunk: Chunk) -> tuple[Floats, Floats, Floats]:
    """By room and round: the vote's score, the members' mean score, and the leader's share."""
    assert isinstance(chunk, DebateChunk) and isinstance(chunk.key, _BlindKey) and chunk.key.whole
    key, rooms = chunk.key.whole, np.arange(len(chunk))[:, None]
    standing = np.minimum(np.arange(chunk.rounds.depth), chunk.lengths[:, None] - 1)
    choices = np.stack([lead.choice for lead in chunk.leads], axis=1)
    blank = np.where(key.graded, 0.0, np.nan)[:, None]
    vote = np.where(choices == NO_OPTION, blank, key.marks[rooms, choices])
    members = blank + np.nansum(key.answer_scores, axis=1) / chunk.sizes[:, None]
    agreement = np.stack([lead.votes for lead in chunk.leads], axis=1) / chunk.sizes[:, None]
    return vote[rooms, standing], members[rooms, standing], agreement[rooms, standing]
