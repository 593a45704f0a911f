"""Mention dispatch: an agent's reply may start one child turn in its own conversation."""

from typing import Annotated, Literal

from pydantic import Field

from hivekit.core.routing.mentions import Mention, pinged
from hivekit.core.routing.roster import Roster
from hivekit.core.transcript.conversation import GENERAL_NAME, Conversation
from hivekit.core.values import Policy, Value

MAX_HOPS = 2**32 - 1

NoTurnReason = Literal[
    "disabled",
    "hop_limit_reached",
    "hop_overflow",
    "source_inactive",
    "no_direct_agent_mention",
    "no_referral_target",
    "self_mention",
    "target_inactive",
    "target_deskless",
    "unknown_desk",
    "self_desk",
    "empty_desk",
]
EnqueueRefusal = Literal["unauthorized", "target_unavailable", "feature_disabled"]


class DispatchPolicy(Policy, tag="DispatchPolicy"):
    """Whether an agent can start another's turn by mentioning it."""

    enabled: bool = False
    """Off, a mention in an agent's reply starts nothing."""
    max_hops: int = Field(default=0, ge=0, le=MAX_HOPS)
    """The most child turns in one chain."""


class DispatchKey(Value):
    """What ties a child turn to its cause."""

    trigger_sequence: int = Field(ge=0)
    """The row of the reply that starts the child turn."""


class DispatchInput(Value):
    """An agent's committed reply."""

    key: DispatchKey
    conversation: Conversation
    author_id: str
    content: str
    mentions: tuple[Mention, ...] = ()
    hop: int = Field(default=0, ge=0, le=MAX_HOPS)
    """0 for a chain's first reply. Take it from the stored turn, never from an agent."""


class DispatchRequest(Value):
    """A child turn for the host to enqueue."""

    key: DispatchKey
    source_id: str
    target_id: str
    content: str
    conversation: Conversation
    child_hop: int = Field(ge=1, le=MAX_HOPS)


class NoTurn(Value):
    """The reply starts no child turn."""

    kind: Literal["none"] = "none"
    reason: NoTurnReason


class OneDispatch(Value):
    """The reply starts this child turn."""

    kind: Literal["one"] = "one"
    request: DispatchRequest


DispatchDecision = Annotated[NoTurn | OneDispatch, Field(discriminator="kind")]


def mention_dispatch(
    policy: DispatchPolicy, reply: DispatchInput, roster: Roster
) -> NoTurn | OneDispatch:
    """The child turn of the first agent that the reply mentions, or the reason for none.

    Only the first is tried: if it is the author or is not active, later mentions start nothing.

    >>> policy = DispatchPolicy(enabled=True, max_hops=1)
    >>> mention_dispatch(policy, DispatchInput(**said), roster).request.target_id
    'bo'
    """
    if refusal := chain_refusal(policy, reply):
        return refusal
    roster.check()
    if not roster.is_active(reply.author_id):
        return NoTurn(reason="source_inactive")
    agents = [target.id for target in pinged(reply.mentions) if target.kind == "agent"]
    if not agents:
        return NoTurn(reason="no_direct_agent_mention")
    return target_refusal(agents[0], reply, roster) or OneDispatch(
        request=DispatchRequest(
            key=reply.key,
            source_id=reply.author_id,
            target_id=agents[0],
            content=reply.content,
            conversation=reply.conversation,
            child_hop=reply.hop + 1,
        )
    )


def chain_refusal(policy: DispatchPolicy, reply: DispatchInput) -> NoTurn | None:
    if not policy.enabled:
        return NoTurn(reason="disabled")
    return NoTurn(reason="hop_limit_reached") if reply.hop >= policy.max_hops else None


def target_refusal(target_id: str, reply: DispatchInput, roster: Roster) -> NoTurn | None:
    if target_id == reply.author_id:
        return NoTurn(reason="self_mention")
    return None if roster.is_active(target_id) else NoTurn(reason="target_inactive")


def idempotency_key(source: Conversation, key: DispatchKey) -> tuple[str, int | None, int]:
    """What makes a child turn unique: its source row's desk, thread and sequence.

    Dispatch and referral share these keys, so one reply starts at most one turn.

    >>> idempotency_key(lab.channel, DispatchKey(trigger_sequence=7))
    ('lab', None, 7)
    """
    desk_id = GENERAL_NAME if source.is_general else source.desk_id
    return desk_id, source.thread_root, key.trigger_sequence
