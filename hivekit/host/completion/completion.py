"""The notebook object for one completion episode."""

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from hivekit.core.completion import Report
from hivekit.core.findings import Findings
from hivekit.core.routing import lint_approval
from hivekit.host.bridge import acall, call, check_timeout, holding
from hivekit.host.completion import frames
from hivekit.host.completion.driver import Driver, PlayedWave, Team
from hivekit.host.completion.gate import ToolGate
from hivekit.host.completion.hosted import TURN_TIMEOUT
from hivekit.host.completion.lint import lint_completion
from hivekit.host.completion.position import Outcome
from hivekit.host.completion.record import Record
from hivekit.host.completion.routers import RouterLike, check_router
from hivekit.host.completion.setup import (
    DESK_ID,
    ApprovalLike,
    PolicyLike,
    Seats,
    Tools,
    check_agents,
    check_approval,
    check_members,
    check_tools,
    make_setup,
)
from hivekit.host.events import Events, Hooks, phase_of
from hivekit.host.limits import Limits
from hivekit.host.models import Meter
from hivekit.host.seats import require_seats, warn_if_changed
from hivekit.host.store import Store, StoreLike, open_store
from hivekit.host.stray_rules import stray_rules, warn_of_stray_rules
from hivekit.host.tasks.calls import dispatchable

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")


class Completion:
    """A task that a team works on until each seat has reported its part done.

    A seat is a sync or async function of a turn, which acts through ``turn.tools``; or a model or
    ``ChatSeat``, which is made to call those tools. ``starters`` are given the task: by default,
    the first seat. ``router`` ("lexical", "embedding", a model, a function or any ``Router``) picks
    who takes a broadcast, by their ``roles``; without one it goes by seat order. ``tools`` are
    the seats' own, as one list or by seat. Unless ``approval`` says otherwise, a call to a mutating
    one parks its seat until a person answers.

    Making a completion again with the same ``store`` and ``id`` resumes it. Model replies are
    cached in the store whatever the id, so give another ``repeat`` for fresh samples. ``timeout``
    is in seconds for each turn. ``labels`` are kept for later analysis.
    """

    def __init__(
        self,
        task: str,
        seats: Seats,
        *,
        policy: PolicyLike | None = None,
        starters: str | Sequence[str] | None = None,
        roles: Mapping[str, str] | None = None,
        router: RouterLike = None,
        reasoning: RouterLike = None,
        tools: Tools | None = None,
        approval: ApprovalLike | None = None,
        store: StoreLike = None,
        id: str | None = None,
        limits: Limits | Meter | None = None,
        timeout: float | None = TURN_TIMEOUT,
        repeat: int = 0,
        labels: Mapping[str, Any] | None = None,
        hooks: Hooks = None,
    ) -> None:
        members = list(check_agents(seats))
        setup = make_setup(
            task, members, policy=policy, starters=starters, roles=roles, repeat=repeat
        )
        store = open_store(store)
        with store.transaction():
            stored = setup.model_dump(mode="json")
            run = store.open_run(id, kind="completion", setup=stored, labels=labels)
            record = Record(store, run.id)
            self._wire(record, seats, router, reasoning, tools, approval, limits, timeout, hooks)
            self._driver.begin()
        warn_if_changed(f"The completion {self.id!r}", self._driver.position.played_by, self.seats)

    @classmethod
    def open(
        cls,
        store: StoreLike,
        id: str,
        seats: Seats | None = None,
        *,
        router: RouterLike = None,
        reasoning: RouterLike = None,
        tools: Tools | None = None,
        approval: ApprovalLike | None = None,
        limits: Limits | None = None,
        timeout: float | None = TURN_TIMEOUT,
        hooks: Hooks = None,
    ) -> Self:
        """A stored completion. Without ``seats`` it can be read and answered, but not run."""
        record = Record(store if isinstance(store, Store) else Store(store, create=False), id)
        opened = cls.__new__(cls)
        opened._wire(record, seats, router, reasoning, tools, approval, limits, timeout, hooks)
        return opened

    def _wire(
        self,
        record: Record,
        seats: Seats | None,
        router: RouterLike,
        reasoning: RouterLike,
        tools: Tools | None,
        approval: ApprovalLike | None,
        limits: Limits | Meter | None,
        timeout: float | None,
        hooks: Hooks,
    ) -> None:
        check_timeout(timeout)
        setup, run, store = record.setup, record.run, record.store
        self._record = record
        self._one_caller = threading.RLock()
        self.store = store
        self.id = run.id
        self.labels = run.labels
        self.task = setup.task
        self.policy = setup.policy
        self.members = setup.seats
        self.roles = setup.roles
        self.seats = {} if seats is None else check_agents(seats)
        self.meter = limits if isinstance(limits, Meter) else Meter(store, limits, account=run.id)
        self.events = Events(hooks, store, log=run.log)
        self._life = self.events.lifecycle(run.id, desk=DESK_ID)
        own = check_tools(tools, self.members)
        self._tools = list(dict.fromkeys(tool for held in own.values() for tool in held))
        self.tool_names = tuple(sorted({tool.name for tool in self._tools}))
        gate = ToolGate(
            store,
            run.log.name,
            setup.desk,
            own,
            policy=check_approval(approval),
            timeout=timeout,
            lifecycle=self._life,
        )
        self.approvals = gate.approvals
        warn_of_stray_rules(gate.approvals.policy, self._tools, stacklevel=3)
        team = Team(
            agents=self.seats,
            gate=gate,
            router=check_router("router", router),
            reasoning=check_router("reasoning", reasoning),
            timeout=timeout,
        )
        self._driver = Driver(record, team, self.meter, self._life)

    def step(self) -> PlayedWave | Outcome:
        """Play one wave. Give the outcome if the completion ends or stops, else the wave."""
        return call(self._play, False)

    @dispatchable("episode")
    def run(self) -> Outcome:
        """Play to an outcome. After a parking, a limit, an error or an interrupt, run again."""
        return cast(Outcome, call(self._play, True))

    async def astep(self) -> PlayedWave | Outcome:
        """:meth:`step`, with async seats on the caller's event loop."""
        return await acall(self.step)

    async def arun(self) -> Outcome:
        """:meth:`run`, with async seats on the caller's event loop."""
        return await acall(self.run)

    def release(self, seat: str) -> None:
        """Let a seat that raised ``Park`` go on. An answered approval releases its seat itself."""
        with holding(self._one_caller):
            self._driver.catch_up()
            self._driver.release(seat)

    def _play(self, to_the_end: bool) -> PlayedWave | Outcome:
        with holding(self._one_caller), self._life.guard():
            self._driver.catch_up()
            if not self._driver.position.has_ended:
                require_seats(f"The completion {self.id!r}", self.members, self.seats)
            step = self._step()
            while to_the_end and isinstance(step, PlayedWave):
                step = self._step()
            return step

    def _step(self) -> PlayedWave | Outcome:
        driver = self._driver
        if driver.position.snapshot.waves == 0 and driver.position.outcome is None:
            self._life.emit("user_prompt_submit")
        step = driver.advance()
        if isinstance(step, PlayedWave):
            return step
        if self._life.stop(phase_of(step.step), reopen=driver.reopen):
            return PlayedWave(number=step.report.waves, seats=())
        return step

    @property
    def outcome(self) -> Outcome | None:
        """How it ended or why it stopped, with ``.step``, ``.reason`` and ``.answer``; or None."""
        return self._record.position().outcome

    @property
    def status(self) -> str:
        """The outcome's name, or "open"."""
        return self._record.run.load().outcome or "open"

    @property
    def report(self) -> Report:
        """The turns, waves and conversations so far, and who is parked."""
        return self._record.position().snapshot.report

    @property
    def error(self) -> BaseException | None:
        """The exception of the latest turn that failed in this object. Raise it for a traceback."""
        return self._driver.exception

    @property
    def turns_taken(self) -> int:
        """How many turns the recorded waves hold."""
        return self.report.turns

    def transcript(self, viewer: str | None = None) -> frames.CompletionTranscript:
        """Every row, or the rows as one seat may see them, with a stub for each private one."""
        check_members("viewer", [] if viewer is None else [viewer], self.members)
        return frames.CompletionTranscript(self._read(Record.rows), viewer)

    def turns(self, *, prompts: bool = True) -> "pd.DataFrame":
        """One row a turn: its wave (``round``), thread, prose and accepted ``calls``.

        ``prompts`` adds the prompt and the raw reply.
        """
        return self._read(partial(frames.turns_frame, prompts=prompts))

    def assignments(self) -> "pd.DataFrame":
        """One row for each piece of desk work: who gave it, and the row that closed it."""
        return self._read(frames.assignments_frame)

    def handovers(self) -> "pd.DataFrame":
        """One row for each broadcast and taker: assigned, queued, unplaced or over_budget."""
        return self._read(frames.handovers_frame)

    def conversations(self) -> "pd.DataFrame":
        """One row a question, with each askee's answer: open, answered or forced."""
        return self._read(frames.conversations_frame)

    def refusals(self) -> "pd.DataFrame":
        """One row for each refused tool call, and for each completion that closed nothing."""
        return self._read(frames.refusals_frame)

    def tool_calls(self) -> "pd.DataFrame":
        """One row for each call to a seat's own tool: asked, started, ran, failed or denied."""
        return self._read(frames.tool_calls_frame)

    def calls(self) -> "pd.DataFrame":
        """One row a model call, with its usage and whether the cache answered it."""
        return self._record.run.calls_frame()

    def lint(self) -> Findings:
        """What in this completion is likely to mislead."""
        policy = self.approvals.policy
        of_the_rules = [*lint_approval(policy), *stray_rules(policy, self._tools)]
        return Findings([*of_the_rules, *self._read(lint_completion)])

    def _read(self, read: Callable[[Record], T]) -> T:
        # Another thread or process may be running it, and a frame joins several tables.
        with self.store.snapshot():
            return read(self._record)

    def __repr__(self) -> str:
        return f"<Completion {self.id!r}: {self.status} after {self.report.turns} turns>"
