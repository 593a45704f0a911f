"""The notebook object for desks with live chat."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from inspect import isawaitable
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Self

from hivekit.core.errors import InputError
from hivekit.core.findings import Findings
from hivekit.core.routing import DeskSet, Referral, Roster
from hivekit.core.transcript import (
    Conversation,
    SessionQuery,
    Viewer,
    read_pinboard,
)
from hivekit.host.approvals import Approval, Approvals
from hivekit.host.bridge import acall, check_timeout, run_blocking
from hivekit.host.desks import DesksLike
from hivekit.host.episode import Episode, OnDesk
from hivekit.host.events import Events, Hooks
from hivekit.host.limits import Limits
from hivekit.host.models import Meter, Model
from hivekit.host.routers.arguments import RouterLike, as_routers, guesses_alone
from hivekit.host.seats import Seat, as_seat
from hivekit.host.store import StoreLike, open_store
from hivekit.host.stray_rules import stray_rules, warn_of_stray_rules
from hivekit.host.tasks.dispatcher import CallMode, check_mode, current
from hivekit.host.tools import Tool
from hivekit.host.workspace.calls import Calls
from hivekit.host.workspace.children import ChildTasks
from hivekit.host.workspace.declaration import (
    Agent,
    PeopleLike,
    PolicyLike,
    as_agents,
    as_policy,
    declare,
)
from hivekit.host.workspace.digests import DigesterLike, Digests, as_digester
from hivekit.host.workspace.exchange import Exchange
from hivekit.host.workspace.files import FileSeats, read_file
from hivekit.host.workspace.jobs import Job, Jobs
from hivekit.host.workspace.lint import lint_log, lint_parts, lint_team
from hivekit.host.workspace.policy import WorkspacePolicy
from hivekit.host.workspace.projection import Projection, answered_threads, recent_rows
from hivekit.host.workspace.reading import DeskTranscript, turns_frame
from hivekit.host.workspace.referrals import Authorize, Enqueued, Referrals
from hivekit.host.workspace.runner import ChildRunner, Runner
from hivekit.host.workspace.sessions import Sessions
from hivekit.host.workspace.staffing import Staffing
from hivekit.host.workspace.turns import Turns

if TYPE_CHECKING:
    import pandas as pd

_STORED_FORM = {"version": 1}


class Workspace:
    """Agents at desks, on one log. Each message posted gets one responder.

    ``agents`` maps each id to a seat, a model or an :class:`Agent`. ``desks`` maps each id to its
    members, or to a dict of members, name, description and responder_mode. ``people`` maps ids to
    labels. The ``orchestrator``, by default the first agent, takes what no desk does.

    At an auto desk ``router`` picks the responder, with ``reasoning`` for what it is unsure of:
    both are as a ladder's. ``digester`` sums up older rows. Agents may call ``tools``: unless the
    approval policy says otherwise, a call to a mutating one waits for the operator's answer.
    ``authorize(agent, desk)`` can forbid a child turn. ``labels`` are kept for later analysis.
    ``timeout`` is in seconds, for each seat, router, digester and tool. With ``child_mode``
    ("background", "foreground", "ask" or "policy") child turns are tasks, as ``/task`` shows.

    Making a workspace again with the same ``store`` and ``id`` carries on where it stood.
    """

    def __init__(
        self,
        agents: Mapping[str, Agent | Seat | Model],
        desks: DesksLike = None,
        *,
        people: PeopleLike = (),
        orchestrator: str | None = None,
        policy: PolicyLike = None,
        router: RouterLike = None,
        reasoning: RouterLike = None,
        digester: DigesterLike | None = None,
        tools: Iterable[Tool] = (),
        authorize: Authorize | None = None,
        store: StoreLike = None,
        id: str = "workspace",
        limits: Limits | None = None,
        timeout: float | None = None,
        labels: Mapping[str, Any] | None = None,
        hooks: Hooks = None,
        child_mode: CallMode | None = None,
    ) -> None:
        described = as_agents(agents)
        selector, second_opinion = as_routers(router, reasoning)
        defaults = WorkspacePolicy()
        if guesses_alone(selector, second_opinion):
            defaults = defaults.replace({"routing.minimum_confidence": 0})
        team = declare(described, desks, people, orchestrator, as_policy(policy, defaults))
        seats = {id: as_seat(agent.seat, f"The seat {id!r}") for id, agent in described.items()}
        check_timeout(timeout)

        self.store = open_store(store)
        run = self.store.open_run(id, kind="workspace", setup=_STORED_FORM, labels=labels)
        self._run, self.id, self.log, self.labels = run, run.id, run.log, run.labels
        self.meter = Meter(self.store, limits, account=run.id)
        self.events = Events(hooks, self.store, log=run.log)
        self.team = Staffing(self.store, run, team)
        """Retire agents, add desks and members, and change the policy."""
        self._approvals = Approvals(self.store, run.log.name, team.policy.approval)
        self.commands: dict[str, Callable[[str], object]] = {"task": _task_command}
        """Slash commands by name. ``/name rest`` calls one with the rest, and posts nothing."""

        self._jobs = jobs = Jobs(self.store, run)
        self._turns = Turns(
            store=self.store,
            run=run,
            seats=seats,
            meter=self.meter,
            timeout=timeout,
            jobs=jobs,
            sessions=Sessions(self.store, run.log),
            digests=Digests(self.store, run.log, as_digester(digester), timeout),
            referrals=Referrals(self.store, run.log, self.team, jobs, authorize),
            calls=Calls(self.store, jobs, self._approvals, tools, timeout),
        )
        warn_of_stray_rules(team.policy.approval, self._turns.calls.tools, stacklevel=2)
        self._runner = Runner(
            turns=self._turns,
            staffing=self.team,
            events=self.events,
            selector=selector,
            reasoning=second_opinion,
        )
        if child_mode is not None:
            self._runner.child_runner = ChildTasks(
                mode=check_mode(child_mode, "child_mode"),
                types={id: agent.type for id, agent in described.items()},
                tool_names=self._turns.calls.tool_names,
                exchange=self.exchange,
            )

    @classmethod
    def from_file(
        cls, path: str | os.PathLike[str], *, seats: FileSeats = None, **options: Any
    ) -> Self:
        """The workspace in a TOML or JSON file, with ``options`` in place of the file's own.

        ``seats`` is one seat or model for every agent, or a dict of them by id. Any other agent
        sits on the model that the file names for it.
        """
        described = read_file(path)
        workspace = cls(**described.arguments(seats) | options)
        described.write_messages(workspace.store, workspace._run, workspace.team.now())
        return workspace

    @property
    def roster(self) -> Roster:
        return self.team.now().roster

    @property
    def desks(self) -> DeskSet:
        return self.team.now().desks

    @property
    def policy(self) -> WorkspacePolicy:
        return self.team.now().policy

    @property
    def approvals(self) -> Approvals:
        """What people were asked, and standing grants. Answer through :meth:`answer`."""
        self._approvals.policy = self.policy.approval
        return self._approvals

    def post(
        self,
        desk: str | None,
        text: str,
        *,
        by: str | None = None,
        thread: int | None = None,
        to: str | Sequence[str] | None = None,
    ) -> Exchange:
        """Post a message, and run its responder's turn and any child turns that follow.

        ``desk`` is a desk's id or name, ``"General"`` or ``"dm:agent"``. ``by`` is a person's id,
        or None for the operator. ``thread`` is the row to reply under. ``to`` makes the message an
        aside to those agents, one of whom answers. A seat's failure is recorded, not raised.
        """
        if not isinstance(text, str) or not text.strip():
            raise InputError(f"text is {text!r:.80}. Give a message that is not blank.")
        name, *rest = text.split(maxsplit=1)
        if name.startswith("/") and name[1:] in self.commands:
            output = self.commands[name[1:]]("".join(rest).strip())
            return Exchange(output=str(run_blocking(output) if isawaitable(output) else output))

        team = self.team.now()
        team.desks.check(team.roster)
        conversation, author = self._conversation(desk, thread), team.poster(by)
        audience = team.audience(to)
        text = self.events.expand(text, desk=conversation.desk_id, post=self.post)
        job = self._runner.open_post(conversation, author, text, audience)
        self._runner.follow([job], just_posted=True)
        return self.exchange(job.errand.post)

    async def apost(self, desk: str | None, text: str, **options: Any) -> Exchange:
        """:meth:`post`, without blocking the event loop."""
        return await acall(partial(self.post, desk, text, **options))

    def answer(self, approval: Approval | int, allow: bool, *, by: str | None = None) -> Exchange:
        """Grant or refuse a pending approval, and retry the call that waits for it."""
        answered = self.approvals.answer(approval, allow, by=by)
        if (job := self._jobs.of_call(answered.call_id)) is None:
            return Exchange()
        self._runner.follow([job])
        return self.exchange(job.errand.post)

    def resume(self, *, retry_failed: bool = False) -> list[Exchange]:
        """Finish what an interrupt, a limit or a crash left undone, and give those exchanges.

        ``retry_failed`` also repeats the turns whose seat failed or said nothing. Work that another
        thread or process is doing is left to it.
        """
        if retry_failed:
            self._jobs.revive_failed()
        by_post: dict[int, list[Job]] = {}
        unfinished = self._jobs.unfinished()
        parked = self._turns.calls.awaiting(unfinished)
        for job in unfinished:
            if job.id not in parked:
                by_post.setdefault(job.errand.post, []).append(job)
        for jobs in by_post.values():
            self._runner.follow(jobs)
        posts = dict.fromkeys([*by_post, *self._runner.finish_stop_rounds()])
        return [self.exchange(post) for post in posts]

    def enqueue(self, referral: Referral) -> Enqueued:
        """Queue a child turn for a reply in the log, if it may run. :meth:`resume` runs it."""
        return self._turns.referrals.enqueue(referral)

    def run_children_with(self, runner: ChildRunner | None) -> None:
        """Hand each child turn to ``runner(job, work)``, which sees that ``work()`` is called.

        The turn is stored first, so one that is dropped is left for :meth:`resume`. With None,
        child turns run inside :meth:`post`.
        """
        self._runner.child_runner = runner

    def episode(
        self, desk: str | None, task: str, *, by: str | None = None, **options: Any
    ) -> Episode:
        """Open a deliberation among a desk's agents, on this log. ``options`` are an Episode's."""
        team, conversation = self.team.now(), self._conversation(desk, None)
        members = team.present(conversation)
        if not members:
            raise InputError(f"{desk!r} has no agents to deliberate. Give a desk with members.")
        place = OnDesk(
            log=self.log.name,
            conversation=conversation,
            roster=team.roster,
            desks=team.desks,
            author=team.poster(by),
        )
        shared = {"limits": self.meter, "timeout": self._turns.timeout, "hooks": self.events.hooks}
        options = shared | options
        seats = {id: seat for id, seat in self._turns.seats.items() if id in members}
        return Episode(task, seats, store=self.store, desk=place, **options)

    def exchange(self, post: int) -> Exchange:
        """What has come, so far, of the message posted as this row."""
        jobs = self._jobs.of_post(_row_number("post", post))
        if not jobs:
            raise InputError(f"Row {post!r} is not a posted message. Give the sequence of one.")
        numbers = {job.turn for job in jobs}
        spanned = self._run.turns(jobs[0].turn - 1, max(numbers))
        return Exchange(
            messages=(self._jobs.trigger_of(jobs[0]), *self._jobs.rows_of(post)),
            route=jobs[0].route,
            turns=tuple(turn for turn in spanned if turn.number in numbers),
            pending=tuple(self._turns.calls.awaiting(jobs).values()),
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
        digest = self._turns.digests.standing(conversation, bound)
        query = SessionQuery(conversation=conversation, viewer=looking, window=window)
        return Projection(
            conversation=conversation,
            viewer=looking,
            before=before,
            digest=digest if digest and digest.text else None,
            threads=answered_threads(self.log, conversation, looking, bound),
            pins=tuple(read_pinboard(self.log, conversation, looking, before=bound)),
            messages=recent_rows(self.log, query, bound, digest),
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

    def lint(self) -> Findings:
        """Names out of reach, colliding desks, shadowed rules, and what the scan limits cut off."""
        team = self.team.now()
        has_router, tools = self._runner.selector is not None, self._turns.calls.tools
        unused = lint_parts(team, has_router=has_router, has_tools=bool(tools))
        stray = stray_rules(team.policy.approval, tools)
        return Findings([*lint_team(team), *unused, *stray, *lint_log(self.log, team)])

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


def _task_command(line: str) -> str:
    return current().command(line)
