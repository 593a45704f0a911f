"""Who holds open work: the fold of assignments and completions."""

from collections.abc import Iterable, Mapping
from typing import Literal, Self

from hivekit.core.completion import errors
from hivekit.core.completion.state import State, first_repeat
from hivekit.core.transcript import Conversation
from hivekit.core.values import Value


class Assignment(Value):
    """One piece of work, from the row that gave it to the row that closed it."""

    assigned_at: int
    completed_at: int | None = None


class Participant(State):
    """A seat and all the work it was ever given. Only the last record can be open."""

    agent_id: str
    assignments: tuple[Assignment, ...]

    @property
    def latest(self) -> Assignment:
        return self.assignments[-1]

    @property
    def open_at(self) -> int | None:
        """The row that gave the seat its open work, or None if it is idle."""
        return self.latest.assigned_at if self.latest.completed_at is None else None

    def closed(self, at: int) -> Self:
        record = Assignment(assigned_at=self.latest.assigned_at, completed_at=at)
        return self.evolve(assignments=(*self.assignments[:-1], record))

    def assigned(self, at: int) -> Self:
        return self.evolve(assignments=(*self.assignments, Assignment(assigned_at=at)))


class Active(Value):
    """Some participants hold open work."""

    status: Literal["active"] = "active"
    pending_ids: tuple[str, ...]


class Complete(Value):
    """Every participant has reported its work done."""

    status: Literal["complete"] = "complete"
    completed_ids: tuple[str, ...]


class CompletionState(State):
    """The assignments of one channel. Each ``apply_`` method returns a new state."""

    conversation: Conversation
    watermark: int
    participants: tuple[Participant, ...]

    @classmethod
    def opened(cls, conversation: Conversation, watermark: int, ids: Iterable[str]) -> Self:
        """Give each id, trimmed, one open assignment at the watermark."""
        seats = _checked(ids)
        if not seats:
            raise errors.NoCompletionParticipants()
        first = (Assignment(assigned_at=watermark),)
        participants = tuple(Participant(agent_id=seat, assignments=first) for seat in seats)
        return cls(conversation=conversation, watermark=watermark, participants=participants)

    @property
    def pending_ids(self) -> tuple[str, ...]:
        """The seats with open work, in participant order."""
        return tuple(one.agent_id for one in self.participants if one.open_at is not None)

    @property
    def status(self) -> Active | Complete:
        if pending := self.pending_ids:
            return Active(pending_ids=pending)
        return Complete(completed_ids=tuple(one.agent_id for one in self.participants))

    @property
    def settled(self) -> int:
        """The number of closed assignments. It never falls."""
        return sum(len(one.assignments) for one in self.participants) - len(self.pending_ids)

    def participant(self, agent_id: str) -> Participant:
        for one in self.participants:
            if one.agent_id == agent_id:
                return one
        raise errors.UnknownCompletionParticipant(agent_id=agent_id)

    def open_at(self, agent_id: str) -> int | None:
        """The row that gave a seat its open work. None if it is idle or takes no part."""
        return next((one.open_at for one in self.participants if one.agent_id == agent_id), None)

    def apply_completion(self, agent_id: str, at: int) -> Self:
        """Close a seat's open work. Repeating an earlier completion changes nothing."""
        participant = self.participant(agent_id)
        if any(record.completed_at == at for record in participant.assignments):
            return self
        if participant.open_at is None:
            raise errors.NoOpenAssignment(agent_id=agent_id)
        _check_fresh(participant, at)
        return self._replacing({agent_id: participant.closed(at)})

    def apply_assignment(self, ids: Iterable[str], at: int) -> Self:
        """Give new work to idle seats: to all of them, or on an error to none."""
        seats = _checked(ids)
        if not seats:
            raise errors.InvalidCompletionParticipant()
        assigned = {}
        for seat in seats:
            participant = self.participant(seat)
            if participant.open_at is not None:
                raise errors.AssignmentWhileOpen(agent_id=seat)
            _check_fresh(participant, at)
            assigned[seat] = participant.assigned(at)
        return self._replacing(assigned)

    def started_by(self, starters: Iterable[str]) -> Self:
        """A just-opened state in which everyone but the starters is closed at the watermark."""
        working = set(starters)
        idle = (one for one in self.participants if one.agent_id not in working)
        return self._replacing({one.agent_id: one.closed(self.watermark) for one in idle})

    def _replacing(self, changed: Mapping[str, Participant]) -> Self:
        return self.evolve(
            participants=tuple(changed.get(one.agent_id, one) for one in self.participants)
        )


def _checked(ids: Iterable[str]) -> list[str]:
    seats = [seat.strip() for seat in ids]
    if not all(seats):
        raise errors.InvalidCompletionParticipant()
    if repeat := first_repeat(seats):
        raise errors.DuplicateCompletionParticipant(agent_id=repeat)
    return seats


def _check_fresh(participant: Participant, at: int) -> None:
    assigned_at = participant.latest.assigned_at
    if at <= assigned_at:
        raise errors.StaleCompletionEvent(
            agent_id=participant.agent_id, sequence=at, assigned_at=assigned_at
        )
