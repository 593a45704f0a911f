"""Who answers a posted row: the walk down the ladder, and the stored walks decided again."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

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
from hivekit.core.transcript import Conversation, LogMessage, author_name
from hivekit.host.routers import Response, Selector, walk_ladder
from hivekit.host.store import Store
from hivekit.host.store.workspace_posts import PostRow, PostTables, SecondOpinion
from hivekit.host.workspace.jobs import Errand
from hivekit.host.workspace.team import Team, place


@dataclass(frozen=True)
class PostedRow:
    """A row that is to be answered, where and when it was posted."""

    row: LogMessage
    conversation: Conversation
    team: Team
    root: LogMessage | None = None
    """The first row of its thread."""

    def walk(
        self,
        router: Router | Selector | None,
        reasoning: Router | None,
        policy: RoutingPolicy,
        timeout: float | None,
    ) -> Response:
        row, team, root = self.row, self.team, self.root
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
            thread_context=[root.content] if root and root.audience.kind == "desk" else [],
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
        route = self.response
        if route and route.plan:
            return next((attempt.error for attempt in route.plan.attempts if attempt.error), None)
        failed = route and route.calls and route.fallback == "unavailable"
        return route.passed[-1].reason if route and failed else None

    def redecide(self, changes: RoutingPolicy | Mapping[str, Any]) -> Response | None:
        """The route under other thresholds, with no call. None if what is stored cannot tell."""
        route, policy = self.response, changes
        if not isinstance(policy, RoutingPolicy):
            policy = (self.policy or self._asked.team.policy.routing).replace(policy)
        if route is None or route.plan is None or not route.plan.attempts:
            return None if self.outage else route
        first, *later = (_StoredAnswer(attempt.evaluation) for attempt in route.plan.attempts)
        was_unsure = first.given is not None and first.given.disposition == "escalation_required"
        second: _StoredAnswer | None = later[0] if later else _StoredAnswer(None)
        if self._reasoning == "itself":
            second = first
        elif self._reasoning == "nobody" or (was_unsure and not later):
            second = None
        if not self._asked.team.desks.matching(self.desk, self._asked.team.roster):
            return None
        again = self._asked.walk(first, second, policy, None)
        unknown = again.plan is None or any(
            attempt.evaluation is None
            or (attempt.evaluation.disposition == "rejected" and self.policy is None)
            for attempt in again.plan.attempts
        )
        return None if unknown else again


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
    tables = PostTables(store, run.log.name)
    with store.snapshot():
        posts, teams, latest = tables.all(), tables.teams(), run.load().state
        rows = {row.sequence: row for row in run.log.read_after()}

    @cache
    def team_at(revision: int | None) -> Team:
        if revision is None:
            return Team.model_validate(latest)
        return Team.model_validate_json(teams[revision])

    return [_route(post, rows[post.sequence], team_at(post.team)) for post in posts]


def _route(post: PostRow, row: LogMessage, team: Team) -> PostedRoute:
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
        _asked=PostedRow(row, conversation, team),
        _reasoning=post.reasoning,
    )
