"""What a participant is: a rule that turns a private reading and a view into a line of text."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import Field

from hivekit.core.deliberation import EpisodePolicy, SeatView, Trace
from hivekit.core.transcript import agent_id
from hivekit.core.values import Policy
from hivekit.lab.simulation.splitmix import draw, mix

T = TypeVar("T")

FACT_PHRASE = "ruled out"
SLIP_SALT = 0xA11CE
CRITIC_SEATS = (1, 4, 7)
"""Of every eight seats."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Member:
    """All that one member knows before the episode starts. Options are named by their topics.

    >>> def speak(self, me, view):
    ...     return f"!propose #{max(me.scores, key=me.scores.get)}"
    """

    name: str
    seat: int
    """Its place in desk order, from 0."""
    scores: Mapping[str, int]
    """How it reads each option, in the room's order. Higher is better."""
    favourite: str | None
    """Its own answer, or None if it has none."""
    policy: EpisodePolicy
    seed: int
    """The room's seed. Draw any randomness from this, and episodes will repeat."""
    owners: Mapping[str, str] = field(default_factory=dict)
    """The member known to be the expert on an option, where there is one."""
    fact: str | None = None
    """An option that it alone knows to be wrong."""
    can_slip: bool = False
    """Whether it sometimes forgets its marker. Only simulated members do."""

    @property
    def is_critic(self) -> bool:
        """Whether its seat is one of those that raise objections."""
        return self.seat % 8 in CRITIC_SEATS


class Participant(Policy):
    """How simulated and recorded members behave in a deliberation.

    A subclass declares its settings as fields and writes :meth:`speak`.

    >>> class Stubborn(hk.participants.Participant):
    ...     def speak(self, me, view):
    ...         return f"!propose #{me.favourite}"
    >>> hk.compare(hk.simulate(20), hk.arms.Hive(participant=Stubborn()))
    """

    slip: float = Field(default=0.06, ge=0, le=1)
    """How often a simulated member wastes its turn on prose with no marker, to the thousandth."""

    @abstractmethod
    def speak(self, me: Member, view: SeatView) -> str:
        """The member's message. It should depend on these arguments alone."""

    def reply(self, me: Member, view: SeatView) -> str:
        """:meth:`speak`, unless the member slips on this turn."""
        if me.can_slip:
            turns_taken = [agent_id(row.author) for row in view.messages].count(me.name)
            luck = draw(mix(me.seed, SLIP_SALT ^ me.seat), turns_taken)
            if luck % 1000 < self.slips_per_thousand:
                return "I am still weighing this up."
        return self.speak(me, view)

    @property
    def slips_per_thousand(self) -> int:
        return round(self.slip * 1000)


def best(items: Iterable[T], key: Callable[[T], Any]) -> T | None:
    """The item with the highest key, or None if there are none. Of equals, the last."""
    return max(reversed(list(items)), key=key, default=None)


def is_fact(trace: Trace) -> bool:
    """Whether this is evidence that rules its topic out."""
    return trace.kind == "evidence" and trace.topic is not None and FACT_PHRASE in trace.text
