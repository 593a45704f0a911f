"""The notebook object for desks with live chat."""

import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any, Self

from hivekit.core.errors import InputError
from hivekit.core.findings import Findings
from hivekit.core.routing import Referral
from hivekit.core.sizes import check_text
from hivekit.core.transcript import Conversation
from hivekit.core.transcript.text import storable
from hivekit.host.bridge import acall, check_timeout
from hivekit.host.desks import DesksLike
from hivekit.host.episode import Episode, OnDesk
from hivekit.host.limits import Limits
from hivekit.host.models import Model
from hivekit.host.plugins.commands import COMMAND_LINE
from hivekit.host.plugins.hub import Events, Hooks
from hivekit.host.routers.arguments import RouterLike, as_routers, guesses_alone
from hivekit.host.runs import existing_store
from hivekit.host.seats import Seat, check_seats
from hivekit.host.spending import meter_for
from hivekit.host.store import RunEntry, Store, StoreLike, open_store
from hivekit.host.tasks.dispatcher import CallMode, check_mode
from hivekit.host.tools.approvals import Approval
from hivekit.host.tools.tool import Tool, as_tools
from hivekit.host.workspace import commands
from hivekit.host.workspace.children import ChildTasks
from hivekit.host.workspace.declaration import (
    Agent,
    PeopleLike,
    PolicyLike,
    as_agents,
    check_same_team,
    declare,
    declared_policy,
)
from hivekit.host.workspace.digests import DigesterLike, as_digester
from hivekit.host.workspace.exchange import Exchange
from hivekit.host.workspace.files import FileSeats, read_file
from hivekit.host.workspace.jobs import Job
from hivekit.host.workspace.lint import lint_parts, lint_team
from hivekit.host.workspace.posts import PostFacts, post_id, post_labels
from hivekit.host.workspace.record import WorkspaceRecord
from hivekit.host.workspace.referrals import Authorize, Enqueued, Referrals
from hivekit.host.workspace.runner import ChildRunner, JobRunner
from hivekit.host.workspace.sessions import Sessions
from hivekit.host.workspace.speech import audience_of_post
from hivekit.host.workspace.team import WorkspaceTeam
from hivekit.host.workspace.turns import Turns

_DEFAULT_ID = "workspace"
_STORED_FORM = {"version": 1}


class Workspace(WorkspaceRecord):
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

    Making a workspace again with the same ``store`` and ``id`` carries on where it stood, under
    its stored policy: only the settings that ``policy`` names change.

    >>> team = Workspace({"ana": lambda turn: "On Friday."}, {"ops": ["ana"]})
    >>> team.post("ops", "When do the samples ship?").reply
    'On Friday.'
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
        id: str | None = None,
        limits: Limits | None = None,
        timeout: float | None = None,
        labels: Mapping[str, Any] | None = None,
        hooks: Hooks = None,
        child_mode: CallMode | None = None,
    ) -> None:
        described = as_agents(agents)
        selector, second_opinion = as_routers(router, reasoning)
        seats = check_seats({id: agent.seat for id, agent in described.items()})
        own_tools = as_tools(tools)
        check_timeout(timeout)

        store = open_store(store)
        with store.transaction():
            name = _DEFAULT_ID if id is None else id
            run = store.open_run(name, kind="workspace", setup=_STORED_FORM, labels=labels)
            self._attach(store, run, seats, own_tools, digester, authorize, limits, timeout, hooks)
            stored = self.team.stored()
            if stored and id is None:
                check_same_team(stored, described, store)
            rules = declared_policy(policy, stored, guesses=guesses_alone(selector, second_opinion))
            self.team.declare(declare(described, desks, people, orchestrator, rules))
        self._runner.selector, self._runner.reasoning = selector, second_opinion
        if child_mode is not None:
            self._runner.child_runner = ChildTasks(
                mode=check_mode(child_mode, "child_mode"),
                types={id: agent.type for id, agent in described.items()},
                tool_names=self._calls.tool_names,
                exchange=self.exchange,
            )

    @classmethod
    def open(cls, store: StoreLike, id: str | None = None) -> Self:
        """A stored workspace, to read. ``id`` is needed only if the store holds several.

        >>> made = Workspace({"ana": lambda turn: "Hello."})
        >>> _ = made.post("General", "Hello?")
        >>> len(Workspace.open(made.store).transcript())
        2
        """
        store = existing_store(store)
        if id is None:
            held = [run.id for run in store.runs("workspace")]
            id = held[0] if len(held) == 1 else _DEFAULT_ID
        opened = cls.__new__(cls)
        opened._attach(store, store.run(id, "workspace"), {}, ())
        return opened

    def _attach(
        self,
        store: Store,
        run: RunEntry,
        seats: Mapping[str, Seat],
        tools: Sequence[Tool],
        digester: DigesterLike | None = None,
        authorize: Authorize | None = None,
        limits: Limits | None = None,
        timeout: float | None = None,
        hooks: Hooks = None,
    ) -> None:
        super().__init__(store, run, tools, as_digester(digester), timeout)
        self.meter = meter_for(store, limits, id=run.id)
        self.events = Events(hooks, store, log=run.log)
        self.commands = commands.built_in(lambda: commands.describe(self.commands, self.events))
        """Slash commands by name. ``/name rest`` calls one with the rest, and posts nothing."""

        self._turns = Turns(
            store=store,
            tables=self.tables,
            run=run,
            seats=seats,
            meter=self.meter,
            timeout=timeout,
            jobs=self._jobs,
            sessions=Sessions(self.tables),
            digests=self._digests,
            referrals=Referrals(store, run.log, self.team, self._jobs, authorize),
            calls=self._calls,
        )
        self._runner = JobRunner(turns=self._turns, staffing=self.team, events=self.events)
        self._checked: WorkspaceTeam | None = None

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

    def post(
        self,
        desk: str | None,
        text: str,
        *,
        by: str | None = None,
        thread: int | None = None,
        to: str | Sequence[str] | None = None,
        id: str | int | None = None,
        labels: Mapping[str, Any] | None = None,
        time: datetime | str | float | None = None,
    ) -> Exchange:
        """Post a message, and run its responder's turn and any child turns that follow.

        ``desk`` is a desk's id or name, ``"General"`` or ``"dm:agent"``. ``by`` is a person's id,
        or None for the operator. ``thread`` is the row to reply under. ``to`` makes the message an
        aside to those agents, as ``!aside @agent`` in the text does, and one of them answers.
        A seat's failure is recorded, not raised.

        The same ``id`` posts once: again, it finishes that exchange and gives it. ``labels``, such
        as ``truth``, and ``time`` (UTC unless it names a zone) are kept for ``history.routes()``.
        """
        check_text("text", text, "Give a message that is not blank.")
        if (output := commands.run_if_command(text, self.commands, self.events)) is not None:
            return Exchange(output=output)

        team = self._ready_team()
        conversation, author = self._conversation(desk, thread), team.poster(by)
        facts = PostFacts.checked(id, time, labels)
        team.audience(to)  # Before a plugin's command runs.
        with self.meter.running():
            if (post := self._posted_before(facts, conversation, text)) is None:
                said = self.events.expand(text, desk=conversation.desk_id, post=self.post)
                audience = audience_of_post(said, to, team)
                with self.store.transaction():  # Another process may have got here first.
                    if (post := self._posted_before(facts, conversation, text)) is None:
                        job = self._runner.open_post(conversation, author, said, audience, facts)
            if post is None:
                self._runner.follow([job], just_posted=True)
                return self.exchange(job.errand.post)
            self._finish([job for job in self._jobs.of_post(post) if job.is_open])
            return self.exchange(post)

    def label(self, post: Exchange | str | int | Mapping[Any, Any], /, **labels: Any) -> None:
        """Attach labels to a message, by its ``id`` or its exchange, or to many by a dict of ids.

        ``truth`` is the agent who should have answered, or None for nobody.

        >>> team = Workspace({"ana": lambda turn: "Done."})
        >>> _ = team.post("General", "Block my card.", id="m1")
        >>> team.label("m1", truth="ana")
        >>> team.label({"m1": {"topic": "cards"}})
        """
        posts = self.tables.posts
        wanted = post.items() if isinstance(post, Mapping) else [(post, None)]
        with self.store.flushing(), self.store.transaction():
            for which, own in wanted:
                if isinstance(which, Exchange) and which.messages:
                    held = posts.find("sequence", which.messages[0].sequence)
                else:
                    held = posts.find("id", post_id(which))
                if held is None:
                    raise InputError(f"No message has the id {which!r}. Give one that post() had.")
                posts.set_labels(
                    held.sequence, held.labels | post_labels(own) | post_labels(labels)
                )

    async def apost(self, desk: str | None, text: str, **options: Any) -> Exchange:
        """:meth:`post`, without blocking the event loop."""
        return await acall(partial(self.post, desk, text, **options))

    def answer(self, approval: Approval | int, allow: bool, *, by: str | None = None) -> Exchange:
        """Grant or refuse a pending approval, and retry the call that waits for it."""
        answered = self.approvals.answer(approval, allow, by=by)
        if (job := self._jobs.of_call(answered.call_id)) is None:
            return Exchange()
        with self.meter.running():
            self._runner.follow([job])
        return self.exchange(job.errand.post)

    def resume(self, *, retry_failed: bool = False) -> list[Exchange]:
        """Finish what an interrupt, a limit or a crash left undone, and give those exchanges.

        ``retry_failed`` also repeats the turns whose seat failed or said nothing. Work that another
        thread or process is doing is left to it.
        """
        self._ready_team()
        if retry_failed:
            self.tables.revive_failed_jobs()
        with self.meter.running():
            finished = self._finish(self._jobs.unfinished())
            posts = dict.fromkeys([*finished, *self._runner.finish_stop_rounds()])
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

    def lint(self) -> Findings:
        """Settings and parts that are switched on in vain, and names that no mention reaches."""
        team = self.team.now()
        has_router, has_tools = self._runner.selector is not None, bool(self._calls.tool_names)
        unused = lint_parts(team, has_router, has_tools)
        return Findings([*lint_team(team), *(unused if self._turns.seats else ())])

    def _finish(self, unfinished: Sequence[Job]) -> list[int]:
        """Run the jobs that wait for no person, and give their posts."""
        by_post: dict[int, list[Job]] = {}
        parked = self._calls.awaiting(unfinished)
        for job in unfinished:
            if job.id not in parked:
                by_post.setdefault(job.errand.post, []).append(job)
        for jobs in by_post.values():
            self._runner.follow(jobs)
        return list(by_post)

    def _posted_before(self, facts: PostFacts, where: Conversation, text: str) -> int | None:
        """The row of the message with this id, if there is one."""
        held = None if facts.id is None else self.tables.posts.find("id", facts.id)
        if held is None or (row := self.log.get(held.sequence)) is None:
            return None
        is_same = row.content == storable(text) or COMMAND_LINE.match(text)
        if not (is_same and where.in_desk(row) and row.parent == where.thread_root):
            raise InputError(
                f"The id {facts.id!r} is that of another message, {row.content!r:.60} at "
                f"{row.chat_id}. Give each message its own."
            )
        self.tables.posts.set_labels(held.sequence, facts.added_to(held.labels))
        return held.sequence

    def _ready_team(self) -> WorkspaceTeam:
        """The team, if turns can be taken. What an earlier session kept may not fit it."""
        if not self._turns.seats:
            raise InputError(
                f"The workspace {self.id!r} was opened to read. To go on with it, make it again: "
                f"hk.Workspace(agents, ..., store=..., id={self.id!r})."
            )
        if (team := self.team.now()) is not self._checked:
            team.check()
            self._checked = team
        return team
