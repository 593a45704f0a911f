"""What can be wrong with a set of desks, or with a question put to it."""

from hivekit.core.routing.base import RoutingFault


class DeskFault(RoutingFault):
    """A desk set is invalid, or does not hold the desk asked for."""


class EmptyDeskId(DeskFault):
    template = "The desk named {name!r} has a blank id. Give it one."
    name: str


class EmptyDeskName(DeskFault):
    template = "Desk {desk_id!r} has a blank name. Give it one."
    desk_id: str


class DuplicateDeskId(DeskFault):
    template = "Two desks have the id {desk_id!r}. Rename one."
    desk_id: str


class ReservedDeskIdentity(DeskFault):
    template = (
        "A desk cannot be called {identity!r}, which is a spelling of General. "
        "Rename it, or make both its id and its name exactly 'General'."
    )
    identity: str


class UnknownMemberDesk(DeskFault):
    template = "A member is added to {desk_id!r}, which is no desk's id. Use the id, not the name."
    desk_id: str


class UnknownOrderDesk(DeskFault):
    template = "An order is given for {desk_id!r}, which is no desk's id. Use the id, not the name."
    desk_id: str


class DuplicateDeskOrder(DeskFault):
    template = "Desk {desk_id!r} has two orders. Keep one."
    desk_id: str


class DuplicateOrderMember(DeskFault):
    template = "The order of desk {desk_id!r} lists {agent_id!r} twice. List each member once."
    desk_id: str
    agent_id: str


class UnknownOrderMember(DeskFault):
    template = (
        "The order of desk {desk_id!r} lists {agent_id!r}, who is not on that desk. "
        "Add the member, or take it out of the order."
    )
    desk_id: str
    agent_id: str


class IncompleteOrder(DeskFault):
    template = "The order of desk {desk_id!r} leaves out {agent_id!r}. List every member."
    desk_id: str
    agent_id: str


class UnknownDesk(DeskFault):
    template = "No desk has the id or name {identity!r}. {advice}"
    identity: str
    advice: str


class AmbiguousDesk(DeskFault):
    template = "Several desks are named {identity!r}. Use one of their ids: {desk_ids}."
    identity: str
    desk_ids: tuple[str, ...]
