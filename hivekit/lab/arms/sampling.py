"""One member, asked several times."""

from typing import Any, Self

import numpy as np
from pydantic import Field

from hivekit.core.errors import InputError, suggest
from hivekit.lab.arms.base import Decisions, SearchSpace
from hivekit.lab.arms.pooling import count_ballots
from hivekit.lab.arms.responders import OneMember
from hivekit.lab.rooms import Chunk, Offer, Reading, Room, Rooms
from hivekit.lab.rooms.chunk import most_voted

MOST_SAMPLES = 1000


class SelfConsistency(OneMember, tag="SelfConsistency"):
    """One member answers several times, and its commonest answer wins. A tie is drawn.

    A live member's samples differ only if its temperature is above 0. A recorded member is asked
    for no more samples than it has.

    >>> hk.compare(hk.live_rooms(tasks, models), hk.arms.SelfConsistency("small", samples=5))
    """

    samples: int = Field(default=5, ge=1, le=MOST_SAMPLES, json_schema_extra={"usual": [1, 20]})
    """How many answers to take, unless ``tokens`` is set."""
    tokens: int | None = Field(default=None, ge=1)
    """Take as many answers as come nearest to this many tokens in a room, and at least one."""

    @classmethod
    def matching(cls, results: Any, arm: str, *, member: str | None = None) -> Self:
        """The baseline that spends as many tokens in a room as ``arm`` did on average.

        >>> debated = hk.compare(hk.live_rooms(tasks, models), {"debate": hk.arms.Debate()})
        >>> hk.arms.SelfConsistency.matching(debated, "debate")
        """
        summary = results.summary()
        if arm not in summary.index:
            raise InputError(f"The results have no arm {arm!r}. {suggest(arm, summary.index)}")
        if "pending" in summary and summary["pending"][arm]:
            raise InputError(
                f"{arm!r} is unfinished, so its tokens may change. Run it again to the end, with a "
                "higher limit if one stopped it."
            )
        if "tokens" not in summary or not summary["tokens"][arm] > 0:
            raise InputError(f"No tokens are known for {arm!r}. Use SelfConsistency(samples=...).")
        return cls(member=member, tokens=max(1, round(summary["tokens"][arm])))

    def needs(self) -> set[Offer]:
        return {"samples"} if self.tokens is None else {"samples", "tokens"}

    def decide(self, room: Room) -> str | None:
        (member,) = room.present([self.member or room.members[0]])
        readings: list[Reading] = []
        while more := min(self._samples_due(room, len(readings)), room.samples_left(member)):
            readings += room.ask_all([member] * int(more))
        return room.best(count_ballots(readings))

    def decide_chunk(self, chunk: Chunk) -> Decisions:
        member = chunk.members.index(self.member or chunk.members[0])
        choice = chunk.break_ties(most_voted(chunk.count(chunk.samples[:, member, : self.samples])))
        asked = np.zeros(chunk.favourites.shape, dtype=np.int32)
        asked[:, member] = np.clip(chunk.sample_counts[:, member], 1, self.samples)
        return Decisions.asking(chunk, choice, asked, 1)

    def why_readable(self, rooms: Rooms) -> str | None:
        return None if self.tokens is None else "a budget of tokens is spent batch by batch"

    def notes(self, rooms: Rooms) -> list[str]:
        if self.tokens is not None or "record" not in rooms.offers:
            return []
        member = rooms.members.index(self.member or rooms.members[0])
        counts = np.concatenate([chunk.sample_counts[:, member] for chunk in rooms.chunks()])
        if short := int(((counts > 0) & (counts < self.samples)).sum()):
            return [
                f"{rooms.members[member]} has fewer than {self.samples} samples in {short:,} "
                "rooms. SelfConsistency takes, and pays for, those it has."
            ]
        return []

    def search_space(self, rooms: Rooms) -> SearchSpace:
        most = rooms.take([0]).chunk().record.depth if "record" in rooms.offers else 10
        return {"samples": (1, min(most, MOST_SAMPLES))}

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
