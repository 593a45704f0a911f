"""A team and its desks, as a user declares and names them for a workspace or a ladder."""

import reprlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from hivekit.core.errors import InputError, suggest
from hivekit.core.routing import Desk, DeskSet, Roster, RoutingCandidate
from hivekit.core.routing.aliases import Aliases
from hivekit.core.transcript import GENERAL, Conversation, is_general
from hivekit.core.values import Value, explained

DIRECT = "dm:"

DeskDetails = Sequence[str] | Mapping[str, Any]
DesksLike = DeskSet | Iterable[Desk] | Mapping[str, DeskDetails] | None


class Team(Value):
    """Who can be chosen to answer, and where."""

    roster: Roster
    desks: DeskSet
    profiles: tuple[RoutingCandidate, ...]
    orchestrator: str

    def channel(self, desk: str | None) -> Conversation:
        """The channel of a desk (by id or name), of General, or of ``dm:`` and an agent."""
        roster, desks = self.roster, self.desks
        if not isinstance(desk, str | None):
            raise InputError(f"desk is {desk!r}. Give a desk's id or name.")
        if desk is None or is_general(desk):
            return GENERAL
        if not desks.matching(desk, roster):
            wanted, ids = desk.removeprefix(DIRECT), [member.id for member in roster.members]
            agents = (
                [wanted] if wanted in ids else [m.id for m in roster.active if m.name == wanted]
            )
            if len(agents) == 1:
                return Conversation(desk_id=DIRECT + agents[0], desk_name=DIRECT + agents[0])
            if desk.startswith(DIRECT):
                raise InputError(
                    f"desk is {desk!r}, which names no one agent. {suggest(wanted, ids)}"
                )
        return desks.desk(desk, roster).channel


def as_desks(desks: DesksLike, agents: Collection[str]) -> DeskSet:
    """The desk set described. In a dict, each member must be one of ``agents``."""
    if isinstance(desks, DeskSet):
        return desks
    if isinstance(desks, Mapping):
        return DeskSet(declared=tuple(as_desk(id, desks[id], agents) for id in desks))
    listed = tuple(desks) if isinstance(desks, Iterable) else (desks,) if desks else ()
    if not all(isinstance(desk, Desk) for desk in listed):
        raise InputError(
            f"desks is {reprlib.repr(desks)}. Give a dict from each desk's id to its members."
        )
    return DeskSet(declared=listed)


def as_desk(desk_id: str, details: DeskDetails, agents: Collection[str]) -> Desk:
    """A desk from its members or from its fields. Its name is its id unless one is given."""
    fields = details if isinstance(details, Mapping) else {"members": details}
    for name in fields:
        if name not in Desk.model_fields:
            advice = suggest(name, Desk.model_fields)
            raise InputError(f"Desk {desk_id!r} has the unknown field {name!r}. {advice}")
    if isinstance(members := fields.get("members"), str):
        raise InputError(f"Desk {desk_id!r} has members {members!r}. Give a list: [{members!r}].")
    with explained(f"Desk {desk_id!r}"):
        desk = Desk(**{"id": desk_id, "name": desk_id, **fields})
    check_members(desk, agents)
    return desk


def check_members(desk: Desk, agents: Collection[str]) -> None:
    for member in desk.members:
        if member not in agents:
            advice = suggest(member, agents)
            raise InputError(f"Desk {desk.id!r} lists {member!r}, who is no agent. {advice}")


def check_names(roster: Roster, desks: DeskSet) -> None:
    """Refuse a name that means two things, and an agent, person or desk that no mention reaches."""
    aliases = Aliases(roster, desks)
    for target, names in aliases.names.items():
        if target.kind == "everyone":
            continue
        sign, called = "@#" if target.kind == "desk" else "@", f"the {target.kind} {target.id!r}"
        for name in names:
            for rival in aliases.matches(sign + name):
                if rival != target:
                    other = (
                        "everyone" if rival.kind == "everyone" else f"the {rival.kind} {rival.id!r}"
                    )
                    raise InputError(
                        f"{sign}{name} would mean both {called} and {other}, and so reach neither. "
                        "Rename one: mentions ignore letter case."
                    )
        if aliases.handle(target) is None:
            raise InputError(
                f"No mention can reach {called}. Give it an id or a name of one word, "
                "which starts with a letter, a digit or _."
            )
