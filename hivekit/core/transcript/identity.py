"""Who wrote a row, whom it is for, and who is looking."""

from typing import Annotated, Literal

from pydantic import Field

from hivekit.core.values import Value


class OperatorAuthor(Value):
    """Whoever runs the system."""

    type: Literal["operator"] = "operator"


class PersonAuthor(Value):
    """A person on the roster."""

    type: Literal["person"] = "person"
    id: str
    label: str


class AgentAuthor(Value):
    """An agent on the roster."""

    type: Literal["agent"] = "agent"
    id: str
    label: str


class SystemAuthor(Value):
    """The host itself. ``kind`` says which part of it spoke."""

    type: Literal["system"] = "system"
    kind: str
    label: str


SessionAuthor = Annotated[
    OperatorAuthor | PersonAuthor | AgentAuthor | SystemAuthor, Field(discriminator="type")
]


class DeskAudience(Value):
    """Everyone at the desk."""

    kind: Literal["desk"] = "desk"


class AsideAudience(Value):
    """A few agents. People and the operator can always read an aside."""

    kind: Literal["aside"] = "aside"
    members: tuple[str, ...]
    """Agent ids, without the author's."""


Audience = Annotated[DeskAudience | AsideAudience, Field(discriminator="kind")]


class OperatorViewer(Value):
    """The operator, who reads everything."""

    kind: Literal["operator"] = "operator"


class PersonViewer(Value):
    """A person, who reads everything."""

    kind: Literal["person"] = "person"
    id: str


class AgentViewer(Value):
    """An agent, who reads only the asides that it wrote or was named in."""

    kind: Literal["agent"] = "agent"
    id: str


Viewer = Annotated[OperatorViewer | PersonViewer | AgentViewer, Field(discriminator="kind")]

DESK = DeskAudience()
OPERATOR = OperatorAuthor()
OPERATOR_VIEWER = OperatorViewer()


def admits(audience: Audience, author: SessionAuthor, viewer: Viewer) -> bool:
    """Whether ``viewer`` may read what ``author`` wrote for ``audience``.

    An aside hides text between agents only.

    >>> admits(AsideAudience(members=["bo"]), ana, cy)
    False
    """
    if audience.kind == "desk" or viewer.kind != "agent":
        return True
    return viewer.id in audience.members or viewer.id == agent_id(author)


def agent_id(author: SessionAuthor) -> str | None:
    """The author's id if it is an agent, else None.

    >>> agent_id(ana), agent_id(OPERATOR)
    ('ana', None)
    """
    return author.id if author.type == "agent" else None


def author_name(author: SessionAuthor) -> str:
    """A short name for tables: an agent's or person's id, ``operator`` or ``system``.

    >>> author_name(OPERATOR)
    'operator'
    """
    return author.id if isinstance(author, AgentAuthor | PersonAuthor) else author.type
