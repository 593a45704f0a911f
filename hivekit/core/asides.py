"""Whether an agent may speak apart, and to whom.

The examples in this module use:

>>> from hivekit.core import routing as r
>>> lab = r.Desk(id="lab", name="Lab", members=["ana", "bo"])
>>> roster, desks = r.Roster.of(["ana", "bo", "cy"]), r.DeskSet(declared=[lab])
"""

from typing import Annotated, Literal

from pydantic import Field

from hivekit.core.routing import DeskSet, Mention, Roster
from hivekit.core.routing.mentions import pinged
from hivekit.core.transcript import AsideAudience, Conversation
from hivekit.core.values import Policy, Value

__all__ = [
    "AsideDecision",
    "AsideInput",
    "AsidePolicy",
    "NoAside",
    "NoAsideReason",
    "OneAside",
    "agents_at",
    "aside",
]

NoAsideReason = Literal[
    "disabled",
    "source_inactive",
    "author_not_on_desk",
    "thread_required",
    "budget_spent",
    "unsettled_aside",
    "target_inactive",
    "target_not_on_desk",
    "self_only",
    "no_audience",
    "audience_too_large",
]


class AsidePolicy(Policy, tag="AsidePolicy"):
    """How far agents may speak apart. By default they may not."""

    enabled: bool = False
    """Whether agents may open asides."""
    max_members: int = Field(default=0, ge=0)
    """The most agents that one aside may address, its author not counted."""
    max_messages: int = Field(default=0, ge=0)
    """The most aside rows that an agent may write in one conversation."""
    must_surface: bool = False
    """Whether an aside must be settled at the desk before another is opened."""
    require_thread: bool = False
    """Whether asides are allowed only in threads."""


class AsideInput(Value):
    """An agent's wish to speak apart."""

    conversation: Conversation
    author_id: str
    mentions: tuple[Mention, ...]
    spent: int = Field(default=0, ge=0)
    """The aside rows that count against the budget so far."""
    unsettled: bool = False
    """Whether an earlier aside has not yet been settled at the desk."""


class OneAside(Value):
    """The aside is allowed."""

    kind: Literal["one"] = "one"
    audience: AsideAudience


class NoAside(Value):
    """The aside is refused. Its text must not be posted to the desk instead."""

    kind: Literal["none"] = "none"
    reason: NoAsideReason


AsideDecision = Annotated[OneAside | NoAside, Field(discriminator="kind")]


def aside(policy: AsidePolicy, input: AsideInput, roster: Roster, desks: DeskSet) -> AsideDecision:
    """The audience that the agents mentioned make, or the first reason why there is none.

    Quiet mentions, repeats and the author are passed over. An invalid roster or desk set raises,
    as does an unknown desk.

    >>> to_cy = r.resolve("@cy", None, r.OtherAuthor(), roster, desks)
    >>> wish = AsideInput(conversation=lab.channel, author_id="ana", mentions=to_cy)
    >>> aside(AsidePolicy(enabled=True, max_members=1, max_messages=1), wish, roster, desks).reason
    'target_not_on_desk'
    """
    if not policy.enabled:
        return NoAside(reason="disabled")
    roster.check()
    desks.check(roster)
    if not roster.is_active(input.author_id):
        return NoAside(reason="source_inactive")
    present = agents_at(input.conversation, roster, desks)
    if reason := _author_fault(policy, input, present):
        return NoAside(reason=reason)

    named = dict.fromkeys(target.id for target in pinged(input.mentions) if target.kind == "agent")
    members = tuple(agent for agent in named if agent != input.author_id)
    for agent in members:
        if agent not in present:
            return NoAside(
                reason="target_not_on_desk" if roster.is_active(agent) else "target_inactive"
            )
    if not members:
        return NoAside(reason="self_only" if named else "no_audience")
    if len(members) > policy.max_members:
        return NoAside(reason="audience_too_large")
    return OneAside(audience=AsideAudience(members=members))


def agents_at(conversation: Conversation, roster: Roster, desks: DeskSet) -> tuple[str, ...]:
    """The active agents of a conversation's desk, in order. General holds them all.

    >>> agents_at(lab.channel, roster, desks)
    ('ana', 'bo')
    """
    if conversation.is_general:
        return tuple(member.id for member in roster.active)
    return desks.active_members(conversation.desk_id, roster)


def _author_fault(
    policy: AsidePolicy, input: AsideInput, present: tuple[str, ...]
) -> NoAsideReason | None:
    if input.author_id not in present:
        return "author_not_on_desk"
    if policy.require_thread and input.conversation.thread_root is None:
        return "thread_required"
    if input.spent >= policy.max_messages:
        return "budget_spent"
    if policy.must_surface and input.unsettled:
        return "unsettled_aside"
    return None
