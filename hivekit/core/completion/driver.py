"""Folding committed rows into a channel's state. The driver stores nothing and runs no agent."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple

from hivekit.core.completion import errors
from hivekit.core.completion.driver_state import DriverState, Handoff, newest_sequence
from hivekit.core.completion.fold import CompletionState
from hivekit.core.completion.hive import BoundHive
from hivekit.core.completion.placement import BroadcastRouting, plan_broadcast
from hivekit.core.completion.policy import DEFAULT_ROUND_WIDTH
from hivekit.core.completion.state import first_repeat
from hivekit.core.completion.utterances import (
    Ask,
    Broadcast,
    CommittedUtterance,
    CompleteEpisode,
    Dm,
)
from hivekit.core.routing import RoutingPlan
from hivekit.core.values import Value


class RunAgents(Value):
    """These seats took a broadcast, at once or into their queues."""

    kind: Literal["run_agents"] = "run_agents"
    agent_ids: tuple[str, ...]
    plan: RoutingPlan


class DeliverDm(Value):
    """A question or a private message is for these seats."""

    kind: Literal["deliver_dm"] = "deliver_dm"
    to: tuple[str, ...]
    message: str


class DeliverHandoff(Value):
    """A seat that became idle was given the oldest work in its queue."""

    kind: Literal["deliver_handoff"] = "deliver_handoff"
    agent_id: str
    handoff: Handoff


Action = RunAgents | DeliverDm | DeliverHandoff


class Transition(NamedTuple):
    """The state after a row, and what the host should do about it."""

    state: DriverState
    actions: tuple[Action, ...] = ()


@dataclass(frozen=True)
class CompletionDriver:
    """The rules by which rows open, queue and close work in one hive."""

    hive: BoundHive[Any]
    _: KW_ONLY
    round_width: int = DEFAULT_ROUND_WIDTH
    queue_depth: int | None = None
    """The most hand-overs that wait for one seat. None: the round width."""
    broadcast_budget: int | None = None
    """The most broadcasts for one assignment. None: no limit."""
    requires_delivery: bool = False
    """Whether a seat with no delivery report counts as not shown. The Conductor turns this on."""

    def __post_init__(self) -> None:
        if self.round_width < 1:
            raise errors.ZeroRoundWidth()
        if self.queue_depth is not None and self.queue_depth < 1:
            raise errors.ZeroQueueDepth()

    def start(self, episode: CompletionState) -> DriverState:
        """The state of an episode that has folded no row yet."""
        return self.resume(DriverState(episode=episode, freshness_floor=newest_sequence(episode)))

    def resume(self, state: DriverState) -> DriverState:
        """Give back a stored state, once it is known to be whole and to belong to this hive."""
        desk_id = state.episode.conversation.desk_id
        if desk_id != self.hive.desk.id:
            raise errors.OutOfHiveEpisode(desk_id=desk_id, hive_id=self.hive.desk.id)
        for participant in state.episode.participants:
            self._check_member(participant.agent_id)
        state.check_consistent()
        return state

    def is_shown(self, state: DriverState, seat: str) -> bool:
        """Whether a seat holds open work and has seen the row that gave it."""
        open_at, seen = state.episode.open_at(seat), state.delivered_through.get(seat)
        if open_at is None:
            return False
        return not self.requires_delivery if seen is None else seen >= open_at

    def apply_committed(
        self, state: DriverState, row: CommittedUtterance, routing: BroadcastRouting | None = None
    ) -> Transition:
        """Fold one appended row. Folding the same row again changes nothing and asks for nothing.

        Only a broadcast needs ``routing``.
        """
        if receipt := state.receipts.get(row.sequence):
            if receipt != row:
                raise errors.DuplicateCommittedSequence(sequence=row.sequence)
            return Transition(state)
        if row.sequence <= state.freshness_floor:
            raise errors.StaleCommittedEvent(sequence=row.sequence, floor=state.freshness_floor)
        self._check_member(row.author_id)
        if self.is_shown(state, row.author_id):
            state = state.ran(row.author_id)
        state, actions = self._apply_utterance(state, row, routing)
        pending = state.episode.pending_ids
        folded = state.evolve(
            receipts={**state.receipts, row.sequence: row},
            revision=state.revision + 1,
            freshness_floor=row.sequence,
            pending_order=tuple(seat for seat in state.pending_order if seat in pending),
        )
        return Transition(folded, actions)

    def _apply_utterance(
        self, state: DriverState, row: CommittedUtterance, routing: BroadcastRouting | None
    ) -> Transition:
        author, said = row.author_id, row.utterance
        match said:
            case CompleteEpisode():
                return self._complete(state, author, row.sequence)
            case Broadcast():
                work = Handoff(from_=author, body=said.message, origin=row.sequence)
                return self._broadcast(state, work, routing)
            case Ask() | Dm():
                self._check_recipients(said.to)
                if isinstance(said, Ask):
                    state = _hold(state, author, said.to, row.sequence)
                else:
                    state = _lift_holds(state, author, said.to)
                return Transition(state, (DeliverDm(to=said.to, message=said.message),))
        return Transition(state)

    def _complete(self, state: DriverState, seat: str, at: int) -> Transition:
        open_at = state.episode.open_at(seat)
        if open_at is None:
            return Transition(state)
        if waiting_on := state.ledger.awaiting(seat):
            raise errors.AwaitingReply(agent_id=seat, waiting_on=list(waiting_on))
        if not self.is_shown(state, seat):
            raise errors.UndeliveredAssignment(agent_id=seat, assigned_at=open_at)
        return _close_and_take_next(state, seat, at)

    def _broadcast(
        self, state: DriverState, work: Handoff, routing: BroadcastRouting | None
    ) -> Transition:
        if routing is None:
            raise errors.MissingBroadcastRouting()
        author = work.from_
        state = self._charge(state, author)
        plan = plan_broadcast(self.hive, state, author, work.body, routing, self.round_width)
        recipients = tuple(plan.responder_ids) if plan else ()
        takers = tuple(seat for seat in recipients if self._has_room(state, seat))
        for seat in takers:
            state = _hand_to(state, seat, work)
        order = tuple(dict.fromkeys((*state.pending_order, *recipients)))
        state = state.evolve(pending_order=order)
        if plan is None or not takers:
            return Transition(state.owing_turn(author))
        run = RunAgents(agent_ids=takers, plan=plan)
        if not self.is_shown(state, author) or state.ledger.awaiting(author):
            return Transition(state, (run,))
        state, handed = _close_and_take_next(state, author, work.origin)
        return Transition(state, (run, *handed))

    def _charge(self, state: DriverState, seat: str) -> DriverState:
        # Closed work is charged too, or a seat could broadcast without end after completing.
        assigned_at = state.episode.participant(seat).latest.assigned_at
        budget = self.broadcast_budget
        if budget is not None and state.ledger.broadcasts(seat, assigned_at) >= budget:
            raise errors.BudgetSpent(agent_id=seat, budget=budget)
        return state.evolve(ledger=state.ledger.charged(seat, assigned_at))

    def _has_room(self, state: DriverState, seat: str) -> bool:
        return len(state.ledger.queue(seat)) < (self.queue_depth or self.round_width)

    def _check_member(self, agent_id: str) -> None:
        if agent_id not in self.hive:
            raise errors.OutOfHiveParticipant(agent_id=agent_id)

    def _check_recipients(self, to: tuple[str, ...]) -> None:
        if not to:
            raise errors.EmptyDmRecipients()
        for seat in to:
            if seat not in self.hive:
                raise errors.UnknownDmRecipient(agent_id=seat)
        if repeat := first_repeat(to):
            raise errors.DuplicateDmRecipient(agent_id=repeat)
        if len(to) > self.round_width:
            raise errors.DmTooWide(recipients=len(to), round_width=self.round_width)


def _hold(state: DriverState, asker: str, askees: tuple[str, ...], at: int) -> DriverState:
    holds = state.ledger.outstanding_asks.get(asker, {}) | dict.fromkeys(askees, at)
    return state.evolve(ledger=state.ledger.with_holds(asker, holds))


def _lift_holds(state: DriverState, askee: str, askers: tuple[str, ...]) -> DriverState:
    ledger = state.ledger
    for asker in askers:
        holds = ledger.outstanding_asks.get(asker, {})
        ledger = ledger.with_holds(asker, {seat: at for seat, at in holds.items() if seat != askee})
    return state.evolve(ledger=ledger)


def _hand_to(state: DriverState, seat: str, work: Handoff) -> DriverState:
    if state.episode.open_at(seat) is None:
        return state.evolve(episode=state.episode.apply_assignment([seat], work.origin))
    return state.evolve(ledger=state.ledger.with_queue(seat, (*state.ledger.queue(seat), work)))


def _close_and_take_next(state: DriverState, seat: str, at: int) -> Transition:
    episode = state.episode.apply_completion(seat, at)
    queue = state.ledger.queue(seat)
    if not queue:
        return Transition(state.evolve(episode=episode))
    state = state.evolve(
        episode=episode.apply_assignment([seat], at),
        ledger=state.ledger.with_queue(seat, queue[1:]),
    )
    return Transition(state, (DeliverHandoff(agent_id=seat, handoff=queue[0]),))
