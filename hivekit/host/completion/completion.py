"""The notebook object for one completion episode."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeVar

from hivekit.core.completion import Report
from hivekit.core.findings import Findings
from hivekit.core.routing import ApprovalPolicy
from hivekit.core.values import as_policy
from hivekit.host.bridge import check_timeout, holding
from hivekit.host.completion import frames
from hivekit.host.completion.driver import Driver, LiveParts, PlayedWave
from hivekit.host.completion.gate import ToolGate
from hivekit.host.completion.hosted import TURN_TIMEOUT
from hivekit.host.completion.lint import lint_completion
from hivekit.host.completion.position import Outcome
from hivekit.host.completion.record import CompletionRecord
from hivekit.host.completion.setup import (
    DESK_ID,
    ApprovalLike,
    PolicyLike,
    Seats,
    Tools,
    check_agents,
    check_members,
    check_tools,
    make_setup,
)
from hivekit.host.events import phase_of
from hivekit.host.limits import Limits
from hivekit.host.plugins.hub import Hooks
from hivekit.host.routers.arguments import RouterLike
from hivekit.host.runs import StoredRun, existing_store, open_or_create
from hivekit.host.spending import Meter
from hivekit.host.store import StoreLike, open_store
from hivekit.host.tools.approvals import ASK_BEFORE_CHANGES
from hivekit.host.tools.rules import lint_rules

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")


class Completion(StoredRun[PlayedWave, Outcome]):
    """A task that a team works on until each seat has reported its part done.

    A seat is a sync or async function of a turn, which acts through ``turn.tools``; or a model or
    ``ChatSeat``, which is made to call those tools. ``starters`` are given the task: by default,
    the first seat. ``router`` ("lexical", "embedding", a model, a function or any ``Router``) picks
    who takes a broadcast, by their ``roles``: "lexical" if there are roles and no router. ``tools``
    are the seats' own, as one list or by seat. Unless ``approval`` says otherwise, a call to a
    mutating one parks its seat until a person answers.

    Making a completion again with the same ``store`` and ``id`` resumes it. Model replies are
    cached in the store whatever the id, so give another ``repeat`` for fresh samples. ``timeout``
    is in seconds for each turn. ``labels`` are kept for later analysis.

    >>> def clerk(turn):
    ...     turn.tools.complete_episode("12 jars")
    >>> completion = Completion("Count the jars.", {"clerk": clerk})
    >>> completion.run().step, completion.answer
    ('completed', '12 jars')
    """

    kind = "completion"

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
            run = open_or_create(store, id, self.kind, setup, labels=labels)
            record = CompletionRecord(store, run.id)
            self._wire(record, seats, router, reasoning, tools, approval, limits, timeout, hooks)
            self._driver.begin()
            self._refuse_if_changed(self._driver.position.played_by, self._parts.named())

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
        record = CompletionRecord(existing_store(store), id)
        opened = cls.__new__(cls)
        opened._wire(record, seats, router, reasoning, tools, approval, limits, timeout, hooks)
        return opened

    def _wire(
        self,
        record: CompletionRecord,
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
        self.seats = {} if seats is None else check_agents(seats)
        self._attach(store, run, limits=limits, hooks=hooks, desk=DESK_ID)
        self.task = setup.task
        self.policy = setup.policy
        self.members = setup.seats
        self.roles = setup.roles
        own = check_tools(tools, self.members)
        self.tool_names = tuple(sorted({tool.name for held in own.values() for tool in held}))
        stored = record.tables.rules()
        rules = as_policy(approval, ApprovalPolicy, stored or ASK_BEFORE_CHANGES, "approval")
        gate = ToolGate(
            store,
            run.log.name,
            setup.desk,
            own,
            policy=rules,
            timeout=timeout,
            lifecycle=self._life,
        )
        self.approvals = gate.approvals
        if approval is not None and rules != stored:
            record.tables.keep_rules(rules)
        self._parts = LiveParts(
            agents=self.seats,
            gate=gate,
            router=router,
            reasoning=reasoning,
            timeout=timeout,
        )
        self._driver = Driver(record, self._parts, self.meter, self._life)

    def release(self, seat: str) -> None:
        """Let a seat that raised ``Park`` go on. An answered approval releases its seat itself."""
        with holding(self._one_caller):
            self._driver.catch_up()
            self._driver.release(seat)

    def _catch_up(self) -> bool:
        self._driver.catch_up()
        return self._driver.position.has_ended

    def _ending_after(self, step: PlayedWave | Outcome) -> Outcome | None:
        return step if isinstance(step, Outcome) else None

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
    def answer(self) -> str | None:
        """The team's last report, once it has completed. Until then, and after a stall, None."""
        outcome = self.outcome
        return outcome.answer if outcome and outcome.step == "completed" else None

    @property
    def revision(self) -> int:
        """A number that rises whenever anyone moves it on."""
        return self._run.check_revision(None)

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
        return frames.CompletionTranscript(self._read(CompletionRecord.rows), viewer)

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

    def lint(self) -> Findings:
        """What in this completion is likely to mislead."""
        return Findings([*lint_rules(self.approvals.policy), *self._read(lint_completion)])

    def _read(self, read: Callable[[CompletionRecord], T]) -> T:
        # Another thread or process may be running it, and a frame joins several tables.
        with self.store.snapshot():
            return read(self._record)

    def __repr__(self) -> str:
        return f"<Completion {self.id!r}: {self.status} after {self.report.turns} turns>"
