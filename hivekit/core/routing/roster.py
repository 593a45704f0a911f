"""Who exists: agents, people, and the agents that have left."""

from collections.abc import Iterable
from functools import cached_property

from hivekit.core.routing.base import Indexed, RoutingFault
from hivekit.core.values import Value


class RosterFault(RoutingFault):
    """A roster has a blank or repeated id."""


class EmptyRosterMemberId(RosterFault):
    template = "An agent's id is blank ({member_id!r}). Give every agent an id."
    member_id: str


class DuplicateRosterMemberId(RosterFault):
    template = "Two agents have the id {member_id!r}. Rename one; a retired agent keeps its id."
    member_id: str


class EmptyPersonId(RosterFault):
    template = "A person's id is blank ({person_id!r}). Give every person an id."
    person_id: str


class DuplicatePersonId(RosterFault):
    template = "Two people have the id {person_id!r}. Rename one."
    person_id: str


class RosterMember(Value):
    """An agent."""

    id: str
    name: str | None = None


class Person(Value):
    """A human. People and agents have separate ids, and people never retire."""

    id: str
    label: str


class Roster(Indexed):
    """Agents and people. An invalid roster can be built; :meth:`check` finds its first fault."""

    members: tuple[RosterMember, ...] = ()
    people: tuple[Person, ...] = ()
    retired: tuple[str, ...] = ()
    """Agents that may come back. Desks read this list too."""
    tombstoned: tuple[str, ...] = ()
    """Agents that are gone for good. Desks read this list too."""

    @classmethod
    def of(cls, agent_ids: Iterable[str]) -> "Roster":
        """A roster of active agents with no names."""
        return cls(members=tuple(RosterMember(id=agent_id) for agent_id in agent_ids))

    def check(self) -> None:
        """Raise the first :class:`RosterFault`, agents before people. A repeat costs nothing."""
        _ = self._is_valid

    def is_active(self, agent_id: str) -> bool:
        """Whether the agent is registered, and neither retired nor tombstoned."""
        return agent_id in self._active_ids

    def is_person(self, person_id: str) -> bool:
        return any(person.id == person_id for person in self.people)

    @property
    def active(self) -> tuple[RosterMember, ...]:
        """The active agents, in roster order."""
        return tuple(member for member in self.members if member.id in self._active_ids)

    @property
    def departed(self) -> frozenset[str]:
        """The retired and tombstoned ids."""
        return self._departed

    @cached_property
    def _departed(self) -> frozenset[str]:
        return frozenset((*self.retired, *self.tombstoned))

    @cached_property
    def _active_ids(self) -> frozenset[str]:
        return frozenset(member.id for member in self.members) - self._departed

    @cached_property
    def _is_valid(self) -> bool:
        agent_ids: set[str] = set()
        for member in self.members:
            if not member.id.strip():
                raise EmptyRosterMemberId(member_id=member.id)
            if member.id in agent_ids:
                raise DuplicateRosterMemberId(member_id=member.id)
            agent_ids.add(member.id)
        person_ids: set[str] = set()
        for person in self.people:
            if not person.id.strip():
                raise EmptyPersonId(person_id=person.id)
            if person.id in person_ids:
                raise DuplicatePersonId(person_id=person.id)
            person_ids.add(person.id)
        return True
