"""Settling a wave: which row comes next, and what follows once it is appended.

The order is fixed, so that the journal never depends on which turn finished first: thread rows,
reminders to silent askees, desk rows, then the conclusions of conversations that are over.
"""

from dataclasses import dataclass

from hivekit.core.completion import errors, notes
from hivekit.core.completion.driver import CompletionDriver, DeliverHandoff, RunAgents, Transition
from hivekit.core.completion.driver_state import Handoff
from hivekit.core.completion.events import (
    Asked,
    BroadcastEvent,
    BroadcastPlaced,
    Concluded,
    HandedOff,
    Refused,
    SeatEvent,
    Why,
)
from hivekit.core.completion.fold import CompletionState
from hivekit.core.completion.placement import BroadcastRouting
from hivekit.core.completion.policy import ConductPolicy
from hivekit.core.completion.snapshot import (
    ConcludedConversation,
    ConductorSnapshot,
    OpenConversation,
    Wave,
)
from hivekit.core.completion.state import without
from hivekit.core.completion.steps import Commit, Step
from hivekit.core.completion.utterances import Ask, Broadcast, CommittedUtterance
from hivekit.core.routing import RoutingPlan


@dataclass(frozen=True)
class Settler:
    """Pure steps from one snapshot to the next."""

    driver: CompletionDriver
    routing: BroadcastRouting
    policy: ConductPolicy

    def next_step(self, now: ConductorSnapshot) -> tuple[ConductorSnapshot, Step | None]:
        """The next step, and the snapshot without it. With no step left, the wave is closed."""
        wave = now.wave
        if now.outbox:
            return now.evolve(outbox=now.outbox[1:]), now.outbox[0]
        if wave is None:
            return now, None
        if rows := wave.thread_rows:
            return now.evolve(wave=wave.evolve(thread_rows=rows[1:])), _in_private(now, rows[0])
        if wave.ran_in_threads:
            return self.next_step(self._remind_silent_askees(now, wave))
        if rows := wave.desk_rows:
            return now.evolve(wave=wave.evolve(desk_rows=rows[1:])), rows[0]
        for root, talk in sorted(now.conversations.items()):
            if wave.forced or self._is_over(talk):
                askee, forced = talk.askees[talk.told], not talk.state.quiescent
                return now, notes.conclusion(askee, talk.asker, root, forced=forced)
        return now.evolve(wave=None), None

    def fold(self, now: ConductorSnapshot, commit: Commit, sequence: int) -> ConductorSnapshot:
        """The snapshot once ``commit`` is the row ``sequence``."""
        seat, thread = commit.author, commit.thread
        row = CommittedUtterance(author_id=seat, sequence=sequence, utterance=commit.utterance)
        try:
            done = self.driver.apply_committed(now.channel(thread), row, self.routing)
        except errors.AwaitingReply as fault:
            why = Why(kind="awaiting_reply", waiting_on=tuple(fault.waiting_on))
            return _refuse(now, row, why)
        except errors.UndeliveredAssignment as fault:
            if thread is None:
                return _refuse(now, row, Why(kind="undelivered", assigned_at=fault.assigned_at))
            why = Why(kind="not_yet_shown")
            return now.telling(Refused(seat=seat, thread=thread, why=why, at=sequence))
        except errors.BudgetSpent:
            return _discharge(now, row)
        if thread is not None:
            return now.with_channel(thread, done.state)
        if isinstance(row.utterance, Broadcast):
            return _follow_broadcast(now, row, done)
        now = _deliver_handoffs(now.evolve(desk=done.state), done)
        if isinstance(row.utterance, Ask):
            return self._open_conversation(now, seat, row.utterance.to, sequence)
        if commit.purpose == "conclusion" and commit.conversation is not None:
            return _count_conclusion(now, now.conversations[commit.conversation], sequence)
        return now

    def _is_over(self, talk: OpenConversation) -> bool:
        at_wall = talk.turns >= self.policy.child_turn_wall * len(talk.askees)
        return talk.state.quiescent or at_wall or talk.told > 0

    def _remind_silent_askees(self, now: ConductorSnapshot, wave: Wave) -> ConductorSnapshot:
        for seat, root in wave.ran_in_threads:
            talk = now.conversations[root]
            answered = talk.state.episode.open_at(seat) is None
            if answered or seat in talk.nudged or wave.forced or self._is_over(talk):
                continue
            now = now.with_conversation(talk.evolve(nudged=(*talk.nudged, seat)))
            now = now.owing_turn(seat, root).telling(
                notes.answer_due(seat, talk.asker, root),
                SeatEvent(kind="nudged", seat=seat, thread=root),
            )
        return now.evolve(wave=wave.evolve(ran_in_threads=()))

    def _open_conversation(
        self, now: ConductorSnapshot, asker: str, askees: tuple[str, ...], root: int
    ) -> ConductorSnapshot:
        thread = now.desk.episode.conversation.model_copy(update={"thread_root": root})
        state = self.driver.start(CompletionState.opened(thread, root, askees))
        talk = OpenConversation(root=root, asker=asker, askees=askees, state=state)
        return now.with_conversation(talk).telling(Asked(seat=asker, askees=askees, root=root))


def _in_private(now: ConductorSnapshot, commit: Commit) -> Commit:
    """A row of a conversation is for its asker and askees alone."""
    assert commit.thread is not None
    return commit.evolve(only_for=now.conversations[commit.thread].others(commit.author))


def _refuse(now: ConductorSnapshot, row: CommittedUtterance, why: Why) -> ConductorSnapshot:
    seat = row.author_id
    return now.telling(notes.not_completed(seat, why), Refused(seat=seat, why=why, at=row.sequence))


def _discharge(now: ConductorSnapshot, row: CommittedUtterance) -> ConductorSnapshot:
    wave = now.wave or Wave()
    wave = wave.evolve(desk_rows=(notes.discharge(row.author_id), *wave.desk_rows))
    event = BroadcastEvent(kind="discharged", seat=row.author_id, at=row.sequence)
    return now.evolve(wave=wave, discharged=now.discharged + 1).telling(event)


def _follow_broadcast(
    before: ConductorSnapshot, row: CommittedUtterance, done: Transition
) -> ConductorSnapshot:
    seat, at = row.author_id, row.sequence
    now = before.evolve(desk=done.state)
    run = next((action for action in done.actions if isinstance(action, RunAgents)), None)
    if run is None:
        event = BroadcastEvent(kind="unplaced", seat=seat, at=at)
        return now.telling(event, notes.unplaced(seat, at))
    work = Handoff(from_=seat, body=row.utterance.message, origin=at)
    assigned = [taker for taker in run.agent_ids if now.desk.episode.open_at(taker) == at]
    now = now.evolve(handed=now.handed | dict.fromkeys(assigned, work))
    routed_by = _routed_by(run.plan)
    now = now.telling(BroadcastPlaced(seat=seat, to=run.agent_ids, at=at, routed_by=routed_by))
    now = _deliver_handoffs(now, done)
    if before.desk.episode.open_at(seat) is not None and now.desk.episode.open_at(seat) is None:
        return now.telling(BroadcastEvent(kind="completed_by_broadcast", seat=seat, at=at))
    return now


def _routed_by(plan: RoutingPlan) -> str:
    if plan.kind != "fallback":
        return "router"
    absent = plan.reason == "provider_unavailable" and not plan.attempts
    return "no_router" if absent else plan.reason


def _deliver_handoffs(now: ConductorSnapshot, done: Transition) -> ConductorSnapshot:
    for action in done.actions:
        if isinstance(action, DeliverHandoff):
            seat, work = action.agent_id, action.handoff
            now = now.evolve(handed={**now.handed, seat: work}).telling(
                HandedOff(to=seat, from_=work.from_, origin=work.origin), notes.handoff(seat, work)
            )
    return now


def _count_conclusion(now: ConductorSnapshot, talk: OpenConversation, at: int) -> ConductorSnapshot:
    if talk.told + 1 < len(talk.askees):
        return now.with_conversation(talk.evolve(told=talk.told + 1))
    ended = ConcludedConversation(
        root=talk.root, asker=talk.asker, askees=talk.askees, forced=not talk.state.quiescent
    )
    now = now.evolve(
        conversations=without(now.conversations, talk.root), concluded=(*now.concluded, ended)
    )
    return now.telling(Concluded(**dict(ended), at=at))
