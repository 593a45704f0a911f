"""What can be given as ``router=``, and calling it within a completion's limits."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from hivekit.core.errors import InputError
from hivekit.core.routing import Router, RoutingEvaluation, RoutingRequest
from hivekit.host.bridge import call
from hivekit.host.models import Model, charging
from hivekit.host.routers import as_router, evaluation_from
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


class RouterStopped(BaseException):
    """Carries a spent limit past routing, which takes any ``Exception`` for a failed router."""

    def __init__(self, cause: Exception) -> None:
        self.cause = cause


@dataclass(frozen=True)
class MeteredRouter:
    """Charges a router's model calls to the run in progress, and ends it after ``timeout``."""

    router: Router
    timeout: float | None

    def evaluate(self, request: RoutingRequest) -> RoutingEvaluation:
        try:
            with charging(role="router"):
                return call(self.router.evaluate, request, timeout=self.timeout)
        except NOT_THE_SEATS_FAULT as stop:
            raise RouterStopped(stop) from None
