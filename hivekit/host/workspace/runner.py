"""Working through jobs: each is claimed, routed if need be, and followed to its chain's end."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from hivekit.core.routing import NoActiveResponder, Router
from hivekit.core.transcript import OPERATOR, Audience, Conversation, LogMessage, SessionAuthor
from hivekit.host.bridge import check_abandoned
from hivekit.host.events import Lifecycle, Phase
from hivekit.host.plugins.hub import Events
from hivekit.host.progress import report_progress
from hivekit.host.routers import Selector
from hivekit.host.routers.walk import DEFAULT_TIMEOUT
from hivekit.host.store.workspace import JobStatus
from hivekit.host.store.workspace_posts import SecondOpinion
from hivekit.host.workspace.claims import claim, forget_claim
from hivekit.host.workspace.jobs import Errand, Job
from hivekit.host.workspace.posts import PostFacts
from hivekit.host.workspace.routes import PostedRow
from hivekit.host.workspace.staffing import Staffing
from hivekit.host.workspace.team import WorkspaceTeam, place
from hivekit.host.workspace.turns import HOST, Turns

ChildRunner = Callable[[Job, Callable[[], None]], object]
"""Given a child turn and the work that runs it and all that follows, sees that the work is done."""

# Hooks know a post as "desk:row", and each child turn that runs elsewhere adds "/turn".
_RUN_NAME = re.compile(r":(?P<post>\d{1,18})(?:/\d+)*$")
_DECLINED = "Nobody here could take this. Say more, or mention an agent by @id."


@dataclass(kw_only=True)
class JobRunner:
    """Runs a workspace's jobs."""

    turns: Turns
    staffing: Staffing
    events: Events
    selector: Router | Selector | None = None
    reasoning: Router | None = None
    child_runner: ChildRunner | None = None

    def open_post(
        self,
        conversation: Conversation,
        author: SessionAuthor,
        text: str,
        audience: Audience,
        facts: PostFacts,
    ) -> Job:
        """Append a message and queue its turn, both or neither."""
        chat_id, run = place(conversation)[0], self.turns.run
        with self.turns.store.transaction():
            row = run.log.append(
                author,
                text,
                chat_id=chat_id,
                parent=conversation.thread_root,
                audience=audience,
                run=run.id,
            )
            self.turns.tables.posts.add(
                row.sequence, facts.id, facts.time, run.labels | facts.labels
            )
            self.turns.calls.approvals.new_direction()
            return self._queue_turn(row, conversation, post=row.sequence)

    def follow(self, jobs: list[Job], *, just_posted: bool = False) -> None:
        """Run jobs of one post, what they give rise to, and whatever a hook then wakes."""
        first = self.turns.jobs.of_post(jobs[0].errand.post)[0]
        name = f"{place(first.errand.conversation)[0]}:{first.errand.post}"
        with self._attending(first):
            self._follow(jobs, first.errand, name, just_posted)

    def finish_stop_rounds(self) -> list[int]:
        """Give hooks each Stop round that a crash cut off, and return the posts concerned."""
        posts = []
        for name in self.events.unstopped_runs():
            named = _RUN_NAME.search(name)
            jobs = self.turns.jobs.of_post(int(named["post"])) if named else []
            if jobs and not any(job.is_open for job in jobs):
                with self._attending(jobs[0]) as alone:
                    if alone:
                        self._follow([], jobs[0].errand, name, just_posted=False)
                        posts.append(jobs[0].errand.post)
        return posts

    @contextmanager
    def _attending(self, first: Job) -> Iterator[bool]:
        """Mark a post as looked after, so that its Stop round is not taken for a crashed one."""
        if not self.events.hooks.listeners:
            yield True
            return
        with claim(self.turns.store, f"post{first.id}") as alone:
            yield alone
        if alone:
            forget_claim(self.turns.store, f"post{first.id}")

    def _follow(self, jobs: Iterable[Job], post: Errand, name: str, just_posted: bool) -> None:
        life = self.events.lifecycle(name, desk=place(post.conversation)[0])
        waiting = deque(jobs)

        def reopen(text: str) -> None:
            key = f"wake:{self.turns.run.log.head()}"
            row = self.turns.jobs.write(post.post, key, post.conversation, OPERATOR, text)
            waiting.append(self._queue_turn(row, post.conversation, post.post))

        with life.guard():
            if just_posted:
                life.emit("user_prompt_submit")
            while True:
                while waiting and not life.cancelled:
                    check_abandoned()
                    report_progress(f"Answering row {waiting[0].errand.trigger}")
                    for job in self._run_once(waiting.popleft(), life):
                        if job.is_child_turn and self.child_runner:
                            work = partial(self._follow, [job], post, f"{name}/{job.turn}", False)
                            self.child_runner(job, work)
                        else:
                            waiting.append(job)
                if not life.stop(self._phase(post.post), reopen=reopen):
                    return

    def _queue_turn(self, row: LogMessage, conversation: Conversation, post: int) -> Job:
        errand = Errand(kind="post", post=post, conversation=conversation, trigger=row.sequence)
        job = self.turns.jobs.add(errand, conversation, row.sequence)
        assert job is not None, "A row that was just appended has no turn yet."
        return job

    def _phase(self, post: int) -> Phase:
        jobs = self.turns.jobs.of_post(post)
        if any(job.errand.kind == "call" and job.is_open for job in jobs):
            return "interrupted"
        last_turn = max(jobs, key=lambda job: job.turn)
        return "final_failed" if last_turn.status == "failed" else "final_completed"

    def _run_once(self, job: Job, life: Lifecycle, *, again: bool = False) -> list[Job]:
        """Run a job, unless it is over or another thread or process is running it."""
        store, jobs = self.turns.store, self.turns.jobs
        with claim(store, f"job{job.id}") as claimed:
            if not claimed:
                return []
            job = jobs.get(job.id)
            following = self._run(job, life) if job.is_open else []
        if not jobs.get(job.id).is_open:
            forget_claim(store, f"job{job.id}")
        elif job.errand.kind == "call" and not again and not self.turns.calls.awaiting([job]):
            # It was answered while it was claimed here, so whoever answered could not retry it.
            return self._run_once(job, life, again=True)
        return following

    def _run(self, job: Job, life: Lifecycle) -> list[Job]:
        (revision, team), errand = self.staffing.latest(), job.errand
        if errand.kind == "call":
            source = self.turns.jobs.behind(errand.trigger)
            turn = source.turn if source else 0
            charge = {"run": self.turns.run.id, "turn": turn, "sample": errand.trigger}
            with self.turns.meter.charging(role="tool", **charge):
                self.turns.calls.attempt(job, turn, team, life)
            return []
        if errand.kind == "post" and not job.route:
            try:
                job = self._route(job, team, revision)
            except NoActiveResponder as nobody:
                self._close_unanswered(job, "failed", str(nobody))
                return []
        agent_id = job.route.responder_id if job.route else errand.agent_id
        if agent_id is None:
            self._close_unanswered(job, "done", _DECLINED)
            return []
        if team.roster.is_active(agent_id) and agent_id not in self.turns.seats:
            return []  # Another process declared this agent, and the turn waits for it.
        if errand.asked_in is None:
            return self.turns.take(job, agent_id, team, life)

        child = {"role_id": agent_id, "parent_conv_id": place(errand.asked_in)[0]}
        desk = place(errand.conversation)[0]
        life.emit("subagent_start", turn=job.turn, desk=desk, **child)
        following = self.turns.take(job, agent_id, team, life)
        life.emit("subagent_stop", turn=job.turn, desk=desk, **child)
        return following

    def _close_unanswered(self, job: Job, status: JobStatus, notice: str) -> None:
        name = f"unanswered:{job.turn}:{status}"
        with self.turns.store.transaction():
            self.turns.jobs.write(job.errand.post, name, job.errand.conversation, HOST, notice)
            self.turns.jobs.move(job, status)

    def _route(self, job: Job, team: WorkspaceTeam, revision: int) -> Job:
        """Walk the ladder and keep the result, so that a resumed turn goes to the same agent."""
        turns, errand = self.turns, job.errand
        posted = PostedRow.of(turns.jobs.trigger_of(job), errand.conversation, team, turns.tables)
        timeout = turns.timeout or DEFAULT_TIMEOUT
        with turns.meter.charging(run=turns.run.id, turn=job.turn):
            route = posted.walk(self.selector, self.reasoning, team.policy.routing, timeout)
        second: SecondOpinion = "itself" if self.reasoning is self.selector else "another"
        with turns.store.transaction():
            turns.jobs.set_route(job, route)
            turns.tables.posts.set_routed(
                errand.trigger, revision, "nobody" if self.reasoning is None else second
            )
        return replace(job, route=route)
