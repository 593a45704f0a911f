"""Desks: named groups of agents, as declared and as changed at run time."""

from collections.abc import Iterable
from functools import cached_property
from typing import Literal

from hivekit.core.errors import suggest
from hivekit.core.routing import desk_faults as faults
from hivekit.core.routing.base import Indexed, Sparse
from hivekit.core.routing.roster import Roster
from hivekit.core.transcript.conversation import Conversation, is_general
from hivekit.core.values import Value

ResponderMode = Literal["lead", "auto"]
_Seating = dict[str, tuple[str, ...]]


class Desk(Sparse):
    """A group of agents with its own conversation."""

    omitted_at_default = ("responder_mode",)

    id: str
    name: str
    description: str | None = None
    members: tuple[str, ...] = ()
    """The founders' agent ids."""
    responder_mode: ResponderMode = "lead"
    """Who answers an unaddressed message: the first member, or one that a selector picks."""

    @property
    def channel(self) -> Conversation:
        """The desk's own conversation, outside any thread."""
        return Conversation(desk_id=self.id, desk_name=self.name)


class DeskMember(Value):
    """An agent added to a desk at run time."""

    desk_id: str
    agent_id: str


class DeskOrder(Value):
    """A new order for all of a desk's current members."""

    desk_id: str
    ordered: tuple[str, ...]


class DeskSet(Indexed):
    """Declared desks and their run-time overlay.

    Every query takes the roster, which alone says who is retired or tombstoned, and first raises
    the set's first fault. Checking the same set again costs one look-up.
    """

    declared: tuple[Desk, ...] = ()
    added: tuple[Desk, ...] = ()
    additions: tuple[DeskMember, ...] = ()
    orders: tuple[DeskOrder, ...] = ()

    @property
    def desks(self) -> tuple[Desk, ...]:
        """Every desk, in desk order: declared, then added."""
        return self.declared + self.added

    def check(self, roster: Roster) -> None:
        """Raise the first :class:`DeskFault`: in the desks, the additions, then the orders."""
        self._seating(roster)

    def resolve_id(self, identity: str, roster: Roster) -> str:
        """The id of the desk with this exact id, or else this exact name."""
        return self.desk(identity, roster).id

    def desk(self, identity: str, roster: Roster) -> Desk:
        """The desk with this exact id, or else this exact name."""
        matches = self.matching(identity, roster)
        if len(matches) > 1:
            raise faults.AmbiguousDesk(identity=identity, desk_ids=tuple(d.id for d in matches))
        if not matches:
            raise faults.UnknownDesk(identity=identity, advice=suggest(identity, self._by_id))
        return matches[0]

    def matching(self, identity: str, roster: Roster) -> tuple[Desk, ...]:
        """The desk with this id, or else all with this name: none, one or several."""
        self.check(roster)
        if identity in self._by_id:
            return (self._by_id[identity],)
        return tuple(desk for desk in self.desks if desk.name == identity)

    def members(self, identity: str, roster: Roster) -> tuple[str, ...]:
        """Founders then additions, less the retired and tombstoned, in the stored order if any.

        Ids that the roster does not know are kept; :meth:`active_members` drops them.
        """
        return self._seating(roster)[self.resolve_id(identity, roster)]

    def active_members(self, identity: str, roster: Roster) -> tuple[str, ...]:
        """The members that can take a turn."""
        return tuple(filter(roster.is_active, self.members(identity, roster)))

    def lead(self, identity: str, roster: Roster) -> str | None:
        """The first member, or None on an empty desk."""
        return next(iter(self.members(identity, roster)), None)

    @cached_property
    def _by_id(self) -> dict[str, Desk]:
        by_id: dict[str, Desk] = {}
        for desk in self.desks:
            if not desk.id.strip():
                raise faults.EmptyDeskId(name=desk.name)
            if not desk.name.strip():
                raise faults.EmptyDeskName(desk_id=desk.id)
            if desk.id in by_id:
                raise faults.DuplicateDeskId(desk_id=desk.id)
            _check_not_reserved(desk)
            by_id[desk.id] = desk
        return by_id

    @cached_property
    def _seatings(self) -> dict[frozenset[str], _Seating]:
        return {}

    def _seating(self, roster: Roster) -> _Seating:
        departed = roster.departed
        if departed not in self._seatings:
            self._seatings[departed] = self._seat(departed)
        return self._seatings[departed]

    def _seat(self, departed: frozenset[str]) -> _Seating:
        enrolled = {desk_id: dict.fromkeys(desk.members) for desk_id, desk in self._by_id.items()}
        for addition in self.additions:
            if addition.desk_id not in enrolled:
                raise faults.UnknownMemberDesk(desk_id=addition.desk_id)
            enrolled[addition.desk_id].setdefault(addition.agent_id)

        ordered: _Seating = {}
        for order in self.orders:
            if order.desk_id not in enrolled:
                raise faults.UnknownOrderDesk(desk_id=order.desk_id)
            if order.desk_id in ordered:
                raise faults.DuplicateDeskOrder(desk_id=order.desk_id)
            ordered[order.desk_id] = _arrange(order, enrolled[order.desk_id], departed)
        return {desk_id: _without(ids, departed) for desk_id, ids in enrolled.items()} | ordered


def _check_not_reserved(desk: Desk) -> None:
    if desk.id == desk.name == "General":
        return
    for identity in (desk.id, desk.name):
        if is_general(identity):
            raise faults.ReservedDeskIdentity(identity=identity)


def _arrange(
    order: DeskOrder, enrolled: dict[str, None], departed: frozenset[str]
) -> tuple[str, ...]:
    placed: dict[str, None] = {}
    for agent_id in order.ordered:
        # An order that was stored before a member left stays valid.
        if agent_id in departed and agent_id in enrolled:
            continue
        if agent_id in placed:
            raise faults.DuplicateOrderMember(desk_id=order.desk_id, agent_id=agent_id)
        if agent_id not in enrolled:
            raise faults.UnknownOrderMember(desk_id=order.desk_id, agent_id=agent_id)
        placed[agent_id] = None
    for agent_id in _without(enrolled, departed):
        if agent_id not in placed:
            raise faults.IncompleteOrder(desk_id=order.desk_id, agent_id=agent_id)
    return tuple(placed)


def _without(agent_ids: Iterable[str], departed: frozenset[str]) -> tuple[str, ...]:
    return tuple(agent_id for agent_id in agent_ids if agent_id not in departed)
