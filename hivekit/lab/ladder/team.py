"""Turns what a person writes for a ladder's agents and desks into a roster and a desk set."""

import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from hivekit.core.errors import InputError, suggest
from hivekit.core.routing import (
    NOBODY,
    Desk,
    DeskSet,
    Roster,
    RosterMember,
    RoutingCandidate,
)
from hivekit.core.sizes import MAX_MEMBERS, check_size
from hivekit.core.values import explained

Agents = Mapping[str, str | None] | Iterable[str | RoutingCandidate]

_ONE_DESK = "all_agents"


@dataclass(frozen=True)
class Team:
    """Who a ladder chooses among."""

    profiles: tuple[RoutingCandidate, ...]
    roster: Roster
    desks: DeskSet
    orchestrator: str

    @property
    def agent_ids(self) -> tuple[str, ...]:
        return tuple(profile.id for profile in self.profiles)

    @property
    def first_desk(self) -> str | None:
        return next((desk.id for desk in self.desks.desks), None)


def assemble(agents: Agents, desks: DeskSet | Iterable[Desk] | None, fallback: str | None) -> Team:
    """Without ``desks``, everyone sits at one auto desk, with ``fallback`` first."""
    with explained("agents"):
        profiles = _profiles(agents)
    ids = [profile.id for profile in profiles]
    if not ids:
        raise InputError("agents is empty. Give at least one.")
    check_size("The number of agents", len(ids), MAX_MEMBERS, "Split them over several ladders.")
    if NOBODY in ids:
        raise InputError(f"An agent is called {NOBODY!r}, which means nobody. Rename it.")
    if fallback is not None and fallback not in ids:
        raise InputError(f"fallback is {fallback!r}, which is no agent. {suggest(fallback, ids)}")

    lead = fallback or ids[0]
    if desks is None:
        seated = tuple(dict.fromkeys([lead, *ids]))
        desks = [Desk(id=_ONE_DESK, name=_ONE_DESK, members=seated, responder_mode="auto")]
    with explained("desks"):
        desk_set = desks if isinstance(desks, DeskSet) else DeskSet(declared=tuple(desks))
    roster = Roster(members=tuple(RosterMember(id=one.id, name=one.label) for one in profiles))
    roster.check()
    desk_set.check(roster)
    return Team(profiles, roster, desk_set, lead)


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
