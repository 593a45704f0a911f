"""Turns a ladder's ``router=``, ``reasoning=`` and ``policy=`` arguments into its parts."""

import reprlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any, cast

from hivekit.core.errors import InputError
from hivekit.core.routing import JevRouter, RoutingPolicy
from hivekit.host.bridge import check_timeout
from hivekit.host.limits import Limits
from hivekit.host.progress import Progress, watching
from hivekit.host.routers import ChatRouter, ChatSelector, Selector
from hivekit.host.routers.arguments import RouterLike, as_routers, is_router, router_named
from hivekit.host.routers.asking import RememberingRouter, RememberingSelector
from hivekit.host.routers.examples import Examples
from hivekit.lab.ladder.team import Team
from hivekit.lab.ladder.walker import Account, Walker
from hivekit.lab.running.progress import ProgressBar

_REMOTE = (ChatRouter, ChatSelector, JevRouter)


def fit_router(router: RouterLike, examples: Examples) -> Any:
    """The router of that name, fitted on the examples. Anything but a name is left as it is."""
    if not isinstance(router, str):
        return router
    with _showing_progress(len(examples.texts)):
        return router_named(router)(*examples, nobody=())


@contextmanager
def _showing_progress(total: int) -> Iterator[None]:
    """Draw a bar from a router's reports, as embedding many messages takes minutes."""
    outside, done = copy_context(), 0

    def show(progress: Progress) -> None:
        nonlocal done
        step, done = (progress.done or 0) - done, progress.done or 0
        outside.run(bar.advance, step, progress.message)

    with ProgressBar(total, "messages", show=True) as bar, watching(show):
        yield


def build_walker(
    team: Team, router: RouterLike, reasoning: RouterLike, timeout: float | None, account: Account
) -> Walker:
    check_timeout(timeout)
    if account.limits is not None and not isinstance(account.limits, Limits):
        raise InputError(f"limits is {account.limits!r}. Give an hk.Limits(...), or None.")
    first, second = as_routers(router, reasoning)
    # Only what waits on a server gains from threads, and a user's own router may not suit them.
    waits = bool(account.limits) or isinstance(first, _REMOTE) or isinstance(second, _REMOTE)
    if not is_router(first):
        selector = (
            RememberingSelector(cast(Selector, first), timeout) if first is not None else None
        )
        return Walker(team, selector, None, account, waits)

    remembering = RememberingRouter(first, timeout)
    if second is first:
        return Walker(team, remembering, remembering, account, waits)
    other = RememberingRouter(second, timeout) if second is not None else None
    return Walker(team, remembering, other, account, waits)


def starting_policy(
    walker: Walker, policy: RoutingPolicy | Mapping[str, Any] | None
) -> RoutingPolicy:
    """``policy`` itself, or the defaults with its fields changed."""
    if isinstance(policy, RoutingPolicy):
        return policy
    if policy is not None and not isinstance(policy, Mapping):
        raise InputError(f"policy is {reprlib.repr(policy)}. Give a RoutingPolicy or a dict.")
    defaults = RoutingPolicy(minimum_confidence=0) if walker.guesses_alone else RoutingPolicy()
    return defaults.replace(policy)
