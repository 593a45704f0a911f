"""Referral: a child turn that may cross to another desk, and the return of its answer."""

from typing import Annotated, Literal, NamedTuple

from pydantic import ConfigDict, Field

from hivekit.core.routing.base import Sparse
from hivekit.core.routing.desks import Desk, DeskSet
from hivekit.core.routing.dispatch import (
    MAX_HOPS,
    DispatchInput,
    DispatchKey,
    DispatchPolicy,
    NoTurn,
    chain_refusal,
    target_refusal,
)
from hivekit.core.routing.mentions import pinged
from hivekit.core.routing.roster import Roster
from hivekit.core.transcript.conversation import Conversation
from hivekit.core.values import Value


class ReferralPolicy(DispatchPolicy, tag="ReferralPolicy"):
    """How far an agent's mention can carry a question."""

    reach: Literal["local", "channels", "desks"] = "local"
    """``local`` stays in the conversation; ``channels`` goes to a mentioned agent's own desk;
    ``desks`` also follows a mention of a desk."""
    returns: bool = False
    """Whether an answer from another desk goes back to the asker, at the cost of a second hop."""


class ReferralOrigin(Value):
    """Where a question that crossed desks was asked, and by whom."""

    conversation: Conversation
    asker_id: str


class ReferralInput(DispatchInput, Sparse):
    """An agent's committed reply, with the origin that was stored with its turn."""

    omitted_at_default = ("origin",)

    origin: ReferralOrigin | None = None


class Referral(Sparse):
    """A child turn for the host to enqueue. In JSON, ``from_`` is ``from``."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)
    omitted_at_default = ("origin",)

    key: DispatchKey
    kind: Literal["forward", "return"]
    source_id: str
    target_id: str
    content: str
    from_: Conversation = Field(validation_alias="from", serialization_alias="from")
    to: Conversation
    origin: ReferralOrigin | None = None
    """To store with the child turn, and to supply with that turn's reply."""
    child_hop: int = Field(ge=1, le=MAX_HOPS)

    @property
    def crosses(self) -> bool:
        """Whether the turn runs in another conversation than its source."""
        return not self.to.equivalent_to(self.from_)


class OneReferral(Value):
    """The reply starts this child turn."""

    kind: Literal["one"] = "one"
    referral: Referral


ReferralDecision = Annotated[NoTurn | OneReferral, Field(discriminator="kind")]


class _Leg(NamedTuple):
    kind: Literal["forward", "return"]
    target_id: str
    to: Conversation


def referral(
    policy: ReferralPolicy, reply: ReferralInput, roster: Roster, desks: DeskSet
) -> NoTurn | OneReferral:
    """Forward the reply to whom it first mentions, or else return it to whoever asked.

    Only the first mention is tried. A forward that crosses desks carries a new origin when returns
    are on; the reply's own origin is never passed along.

    >>> policy = ReferralPolicy(enabled=True, max_hops=1)
    >>> referral(policy, ReferralInput(**said), roster, desks).referral.target_id
    'bo'
    """
    if refusal := chain_refusal(policy, reply):
        return refusal
    roster.check()
    desks.check(roster)
    if not roster.is_active(reply.author_id):
        return NoTurn(reason="source_inactive")
    leg = _next_leg(policy, reply, roster, desks)
    if isinstance(leg, NoTurn):
        return leg

    here = reply.conversation
    awaits_answer = policy.returns and leg.kind == "forward" and not leg.to.equivalent_to(here)
    origin = ReferralOrigin(conversation=here, asker_id=reply.author_id)
    return OneReferral(
        referral=Referral(
            key=reply.key,
            kind=leg.kind,
            source_id=reply.author_id,
            target_id=leg.target_id,
            content=reply.content,
            from_=here,
            to=leg.to,
            origin=origin if awaits_answer else None,
            child_hop=reply.hop + 1,
        )
    )


def _next_leg(
    policy: ReferralPolicy, reply: ReferralInput, roster: Roster, desks: DeskSet
) -> _Leg | NoTurn:
    for target in pinged(reply.mentions):
        if target.kind == "agent":
            return _to_agent(target.id, policy, reply, roster, desks)
        if target.kind == "desk" and policy.reach == "desks":
            return _to_desk(target.id, reply, roster, desks)
    origin = reply.origin
    if (
        not policy.returns
        or origin is None
        or origin.conversation.equivalent_to(reply.conversation)
    ):
        return NoTurn(reason="no_referral_target")
    refusal = target_refusal(origin.asker_id, reply, roster)
    return refusal or _Leg("return", origin.asker_id, origin.conversation)


def _to_agent(
    agent_id: str, policy: ReferralPolicy, reply: ReferralInput, roster: Roster, desks: DeskSet
) -> _Leg | NoTurn:
    if refusal := target_refusal(agent_id, reply, roster):
        return refusal
    here = reply.conversation
    homes = [desk for desk in desks.desks if agent_id in desks.members(desk.id, roster)]
    if policy.reach == "local" or here.is_general or any(_is_here(desk, here) for desk in homes):
        return _Leg("forward", agent_id, here)
    if not homes:
        return NoTurn(reason="target_deskless")
    return _Leg("forward", agent_id, homes[0].channel)


def _to_desk(desk_id: str, reply: ReferralInput, roster: Roster, desks: DeskSet) -> _Leg | NoTurn:
    desk = next((desk for desk in desks.desks if desk.id == desk_id), None)
    if desk is None:
        return NoTurn(reason="unknown_desk")
    if _is_here(desk, reply.conversation):
        return NoTurn(reason="self_desk")
    others = [agent for agent in desks.active_members(desk_id, roster) if agent != reply.author_id]
    return _Leg("forward", others[0], desk.channel) if others else NoTurn(reason="empty_desk")


def _is_here(desk: Desk, here: Conversation) -> bool:
    return desk.id == here.desk_id or (here.is_general and desk.channel.is_general)
