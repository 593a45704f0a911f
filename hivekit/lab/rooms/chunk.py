"""Many rooms as integer arrays, for the vectorised and compiled forms of the arms."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hivekit.lab.questions.keys import Flags, Floats, Ints, Key, grade
from hivekit.lab.rooms.offers import Offer
from hivekit.lab.rooms.record import NO_OPTION, AnswerArrays
from hivekit.lab.rooms.room import BASE_SCORE, Kind, Reading, Room, TruthHidden, scores_behind

__all__ = ["NO_OPTION", "Chunk", "ChunkKey", "ChunkRoom", "Flags", "Floats", "Ints", "across"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Chunk:
    """Arrays whose axes are room, member and slot, in that order.

    Members are in the order of ``members``, whatever their seats. A slot is an option's place in
    its own room's order; a room with fewer options than others leaves its last slots unused. The
    options of a free room are its members' first answers, and later samples' answers follow them.
    """

    kind: Kind
    offers: Set[Offer]
    ids: NDArray[Any]
    members: tuple[str, ...]
    labels: tuple[str, ...]
    """The name of every option of any room."""
    record: AnswerArrays
    """The members' answers, as slots."""
    n_options: Ints
    n_slots: int
    seeds: NDArray[np.uint64]
    key: Key | None
    """None in the chunk that an arm gets, unless it is a ceiling."""
    ratings: Ints | None = None
    """The members' own scores for the options, where they give any."""
    free: Flags | None = None
    """Which rooms have free answers. None: none has."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    seats: Ints | None = None
    """The member in each seat, with the absent last. None: members sit in order."""
    options: Ints | None = None
    """The index in ``labels`` of each slot. None: the slot itself."""
    tie_ranks: Ints | None = None
    """Of tied slots, the one with the highest rank wins. None: the last."""
    subjects: Ints | None = None
    """The index in ``subject_names`` of each room's subject, or -1."""
    subject_names: tuple[str, ...] = ()
    tasks: NDArray[Any] | None = None
    option_texts: NDArray[Any] | None = None

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def columns(self) -> dict[str, int]:
        """Each member's place on the member axis."""
        return {member: column for column, member in enumerate(self.members)}

    @cached_property
    def blind(self) -> Self:
        """This chunk without its key."""
        return replace(self, key=None)

    @property
    def shown_key(self) -> Key:
        if self.key is None:
            raise TruthHidden("Only an arm with `ceiling = True` gets a chunk with its key.")
        return self.key

    @property
    def truth(self) -> Ints:
        """The slot of each room's gold, or -1."""
        return self.shown_key.truth

    @cached_property
    def favourites(self) -> Ints:
        """The slot of each member's first answer, or -1."""
        return np.ascontiguousarray(self.samples[:, :, 0])

    @property
    def samples(self) -> Ints:
        """The slot of each answer, by room, member and sample."""
        return self.record.answers

    @cached_property
    def sample_counts(self) -> Ints:
        counts = self.record.counts
        return (
            np.broadcast_to(self.record.depth, self.favourites.shape) if counts is None else counts
        )

    @cached_property
    def present(self) -> Flags | None:
        """Which members are in each room. None: all are."""
        return None if self.record.counts is None or self.here.all() else self.here

    @cached_property
    def here(self) -> Flags:
        return self.sample_counts > 0

    @property
    def costs(self) -> Floats | None:
        """What each member's first answer cost."""
        return None if self.record.costs is None else self.record.costs[:, :, 0]

    @cached_property
    def probabilities(self) -> Floats | None:
        """What each member stated with its first answer, with NaN where it stated nothing."""
        stated, sure = self.record.probabilities, self.record.confidences
        if sure is None:
            return None if stated is None else stated[:, :, 0]
        own = np.where(self._is_favourite, sure[:, :, :1], np.nan)
        if stated is None:
            return own
        return np.where(np.isnan(stated[:, :, 0]).all(axis=2, keepdims=True), own, stated[:, :, 0])

    @cached_property
    def confidences(self) -> Floats | None:
        """The probability that each member gave its own first answer, or NaN."""
        if self.probabilities is None:
            return None
        own = np.take_along_axis(self.probabilities, self.favourites[:, :, None], axis=2)[:, :, 0]
        return np.where(self.favourites >= 0, own, np.nan)

    @cached_property
    def scores(self) -> Ints:
        """Each member's first reading, as :func:`scores_behind` makes it from an answer."""
        if self.ratings is not None:
            return self.ratings
        beliefs: NDArray[Any] = self._is_favourite
        if (stated := self.probabilities) is not None:
            usable = (self.favourites >= 0) & ~np.isnan(stated).all(axis=2)
            beliefs = np.where(usable[:, :, None], np.nan_to_num(stated), beliefs)
        lift = np.rint(self.settings["gap"] * beliefs).astype(np.int32)
        return np.where(self.offered[:, None, :], BASE_SCORE + lift, 0)

    @property
    def _is_favourite(self) -> Flags:
        chosen: Flags = self.favourites[:, :, None] == np.arange(self.n_slots)
        return chosen

    @cached_property
    def offered(self) -> Flags:
        """Which slots of each room hold an option."""
        return np.arange(self.n_slots) < self.n_options[:, None]

    @cached_property
    def votes(self) -> Ints:
        """How many members favour each slot."""
        return self.count(self.favourites)

    def count(self, ballots: Ints, weights: Ints | None = None) -> Ints:
        """The number, or weight, of each room's ballots for each slot. -1 is no ballot."""
        width = self.n_slots + 1
        boxes = ballots + (np.arange(len(self)) * width + 1)[:, None]
        flat_weights = None if weights is None else weights.ravel()
        totals = np.bincount(boxes.ravel(), flat_weights, len(self) * width)
        return totals.astype(np.int64, copy=False).reshape(-1, width)[:, 1:]

    def leaders(self, totals: NDArray[Any]) -> Flags:
        """Which options share each room's highest total."""
        masked = np.where(self.offered, totals, -np.inf)
        tied: Flags = masked == across(np.maximum, masked)[:, None]
        return tied

    def break_ties(self, tied: Flags) -> Ints:
        """One of each room's flagged slots, as :meth:`Room.break_tie` picks it, or -1."""
        ranks = np.arange(self.n_slots) if self.tie_ranks is None else self.tie_ranks
        # A slot rides in the low part of its rank, so that one maximum finds both.
        coded = np.where(tied, ranks * self.n_slots + np.arange(self.n_slots), NO_OPTION)
        winner = across(np.maximum, coded)
        return np.where(winner < 0, NO_OPTION, winner % self.n_slots)

    def best(self, totals: NDArray[Any]) -> Ints:
        """The slot with each room's highest total."""
        return self.break_ties(self.leaders(totals))

    def label_codes(self, slots: Ints) -> Ints:
        """The index in ``labels`` of one slot of each room. -1 stays -1."""
        if self.options is None:
            return slots
        return np.where(slots < 0, NO_OPTION, self.options[np.arange(len(self)), slots])

    def by_seat(self, by_member: NDArray[Any]) -> NDArray[Any]:
        """An array with a member axis, put in each room's seat order."""
        if self.seats is None:
            return by_member
        return by_member[np.arange(len(self))[:, None], self.seats]

    def by_member(self, by_seat: NDArray[Any]) -> NDArray[Any]:
        """An array with a seat axis, put in the order of ``members``."""
        if self.seats is None:
            return by_seat
        table = np.empty_like(by_seat)
        table[np.arange(len(self))[:, None], self.seats] = by_seat
        return table


def across(combine: np.ufunc, table: NDArray[Any]) -> NDArray[Any]:
    """Reduce an array's second axis. For a short axis this is far quicker than numpy's own way."""
    total = table[:, 0].copy()
    for column in range(1, table.shape[1]):
        combine(total, table[:, column], out=total)
    return total


def most_voted(votes: Ints) -> Flags:
    """Which slots lead each room's vote. With no ballots, none does."""
    tied: Flags = (votes == across(np.maximum, votes)[:, None]) & (votes > 0)
    return tied


class ChunkRoom(Room):
    """One row of a chunk that has no key."""

    def __init__(self, chunk: Chunk, row: int) -> None:
        self.chunk = chunk
        self.row = row
        members = chunk.members
        absent: tuple[str, ...] = ()
        if chunk.seats is not None:
            members = tuple(map(members.__getitem__, chunk.seats[row].tolist()))
        if chunk.present is not None:
            size = chunk.present[row].sum()
            members, absent = members[:size], members[size:]
        self._slots = _slot_names(chunk, row)
        subject = -1 if chunk.subjects is None else chunk.subjects.item(row)
        super().__init__(
            id=chunk.ids.item(row),
            kind=chunk.kind,
            offers=chunk.offers,
            members=members,
            absent=absent,
            options=None if chunk.free is not None and chunk.free[row] else self._slots,
            seed=chunk.seeds.item(row),
            subject=None if subject < 0 else chunk.subject_names[subject],
            task="" if chunk.tasks is None else chunk.tasks[row],
            option_texts=None if chunk.option_texts is None else chunk.option_texts[row],
            settings=chunk.settings,
        )
        self.cost = None if chunk.record.costs is None else 0.0
        self.tokens = None if chunk.record.tokens is None else 0

    @property
    def candidates(self) -> tuple[str, ...]:
        return self._slots[: self.chunk.n_options.item(self.row)]

    def peek(self, member: str) -> Reading:
        return self._reading(member, 0, self.candidates)

    def _read(self, members: Sequence[str], among: tuple[str, ...] | None) -> list[Reading]:
        if among is not None:
            return [self._narrow(self.peek(member), among) for member in members]
        if self.chunk.record.depth == 1:
            return [self._reading(member, 0, self._slots) for member in members]
        calls, readings = Counter(self.asked), []
        for member in members:
            readings.append(
                self._reading(member, self._sample_due(member, calls[member]), self._slots)
            )
            calls[member] += 1
        return readings

    def _reading(self, member: str, sample: int, options: tuple[str, ...]) -> Reading:
        record = self.chunk.record
        at = (self.row, self.chunk.columns[member], sample)
        answer = None if (slot := record.answers.item(at)) < 0 else self._slots[slot]
        if self.chunk.ratings is not None:
            ratings = self.chunk.ratings[at[:2]].tolist()
            return Reading(member, answer, dict(zip(options, ratings, strict=False)))
        stated = None
        if record.probabilities is not None and not np.isnan(record.probabilities[at]).all():
            stated = dict(
                zip(options, np.nan_to_num(record.probabilities[at]).tolist(), strict=False)
            )
        elif record.confidences is not None and answer and not np.isnan(record.confidences[at]):
            stated = {answer: float(record.confidences[at])}
        text = None if record.replies is None else record.replies[at]
        unparsed = record.unparsed is not None and bool(record.unparsed[at])
        scores = scores_behind(answer, options, stated, self.settings["gap"])
        return Reading(member, answer, scores, unparsed, stated, text)

    def _sample_due(self, member: str, calls: int) -> int:
        """Which sample answers a member's call, after so many earlier ones."""
        return calls and calls % self._samples(member)

    def _samples(self, member: str) -> int:
        return int(self.chunk.sample_counts[self.row, self.chunk.columns[member]])

    def _count_call(self, member: str) -> None:
        if self.cost is None and self.tokens is None:
            return
        record = self.chunk.record
        sample = self._sample_due(member, self.asked.get(member, 0))
        at = (self.row, self.chunk.columns[member], sample)
        self.add_usage(
            None if record.tokens is None else record.tokens.item(at),
            None if record.costs is None else record.costs.item(at),
        )


class ChunkKey:
    """The key to one row of a chunk."""

    def __init__(self, chunk: Chunk, row: int) -> None:
        self._chunk, self._row, self._key = chunk, row, chunk.shown_key
        self.gold = None if (code := self._key.golds.item(row)) < 0 else chunk.labels[code]

    def score(self, answer: str | None, asked: Mapping[str, int]) -> float:
        chunk, row, key = self._chunk, self._row, self._key
        if key.verdicts is None and chunk.free is None and self.gold is not None:
            return float(answer == self.gold)
        slots = _slot_names(chunk, row)
        if answer is not None and answer not in slots:
            return grade(answer, self.gold, key.judge)
        choice = np.array([NO_OPTION if answer is None else slots.index(answer)])
        calls = np.array([asked.get(member, 0) for member in chunk.members])
        return float(key.scores(choice, calls, slice(row, row + 1))[0])


def _slot_names(chunk: Chunk, row: int) -> tuple[str, ...]:
    if chunk.options is None:
        return chunk.labels[: chunk.n_options.item(row)]
    return tuple([chunk.labels[code] for code in chunk.options[row].tolist() if code >= 0])
