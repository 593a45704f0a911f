"""What semantic routing decides, with the router calls that led there."""

from typing import Annotated, Literal

from pydantic import Field

from hivekit.core.routing.router import RoutingEvaluation
from hivekit.core.values import Value

FallbackReason = Literal[
    "explicit_mention",
    "direct_conversation",
    "surface_rule",
    "no_eligible_candidate",
    "provider_unavailable",
    "stale_roster",
    "rejected_output",
    "escalation_failed",
    "invalid_broadcast",
]


class RouterAttempt(Value):
    """One call to a router, kept so that it can be judged again under another policy."""

    router: Literal["primary", "reasoning"]
    evaluation: RoutingEvaluation | None = None
    """As the router gave it, but for its disposition. None if the router gave none."""
    error: str | None = None


class _Plan(Value):
    explanation: str = ""
    """Why this plan and no other, in a sentence or two."""
    attempts: tuple[RouterAttempt, ...] = ()


class OnePlan(_Plan):
    """One agent takes the message."""

    kind: Literal["one"] = "one"
    responder_id: str
    evaluation: RoutingEvaluation

    @property
    def responder_ids(self) -> tuple[str, ...]:
        return (self.responder_id,)


class HivePlan(_Plan):
    """One agent leads, and others are invited."""

    kind: Literal["hive"] = "hive"
    primary_id: str
    invited_ids: tuple[str, ...]
    evaluation: RoutingEvaluation

    @property
    def responder_ids(self) -> tuple[str, ...]:
        return (self.primary_id, *self.invited_ids)


class ClarifyPlan(_Plan):
    """Nobody should take the message as it stands."""

    kind: Literal["clarify"] = "clarify"
    evaluation: RoutingEvaluation

    @property
    def responder_ids(self) -> tuple[str, ...]:
        return ()


class FallbackPlan(_Plan):
    """A rule decided, because no router was needed or none could be trusted."""

    kind: Literal["fallback"] = "fallback"
    responder_id: str
    reason: FallbackReason

    @property
    def responder_ids(self) -> tuple[str, ...]:
        return (self.responder_id,)


RoutingPlan = Annotated[
    OnePlan | HivePlan | ClarifyPlan | FallbackPlan, Field(discriminator="kind")
]
