"""What can be given as ``router=``, and calling it within a completion's limits."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from hivekit.core.completion import BroadcastRouting
from hivekit.core.errors import InputError
from hivekit.core.routing import Router, RoutingEvaluation, RoutingPolicy, RoutingRequest
from hivekit.host.bridge import call
from hivekit.host.completion.setup import Setup
from hivekit.host.models import Model, charging
from hivekit.host.routers import as_router, evaluation_from
from hivekit.host.routers.fitted import FittedRouter
from hivekit.host.seats.asking import NOT_THE_SEATS_FAULT

Choose = Callable[[RoutingRequest], str | Awaitable[str]]
RouterLike = Router | Choose | Model | Literal["lexical", "embedding"] | None


def check_router(argument: str, router: RouterLike) -> Router | None:
    """A router, from itself, a function, a model, or the name of one that matches work to roles."""
    try:
        return as_router(router)
    except InputError:
        if callable(router) and not isinstance(router, type | Model):
            return _FunctionRouter(router)
        raise InputError(
            f"{argument} is {router!r:.80}. Give 'lexical', 'embedding', an hk.ChatModel, "
            "a function from a request to a seat's id, or an object with evaluate(request)."
        ) from None


@dataclass(frozen=True)
class _FunctionRouter:
    choose: Choose

    def evaluate(self, request: RoutingRequest) -> RoutingEvaluation:
        chosen = call(self.choose, request)
        ids = [candidate.id for candidate in request.eligible]
        if chosen not in ids:
            raise InputError(f"The router gave {chosen!r:.80}. Give one of: {', '.join(ids)}.")
        return evaluation_from(request, {chosen: 1}, model="function")


def broadcast_routing(
    setup: Setup, router: Router | None, reasoning: Router | None, timeout: float | None
) -> BroadcastRouting:
    """How hand-overs are routed. With roles and no router, each goes to the one role that fits."""
    policy = setup.policy.routing
    if router is None and setup.roles and len(setup.seats) > 2:
        router, policy = as_router("lexical"), policy.replace(round_width=1)
    is_unset = policy.minimum_confidence == RoutingPolicy().minimum_confidence
    if isinstance(router, FittedRouter) and reasoning is None and is_unset:
        policy = policy.replace(minimum_confidence=0)  # Its best guess beats the next seat.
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
            with charging(role="router"):
                return call(self.router.evaluate, request, timeout=self.timeout)
        except NOT_THE_SEATS_FAULT as stop:
            raise RouterStopped(stop) from None
