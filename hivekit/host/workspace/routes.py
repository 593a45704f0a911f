"""Who answers a posted row: the walk down the ladder, and the stored walks decided again."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Self

from hivekit.core.routing import (
    AgentTarget,
    Mention,
    OtherAuthor,
    ResponderRequest,
    Router,
    RoutingEvaluation,
    RoutingPolicy,
    RoutingRequest,
    resolve,
)
from hivekit.core.transcript import Conversation, LogMessage, agent_id, author_name
from hivekit.core.transcript.log import Walk
from hivekit.host.routers import Response, Selector, walk_ladder
from hivekit.host.store import Store
from hivekit.host.store.workspace import WorkspaceTables
from hivekit.host.store.workspace_posts import PostRow, SecondOpinion
from hivekit.host.workspace.jobs import Errand
from hivekit.host.workspace.team import WorkspaceTeam, place


@dataclass(frozen=True)
class PostedRow:
    """A row that is to be answered, where and when it was posted."""

    row: LogMessage
    conversation: Conversation
    team: WorkspaceTeam
    thread_context: tuple[str, ...] = ()
    thread_agent: str | None = None
    """Who last spoke to the whole desk in its thread."""

    @classmethod
    def of(
        cls,
        row: LogMessage,
        conversation: Conversation,
        team: WorkspaceTeam,
        tables: WorkspaceTables,
    ) -> Self:
        if conversation.thread_root is None:
            return cls(row, conversation, team)
        log = tables.log_of(conversation)
        root = log.get(conversation.thread_root)
        context = (root.content,) if root and root.audience.kind == "desk" else ()
        earlier = (
            one for one in Walk(log, row.sequence, page_size=8) if one.audience.kind == "desk"
        )
        speakers = filter(None, (agent_id(one.author) for one in earlier))
        return cls(row, conversation, team, context, next(speakers, None))

    def walk(
        self,
        router: Router | Selector | None,
        reasoning: Router | None,
        policy: RoutingPolicy,
        timeout: float | None,
    ) -> Response:
        row, team = self.row, self.team
        request = ResponderRequest(
            message=row.content,
            chat=place(self.conversation)[0],
            mentions=self._mentions(),
            orchestrator_id=team.orchestrator,
            selection_policy="allowed" if row.audience.kind == "desk" else "disabled",
        )
        route = walk_ladder(
            request,
            team.roster,
            team.desks,
            router=router,
            reasoning=reasoning,
            profiles=team.profiles,
            policy=policy,
            timeout=timeout,
            thread_root=self.conversation.thread_root,
            thread_context=self.thread_context,
            thread_agent=self.thread_agent if policy.keep_threads else None,
        )
        if row.audience.kind == "aside" and route.rung == "explicit_mention":
            return route.model_copy(update={"reason": f"It is an aside to {route.responder_id}."})
        return route

    def _mentions(self) -> tuple[Mention, ...]:
        """Whom the row addresses. An aside goes to one of its members, and to no selector."""
        row, team = self.row, self.team
        written = resolve(row.content, None, OtherAuthor(), team.roster, team.desks)
        if row.audience.kind == "desk":
            return tuple(written)
        members = [AgentTarget(id=member) for member in row.audience.members]
        named = [mention for mention in written if mention.target in members]
        return tuple(named or (Mention(target=m, text=f"@{m.id}", offset=0) for m in members))


@dataclass(frozen=True, kw_only=True)
class PostedRoute:
    """One posted message, and who was to answer it."""

    sequence: int
    id: str | None
    time: float
    labels: dict[str, Any]
    desk: str
    thread: int | None
    author: str
    text: str
    turn: int
    """The number that the calls of its router and its responder carry."""
    response: Response | None
    """None if it has not been routed yet, or no agent was active."""
    policy: RoutingPolicy | None
    """The one in force. Version 1 of the store did not keep it."""
    _asked: PostedRow = field(repr=False)
    _reasoning: SecondOpinion | None = field(repr=False)

    @property
    def outage(self) -> str | None:
        """How a router or selector failed, if one did."""
        return self.response.outage if self.response else None

    def redecide(self, changes: RoutingPolicy | Mapping[str, Any]) -> Response | None:
        """The route under other thresholds, with no call. None if what is stored cannot tell."""
        route, asked = self.response, self._asked
        was = self.policy or asked.team.policy.routing
        policy = changes if isinstance(changes, RoutingPolicy) else was.replace(changes)
        if route is None or self.outage:
            return None
        if asked.thread_agent and policy.keep_threads != was.keep_threads:
            return None  # The router would have been asked another question.
        if route.selection is not None and asked.thread_agent:
            return asked.walk(lambda _: route.selection, None, policy, None)
        if route.plan is None or not route.plan.attempts:
            return route
        if not asked.team.desks.matching(self.desk, asked.team.roster):
            return None
        first, *later = (_StoredAnswer(attempt.evaluation) for attempt in route.plan.attempts)
        was_unsure = first.given is not None and first.given.disposition == "escalation_required"
        second: _StoredAnswer | None = later[0] if later else _StoredAnswer(None)
        if self._reasoning == "itself" or (self._reasoning is None and later and route.calls == 1):
            second = first
        elif self._reasoning == "nobody" or (was_unsure and not later):
            second = None
        again = asked.walk(first, second, policy, None)
        return None if again.plan is None or again.outage else again


@dataclass(frozen=True, eq=False)
class _StoredAnswer:
    given: RoutingEvaluation | None

    def evaluate(self, request: RoutingRequest) -> RoutingEvaluation:
        if self.given is None:
            raise LookupError("No answer is stored.")
        return self.given


def read_routes(store: Store, run_id: str) -> list[PostedRoute]:
    """One route for each message posted to a workspace, oldest first, declined ones too."""
    run = store.run(run_id, "workspace")
    tables = WorkspaceTables(store, run)
    with store.snapshot():
        posts, teams, latest = tables.posts.all(), tables.posts.teams(), run.load().state
        rows = {row.sequence: row for row in run.log.read_after()}

    @cache
    def team_at(revision: int | None) -> WorkspaceTeam:
        if revision is None:
            return WorkspaceTeam.model_validate(latest, context={"stored": True})
        return WorkspaceTeam.model_validate_json(teams[revision])

    return [_route(post, rows[post.sequence], team_at(post.team), tables) for post in posts]


def _route(
    post: PostRow, row: LogMessage, team: WorkspaceTeam, tables: WorkspaceTables
) -> PostedRoute:
    conversation = Errand.model_validate_json(post.errand).conversation
    return PostedRoute(
        sequence=post.sequence,
        id=post.id,
        time=post.time,
        labels=post.labels,
        desk=place(conversation)[0],
        thread=conversation.thread_root,
        author=author_name(row.author),
        text=row.content,
        turn=post.turn,
        response=Response.model_validate_json(post.route) if post.route else None,
        policy=None if post.team is None else team.policy.routing,
        _asked=PostedRow.of(row, conversation, team, tables),
        _reasoning=post.reasoning,
    )
