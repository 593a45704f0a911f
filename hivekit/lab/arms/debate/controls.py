"""Ways of spending a debate's calls without debating."""

from collections.abc import Set
from typing import Self

from pydantic import Field

from hivekit.core.debate.wording import REFINE, SYNTHESISE, Heard, fill
from hivekit.lab.arms.base import Arm, require_members
from hivekit.lab.arms.debate.arm import MOST_ROUNDS, Template
from hivekit.lab.arms.debate.live import Conversations, question_of
from hivekit.lab.rooms import Offer, Reading, Room, Rooms


class SelfRefine(Arm, tag="SelfRefine", positional=("member",)):
    """One member answers, and then looks its own reply over in each later round.

    >>> hk.compare(hk.live_rooms(tasks, models), hk.arms.SelfRefine("small", rounds=3))
    """

    member: str | None = None
    """Who answers. None: whoever has the room's first seat, which is drawn."""
    rounds: int = Field(default=3, ge=1, le=MOST_ROUNDS)
    """How many replies it writes. The last one counts."""
    prompt: Template | None = None
    """What it is told in each later round, with the blanks {question} and {round}."""

    def needs(self) -> Set[Offer]:
        return {"new calls"}

    def prepare(self, rooms: Rooms) -> Self:
        require_members(self, [self.member] if self.member else [], rooms)
        return self

    def decide(self, room: Room) -> str | None:
        member = self.member or room.members[0]
        chat = Conversations(room, [member])
        (reading,) = chat.open()
        for number in range(2, self.rounds + 1):
            prompt = fill(self.prompt or REFINE, question_of(room), [], number)
            (reading,) = chat.go_on({member: prompt})
        return reading.favourite


class MixtureOfAgents(Arm, tag="MixtureOfAgents", positional=("aggregator",)):
    """Everyone answers, and one member writes the answer from their replies.

    >>> hk.compare(hk.live_rooms(tasks, models), hk.arms.MixtureOfAgents("big", layers=1))
    """

    aggregator: str | None = None
    """Who writes the answer. None: whoever has the room's first seat, which is drawn."""
    layers: int = Field(default=1, ge=1, le=MOST_ROUNDS)
    """How often everyone answers. After the first, each reads all the replies of the last layer."""
    prompt: Template | None = None
    """What a reader of replies is told, with the blanks {peers}, {question} and {round}."""

    def needs(self) -> Set[Offer]:
        return {"new calls"}

    def prepare(self, rooms: Rooms) -> Self:
        require_members(self, [self.aggregator] if self.aggregator else [], rooms)
        return self

    def decide(self, room: Room) -> str | None:
        readings = room.ask_all()
        for number in range(2, self.layers + 1):
            readings = room.say_all(dict.fromkeys(room.members, self._ask(room, readings, number)))
        writer = self.aggregator or room.members[0]
        return room.say(writer, self._ask(room, readings, self.layers + 1)).favourite

    def _ask(self, room: Room, readings: list[Reading], number: int) -> str:
        heard = [Heard(f"Agent {place}", one.text or "") for place, one in enumerate(readings, 1)]
        return fill(self.prompt or SYNTHESISE, question_of(room), heard, number)
