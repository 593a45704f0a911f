"""A desk whose members are each tied to a routing candidate and to one of the host's agents."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Generic, TypeVar

from hivekit.core.completion import errors
from hivekit.core.completion.state import first_repeat
from hivekit.core.routing import Desk, RoutingCandidate

Handle = TypeVar("Handle")


class BoundHive(Generic[Handle]):
    """A checked team. ``bindings`` maps each member to a handle, which is never looked into.

    One handle may serve several members, and several hives.
    """

    def __init__(
        self,
        desk: Desk,
        candidates: Iterable[RoutingCandidate],
        bindings: Mapping[str, Handle] | Iterable[tuple[str, Handle]],
    ) -> None:
        given = list(candidates)
        pairs = list(bindings.items() if isinstance(bindings, Mapping) else bindings)
        if not desk.id.strip():
            raise errors.InvalidHiveId(id=desk.id)
        if not desk.members:
            raise errors.EmptyHive(desk_id=desk.id)
        _check_ids("members", desk.members, desk.members)
        _check_ids("candidates", [candidate.id for candidate in given], desk.members)
        _check_ids("bindings", [member for member, _ in pairs], desk.members)
        by_id = {candidate.id: candidate for candidate in given}
        self.desk = desk
        self.members = tuple(desk.members)
        self.candidates = tuple(by_id[member] for member in self.members)
        self._handles: dict[str, Handle] = dict(pairs)

    def binding(self, agent_id: str) -> Handle:
        """The host's agent for a member."""
        if agent_id not in self._handles:
            raise errors.UnknownBoundAgent(agent_id=agent_id)
        return self._handles[agent_id]

    def __contains__(self, agent_id: str) -> bool:
        return agent_id in self._handles

    def __repr__(self) -> str:
        return f"BoundHive({self.desk.id!r}, members={list(self.members)})"


def _check_ids(among: str, ids: Sequence[str], members: Sequence[str]) -> None:
    for one in ids:
        if not one.strip() or one == "none":
            raise errors.InvalidHiveId(id=one)
    if repeat := first_repeat(ids):
        raise errors.DuplicateHiveId(id=repeat, among=among)
    missing, outsiders = sorted({*members} - {*ids}), sorted({*ids} - {*members})
    if missing or outsiders:
        raise errors.MembershipMismatch(among=among, missing=missing, outsiders=outsiders)
