"""What the driver knows of one channel, and who that makes due."""

from typing import Self

from pydantic import AliasChoices, ConfigDict, Field

from hivekit.core.completion import errors
from hivekit.core.completion.fold import CompletionState
from hivekit.core.completion.state import State, without
from hivekit.core.completion.utterances import CommittedUtterance
from hivekit.core.values import Value

# `from` is a keyword in Python, so the attribute is `from_` and the JSON name is `from`.
FROM = Field(validation_alias=AliasChoices("from", "from_"), serialization_alias="from")


class Handoff(Value):
    """Work that one seat handed on in the row ``origin``."""

    model_config = ConfigDict(serialize_by_alias=True)

    from_: str = FROM
    body: str
    origin: int


class Spent(Value):
    """The broadcasts charged to one assignment."""

    assigned_at: int
    broadcasts: int


class Ledger(State):
    """What seats owe and are owed. Empty entries are never kept."""

    queues: dict[str, tuple[Handoff, ...]] = Field(default_factory=dict)
    """The work that waits for each busy seat, oldest first."""
    spent: dict[str, Spent] = Field(default_factory=dict)
    outstanding_asks: dict[str, dict[str, int]] = Field(default_factory=dict)
    """For each asker, the askees who have not answered and the row that asked them."""

    def queue(self, seat: str) -> tuple[Handoff, ...]:
        return self.queues.get(seat, ())

    def awaiting(self, seat: str) -> tuple[str, ...]:
        """Who owes this seat an answer, sorted."""
        return tuple(sorted(self.outstanding_asks.get(seat, ())))

    def broadcasts(self, seat: str, assigned_at: int) -> int:
        spent = self.spent.get(seat)
        return spent.broadcasts if spent and spent.assigned_at == assigned_at else 0

    def with_queue(self, seat: str, queue: tuple[Handoff, ...]) -> Self:
        queues = {**self.queues, seat: queue} if queue else without(self.queues, seat)
        return self.evolve(queues=queues)

    def with_holds(self, asker: str, holds: dict[str, int]) -> Self:
        asks = self.outstanding_asks
        return self.evolve(
            outstanding_asks={**asks, asker: holds} if holds else without(asks, asker)
        )

    def charged(self, seat: str, assigned_at: int) -> Self:
        spent = Spent(assigned_at=assigned_at, broadcasts=self.broadcasts(seat, assigned_at) + 1)
        return self.evolve(spent={**self.spent, seat: spent})


class DriverState(State):
    """One channel's assignments, the rows folded so far, and what each seat has seen."""

    episode: CompletionState
    receipts: dict[int, CommittedUtterance] = Field(default_factory=dict)
    revision: int = 0
    """The number of receipts."""
    freshness_floor: int
    """The highest sequence in the episode or the receipts. A new row must be above it."""
    pending_order: tuple[str, ...] = ()
    """The seats that were handed work and still hold some, in the order it was handed."""
    ledger: Ledger = Field(default_factory=Ledger)
    delivered_through: dict[str, int] = Field(default_factory=dict)
    """The newest row that each seat was shown. It never falls."""
    ran_for: dict[str, int] = Field(default_factory=dict)
    """The assignment that each seat last had a turn for."""
    turns_ended: dict[str, int] = Field(default_factory=dict)
    """How many of each seat's turns here ended without parking."""

    @property
    def seat_order(self) -> tuple[str, ...]:
        everyone = (one.agent_id for one in self.episode.participants)
        return tuple(dict.fromkeys((*self.pending_order, *everyone)))

    @property
    def due(self) -> tuple[str, ...]:
        """The open seats that are owed a turn or have not seen the newest folded row."""
        return tuple(seat for seat in self._open_seats() if self._is_due(seat))

    @property
    def stalled(self) -> tuple[str, ...]:
        """The open seats that have had their turn and have seen everything."""
        return tuple(seat for seat in self._open_seats() if not self._is_due(seat))

    @property
    def quiescent(self) -> bool:
        """Whether no work is open or queued, and no answer is owed."""
        return not (self.episode.pending_ids or self.ledger.queues or self.ledger.outstanding_asks)

    def delivered(self, seat: str, through: int) -> Self:
        """The state once a seat was shown the rows up to ``through``."""
        newest = max(through, self.delivered_through.get(seat, through))
        return self.evolve(delivered_through={**self.delivered_through, seat: newest})

    def ran(self, seat: str) -> Self:
        """The state once a seat has had a turn for its open work, if it has any."""
        open_at = self.episode.open_at(seat)
        return self if open_at is None else self.evolve(ran_for={**self.ran_for, seat: open_at})

    def turn_ended(self, seat: str) -> Self:
        ended = self.turns_ended.get(seat, 0) + 1
        return self.evolve(turns_ended={**self.turns_ended, seat: ended})

    def owing_turn(self, seat: str) -> Self:
        """The state in which an open seat is due, whatever it has seen."""
        return self.evolve(ran_for=without(self.ran_for, seat))

    def check_consistent(self) -> None:
        """Raise if the revision, a receipt or the floor disagrees with the rest."""
        if self.revision != len(self.receipts):
            raise errors.InvalidStateRevision(revision=self.revision, receipts=len(self.receipts))
        for sequence, receipt in self.receipts.items():
            if sequence != receipt.sequence or sequence <= self.episode.watermark:
                raise errors.InvalidReceiptSequence(sequence=sequence)
        expected = max([newest_sequence(self.episode), *self.receipts])
        if self.freshness_floor != expected:
            raise errors.InvalidFreshnessFloor(floor=self.freshness_floor, expected=expected)

    def _open_seats(self) -> list[str]:
        pending = set(self.episode.pending_ids)
        return [seat for seat in self.seat_order if seat in pending]

    def _is_due(self, seat: str) -> bool:
        seen = self.delivered_through.get(seat)
        owed = self.ran_for.get(seat) != self.episode.open_at(seat)
        return owed or seen is None or seen < self.freshness_floor


def newest_sequence(episode: CompletionState) -> int:
    """The highest sequence that the fold mentions."""
    records = (record for one in episode.participants for record in one.assignments)
    ends = (at for record in records for at in (record.assigned_at, record.completed_at))
    return max([episode.watermark, *(at for at in ends if at is not None)])
