"""Arms that need live members, and how a Hive runs on them."""

from typing import Any, cast

from hivekit.core.deliberation import EpisodePolicy, parse
from hivekit.lab.arms.base import Decision, Outcome
from hivekit.lab.rooms import Room


def deliberate_live(room: Room, policy: EpisodePolicy) -> Decision:
    """A real episode among a live room's members.

    It is unparsed if they agree on what is no option, or if none of them writes a marker line.
    """
    episode = cast(Any, room).deliberate(policy)
    assert episode.outcome is not None
    topic = episode.outcome.topic
    if topic is None:
        replies = episode.transcript()[1:]
        is_unparsed = episode.turns_taken and not any(
            parse(row.content, row.author, row.sequence) for row in replies
        )
    else:
        is_unparsed = not room.free and topic not in room.options
    if is_unparsed:
        return Decision(None, "unparsed", episode)
    return Decision(topic, cast(Outcome, episode.outcome.step), episode)
