"""Who a message addresses."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Literal

from pydantic import Field

from hivekit.core.routing.aliases import AgentTarget, Aliases, MentionTarget, PersonTarget, tokens
from hivekit.core.routing.base import RoutingFault, Sparse
from hivekit.core.routing.desks import DeskSet
from hivekit.core.routing.roster import Roster
from hivekit.core.transcript.conversation import is_general
from hivekit.core.values import Value

MENTION_CAP = 50


class OtherAuthor(Value):
    """An author that cannot be mentioned, such as the operator or the system."""

    kind: Literal["other"] = "other"


MentionAuthor = Annotated[AgentTarget | PersonTarget | OtherAuthor, Field(discriminator="kind")]


class Mention(Sparse):
    """One ``@name`` in a message."""

    omitted_at_default = ("quiet",)

    target: MentionTarget
    text: str
    """The span as typed, with its ``@``."""
    offset: int = Field(ge=0)
    """Where the span starts, in UTF-8 bytes."""
    quiet: bool = False
    """A quiet mention gives context, and never routes."""


def resolve(
    body: str,
    supplied: Iterable[Mention] | None,
    author: MentionAuthor,
    roster: Roster,
    desks: DeskSet,
) -> list[Mention]:
    """The mentions in ``body``, in reading order. An invalid roster or desk set gives none.

    With ``supplied`` records, as from an editor's picker, only those are used: one that does not
    match the text is dropped, and one whose name now means something else is quiet. Authors do
    not mention themselves. Repeats, and all after the first ``MENTION_CAP``, are quiet.

    >>> resolve("Ask @bo, not `@ana`.", None, OtherAuthor(), roster, desks)[0].target
    AgentTarget(kind='agent', id='bo')
    """
    written = dict(tokens(body))
    if not written:
        return []
    try:
        roster.check()
        desks.check(roster)
    except RoutingFault:
        return []
    aliases = Aliases(roster, desks)
    found = _extract(written, aliases) if supplied is None else _verify(supplied, written, aliases)
    return list(_quiet_repeats(mention for mention in found if mention.target != author))


def _extract(written: dict[int, str], aliases: Aliases) -> Iterator[Mention]:
    for offset, text in written.items():
        if target := aliases.target(text):
            yield Mention(target=target, text=text, offset=offset)


def _verify(
    supplied: Iterable[Mention], written: dict[int, str], aliases: Aliases
) -> Iterator[Mention]:
    first_at: dict[int, Mention] = {}
    for mention in supplied:
        if written.get(mention.offset) == mention.text:
            first_at.setdefault(mention.offset, mention)
    for _, mention in sorted(first_at.items()):
        yield mention if aliases.target(mention.text) == mention.target else _quieted(mention)


def _quiet_repeats(mentions: Iterable[Mention]) -> Iterator[Mention]:
    seen: set[MentionTarget] = set()
    loud = 0
    for mention in mentions:
        if mention.quiet or mention.target in seen or loud == MENTION_CAP:
            yield _quieted(mention)
        else:
            loud += 1
            yield mention
        seen.add(mention.target)


def _quieted(mention: Mention) -> Mention:
    return mention.model_copy(update={"quiet": True})


def pinged(mentions: Iterable[Mention]) -> list[MentionTarget]:
    """The targets that may route, in reading order."""
    return [mention.target for mention in _in_order(mentions) if not mention.quiet]


def direct_responder(mentions: Iterable[Mention], roster: Roster) -> str | None:
    """The first active agent with a mention that is not quiet. Inactive ones are passed over.

    >>> direct_responder(to_bo, roster)
    'bo'
    """
    agents = (target.id for target in pinged(mentions) if target.kind == "agent")
    return next(filter(roster.is_active, agents), None)


def mentioned_members(
    mentions: Iterable[Mention],
    addressed_desk: str | None,
    responder: str | None,
    roster: Roster,
    desks: DeskSet,
) -> list[str]:
    """The active agents that a message refers to, each once, without the responder.

    Quiet mentions count. A desk stands for its members, and ``@everyone`` for the members of the
    addressed desk, which on General are all agents. An unknown desk stands for nobody.

    >>> mentioned_members(to_bo, "lab", "ana", roster, desks)
    ['bo']
    """

    def on_desk(identity: str) -> Sequence[str]:
        known = len(desks.matching(identity, roster)) == 1
        return desks.members(identity, roster) if known else ()

    def agents_of(target: MentionTarget) -> Sequence[str]:
        if target.kind == "agent":
            return [target.id]
        if target.kind == "desk":
            return on_desk(target.id)
        if target.kind == "person":
            return ()
        if addressed_desk is None or is_general(addressed_desk):
            return [member.id for member in roster.members]
        return on_desk(addressed_desk)

    targets = dict.fromkeys(mention.target for mention in _in_order(mentions))
    named = dict.fromkeys(agent for target in targets for agent in agents_of(target))
    return [agent for agent in named if agent != responder and roster.is_active(agent)]


def _in_order(mentions: Iterable[Mention]) -> list[Mention]:
    return sorted(mentions, key=lambda mention: mention.offset)
