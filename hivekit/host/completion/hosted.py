"""Running agents that the user builds."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

from hivekit.core.completion import EpisodeBrief, EpisodeTools, UnknownBoundAgent
from hivekit.core.transcript import SessionMessage, agent_id, render_messages
from hivekit.host.bridge import call, gather
from hivekit.host.completion.gate import ToolGate
from hivekit.host.completion.seat_tools import SeatTools, attempt_of, check_no_clash
from hivekit.host.completion.turn import Park, TurnEnd, TurnJob, Usage, emitter
from hivekit.host.events import Lifecycle, render_context
from hivekit.host.seats.asking import NOT_THE_SEATS_FAULT, call_within_limits, describe
from hivekit.host.seats.turn import paragraphs

TURN_TIMEOUT = 300.0


@dataclass(frozen=True, kw_only=True, repr=False)
class AgentTurn:
    """What an agent is given. It acts through ``tools``; what it returns is only kept as prose."""

    seat: str
    number: int
    """From 1 within the episode."""
    task: str
    """The text that opened the episode."""
    work: str
    """The text of the open work: the task, a hand-over or, in a conversation, the question."""
    request: str
    """The brief in words: what is new, and what to do now."""
    brief: EpisodeBrief
    preface: str = ""
    """What never changes for this seat, such as the team's task and roles."""
    only_waits: bool = False
    """Whether it awaits an answer, and has been told nothing since it asked."""
    persona: str
    history: tuple[SessionMessage, ...]
    """Up to 30 rows that the seat saw in earlier turns, oldest first."""
    tools: SeatTools
    usage: Usage = field(default_factory=Usage)

    @property
    def asked_by(self) -> str | None:
        """The seat whose question this turn is to answer. None on the desk."""
        channel = self.brief.channel
        return channel.others[0] if channel.kind == "thread" else None

    @property
    def answers(self) -> dict[str, str]:
        """Each askee's last word in those of this seat's questions that the brief shows ended."""
        return {
            author: row.content
            for talk in self.brief.conversations
            if talk.concluded and talk.asker == self.seat
            for row in talk.rows
            if (author := agent_id(row.author)) and author in talk.askees
        }

    @property
    def messages(self) -> tuple[SessionMessage, ...]:
        """The history, then the channel's new rows."""
        return (*self.history, *self.brief.new_rows)

    @property
    def prompt(self) -> str:
        """The preface, the history and the request, as one text for a model."""
        earlier = render_messages(self.history)
        return paragraphs(
            self.preface, earlier and f"From your earlier turns:\n{earlier}", self.request
        )

    def __repr__(self) -> str:
        place = "on the desk" if self.asked_by is None else f"asked by {self.asked_by!r}"
        return f"<Turn {self.number} of {self.seat!r}, {place}>"


Agent = Callable[[AgentTurn], Any]


class HostedRunner:
    """Runs each turn of a wave at once, on the seat's sync or async function.

    An exception or a time-out fails the turn, and the episode goes on. ``gate`` serves the seats'
    own tools. ``tool_prefix`` goes before the names of the episode's tools, and ``withhold`` hides
    some. ``wrap_turn(turn)`` gives a context manager to run the agent in. ``after_turn(seat,
    usage)`` gives ``"parked"`` to park a seat whatever its agent did.
    """

    def __init__(
        self,
        agents: Mapping[str, Agent],
        *,
        gate: ToolGate | None = None,
        tool_prefix: str = "",
        withhold: Iterable[str] = (),
        persona: Callable[[str], str | None] | None = None,
        wrap_turn: Callable[[AgentTurn], AbstractContextManager[Any]] | None = None,
        after_turn: Callable[[str, Usage], Literal["done", "parked"] | None] | None = None,
        timeout: float | None = TURN_TIMEOUT,
        lifecycle: Lifecycle | None = None,
    ) -> None:
        for seat in agents:
            check_no_clash(list(gate.tools_of(seat)) if gate else [], tool_prefix)
        self.agents = dict(agents)
        self._gate = gate
        self._prefix = tool_prefix
        self._withheld = tuple(withhold)
        self._persona = persona
        self._wrap_turn = wrap_turn
        self._after_turn = after_turn
        self._timeout = timeout
        self._emit = emitter(lifecycle)

    def run(self, jobs: Sequence[TurnJob], tools: EpisodeTools) -> list[TurnEnd]:
        """Run the jobs at once, and give their ends in the jobs' order."""
        tools.withhold(self._withheld)
        turns = [self._begin(job, tools) for job in jobs]
        ends = self._play_all(turns)
        return [self._finish(turn, end) for turn, end in zip(turns, ends, strict=True)]

    def _play_all(self, turns: Sequence[AgentTurn]) -> list[TurnEnd]:
        ends: dict[int, TurnEnd] = {}
        started = time.perf_counter()
        running: Any = gather([partial(self._play, turn) for turn in turns], timeout=self._timeout)
        try:
            with closing(running):
                for index, said, error in running:
                    turns[index].tools.close()
                    ends[index] = _ending(turns[index], said, error, time.perf_counter() - started)
        finally:
            for turn in turns:
                turn.tools.close()
        return [ends[index] for index in range(len(turns))]

    def _begin(self, job: TurnJob, tools: EpisodeTools) -> AgentTurn:
        seat = job.brief.seat
        if seat not in self.agents:
            raise UnknownBoundAgent(agent_id=seat)
        if job.brief.thread is not None:
            self._emit("subagent_start", role_id=seat, parent_conv_id=job.brief.chat)
        context = self._emit("before_model", role_id=seat, turn=job.number)
        news = self._gate.begin_turn(seat, attempt_of(job), job.number) if self._gate else ""
        return AgentTurn(
            seat=seat,
            number=job.number,
            work=job.work,
            task=job.task,
            request=job.request + news + render_context(context),
            preface=self._preface(seat),
            only_waits=_only_waits(job.brief) and not (news or context),
            brief=job.brief,
            persona=(self._persona and self._persona(seat)) or "",
            history=job.history,
            tools=SeatTools(job, tools, self._gate, self._prefix, self._emit),
        )

    def _preface(self, seat: str) -> str:
        return self._gate.tools_of_others(seat) if self._gate else ""

    def _play(self, turn: AgentTurn) -> object:
        with self._wrap_turn(turn) if self._wrap_turn else nullcontext():
            return call_within_limits(self.agents[turn.seat], turn, None)

    def _finish(self, turn: AgentTurn, end: TurnEnd) -> TurnEnd:
        self._emit("after_model", role_id=turn.seat, turn=turn.number)
        if turn.asked_by is not None:
            self._emit("subagent_stop", role_id=turn.seat, parent_conv_id=turn.brief.chat)
        if self._after_turn and call(self._after_turn, turn.seat, turn.usage) == "parked":
            return replace(end, status="parked")
        return end


def _only_waits(brief: EpisodeBrief) -> bool:
    is_own = [agent_id(row.author) == brief.seat for row in brief.new_rows]
    has_answers = any(talk.concluded for talk in brief.conversations)
    return (
        bool(brief.thread is None and brief.awaiting and is_own and all(is_own)) and not has_answers
    )


def _ending(turn: AgentTurn, said: object, error: BaseException | None, seconds: float) -> TurnEnd:
    if error and (isinstance(error, NOT_THE_SEATS_FAULT) or not isinstance(error, Exception)):
        raise error
    end = partial(TurnEnd, prompt=turn.prompt, seconds=seconds, usage=turn.usage)
    # An agent's framework may have swallowed the Park, but the approval is still pending.
    if turn.tools.parked_on or isinstance(error, Park):
        return end(status="parked", reason=turn.tools.parked_on or str(error) or None)
    if error:
        return end(status="failed", reason=describe(error), error=error)
    return end(status="replied", text=said if isinstance(said, str) else None)
