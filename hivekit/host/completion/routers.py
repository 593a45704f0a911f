"""Who takes a hand-over, and asking its router within a completion's limits."""

from dataclasses import dataclass
from typing import cast

from hivekit.core.completion import BroadcastRouting
from hivekit.core.routing import Router, RoutingEvaluation, RoutingRequest
from hivekit.host.completion.setup import Setup
from hivekit.host.routers.arguments import RouterLike, as_router, trusting_a_guess
from hivekit.host.routers.asking import ask
from hivekit.host.routers.fitted import FittedRouter
from hivekit.host.seats.asking import NOT_THE_SEATS_FAULT


def broadcast_routing(
    setup: Setup, given: RouterLike, escalating: RouterLike, timeout: float | None
) -> BroadcastRouting:
    """How hand-overs are routed. With roles and no router, each goes to the one role that fits."""
    router, reasoning = as_router(given), as_router(escalating, "reasoning")
    policy = setup.policy.routing
    if router is None and setup.roles and len(setup.seats) > 2:
        router, policy = as_router("lexical"), policy.replace(round_width=1)
    if isinstance(router, FittedRouter) and reasoning is None:
        policy = trusting_a_guess(policy)
    return BroadcastRouting(
        primary=router and _MeteredRouter(router, timeout),
        reasoning=reasoning and _MeteredRouter(reasoning, timeout),
        policy=policy,
    )


class RouterStopped(BaseException):
    """Carries a spent limit past routing, which takes any ``Exception`` for a failed router."""

    def __init__(self, cause: Exception) -> None:
        self.cause = cause


@dataclass(frozen=True)
class _MeteredRouter:
    """Charges a router's model calls to the run in progress, and ends it after ``timeout``."""

    router: Router
    timeout: float | None

    def evaluate(self, request: RoutingRequest) -> RoutingEvaluation:
        try:
            answer = ask(self.router, request, self.timeout)
        except NOT_THE_SEATS_FAULT as stop:
            raise RouterStopped(stop) from None
        if answer.error:
            raise answer.error
        return cast(RoutingEvaluation, answer.value)
