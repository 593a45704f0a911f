"""Whose replies each member of a debate reads."""

from collections.abc import Mapping, Sequence
from typing import Literal

Topology = Literal["full", "ring", "star"] | dict[str, tuple[str, ...]]


def peers_of(topology: Topology, members: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """For each member, the others whom it reads, in the order of ``members``.

    In a ring those are its two neighbours. In a star the first member reads everyone, and the rest
    read only the first. A dict lists them for each member, and one that it leaves out reads nobody.
    """

    def reads(reader: int, writer: int) -> bool:
        if isinstance(topology, Mapping):
            return members[writer] in topology.get(members[reader], ())
        if topology == "ring":
            return (reader - writer) % len(members) in (1, len(members) - 1)
        return topology == "full" or 0 in (reader, writer)

    return {
        name: tuple(peer for at, peer in enumerate(members) if at != seat and reads(seat, at))
        for seat, name in enumerate(members)
    }
