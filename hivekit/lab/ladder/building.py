"""Turns a ladder's arguments into its parts."""

import reprlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any, cast

from hivekit.core.errors import InputError, suggest
from hivekit.core.routing import (
    NOBODY,
    JevRouter,
    Roster,
    RosterMember,
    RoutingCandidate,
    RoutingPolicy,
)
from hivekit.core.sizes import MAX_MEMBERS, check_size
from hivekit.core.values import explained
from hivekit.host.bridge import check_timeout
from hivekit.host.desks import DesksLike, Team, as_desks
from hivekit.host.limits import Limits
from hivekit.host.progress import Progress, watching
from hivekit.host.routers import ChatRouter, ChatSelector, Selector
from hivekit.host.routers.arguments import (
    RouterLike,
    as_routers,
    is_router,
    router_named,
    trusting_a_guess,
)
from hivekit.host.routers.asking import RememberingRouter, RememberingSelector
from hivekit.host.routers.examples import Examples
from hivekit.lab.ladder.walker import Account, Walker
from hivekit.lab.running.progress import ProgressBar

Agents = Mapping[str, str | None] | Iterable[str | RoutingCandidate]

_ONE_DESK = "all_agents"
_REMOTE = (ChatRouter, ChatSelector, JevRouter)


def build_team(agents: Agents, desks: DesksLike, orchestrator: str | None) -> Team:
    """Without ``desks``, everyone sits at one auto desk, with the orchestrator first."""
    with explained("agents"):
        profiles = _profiles(agents)
    ids = [profile.id for profile in profiles]
    if not ids:
        raise InputError("agents is empty. Give at least one.")
    check_size("The number of agents", len(ids), MAX_MEMBERS, "Split them over several ladders.")
    if NOBODY in ids:
        raise InputError(f"An agent is called {NOBODY!r}, which means nobody. Rename it.")
    if orchestrator is not None and orchestrator not in ids:
        advice = suggest(orchestrator, ids)
        raise InputError(f"orchestrator is {orchestrator!r}, which is no agent. {advice}")
    lead = orchestrator or ids[0]
    if desks is None:
        desks = {_ONE_DESK: {"members": [*dict.fromkeys([lead, *ids])], "responder_mode": "auto"}}
    desk_set = as_desks(desks, dict.fromkeys(ids))
    roster = Roster(members=tuple(RosterMember(id=one.id, name=one.label) for one in profiles))
    roster.check()
    desk_set.check(roster)
    return Team(roster=roster, desks=desk_set, profiles=profiles, orchestrator=lead)


def _profiles(agents: Agents) -> tuple[RoutingCandidate, ...]:
    if isinstance(agents, Mapping):
        return tuple(
            RoutingCandidate(id=agent, label=agent, description=description)
            for agent, description in agents.items()
        )
    if isinstance(agents, str | set) or not isinstance(agents, Iterable):
        raise InputError(
            f"agents is {reprlib.repr(agents)}. Give a list of ids, or a dict from each id to a "
            "description of what that agent handles."
        )
    return tuple(
        agent if isinstance(agent, RoutingCandidate) else RoutingCandidate(id=agent, label=agent)
        for agent in agents
    )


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
    defaults = trusting_a_guess(RoutingPolicy()) if walker.guesses_alone else RoutingPolicy()
    return defaults.replace(policy)
