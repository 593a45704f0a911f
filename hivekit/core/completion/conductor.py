"""The Conductor: who runs in each wave, and in what order their rows reach the journal."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

from hivekit.core.completion import errors, notes
from hivekit.core.completion.brief import EpisodeBrief, write_brief
from hivekit.core.completion.driver import CompletionDriver
from hivekit.core.completion.events import SeatEvent
from hivekit.core.completion.fold import CompletionState
from hivekit.core.completion.placement import BroadcastRouting
from hivekit.core.completion.policy import ConductPolicy
from hivekit.core.completion.settling import Settler
from hivekit.core.completion.snapshot import ConductorSnapshot, Wave, check_version
from hivekit.core.completion.state import without
from hivekit.core.completion.steps import Commit, Door, Note, Report, Step, ThreadChannel, Turn
from hivekit.core.completion.utterances import Ask, CompleteEpisode, Dm, Post, Utterance
from hivekit.core.transcript import Conversation, SessionMessage


class Conductor:
    """Runs one episode in waves, for a host that owns the agents and the journal.

    A wave is :meth:`begin_wave`, :meth:`turns`, :meth:`open_turn` for each turn, :meth:`record`
    for each in the order proposed, then :meth:`step` until it gives None. Build one with
    :meth:`open` or :meth:`resume`.
    """

    def __init__(
        self,
        driver: CompletionDriver,
        routing: BroadcastRouting | None,
        policy: ConductPolicy | None,
        snapshot: ConductorSnapshot,
    ) -> None:
        self.driver = replace(driver, requires_delivery=True)
        self.policy = policy or ConductPolicy()
        self._settler = Settler(self.driver, routing or BroadcastRouting(), self.policy)
        self._now = snapshot
        self._outstanding: Commit | None = None
        self._running: set[str] = set()

    @classmethod
    def open(
        cls,
        driver: CompletionDriver,
        routing: BroadcastRouting | None,
        policy: ConductPolicy | None,
        door: Door,
    ) -> Self:
        """Start an episode in which the door's starters hold the task."""
        if not door.starters:
            raise errors.NoStarters()
        for seat in door.starters:
            if seat not in door.members:
                raise errors.UnknownStarter(seat=seat, members=list(door.members))
        desk = Conversation(desk_id=door.chat, desk_name=door.desk_name)
        episode = CompletionState.opened(desk, door.opened_at, door.members)
        state = driver.start(episode.started_by(door.starters))
        return cls(driver, routing, policy, ConductorSnapshot(desk=state))

    @classmethod
    def resume(
        cls,
        driver: CompletionDriver,
        routing: BroadcastRouting | None,
        policy: ConductPolicy | None,
        snapshot: ConductorSnapshot | Mapping[str, Any],
    ) -> Self:
        """Go on from a snapshot, or from its parsed JSON. Call :meth:`step` first."""
        if not isinstance(snapshot, ConductorSnapshot):
            check_version(snapshot.get("version"))
            snapshot = ConductorSnapshot.model_validate(snapshot)
        snapshot.check(driver)
        return cls(driver, routing, policy, snapshot)

    @property
    def finished(self) -> bool:
        """Whether all work is closed, with no conversation, parked seat or row left over."""
        return self._now.finished and self._outstanding is None

    @property
    def parked(self) -> tuple[str, ...]:
        return tuple(self._now.parked)

    @property
    def report(self) -> Report:
        return self._now.report

    @property
    def conversation(self) -> Conversation:
        """The desk that the episode runs on."""
        return self._now.desk.episode.conversation

    @property
    def opened_at(self) -> int:
        """The task's row."""
        return self._now.desk.episode.watermark

    @property
    def members(self) -> tuple[str, ...]:
        return tuple(one.agent_id for one in self._now.desk.episode.participants)

    def snapshot(self) -> ConductorSnapshot | None:
        """The state to store. None while a commit is unreported or a turn is unrecorded."""
        return None if self._outstanding or self._running else self._now

    def begin_wave(self) -> list[Step]:
        """Count a wave, and nudge each stalled seat once for its assignment."""
        self._check_between_waves()
        self._check_wall()
        now = self._now.evolve(wave=Wave(), waves=self._now.waves + 1)
        for seat in now.desk.stalled:
            open_at = now.desk.episode.open_at(seat)
            excused = seat in now.parked or now.desk.ledger.awaiting(seat)
            if not excused and now.nudged.get(seat) != open_at:
                now = now.evolve(nudged={**now.nudged, seat: open_at}).owing_turn(seat, None)
                now = now.telling(SeatEvent(kind="nudged", seat=seat), notes.nudge(seat))
        self._now = now.evolve(outbox=())
        return [self._keyed(step) for step in now.outbox]

    def turns(self) -> list[Turn]:
        """The turns of this wave: conversations by age, then the desk, one turn a seat.

        The last wave is cut short at the wall. With nobody due, it waits for parked seats, or else
        forces the open conversations to end, or else raises :class:`Stalled`.
        """
        now = self._now
        chosen: dict[str, Turn] = {}
        for thread in (*sorted(now.conversations), None):
            due = [s for s in now.channel(thread).due if s not in now.parked and s not in chosen]
            chosen |= {s: _propose(now, s, thread) for s in due[: self.driver.round_width]}
        if chosen or now.parked or now.finished:
            return list(chosen.values())[: self._turns_left]
        if not now.conversations:
            raise errors.Stalled(seats=list(now.desk.stalled))
        self._now = now.evolve(wave=(now.wave or Wave()).evolve(forced=True))
        return []

    def open_turn(
        self,
        turn: Turn,
        latest: int,
        new_rows: Sequence[SessionMessage] = (),
        transcript: Callable[[int], Sequence[SessionMessage]] = lambda root: (),
    ) -> EpisodeBrief:
        """Mark a seat as shown everything up to row ``latest``, and give its brief.

        ``new_rows`` are the rows of its channel after ``turn.since`` that it may read, and
        ``transcript(root)`` gives those of one of its conversations.
        """
        now, seat, thread = self._now, turn.seat, turn.thread
        brief = write_brief(now, turn, new_rows, transcript)
        now = now.with_channel(thread, now.channel(thread).delivered(seat, latest).ran(seat))
        if thread is None:
            now = now.evolve(cursors={**now.cursors, seat: len(now.concluded)})
        else:
            talk = now.conversations[thread]
            now = now.with_conversation(talk.evolve(turns=talk.turns + 1))
        self._now = now
        self._running.add(seat)
        return brief

    def record(self, turn: Turn, calls: Iterable[Utterance]) -> None:
        """Count a turn that ended, even in failure, and queue its accepted calls."""
        now, seat, thread = self._now, turn.seat, turn.thread
        wave = _with_calls(now.wave or Wave(), turn, calls)
        if thread is not None:
            wave = wave.evolve(ran_in_threads=(*wave.ran_in_threads, (seat, thread)))
        self._now = now.with_channel(thread, now.channel(thread).turn_ended(seat))
        self._count(turn, wave)

    def record_parked(self, turn: Turn, calls: Iterable[Utterance]) -> None:
        """Count a turn that stopped on an approval. The seat rests until :meth:`resume_seat`."""
        self._count(turn, _with_calls(self._now.wave or Wave(), turn, calls))
        now = self._now.evolve(parked={**self._now.parked, turn.seat: turn.thread})
        self._now = now.telling(SeatEvent(kind="parked", seat=turn.seat, thread=turn.thread))

    def resume_seat(self, seat: str) -> None:
        """Owe a parked seat a turn where it parked, or on the desk if that thread has ended."""
        now = self._now
        if seat not in now.parked:
            return
        thread = now.parked[seat] if now.parked[seat] in now.conversations else None
        now = now.evolve(parked=without(now.parked, seat)).owing_turn(seat, thread)
        self._now = now.telling(SeatEvent(kind="resumed", seat=seat, thread=thread))

    def assign(self, seat: str, at: int) -> None:
        """Between waves, make the host's own row ``at`` new work for a seat, under a fresh wall.

        A seat that still holds work is owed a turn, in which it reads the row.
        """
        self._check_between_waves()
        now, desk = self._now, self._now.desk
        if at <= desk.freshness_floor:
            raise errors.StaleCommittedEvent(sequence=at, floor=desk.freshness_floor)
        if desk.episode.open_at(seat) is None:
            episode = desk.episode.apply_assignment([seat], at)
            desk = desk.evolve(episode=episode, freshness_floor=at)
            now = now.evolve(desk=desk, handed=without(now.handed, seat))
        self._now = now.owing_turn(seat, None).evolve(wall_from=now.turns)

    def step(self) -> Step | None:
        """The next note, commit or event, or None once the wave is drained.

        A wave that reaches the wall unfinished is drained, and then raises :class:`TurnWall`.
        """
        if self._outstanding:
            raise errors.CommitOutstanding()
        if self._running:
            raise errors.TurnsOutstanding(seats=sorted(self._running))
        in_wave = self._now.wave is not None
        self._now, step = self._settler.next_step(self._now)
        if step is None:
            if in_wave and not self.finished:
                self._check_wall()
            return None
        step = self._keyed(step)
        if isinstance(step, Commit):
            self._outstanding = step
        return step

    def committed(self, sequence: int) -> None:
        """Report the row that the last commit became. If this raises, it stays outstanding."""
        if self._outstanding is None:
            raise errors.NoCommitOutstanding()
        self._now = self._settler.fold(self._now, self._outstanding, sequence)
        self._outstanding = None

    def _count(self, turn: Turn, wave: Wave) -> None:
        self._now = self._now.evolve(wave=wave, turns=self._now.turns + 1)
        self._running.discard(turn.seat)

    def _keyed(self, step: Step) -> Step:
        if not isinstance(step, Note | Commit):
            return step
        now = self._now = self._now.evolve(keys=self._now.keys + 1)
        return step.evolve(key=f"{now.chat}:{self.opened_at}:{now.keys}")

    def _check_between_waves(self) -> None:
        if self._now.wave is not None or self._outstanding or self._running:
            raise errors.WaveInProgress()

    @property
    def _turns_left(self) -> int:
        return max(0, self._now.wall_from + self.policy.turn_wall - self._now.turns)

    def _check_wall(self) -> None:
        if not self._turns_left:
            raise errors.TurnWall(wall=self.policy.turn_wall)


def _propose(now: ConductorSnapshot, seat: str, thread: int | None) -> Turn:
    seen = now.channel(thread).delivered_through
    if thread is None:
        return Turn(seat=seat, since=seen.get(seat))
    talk = now.conversations[thread]
    channel = ThreadChannel(root=thread, others=talk.others(seat), opened_it=seat == talk.asker)
    return Turn(seat=seat, channel=channel, since=seen.get(seat, thread - 1))


def _with_calls(wave: Wave, turn: Turn, calls: Iterable[Utterance]) -> Wave:
    """Posts and answers stay in a thread, its dms are dropped, and all else goes to the desk."""
    root = turn.thread
    for said in calls:
        commit = Commit(author=turn.seat, utterance=said, conversation=root, purpose="desk")
        if root is not None and isinstance(said, Post | CompleteEpisode):
            commit = commit.evolve(thread=root, purpose="thread")
            wave = wave.evolve(thread_rows=(*wave.thread_rows, commit))
        elif root is None or not isinstance(said, Dm):
            commit = commit.evolve(only_for=said.to if isinstance(said, Ask | Dm) else ())
            wave = wave.evolve(desk_rows=(*wave.desk_rows, commit))
    return wave
