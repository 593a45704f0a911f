"""Who is in a workspace, at which desks and under which policy, at one moment."""

from collections.abc import Iterable

from hivekit.core.asides import agents_at
from hivekit.core.briefing import TeamBriefing, Teammate
from hivekit.core.errors import InputError, suggest
from hivekit.core.transcript import (
    DESK,
    GENERAL_ID,
    OPERATOR,
    OPERATOR_VIEWER,
    AgentAuthor,
    AgentViewer,
    AsideAudience,
    Audience,
    Conversation,
    OperatorViewer,
    PersonAuthor,
    PersonViewer,
    SessionAuthor,
    Viewer,
)
from hivekit.host.desks import Team, check_names
from hivekit.host.workspace.policy import WorkspacePolicy


def place(conversation: Conversation) -> tuple[str, int]:
    """The chat id and the thread (0: the channel) under which a conversation is stored."""
    chat_id = GENERAL_ID if conversation.is_general else conversation.desk_id
    return chat_id, conversation.thread_root or 0


class WorkspaceTeam(Team):
    """The snapshots that every decision of a workspace is made from."""

    policy: WorkspacePolicy

    def check(self) -> None:
        """Refuse desks that are at odds with each other or with the roster."""
        self.desks.check(self.roster)
        check_names(self.roster, self.desks)

    def present(self, conversation: Conversation) -> tuple[str, ...]:
        """The active agents of General or of a desk. A direct chat has no members."""
        if conversation.is_general or self.desks.matching(conversation.desk_id, self.roster):
            return agents_at(conversation, self.roster, self.desks)
        return ()

    def viewer(self, viewer: str | Viewer | None, *, field: str = "viewer") -> Viewer:
        """The agent with this id, else the person. None and ``"operator"`` are the operator."""
        if isinstance(viewer, AgentViewer | PersonViewer | OperatorViewer):
            return viewer
        agents = [member.id for member in self.roster.members]
        if viewer in agents:
            return AgentViewer(id=viewer)
        if viewer is None or viewer == "operator":
            return OPERATOR_VIEWER
        if self.roster.is_person(viewer):
            return PersonViewer(id=viewer)
        known = [*agents, *(person.id for person in self.roster.people), "operator"]
        raise InputError(f"{field} is {viewer!r}, who is not here. {suggest(viewer, known)}")

    def poster(self, person_id: str | None) -> SessionAuthor:
        """The person with this id as an author. None is the operator."""
        labels = {person.id: person.label for person in self.roster.people}
        if person_id is None:
            return OPERATOR
        if not isinstance(person_id, str) or person_id not in labels:
            advice = suggest(person_id, labels) if labels else "Declare people={id: label} first."
            raise InputError(f"by is {person_id!r}, who is no person here. {advice}")
        return PersonAuthor(id=person_id, label=labels[person_id])

    def agent(self, agent_id: str) -> AgentAuthor:
        """A registered agent as an author."""
        names = {member.id: member.name for member in self.roster.members}
        if not isinstance(agent_id, str) or agent_id not in names:
            raise InputError(f"There is no agent {agent_id!r}. {suggest(agent_id, names)}")
        return AgentAuthor(id=agent_id, label=names[agent_id] or agent_id)

    def audience(self, to: str | Iterable[str] | None) -> Audience:
        """An aside to these active agents. None is the whole desk."""
        if to is None:
            return DESK
        named = [to] if isinstance(to, str) or not isinstance(to, Iterable) else to
        members = tuple(dict.fromkeys(self.agent(agent_id).id for agent_id in named))
        if not members or not all(map(self.roster.is_active, members)):
            raise InputError(f"to is {to!r}. Give one or more active agents, or None for the desk.")
        return AsideAudience(members=members)

    def briefing(self, agent_id: str, conversation: Conversation) -> TeamBriefing:
        """What an agent is told about a conversation, with its teammates' roles."""
        profiles = {profile.id: profile for profile in self.profiles}
        return TeamBriefing(
            viewer_id=agent_id,
            desk_id=conversation.desk_id,
            desk_name=conversation.desk_name,
            teammates=tuple(
                Teammate(id=p.id, label=p.label, role=p.role, description=p.description)
                for p in (profiles[agent] for agent in self.present(conversation))
                if p.id != agent_id
            ),
            brevity=self.policy.brevity,
            asides=self.policy.asides,
        )
