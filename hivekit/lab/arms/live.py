"""Arms that need live members, and how a Hive runs on them."""

from typing import TYPE_CHECKING, ClassVar, Self, cast

from pydantic import Field

from hivekit.core.deliberation import EpisodePolicy, parse
from hivekit.core.errors import InputError, suggest
from hivekit.lab.arms.base import Decision, Outcome
from hivekit.lab.arms.pooling import count_ballots
from hivekit.lab.arms.responders import OneMember
from hivekit.lab.rooms import Reading, Room, Rooms

if TYPE_CHECKING:
    from hivekit.lab.live import LiveRoom
    from hivekit.lab.results import Results

MOST_SAMPLES = 1000


def deliberate_live(room: Room, policy: EpisodePolicy) -> Decision:
    """A real episode among a live room's members.

    It is unparsed if they agree on what is no option, or if none of them writes a marker line.
    """
    episode = cast("LiveRoom", room).deliberate(policy)
    assert episode.outcome is not None
    topic = episode.outcome.topic
    if topic is None:
        replies = episode.transcript()[1:]
        is_unparsed = episode.turns_taken and not any(
            parse(row.content, row.author, row.sequence) for row in replies
        )
    else:
        is_unparsed = topic not in room.options
    if is_unparsed:
        return Decision(None, "unparsed", episode)
    return Decision(topic, cast(Outcome, episode.outcome.step), episode)


class _OneLiveMember(OneMember):
    def prepare(self, rooms: Rooms) -> Self:
        if rooms.kind != "live":
            raise InputError(
                f"{type(self).__name__} asks a model something that {rooms.kind} rooms do not "
                "hold. Run it on hk.live_rooms."
            )
        return super().prepare(rooms)


class InformedSolo(_OneLiveMember):
    """One member who is told every hidden fact: what a room could do if it shared them all."""

    ceiling: ClassVar[bool] = True

    def decide(self, room: Room) -> str | None:
        return cast("LiveRoom", room).ask_informed(self.member or room.members[0]).favourite


class SelfConsistency(_OneLiveMember):
    """One member answers several times, and its commonest answer wins. A tie is drawn.

    The samples differ only if the model's temperature is above 0.
    """

    samples: int = Field(default=5, ge=1, le=MOST_SAMPLES)
    """How many answers to take, unless ``tokens`` is set."""
    tokens: int | None = Field(default=None, ge=1)
    """Take as many answers as come nearest to this many tokens in a room, and at least one."""

    @classmethod
    def matching(cls, results: "Results", arm: str, *, member: str | None = None) -> Self:
        """The baseline that spends as many tokens in a room as ``arm`` did on average."""
        summary = results.summary()
        if arm not in summary.index:
            raise InputError(f"The results have no arm {arm!r}. {suggest(arm, summary.index)}")
        if "tokens" not in summary or not summary["tokens"][arm] > 0:
            raise InputError(f"No tokens are known for {arm!r}. Use SelfConsistency(samples=...).")
        return cls(member=member, tokens=max(1, round(summary["tokens"][arm])))

    def decide(self, room: Room) -> str | None:
        member = self.member or room.members[0]
        readings: list[Reading] = []
        while more := self._samples_due(room, len(readings)):
            readings += room.ask_all([member] * more)
        return room.best(count_ballots(readings))

    def _samples_due(self, room: Room, taken: int) -> int:
        if self.tokens is None:
            return self.samples - taken
        if not taken:
            return 1
        if not room.tokens:
            raise InputError(
                f"{self.member!r} reports no tokens. Use SelfConsistency(samples=...)."
            )
        affordable = round((self.tokens - room.tokens) * taken / room.tokens)
        # Batches grow with the sample, so that one short first reply cannot overspend by much.
        return max(0, min(affordable, 3 * taken, MOST_SAMPLES - taken))
