"""Many rooms as integer arrays, for the vectorised and compiled forms of the arms."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hivekit.lab.rooms.room import Kind, Reading, Room

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

NO_OPTION = -1


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Chunk:
    """Arrays whose axes are room, member and slot, in that order.

    Members are in the order of ``members``, whatever their seats. A slot is an option's place in
    its own room's order; a room with fewer options than others leaves its last slots unused.
    """

    kind: Kind
    ids: NDArray[Any]
    members: tuple[str, ...]
    labels: tuple[str, ...]
    """The name of every option of any room."""
    scores: Ints
    favourites: Ints
    """The slot of each member's answer, or -1."""
    truth: Ints
    n_options: Ints
    seeds: NDArray[np.uint64]
    settings: Mapping[str, Any] = field(default_factory=dict)
    seats: Ints | None = None
    """The member in each seat. None: members sit in order."""
    options: Ints | None = None
    """The index in ``labels`` of each slot. None: the slot itself."""
    tie_ranks: Ints | None = None
    """Of tied slots, the one with the highest rank wins. None: the last."""
    probabilities: Floats | None = None
    """What the members stated, with NaN where one stated nothing."""
    costs: Floats | None = None
    subjects: Ints | None = None
    """The index in ``subject_names`` of each room's subject, or -1."""
    subject_names: tuple[str, ...] = ()
    tasks: NDArray[Any] | None = None
    option_texts: NDArray[Any] | None = None

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def n_slots(self) -> int:
        return int(self.scores.shape[2])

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

    def cost_of(self, calls: NDArray[Any]) -> Floats | None:
        """Each room's cost, given the calls to each member. None if there are no prices."""
        return None if self.costs is None else _total_cost(calls, self.costs)

    def cost_of_seats(self, calls: NDArray[Any]) -> Floats | None:
        """Each room's cost, given the calls to each seat. None if there are no prices."""
        return None if self.costs is None else _total_cost(calls, self.by_seat(self.costs))


def across(combine: np.ufunc, table: NDArray[Any]) -> NDArray[Any]:
    """Reduce an array's second axis. For a short axis this is far quicker than numpy's own way."""
    total = table[:, 0].copy()
    for column in range(1, table.shape[1]):
        combine(total, table[:, column], out=total)
    return total


def _total_cost(calls: NDArray[Any], prices: Floats) -> Floats:
    return across(np.add, np.where(calls > 0, calls * prices, 0.0))


class ChunkRoom(Room):
    """One row of a chunk."""

    def __init__(self, chunk: Chunk, row: int) -> None:
        self.chunk = chunk
        self.row = row
        size = chunk.n_options[row]
        members, options = chunk.members, chunk.labels[:size]
        if chunk.seats is not None:
            members = tuple(members[index] for index in chunk.seats[row].tolist())
        if chunk.options is not None:
            options = tuple(chunk.labels[code] for code in chunk.options[row, :size].tolist())
        subject = -1 if chunk.subjects is None else chunk.subjects[row]
        super().__init__(
            id=chunk.ids.item(row),
            kind=chunk.kind,
            members=members,
            options=options,
            truth=options[chunk.truth[row]],
            seed=int(chunk.seeds[row]),
            subject=None if subject < 0 else chunk.subject_names[subject],
            task="" if chunk.tasks is None else chunk.tasks[row],
            option_texts=None if chunk.option_texts is None else chunk.option_texts[row],
            settings=chunk.settings,
        )
        if chunk.costs is None:
            self.cost = None

    def peek(self, member: str) -> Reading:
        index = self.chunk.members.index(member)
        slot = self.chunk.favourites[self.row, index]
        scores = dict(zip(self.options, self.chunk.scores[self.row, index].tolist(), strict=False))
        favourite = None if slot < 0 else self.options[slot]
        return Reading(member, favourite, scores, probabilities=self._stated_by(index))

    def _stated_by(self, index: int) -> dict[str, float] | None:
        if self.chunk.probabilities is None:
            return None
        stated = self.chunk.probabilities[self.row, index]
        if np.isnan(stated).all():
            return None
        return dict(zip(self.options, np.nan_to_num(stated).tolist(), strict=False))

    def _price(self, member: str) -> float | None:
        if self.chunk.costs is None:
            return None
        price = float(self.chunk.costs[self.row, self.chunk.members.index(member)])
        return None if math.isnan(price) else price
