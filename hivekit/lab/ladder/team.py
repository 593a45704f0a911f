"""Turns what a person writes for a ladder's agents and desks into a roster and a desk set."""

import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from hivekit.core.errors import InputError, suggest
from hivekit.core.routing import NOBODY, DeskSet, Roster, RosterMember, RoutingCandidate
from hivekit.core.sizes import MAX_MEMBERS, check_size
from hivekit.core.values import explained
from hivekit.host.desks import DesksLike, as_desks, channel_of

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

    def chat(self, desk: str | None) -> str | None:
        """The chat that a ``desk=`` argument names. None is the first desk."""
        if desk is None:
            return next((first.id for first in self.desks.desks), None)
        return channel_of(desk, self.roster, self.desks).desk_id


def assemble(agents: Agents, desks: DesksLike, orchestrator: str | None) -> Team:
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
