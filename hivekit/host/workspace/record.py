"""A workspace as the store holds it: all that can be read without its agents."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from hivekit.core.errors import InputError
from hivekit.core.routing import ApprovalPolicy, DeskSet, Roster
from hivekit.core.transcript import Conversation, Digester, SessionQuery, Viewer, fold_pins
from hivekit.host.store import RunEntry, Store
from hivekit.host.store.approval_calls import ToolUses
from hivekit.host.store.workspace import WorkspaceTables
from hivekit.host.tools.approvals import Approvals
from hivekit.host.tools.gate import Gate
from hivekit.host.tools.tool import Tool
from hivekit.host.workspace.calls import Calls
from hivekit.host.workspace.digests import Digests
from hivekit.host.workspace.exchange import Exchange
from hivekit.host.workspace.jobs import Jobs
from hivekit.host.workspace.policy import WorkspacePolicy
from hivekit.host.workspace.projection import Projection, answered_threads, recent_rows
from hivekit.host.workspace.reading import DeskTranscript, turns_frame
from hivekit.host.workspace.staffing import Staffing

if TYPE_CHECKING:
    import pandas as pd


class WorkspaceRecord:
    """The reading half of a ``Workspace``."""

    def __init__(
        self,
        store: Store,
        run: RunEntry,
        tools: Sequence[Tool],
        digester: Digester | None,
        timeout: float | None,
    ) -> None:
        self.store, self._run = store, run
        self.id, self.log, self.labels = run.id, run.log, run.labels
        self.team = Staffing(store, run, tools)
        """Retire agents, add desks and members, and change the policy."""
        self.tables = WorkspaceTables(store, run)
        self._jobs = Jobs(self.tables, run)
        self._digests = Digests(self.tables, digester, timeout)
        self._approvals = Approvals(store, run.log.name, ApprovalPolicy())
        gate = Gate(self._approvals, ToolUses(store, run.log.name), timeout)
        self._calls = Calls(store, self._jobs, gate, tools)

    @property
    def roster(self) -> Roster:
        """The agents and people, as they stand."""
        return self.team.now().roster

    @property
    def desks(self) -> DeskSet:
        """The desks, as they stand."""
        return self.team.now().desks

    @property
    def policy(self) -> WorkspacePolicy:
        """The policy in force. ``team.set_policy`` changes it."""
        return self.team.now().policy

    @property
    def approvals(self) -> Approvals:
        """What people were asked, and standing grants. Answer through :meth:`answer`."""
        self._approvals.policy = self.policy.approval
        return self._approvals

    def exchange(self, post: int) -> Exchange:
        """What has come, so far, of the message posted as this row."""
        post = _row_number("post", post)
        jobs = self._jobs.of_post(post)
        if not jobs:
            raise InputError(f"Row {post!r} is not a posted message. Give the sequence of one.")
        numbers = {job.turn for job in jobs}
        spanned = self._run.turns(jobs[0].turn - 1, max(numbers))
        return Exchange(
            messages=(self._jobs.trigger_of(jobs[0]), *self._jobs.rows_of(post)),
            route=jobs[0].route,
            turns=tuple(turn for turn in spanned if turn.number in numbers),
            pending=tuple(self._calls.awaiting(jobs).values()),
        )

    def transcript(
        self, viewer: str | Viewer | None = None, *, desk: str | None = None
    ) -> DeskTranscript:
        """Every row, or one desk's, with a stub for each aside that ``viewer`` may not read."""
        rows = [row for row in self.log.read_after() if not row.is_blank]
        if desk is not None:
            rows = list(filter(self._conversation(desk, None).in_desk, rows))
        return DeskTranscript(rows, self.team.now().viewer(viewer))

    def projection(
        self,
        desk: str | None,
        viewer: str | Viewer | None = None,
        *,
        thread: int | None = None,
        before: int | None = None,
    ) -> Projection:
        """A channel or thread as ``viewer`` would be given it, from the rows below ``before``."""
        team, conversation = self.team.now(), self._conversation(desk, thread)
        looking, window = team.viewer(viewer), team.policy.brevity.window
        bound = self.log.head() + 1
        if before is not None:
            bound = min(bound, _row_number("before", before))
        digest = self._digests.standing(conversation, bound)
        log = self.tables.log_of(conversation)
        query = SessionQuery(conversation=conversation, viewer=looking, window=window)
        return Projection(
            conversation=conversation,
            viewer=looking,
            before=before,
            digest=digest if digest and digest.text else None,
            threads=answered_threads(log, conversation, looking, bound),
            pins=tuple(fold_pins(log.pin_rows(bound), looking)),
            messages=recent_rows(log, query, bound, digest),
            workspace=self,
        )

    def turns(self) -> "pd.DataFrame":
        """One row a turn: who, why, where, how it ended, its prompt, and what it handed over."""
        return turns_frame(self._run)

    def prompt(self, turn: int) -> str:
        """Exactly what the seat was given on the turn with this number."""
        if isinstance(turn, Integral) and (prompt := self._run.prompt(int(turn))) is not None:
            return prompt
        raise InputError(f"There is no turn {turn!r}. Take a number from turns().")

    def calls(self) -> "pd.DataFrame":
        """One row for each model call, by a seat, the router or the digester."""
        return self._run.calls_frame()

    def __repr__(self) -> str:
        team, waiting = self.team.now(), len(self._jobs.unfinished())
        return (
            f"<Workspace {self.id!r}: {len(team.roster.active)} agents, {len(team.desks.desks)} "
            f"desks, {self.log.head()} rows{f', {waiting} waiting' if waiting else ''}>"
        )

    def _conversation(self, desk: str | None, thread: int | None) -> Conversation:
        channel = self.team.now().channel(desk)
        if thread is None:
            return channel
        root = self.log.get(_row_number("thread", thread))
        if root is None or not channel.in_desk(root):
            raise InputError(f"thread is {thread}, which is no row of {channel.desk_id!r}.")
        return channel.model_copy(update={"thread_root": root.parent or root.sequence})


def _row_number(field: str, given: Any) -> int:
    # A column of sequences turns into floats once it has a gap.
    if isinstance(given, bool) or not isinstance(given, Real) or given % 1 != 0:
        raise InputError(f"{field} is {given!r}. Give a row's sequence number.")
    return int(given)  # type: ignore[call-overload, no-any-return]
