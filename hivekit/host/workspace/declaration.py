"""Turning what a user declares, in its short forms too, into a team."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from typing import Any

from hivekit.core import routing
from hivekit.core.errors import InputError, suggest
from hivekit.core.routing import Desk, DeskSet, Person, Roster, RosterMember, RoutingCandidate
from hivekit.core.sizes import MAX_MEMBERS, check_size
from hivekit.core.values import explained
from hivekit.host.models import Model
from hivekit.host.seats import Seat
from hivekit.host.workspace.policy import WorkspacePolicy
from hivekit.host.workspace.team import Team

DesksLike = DeskSet | Iterable[Desk] | Mapping[str, Sequence[str] | Mapping[str, Any]]
PeopleLike = Iterable[Person] | Mapping[str, str]
PolicyLike = WorkspacePolicy | Mapping[str, Any] | None

# These can arise from records kept by an earlier session. The workspace must still open, so that
# lint can explain them and they can be mended; until then posting raises them.
_MENDABLE = (
    routing.ReservedDeskIdentity,
    routing.UnknownMemberDesk,
    routing.UnknownOrderDesk,
    routing.DuplicateDeskOrder,
    routing.DuplicateOrderMember,
    routing.UnknownOrderMember,
    routing.IncompleteOrder,
)


@dataclass(frozen=True)
class Agent:
    """A seat, with what its teammates and the selector are told about it."""

    seat: Seat | Model
    _: KW_ONLY
    name: str | None = None
    role: str | None = None
    description: str | None = None


def as_agents(agents: Mapping[str, Agent | Seat | Model]) -> dict[str, Agent]:
    """Each bare seat as an :class:`Agent` with no description."""
    if not isinstance(agents, Mapping) or not agents:
        raise InputError(f"agents is {agents!r}. Give a dict from each agent's id to its seat.")
    check_size("The number of agents", len(agents), MAX_MEMBERS, "Split the workspace.")
    return {id: each if isinstance(each, Agent) else Agent(each) for id, each in agents.items()}


def as_policy(policy: PolicyLike) -> WorkspacePolicy:
    if isinstance(policy, WorkspacePolicy):
        return policy
    if not isinstance(policy, Mapping | None):
        raise InputError(f"policy is {policy!r}. Give a WorkspacePolicy, or a dict of its fields.")
    return WorkspacePolicy().replace(policy)


def as_desk(desk_id: str, details: Sequence[str] | Mapping[str, Any]) -> Desk:
    """A desk from its members or from its fields. Its name is its id unless one is given."""
    fields = details if isinstance(details, Mapping) else {"members": details}
    with explained(f"Desk {desk_id!r}"):
        return Desk(**{"id": desk_id, "name": desk_id, **fields})


def declare(
    agents: Mapping[str, Agent],
    desks: DesksLike,
    people: PeopleLike,
    orchestrator: str | None,
    policy: PolicyLike,
) -> Team:
    """The team that these arguments describe. The orchestrator defaults to the first agent."""
    if orchestrator is not None and orchestrator not in agents:
        raise InputError(f"orchestrator is {orchestrator!r}. {suggest(orchestrator, agents)}")
    with explained("Workspace"):
        if isinstance(people, Mapping):
            people = [Person(id=id, label=label) for id, label in people.items()]
        if isinstance(desks, Mapping):
            desks = [as_desk(id, details) for id, details in desks.items()]
        members = tuple(RosterMember(id=id, name=agent.name) for id, agent in agents.items())
        team = Team(
            roster=Roster(members=members, people=tuple(people)),
            desks=desks if isinstance(desks, DeskSet) else DeskSet(declared=tuple(desks)),
            profiles=tuple(
                RoutingCandidate(id=id, label=a.name or id, role=a.role, description=a.description)
                for id, a in agents.items()
            ),
            orchestrator=orchestrator or next(iter(agents)),
            policy=as_policy(policy),
        )
    team.roster.check()
    with suppress(*_MENDABLE):
        team.desks.check(team.roster)
    return team
