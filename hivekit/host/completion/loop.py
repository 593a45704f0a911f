"""The loop that joins a Conductor, a runner and a journal."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Protocol

from hivekit.core.completion import (
    BroadcastRouting,
    Commit,
    CompletionDriver,
    Conductor,
    ConductorSnapshot,
    ConductPolicy,
    Door,
    EpisodeTools,
    Note,
    Report,
    Step,
    Turn,
    TurnWall,
)
from hivekit.host.bridge import check_abandoned
from hivekit.host.completion.journal import Journal, optional_methods
from hivekit.host.completion.reader import DeskReader
from hivekit.host.completion.turn import TurnEnd, TurnJob, TurnReport
from hivekit.host.progress import report_progress


class TurnRunner(Protocol):
    """Runs the turns of a wave."""

    def run(self, jobs: Sequence[TurnJob], tools: EpisodeTools) -> Sequence[TurnEnd]:
        """Run the jobs, perhaps at once, and give their ends in the jobs' order."""
        ...


def run_episode(
    journal: Journal,
    runner: TurnRunner,
    driver: CompletionDriver,
    routing: BroadcastRouting | None,
    policy: ConductPolicy | None,
    door: Door,
) -> Report:
    """Run an episode until it is finished, or until only parked seats could go on.

    ``Stalled`` and ``TurnWall`` are raised, and so is any error of the journal.

    >>> report = run_episode(journal, HostedRunner(agents), driver, None, None, door)
    """
    loop = EpisodeLoop(journal, runner, Conductor.open(driver, routing, policy, door))
    loop.checkpoint()
    return loop.run()


def resume_episode(
    journal: Journal,
    runner: TurnRunner,
    driver: CompletionDriver,
    routing: BroadcastRouting | None,
    policy: ConductPolicy | None,
    snapshot: ConductorSnapshot | Mapping[str, Any],
) -> Report:
    """Go on from the journal's last checkpoint, as :func:`run_episode` would have.

    >>> report = resume_episode(journal, HostedRunner(agents), driver, None, None, snapshot)
    """
    return EpisodeLoop(journal, runner, Conductor.resume(driver, routing, policy, snapshot)).run()


class EpisodeLoop:
    """One episode, a wave at a time."""

    def __init__(self, journal: Journal, runner: TurnRunner, conductor: Conductor) -> None:
        self.conductor = conductor
        self.waiting = False
        """Whether the last wave found nobody to run and nobody released."""
        self._journal = journal
        self._host = optional_methods(journal)
        self._runner = runner
        self._reader = DeskReader(journal.log, conductor.conversation, conductor.opened_at)
        self._tools = EpisodeTools(conductor.members, conductor.driver.round_width)

    def run(self) -> Report:
        self.drain()
        while not (self.conductor.finished or self.waiting):
            self.report_progress()
            self.play_wave()
        return self.conductor.report

    def report_progress(self) -> None:
        check_abandoned()
        report, wall = self.conductor.report, self.conductor.policy.turn_wall
        report_progress(f"Wave {report.waves + 1}", min(report.turns, wall), wall)

    def play_wave(self) -> list[Turn]:
        """Run and settle one wave, and give its turns."""
        conductor = self.conductor
        for step in conductor.begin_wave():
            self._perform(step)
        turns = conductor.turns()
        self.waiting = False
        if turns:
            self._run_turns(turns)
            self.checkpoint()
        elif conductor.parked:
            self._release()
        self.drain()
        return turns

    def drain(self) -> None:
        """Append what the wave in progress still has to say."""
        try:
            while (step := self.conductor.step()) is not None:
                self._perform(step)
        except TurnWall:
            self.checkpoint()
            raise
        self.checkpoint()

    def checkpoint(self) -> None:
        if snapshot := self.conductor.snapshot():
            self._host.checkpoint(snapshot)

    def _perform(self, step: Step) -> None:
        if isinstance(step, Commit):
            self.conductor.committed(self._journal.commit(step))
            self.checkpoint()
        elif isinstance(step, Note):
            self._journal.note(step)
        else:
            self._host.event(step)

    def _release(self) -> None:
        parked = self.conductor.parked
        released = set(self._host.released(parked))
        for seat in parked:
            if seat in released:
                self.conductor.resume_seat(seat)
        self.waiting = self.conductor.parked == parked
        if not self.waiting:
            self.checkpoint()

    def _run_turns(self, turns: Sequence[Turn]) -> None:
        self._reader.catch_up()
        first = self.conductor.report.turns + 1
        jobs = [self._open(turn, number) for number, turn in enumerate(turns, first)]
        ends = self._runner.run(jobs, self._tools)
        for turn, job, end in zip(turns, jobs, ends, strict=True):
            self._tools.clear(turn.seat)
            calls = tuple(self._tools.drain(turn.seat))
            refusals = tuple(self._tools.drain_refusals(turn.seat))
            if end.status == "parked":
                self.conductor.record_parked(turn, calls)
            else:
                self.conductor.record(turn, calls)
            self._host.turn_done(TurnReport(job=job, end=end, calls=calls, refusals=refusals))

    def _open(self, turn: Turn, number: int) -> TurnJob:
        seat, thread, reader = turn.seat, turn.thread, self._reader
        here = self.conductor.conversation.model_copy(update={"thread_root": thread})
        others = (other for other in self._host.channels(seat) if not other.equivalent_to(here))
        brief = self.conductor.open_turn(
            turn,
            reader.latest,
            reader.channel(seat, thread, turn.since),
            partial(reader.channel, seat),
        ).evolve(
            elsewhere=tuple(reader.elsewhere(seat, others)),
            names={member: self._host.display_name(member) for member in self.conductor.members},
        )
        self._tools.register(seat, brief.chat, brief.parent)
        self._tools.window(seat, reader.window(seat, thread))
        self._tools.awaiting(seat, brief.awaiting)
        return TurnJob(
            number=number,
            wave=self.conductor.report.waves,
            opened_at=self.conductor.opened_at,
            brief=brief,
            task=reader.text(self.conductor.opened_at),
            request=self._host.compose(seat, brief),
            history=tuple(reader.history(seat, thread, turn.since)),
            work=brief.handed.body if brief.handed else reader.text(brief.assignment),
        )
