"""A seat that follows a rule, and knows the policy that it plays under."""

from abc import ABC, abstractmethod
from typing import Self

from hivekit.core.deliberation import EpisodePolicy
from hivekit.host.seats.turn import Turn


class RuleSeat(ABC):
    """Its replies cost nothing and count exactly as written.

    An equal prompt need not give an equal reply under another policy, so a replay asks it again.
    """

    keeps_reference_rules = False
    """Whether its room is simulated, and so, like the reference, loses a last turn's commit."""

    @abstractmethod
    def __call__(self, turn: Turn) -> str: ...

    @abstractmethod
    def under(self, policy: EpisodePolicy) -> Self:
        """The same seat, playing under another policy."""
