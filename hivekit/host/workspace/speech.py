"""Whom an agent's reply is for: the desk, an aside that it opens, or one that it carries on."""

import re
from collections.abc import Iterable, Sequence

from hivekit.core.asides import AsideInput, NoAsideReason, aside
from hivekit.core.errors import InputError
from hivekit.core.masking import marker_lines
from hivekit.core.routing import AgentTarget, Mention, OtherAuthor, resolve
from hivekit.core.sizes import MAX_MESSAGE_CHARS
from hivekit.core.transcript import (
    DESK,
    AsideAudience,
    Audience,
    Conversation,
    LogMessage,
    SessionLog,
    agent_id,
    participants,
)
from hivekit.core.transcript.log import Walk
from hivekit.core.transcript.text import flatten
from hivekit.host.workspace.aside_markers import aside_addressees
from hivekit.host.workspace.team import WorkspaceTeam

_SURFACE = re.compile(r"!surface\b")


def audience_of(
    text: str,
    author_id: str,
    trigger: LogMessage,
    conversation: Conversation,
    team: WorkspaceTeam,
    log: SessionLog,
) -> Audience | NoAsideReason:
    """The reply's audience, or the reason why it may not be posted at all.

    ``!aside @peer`` makes the whole reply an aside to the agents named straight
    after the marker. A reply to an aside stays within it, unless a line starts ``!surface``.
    """
    lines = [line for _, line in marker_lines(text)]
    if (addressed := aside_addressees(text)) is not None:
        mentions = _mentions_of(addressed, team)
    elif trigger.audience.kind == "desk" or any(map(_SURFACE.match, lines)):
        return DESK
    elif agent_id(trigger.author) is None:
        # The policy bounds what agents say among themselves, not what a person asked in private.
        return audience_beside(trigger, author_id)
    else:
        mentions = [
            Mention(target=AgentTarget(id=peer), text=f"@{peer}", offset=0)
            for peer in sorted(participants(trigger))
        ]

    if team.policy.asides.enabled and author_id not in team.present(conversation):
        return "author_not_on_desk"
    circle = {author_id, *(m.target.id for m in mentions if m.target.kind == "agent")}
    rows = list(filter(conversation.holds, Walk(log, None)))
    wish = AsideInput(
        conversation=conversation,
        author_id=author_id,
        mentions=tuple(mentions),
        spent=sum(
            row.audience.kind == "aside" and agent_id(row.author) == author_id for row in rows
        ),
        unsettled=any(author_id in other and other != circle for other in _unsettled(rows)),
    )
    decision = aside(team.policy.asides, wish, team.roster, team.desks)
    return decision.audience if decision.kind == "one" else decision.reason


def audience_of_post(text: str, to: str | Iterable[str] | None, team: WorkspaceTeam) -> Audience:
    """Who reads a person's message: those in ``to``, or those whom it addresses as an aside."""
    chosen = team.audience(to)
    if (addressed := aside_addressees(text)) is None:
        return chosen
    targets = [mention.target for mention in _mentions_of(addressed, team)]
    named = [target.id for target in targets if target.kind == "agent"]
    if chosen.kind == "aside":
        if not addressed or set(named) == set(chosen.members):
            return chosen
    elif named and len(named) == len(addressed):
        return team.audience(named)
    raise InputError(
        "This is written as an aside, but it is unclear who may read it, so it was not posted. "
        "Write !aside and then each agent's @id, or choose the readers with to= (the To menu)."
    )


def _mentions_of(names: Sequence[str], team: WorkspaceTeam) -> list[Mention]:
    return list(resolve(" ".join(names), None, OtherAuthor(), team.roster, team.desks))


def audience_beside(row: LogMessage, author_id: str | None = None) -> Audience:
    """The audience of a row that follows from ``row``, and must reach no further."""
    if row.audience.kind == "desk":
        return DESK
    return AsideAudience(members=tuple(sorted(participants(row) - {author_id})))


def block_quoted(lead: str, text: str) -> str:
    """A row that passes text on under a line about it, so that markers in the text do not act."""
    quoted = text.replace("\n", "\n> ")
    return f"{flatten(lead)}\n> {quoted}"[:MAX_MESSAGE_CHARS]


def _unsettled(newest_first: list[LogMessage]) -> list[frozenset[str]]:
    """The agents of each aside among agents after which none of them has spoken to the desk."""
    spoke_since: set[str] = set()
    circles = []
    for row in newest_first:
        if (author := agent_id(row.author)) is None or row.is_blank:
            continue
        if row.audience.kind == "desk":
            spoke_since.add(author)
        elif len(circle := participants(row)) > 1 and not circle & spoke_since:
            circles.append(circle)
    return circles
