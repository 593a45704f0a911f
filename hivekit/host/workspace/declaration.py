"""Turning what a user declares, in its short forms too, into a team."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from hivekit.core.errors import InputError, suggest
from hivekit.core.routing import Person, Roster, RosterMember, RoutingCandidate
from hivekit.core.sizes import MAX_MEMBERS, check_size
from hivekit.core.values import as_policy, explained
from hivekit.host.desks import DesksLike, as_desks, check_members, check_names
from hivekit.host.models import Model
from hivekit.host.routers.arguments import trusting_a_guess
from hivekit.host.seats import Seat
from hivekit.host.store import RunMismatch
from hivekit.host.workspace.policy import WorkspacePolicy
from hivekit.host.workspace.team import WorkspaceTeam

PeopleLike = Iterable[Person | str] | Mapping[str, str]
PolicyLike = WorkspacePolicy | Mapping[str, Any] | None


@dataclass(frozen=True)
class Agent:
    """A seat, with what its teammates and the router are told about it.

    >>> Agent(lambda turn: "Within bounds.", name="Mira", role="Chemist").role
    'Chemist'
    """

    seat: Seat | Model
    _: KW_ONLY
    name: str | None = None
    role: str | None = None
    description: str | None = None
    type: str = "subagent"
    """What the task policy knows its child turns by, after its id."""


def as_agents(agents: Mapping[str, Agent | Seat | Model]) -> dict[str, Agent]:
    """Each bare seat as an :class:`Agent` with no description."""
    if not isinstance(agents, Mapping) or not agents:
        raise InputError(f"agents is {agents!r}. Give a dict from each agent's id to its seat.")
    check_size("The number of agents", len(agents), MAX_MEMBERS, "Split the workspace.")
    return {id: each if isinstance(each, Agent) else Agent(each) for id, each in agents.items()}


def declared_policy(
    policy: PolicyLike, stored: WorkspaceTeam | None, *, guesses: bool
) -> WorkspacePolicy:
    """The stored policy, or else the default one, with only the settings that were named changed.

    ``guesses`` says that the router has nobody to escalate to, and so needs no least confidence.
    """
    base = stored.policy if stored else WorkspacePolicy()
    if guesses:
        base = base.replace(routing=trusting_a_guess(base.routing))
    if isinstance(policy, WorkspacePolicy):
        policy = {name: getattr(policy, name) for name in policy.model_fields_set}
    return as_policy(policy, WorkspacePolicy, base)


def check_same_team(stored: WorkspaceTeam, agents: Collection[str], store: object) -> None:
    """Refuse to take over the chat of agents who would then never answer again."""
    if lost := [member.id for member in stored.roster.active if member.id not in agents]:
        raise RunMismatch(
            f"{store!r} already holds a workspace with the agents {', '.join(lost[:5])}. Give this "
            'one an id= of its own or, to carry on that chat with other agents, id="workspace".'
        )


def declare(
    agents: Mapping[str, Agent],
    desks: DesksLike,
    people: PeopleLike,
    orchestrator: str | None,
    policy: WorkspacePolicy,
) -> WorkspaceTeam:
    """The team that these arguments describe. The orchestrator defaults to the first agent."""
    if orchestrator is not None and orchestrator not in list(agents):
        raise InputError(f"orchestrator is {orchestrator!r}. {suggest(orchestrator, agents)}")
    with explained("Workspace"):
        members = tuple(RosterMember(id=id, name=agent.name) for id, agent in agents.items())
        team = WorkspaceTeam(
            roster=Roster(members=members, people=_as_people(people)),
            desks=as_desks(desks, agents),
            profiles=tuple(
                RoutingCandidate(id=id, label=a.name or id, role=a.role, description=a.description)
                for id, a in agents.items()
            ),
            orchestrator=orchestrator or next(iter(agents)),
            policy=policy,
        )
    team.roster.check()
    team.desks.check(team.roster)
    check_names(team.roster, team.desks)
    for desk in team.desks.desks:
        check_members(desk, agents)
    return team


def _as_people(people: PeopleLike) -> tuple[Person, ...]:
    if isinstance(people, str) or not isinstance(people, Iterable):
        raise InputError(f"people is {people!r}. Give a list of ids, or a dict from id to label.")
    if isinstance(people, Mapping):
        people = [Person(id=id, label=label) for id, label in people.items()]
    listed = tuple(one if isinstance(one, Person) else Person(id=one, label=one) for one in people)
    check_size("The number of people", len(listed), MAX_MEMBERS, "Split the workspace.")
    return listed
