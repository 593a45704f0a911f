"""Who answers: rosters, desks, mentions, the responder ladder, referrals and approvals."""

from hivekit.core.routing.base import RoutingFault
from hivekit.core.routing.desk_faults import (
    AmbiguousDesk,
    DeskFault,
    DuplicateDeskId,
    DuplicateDeskOrder,
    DuplicateOrderMember,
    EmptyDeskId,
    EmptyDeskName,
    IncompleteOrder,
    ReservedDeskIdentity,
    UnknownDesk,
    UnknownMemberDesk,
    UnknownOrderDesk,
    UnknownOrderMember,
)
from hivekit.core.routing.desks import Desk, DeskMember, DeskOrder, DeskSet, ResponderMode
from hivekit.core.routing.roster import (
    DuplicatePersonId,
    DuplicateRosterMemberId,
    EmptyPersonId,
    EmptyRosterMemberId,
    Person,
    Roster,
    RosterFault,
    RosterMember,
)

__all__ = [
    "AmbiguousDesk",
    "Desk",
    "DeskFault",
    "DeskMember",
    "DeskOrder",
    "DeskSet",
    "DuplicateDeskId",
    "DuplicateDeskOrder",
    "DuplicateOrderMember",
    "DuplicatePersonId",
    "DuplicateRosterMemberId",
    "EmptyDeskId",
    "EmptyDeskName",
    "EmptyPersonId",
    "EmptyRosterMemberId",
    "IncompleteOrder",
    "Person",
    "ReservedDeskIdentity",
    "ResponderMode",
    "Roster",
    "RosterFault",
    "RosterMember",
    "RoutingFault",
    "UnknownDesk",
    "UnknownMemberDesk",
    "UnknownOrderDesk",
    "UnknownOrderMember",
]
