"""Moving a stored completion on, and turning whatever stops it into an outcome."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal

from hivekit.core.completion import Conductor, Door, Stalled, TurnWall
from hivekit.core.errors import InputError
from hivekit.core.values import Value
from hivekit.host.completion.gate import ToolGate
from hivekit.host.completion.hosted import Agent, AgentTurn, HostedRunner
from hivekit.host.completion.loop import EpisodeLoop
from hivekit.host.completion.position import FINAL, Ending, Outcome, Position
from hivekit.host.completion.record import CompletionRecord
from hivekit.host.completion.routers import RouterStopped, broadcast_routing
from hivekit.host.completion.setup import DESK_ID
from hivekit.host.completion.stored import StoreJournal
from hivekit.host.completion.turn import TurnEnd
from hivekit.host.events import Lifecycle
from hivekit.host.limits import LimitReached
from hivekit.host.models import ModelError
from hivekit.host.routers.arguments import RouterLike
from hivekit.host.runs import fingerprint_parts, seat_parts
from hivekit.host.seats.turn import paragraphs
from hivekit.host.spending import Meter
from hivekit.host.store import TurnRecord


class PlayedWave(Value):
    """A wave after which the completion goes on."""

    step: Literal["wave"] = "wave"
    number: int
    seats: tuple[str, ...]
    """Who had a turn. Nobody has in a wave that only releases seats or ends conversations."""


@dataclass(frozen=True, kw_only=True)
class LiveParts:
    """What a completion is given afresh each time that it is opened."""

    agents: Mapping[str, Agent]
    gate: ToolGate
    router: RouterLike
    reasoning: RouterLike
    timeout: float | None

    def named(self) -> dict[str, object]:
        """Whatever the answer depends on, each part under the name that a message would use."""
        tools = {
            f"the tool {name!r} of {seat}": (tool.function, tool.description, tool.effect)
            for seat in self.agents
            for name, tool in self.gate.tools_of(seat).items()
        }
        routers = {"the router": self.router, "the reasoning router": self.reasoning}
        rules = self.gate.approvals.policy.model_dump_json(exclude_defaults=True) if tools else None
        return seat_parts(self.agents) | tools | routers | {"the approval policy": rules}


class Driver:
    """Plays waves from the store's checkpoint. After an exception, call :meth:`catch_up`."""

    def __init__(
        self, record: CompletionRecord, parts: LiveParts, meter: Meter, life: Lifecycle
    ) -> None:
        self._record = record
        self._setup = record.setup
        self._parts = parts
        self._meter = meter
        self._life = life
        self._runner = _StoredRunner(
            parts.agents,
            gate=parts.gate,
            wrap_turn=self._charging,
            timeout=parts.timeout,
            lifecycle=life,
        )
        self._runner.preface = record.setup.preface
        self._routing = broadcast_routing(self._setup, parts.router, parts.reasoning, parts.timeout)
        self._journal: StoreJournal
        self._loop: EpisodeLoop | None = None
        """None unless it stands between waves, at the journal's checkpoint."""
        self.catch_up()

    @property
    def exception(self) -> BaseException | None:
        """What the latest turn to fail raised."""
        return self._runner.exception

    def catch_up(self) -> None:
        """Take up the latest checkpoint, whoever wrote it."""
        if self._loop and self._journal.is_current:
            return
        record = self._record
        self._journal = StoreJournal(record.store, record.run, DESK_ID, gate=self._parts.gate)
        self._loop = None

    @property
    def position(self) -> Position:
        assert self._journal.position is not None
        return self._journal.position

    def begin(self) -> None:
        """Append the task and write the first checkpoint, unless that was done before."""
        setup = self._setup
        if self._journal.position is None:
            door = Door(
                chat=DESK_ID,
                desk_name=setup.desk.name,
                members=setup.seats,
                starters=setup.starters,
                opened_at=self._journal.task(setup.task),
            )
            self._save(Conductor.open(setup.driver(), self._routing, setup.policy, door))

    def advance(self) -> PlayedWave | Outcome:
        """Play one wave, or give the outcome if there is none to play."""
        outcome = self.position.outcome
        if outcome and self.position.has_ended:
            return outcome
        if self._life.cancelled:
            return self._stop("cancelled", "The completion was cancelled.")
        try:
            return self._play_wave()
        except Stalled as stall:
            return self._stop("stalled", self._explain(stall))
        except TurnWall as wall:
            return self._stop("turn_wall", str(wall))
        except LimitReached as limit:
            return self._stop("limit", str(limit))
        except ModelError as outage:
            return self._stop("error", str(outage))

    def reopen(self, text: str) -> None:
        """Give a hook's text to the first starter as new work."""
        conductor = self._resume()
        conductor.assign(self._setup.starters[0], self._journal.task(text))
        self._save(conductor)

    def release(self, seat: str) -> None:
        """Let a parked seat go on."""
        conductor = self._resume()
        if seat not in conductor.parked:
            parked = ", ".join(conductor.parked) or "nobody"
            raise InputError(f"{seat!r} is not parked. Parked now: {parked}.")
        if waiting := self._parts.gate.approvals.pending(seat):
            raise InputError(
                f"{seat} waits for approval {waiting[0].id}. "
                f"Answer it with approvals.answer({waiting[0].id}, allow=...), then run again."
            )
        if not self.position.has_ended:
            self._parts.gate.released([seat])
            conductor.resume_seat(seat)
            self._save(conductor)

    def _play_wave(self) -> PlayedWave | Outcome:
        # Taken out while it plays, so that a wave which an exception cuts off is not built upon.
        loop, self._loop = self._loop, None
        turns = []
        try:
            # Routers and approved tools call models outside any turn.
            with self._meter.charging(run=self._record.run.id, repeat=self._setup.repeat):
                if loop is None:
                    loop = EpisodeLoop(self._journal, self._runner, self._resume())
                    loop.drain()
                if not loop.conductor.finished:
                    loop.report_progress()
                    turns = loop.play_wave()
        except RouterStopped as stopped:
            raise stopped.cause from None
        self._loop = loop
        if loop.conductor.finished:
            return self._stop("completed", "Every seat has reported its work done.")
        if loop.waiting:
            return self._stop("parked", self._describe_parked())
        return PlayedWave(number=loop.conductor.report.waves, seats=tuple(t.seat for t in turns))

    def _resume(self) -> Conductor:
        setup = self._setup
        return Conductor.resume(setup.driver(), self._routing, setup.policy, self.position.snapshot)

    def _save(self, conductor: Conductor) -> None:
        if snapshot := conductor.snapshot():
            self._journal.checkpoint(snapshot)
        self._loop = None

    def _stop(self, step: Ending, reason: str) -> Outcome:
        snapshot = self.position.snapshot
        answer = self._record.answer(snapshot)
        outcome = Outcome(step=step, reason=reason, answer=answer, report=snapshot.report)
        played_by = fingerprint_parts(self._parts.named()) if step in FINAL else None
        self._journal.stop(outcome, played_by)
        self._loop = None
        return outcome

    def _describe_parked(self) -> str:
        def wait_of(seat: str) -> str:
            for asked in self._parts.gate.approvals.pending(seat):
                return (
                    f"{seat} waits for {asked.who} to answer approval {asked.id} "
                    f"({asked.action.verb})."
                )
            return f"{seat} is parked until release({seat!r})."

        return " ".join(map(wait_of, self.position.snapshot.parked))

    def _explain(self, stall: Stalled) -> str:
        last = {turn.seat: turn for turn in self._record.run.turns(prompts=False)}
        idle = f"The work of {', '.join(stall.seats)} stayed open, even after a reminder."
        return " ".join([idle, *(_what_went_wrong(last[seat]) for seat in stall.seats)])

    def _charging(self, turn: AgentTurn) -> AbstractContextManager[object]:
        return self._meter.charging(
            run=self._record.run.id,
            turn=turn.number,
            seat=turn.seat,
            repeat=self._setup.repeat,
            sample=turn.brief.turns_ended,
        )


def _what_went_wrong(turn: TurnRecord) -> str:
    lead = f"The last turn of {turn.seat}"
    if turn.status == "error":
        return f"{lead} failed: {turn.error}"
    if refusals := turn.detail["refusals"]:
        return f"{lead} had a call to {refusals[-1]['tool']} refused: {refusals[-1]['reason']}"
    if turn.text:
        return f"{lead} gave prose, but only tool calls such as complete_episode count."
    return f"{lead} closed nothing."


class _StoredRunner(HostedRunner):
    """Leaves a wave unrecorded if a model's server failed, so that no seat is blamed for it."""

    exception: BaseException | None = None
    preface = ""

    def _preface(self, seat: str) -> str:
        return paragraphs(self.preface, super()._preface(seat))

    def _play_all(self, turns: Sequence[AgentTurn]) -> list[TurnEnd]:
        ends = super()._play_all(turns)
        for end in ends:
            self.exception = end.error or self.exception
            if isinstance(end.error, ModelError) and end.error.kind != "context_overflow":
                raise end.error
        return ends
