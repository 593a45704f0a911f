"""Choosing who takes the work that a seat broadcasts."""

from dataclasses import dataclass, field
from typing import Any

from hivekit.core.completion import errors
from hivekit.core.completion.driver_state import DriverState
from hivekit.core.completion.hive import BoundHive
from hivekit.core.routing import (
    AgentBroadcast,
    Router,
    RoutingPlan,
    RoutingPolicy,
    RoutingRequest,
    Surface,
    route_broadcast,
)


@dataclass(frozen=True, kw_only=True)
class BroadcastRouting:
    """The inputs for routing broadcasts. With no router, work goes to the author's neighbour."""

    primary: Router | None = None
    reasoning: Router | None = None
    """Asked only when the primary router is uncertain."""
    policy: RoutingPolicy = field(default_factory=RoutingPolicy)
    roster_version: int = 0
    thread_context: tuple[str, ...] = ()


def starters(plan: RoutingPlan, fallback: str) -> list[str]:
    """Who starts an episode whose task was routed: the plan's recipients, or else the fallback.

    >>> from hivekit.core.routing import FallbackPlan
    >>> starters(FallbackPlan(responder_id="bo", reason="explicit_mention"), "ana")
    ['bo']
    """
    return list(plan.responder_ids) or [fallback]


def plan_broadcast(
    hive: BoundHive[Any],
    state: DriverState,
    author: str,
    message: str,
    routing: BroadcastRouting,
    round_width: int,
) -> RoutingPlan | None:
    """Route a broadcast among the other participants. None if there are no others."""
    order = state.seat_order
    others = set(order) - {author}
    if not others:
        return None
    width = min(routing.policy.round_width, round_width)
    request = RoutingRequest(
        message=message,
        source=AgentBroadcast(author_id=author),
        conversation=Surface(
            id=hive.desk.id, kind="desk", thread_root=state.episode.conversation.thread_root
        ),
        desk_purpose=hive.desk.description,
        thread_context=routing.thread_context,
        candidates=tuple(candidate for candidate in hive.candidates if candidate.id in others),
        roster_version=routing.roster_version,
        policy=routing.policy.model_copy(update={"round_width": width}),
    )
    neighbour = order[(order.index(author) + 1) % len(order)]
    plan = route_broadcast(routing.primary, routing.reasoning, request, neighbour)
    _check_recipients(tuple(plan.responder_ids), author, others, round_width)
    return plan


def _check_recipients(ids: tuple[str, ...], author: str, others: set[str], width: int) -> None:
    if len(ids) > width:
        raise errors.BroadcastTooWide(recipients=len(ids), round_width=width)
    if author in ids:
        raise errors.BroadcastIncludesAuthor(agent_id=author)
    for seat in ids:
        if seat not in others:
            raise errors.UnknownBoundAgent(agent_id=seat)
