"""Checks what a user passes as ``router=`` or ``reasoning=``."""

import inspect
import reprlib
from collections.abc import Awaitable, Callable
from typing import Any, TypeGuard, cast

from hivekit.core.errors import InputError, suggest
from hivekit.core.routing import Router, SelectionEvaluation, SelectionRequest
from hivekit.host.models import Model
from hivekit.host.routers.chat import ChatRouter, ChatSelector
from hivekit.host.routers.embedding import EmbeddingRouter
from hivekit.host.routers.fitted import FittedRouter
from hivekit.host.routers.lexical import LexicalRouter

Selection = str | SelectionEvaluation | None
Selector = Callable[[SelectionRequest], Selection | Awaitable[Selection]]
"""A sync or async function that names one candidate's id, or gives a distribution."""

RouterLike = str | Router | Selector | Model | None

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


def as_selector(given: object) -> Router | Selector | None:
    """Whatever picks at an auto desk. A chat model becomes a :class:`ChatSelector`."""
    if isinstance(given, str):
        return router_named(given)()
    if isinstance(given, Model):
        return ChatSelector(given)
    is_function = callable(given) and not isinstance(given, type)
    if given is None or is_function or is_router(given):
        return cast(Router | Selector | None, given)
    raise InputError(
        f"router is {reprlib.repr(given)}. Give 'lexical' or 'embedding'; an object with "
        "evaluate(request), such as a ladder's .router; an hk.ChatModel; or a function from a "
        "request to an agent id."
    )


def as_router(given: object) -> Router | None:
    """A router proper, which gives probabilities. A chat model becomes a :class:`ChatRouter`."""
    if isinstance(given, str):
        return router_named(given)()
    if isinstance(given, Model):
        return ChatRouter(given)
    if given is None or is_router(given):
        return given
    raise InputError(
        f"The reasoning router is {reprlib.repr(given)}. "
        "Give an object with evaluate(request), or an hk.ChatModel."
    )


def as_routers(
    router: RouterLike, reasoning: RouterLike
) -> tuple[Router | Selector | None, Router | None]:
    """Both arguments. A fitted router with no other gives its own second opinion, to decline."""
    first, second = as_selector(router), as_router(reasoning)
    if second is None and isinstance(first, FittedRouter):
        return first, first
    if second is not None and not is_router(first):
        raise InputError(
            "reasoning is asked when a Router is unsure, and a selector never is. For a chat "
            "model, pass router=ChatRouter(model), from hivekit.host.routers."
        )
    return first, second


def guesses_alone(router: object, reasoning: object) -> bool:
    """Whether a fitted router has nobody to escalate to.

    It then needs no minimum confidence, since its best guess beats the desk's first member.
    """
    return isinstance(router, FittedRouter) and reasoning is router
