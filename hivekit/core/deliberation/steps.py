"""An episode's state, and what a step can answer."""

from typing import Annotated, Literal, Self

from pydantic import Field

from hivekit.core.deliberation.attention import Bid, BidReason
from hivekit.core.deliberation.expertise import Directory
from hivekit.core.deliberation.quorum import Consensus, TopicStanding
from hivekit.core.deliberation.thresholds import AgentThreshold
from hivekit.core.transcript import Conversation
from hivekit.core.values import Value

Phase = Literal["deliberate", "commit"]
Visibility = Literal["blind", "full"]


class EpisodeState(Value):
    """All that a host keeps between rounds, apart from the transcript."""

    conversation: Conversation
    spent: int = Field(default=0, ge=0)
    """Turns taken."""
    phase: Phase = "deliberate"
    """``commit`` from the first quorum on, even if that quorum is later lost."""
    thresholds: tuple[AgentThreshold, ...] = ()
    watermark: int = Field(ge=0)
    """The last row before the episode."""
    commit_boundary: int | None = None
    """The last row before the commit phase. Only a later commit counts."""

    @classmethod
    def opened(cls, conversation: Conversation, watermark: int) -> Self:
        """The state of an episode that starts after row ``watermark``."""
        return cls(conversation=conversation, watermark=watermark)


class HiveTurn(Value):
    """One member's leave to speak."""

    agent_id: str
    phase: Phase
    visibility: Visibility
    reason: BidReason
    watermark: int
    round_start: int
    """The last live row before this round."""


class _Undecided(Value):
    @property
    def topic(self) -> None:
        """The decision: there is none."""
        return None


class Speak(_Undecided):
    """Run these turns, append every reply, and only then keep ``next_state``."""

    step: Literal["speak"] = "speak"
    turns: tuple[HiveTurn, ...]
    """In desk order."""
    next_state: EpisodeState


class Converged(Value):
    """One option carried, and someone then committed to it. No other outcome is a decision."""

    step: Literal["converged"] = "converged"
    topic: str
    standing: TopicStanding


class Deadlocked(_Undecided):
    """Several options carry, and every member backs one of them."""

    step: Literal["deadlocked"] = "deadlocked"
    topics: tuple[str, ...]


class Exhausted(_Undecided):
    """The budget is spent."""

    step: Literal["exhausted"] = "exhausted"
    spent: int
    standings: tuple[TopicStanding, ...]
    visibility: Visibility


class Idle(_Undecided):
    """Nobody who may speak wants to."""

    step: Literal["idle"] = "idle"


HiveStep = Annotated[Speak | Converged | Deadlocked | Exhausted | Idle, Field(discriminator="step")]


class Explanation(Value):
    """A step, with all that it was decided from."""

    at: int
    """The last live row."""
    visibility: Visibility
    unheard: tuple[str, ...]
    """Members who have not spoken yet."""
    standings: tuple[TopicStanding, ...]
    consensus: Consensus
    directory: Directory | None
    bids: tuple[Bid, ...]
    """In desk order. A member whose urge is below its threshold has none."""
    dominant: tuple[str, ...]
    """Members whose bids were lowered for having had too much of the say."""
    step: HiveStep
