"""The Router port: what a router is asked, and what it answers."""

from collections.abc import Iterable
from typing import Annotated, Literal, Protocol, runtime_checkable

from pydantic import Field

from hivekit.core.routing.base import Sparse
from hivekit.core.routing.probability import CandidateProbability, Probability, Threshold
from hivekit.core.values import Explicit, Policy, Value

NOBODY = "none"
"""The option by which a router says that no candidate fits."""


class RoutingPolicy(Policy, Sparse, tag="RoutingPolicy"):
    """When a router's evaluation is trusted.

    Give a threshold as a fraction, such as 0.6. It is held, and read back, as parts per million.
    The defaults are not calibrated for any router: tune them on labelled messages.
    """

    omitted_at_default = ("invite_threshold", "keep_threads", "handover_confidence")

    minimum_confidence: Threshold = 600_000
    """An evaluation less confident than this is uncertain, and goes to the reasoning router."""
    high_impact_minimum_confidence: Threshold = 800_000
    """The confidence needed instead when the message is high-impact."""
    clarification_threshold: Threshold = 700_000
    """From this ``needs_clarification`` up, nobody is chosen."""
    high_impact_threshold: Threshold = 700_000
    """From this ``high_impact`` up, the message is high-impact."""
    round_width: int = Field(default=3, ge=0, le=1_000)
    """The most agents on one message: the responder and those invited."""
    choice_option_limit: int = Field(default=32, ge=0, le=10_000)
    """The most options, ``none`` included, that a model is offered in one question."""
    invite_threshold: Threshold = 200_000
    """Other agents with a probability above this are invited."""
    keep_threads: bool = False
    """Whether a workspace's thread stays with the agent that last answered in it."""
    handover_confidence: Threshold = 800_000
    """The confidence that a router needs to take a thread away from its agent."""


class Surface(Explicit):
    """Where a message was written."""

    id: str
    kind: Literal["desk", "direct", "general", "workflow"] = "desk"
    thread_root: int | None = None


class DeskMessage(Value):
    """A message that names no recipient."""

    kind: Literal["desk_message"] = "desk_message"


class AgentBroadcast(Value):
    """An agent hands work to whoever fits."""

    kind: Literal["agent_broadcast"] = "agent_broadcast"
    author_id: str


class RoutingCandidate(Value):
    """An agent as a router sees it."""

    id: str
    label: str
    role: str | None = None
    description: str | None = None
    capabilities: tuple[str, ...] = ()
    learned_topics: tuple[str, ...] = ()
    available: bool = True


class RoutingRequest(Sparse):
    """A message, and the agents that could take it."""

    omitted_at_default = ("thread_agent",)

    message: str
    source: Annotated[DeskMessage | AgentBroadcast, Field(discriminator="kind")] = Field(
        default_factory=DeskMessage
    )
    conversation: Surface
    desk_purpose: str | None = None
    thread_context: tuple[str, ...] = ()
    thread_agent: str | None = None
    """The agent that has the thread, and should keep it unless another clearly fits better."""
    candidates: tuple[RoutingCandidate, ...]
    """In desk order, which settles ties."""
    roster_version: int = 0
    policy: RoutingPolicy = Field(default_factory=RoutingPolicy)

    def __contains__(self, word: object) -> bool:
        # Any value can be iterated over, so this would otherwise be False without a word.
        raise TypeError("A router is given a request. Its text is request.message.")

    @property
    def desk_id(self) -> str:
        return self.conversation.id

    @property
    def eligible(self) -> tuple[RoutingCandidate, ...]:
        """The available candidates, in desk order."""
        return tuple(candidate for candidate in self.candidates if candidate.available)


class RoutingEvaluation(Value):
    """A router's judgement of one request."""

    primary_responder: str
    """An eligible id or ``none``. It must hold the highest probability."""
    primary_probabilities: tuple[CandidateProbability, ...]
    """Each eligible id and ``none``, once, totalling 1,000,000."""
    confidence: Probability
    needs_collaboration: Probability = 0
    needs_clarification: Probability = 0
    contributions: tuple[CandidateProbability, ...]
    """For each eligible id, the chance that it would add something."""
    high_impact: Probability = 0
    model_identity: str
    question_schema_version: int = 2
    roster_version: int = 0
    disposition: Literal["unchecked", "accepted", "escalation_required", "rejected"] = "unchecked"


@runtime_checkable
class Router(Protocol):
    """Judges who should take a message. It may raise; routing then falls back."""

    def evaluate(self, request: RoutingRequest) -> RoutingEvaluation: ...


def unusable_id(candidate_ids: Iterable[str]) -> str | None:
    """The first id that is blank, repeated or ``none``, if there is one."""
    seen = {NOBODY}
    for candidate_id in candidate_ids:
        if not candidate_id.strip() or candidate_id in seen:
            return candidate_id
        seen.add(candidate_id)
    return None
