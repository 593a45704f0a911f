"""From a simulated or recorded room to what each of its members privately knows."""

from collections.abc import Iterable

from hivekit.core.deliberation import EpisodePolicy
from hivekit.lab.participants.base import Member
from hivekit.lab.rooms import ChunkRoom, Room
from hivekit.lab.simulation import SimulatedChunk


def topics_of(options: Iterable[str]) -> dict[str, str]:
    """A distinct topic for each option. A topic is one word, so spaces become underscores."""
    topics = {option: _as_topic(option) for option in options}
    taken = set(topics)
    for option, topic in topics.items():
        if topic != option:
            while topic in taken:
                topic += "_"
            topics[option] = topic
            taken.add(topic)
    return topics


def _as_topic(option: str) -> str:
    word = "_".join(option.split())
    return word if word and word[0] != "#" else f"_{word}"


def seat_members(room: Room, policy: EpisodePolicy) -> dict[str, Member]:
    """Each member of the room, in seat order. Their readings are not counted as calls."""
    topics = topics_of(room.candidates)
    owners, facts = _expertise(room)
    members = {}
    for seat, name in enumerate(room.members):
        reading = room.peek(name)
        members[name] = Member(
            name=name,
            seat=seat,
            scores={topics[option]: score for option, score in reading.scores.items()},
            favourite=None if reading.favourite is None else topics[reading.favourite],
            policy=policy,
            seed=room.seed,
            owners=owners,
            fact=facts.get(name),
            can_slip="ratings" in room.offers,
        )
    return members


def _expertise(room: Room) -> tuple[dict[str, str], dict[str, str]]:
    """The owner of each owned option, and the option that each holder of a fact rules out."""
    if not (isinstance(room, ChunkRoom) and isinstance(room.chunk, SimulatedChunk)):
        return {}, {}
    seats = zip(room.options, room.chunk.owners[room.row].tolist(), strict=True)
    owners = {option: room.members[seat] for option, seat in seats if seat >= 0}
    facts = {owner: option for option, owner in owners.items()}
    return owners, facts if room.chunk.owners_have_facts else {}
