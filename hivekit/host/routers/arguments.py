"""The one reading of ``router=`` and ``reasoning=``, for ladders, workspaces and completions."""

import inspect
import reprlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeGuard

from hivekit.core.errors import InputError, suggest
from hivekit.core.routing import (
    CERTAIN,
    NOBODY,
    Router,
    RoutingEvaluation,
    RoutingPolicy,
    RoutingRequest,
    SelectionEvaluation,
    SelectionRequest,
    accept_selection,
)
from hivekit.host.bridge import call
from hivekit.host.models import Model
from hivekit.host.models.identity import Identified
from hivekit.host.replies import clean_reply
from hivekit.host.routers.chat import ChatRouter, ChatSelector
from hivekit.host.routers.embedding import EmbeddingRouter
from hivekit.host.routers.evaluations import evaluation_from
from hivekit.host.routers.fitted import FittedRouter
from hivekit.host.routers.lexical import LexicalRouter

Selection = str | SelectionEvaluation | None
Selector = Callable[[SelectionRequest], Selection | Awaitable[Selection]]
"""A sync or async function that names one candidate's id, or gives a distribution."""

RouterLike = str | Router | Callable[..., Any] | Model | None

_NAMED: dict[str, type[FittedRouter]] = {"lexical": LexicalRouter, "embedding": EmbeddingRouter}


def router_named(name: str) -> type[FittedRouter]:
    if name not in _NAMED:
        raise InputError(f"There is no router called {name!r}. {suggest(name, _NAMED)}")
    return _NAMED[name]


def is_router(thing: Any) -> TypeGuard[Router]:
    """Whether ``thing.evaluate(request)`` is a valid call, as it is not on a class or a ladder."""
    try:
        inspect.signature(thing.evaluate).bind("request")
    except (AttributeError, TypeError):
        return False
    return True


@dataclass(frozen=True)
class FunctionRouter(Identified):
    """A function where a router is needed. It is sure of the agent that it names.

    None or ``"none"`` means that nobody fits.
    """

    tag = "FunctionRouter"

    function: Callable[..., Any]

    @property
    def identity(self) -> tuple[object, ...]:
        return (self.function,)

    def evaluate(self, request: RoutingRequest) -> RoutingEvaluation:
        answer = call(self.function, request)
        if isinstance(answer, RoutingEvaluation):
            return answer
        if isinstance(answer, SelectionEvaluation):
            weights = {one.candidate_id: one.probability for one in answer.probabilities}
            stated = answer.confidence / CERTAIN
            return evaluation_from(request, weights, confidence=stated, model="function")
        text = NOBODY if answer is None else clean_reply(str(answer))
        ids = [candidate.id for candidate in request.eligible]
        chosen = text if text in (*ids, NOBODY) else accept_selection(text, request.eligible)
        if chosen is None:
            raise InputError(f"The router gave {answer!r:.80}. Give one of: {', '.join(ids)}.")
        return evaluation_from(request, {chosen: 1}, model="function")


def as_router(given: object, argument: str = "router") -> Router | None:
    """A router, which gives probabilities, from itself, its name, a chat model or a function."""
    if isinstance(given, str):
        return router_named(given)()
    if isinstance(given, Model):
        return ChatRouter(given)
    if given is None or is_router(given):
        return given
    if callable(given) and not isinstance(given, type):
        return FunctionRouter(given)
    raise InputError(
        f"{argument} is {reprlib.repr(given)}. Give 'lexical' or 'embedding'; an object with "
        "evaluate(request), such as a ladder's .router; an hk.ChatModel; or a function from a "
        "request to an agent id."
    )


def as_selector(given: object) -> Router | Selector | None:
    """The same at an auto desk, where a chat model or a function just names an agent."""
    if isinstance(given, Model):
        return ChatSelector(given)
    router = as_router(given)
    return router if router is given or not isinstance(router, FunctionRouter) else router.function


def as_routers(
    router: RouterLike, reasoning: RouterLike
) -> tuple[Router | Selector | None, Router | None]:
    """Both arguments. A fitted router with no other gives its own second opinion, to decline."""
    first, second = as_selector(router), as_router(reasoning, "reasoning")
    if second is None and isinstance(first, FittedRouter):
        return first, first
    if second is not None and not is_router(first):
        raise InputError(
            "reasoning is asked when a Router is unsure, and a selector never is. For a chat "
            "model, pass router=ChatRouter(model), from hivekit.host.routers."
        )
    return first, second


def trusting_a_guess(policy: RoutingPolicy) -> RoutingPolicy:
    """The policy for a router that :func:`guesses_alone`, unless its minimum has been set."""
    is_unset = policy.minimum_confidence == RoutingPolicy().minimum_confidence
    return policy.replace(minimum_confidence=0) if is_unset else policy


def guesses_alone(router: object, reasoning: object) -> bool:
    """Whether a fitted router has nobody to escalate to.

    It then needs no minimum confidence, since its best guess beats the desk's first member.
    """
    return isinstance(router, FittedRouter) and reasoning is router
