"""A conversation's rows, with what happened at each."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable

from markupsafe import Markup

from hivekit.core.transcript import (
    Conversation,
    LogMessage,
)
from hivekit.host.store.workspace import TurnOutline
from hivekit.host.workspace import Workspace
from hivekit.host.workspace.team import place
from hivekit.views.common import html
from hivekit.views.common.notices import notices_after
from hivekit.views.common.transcript import messages_html

_WHY = {"forward": "child turn", "return": "answer returned"}
_UNREMARKABLE = (None, "disabled", "no_referral_target", "hop_limit_reached", "enqueued")


def seats_of(workspace: Workspace) -> list[str]:
    """Every agent, in the order that gives it its colour."""
    return [member.id for member in workspace.roster.members]


def rows_html(
    workspace: Workspace, conversation: Conversation, page_of: Callable[[int], slice]
) -> Markup:
    """A page of rows, each with why its author spoke, then any failed turn or notice after it.

    ``page_of`` takes the number of rows, and picks from them counting back from the newest.
    """
    sequences = workspace.tables.log_of(conversation).sequences()
    page = sequences[::-1][page_of(len(sequences))][::-1]
    turns = workspace.tables.outlines(place(conversation))
    tags = {turn.sequence: _why_html(workspace, turn) for turn in turns if turn.sequence in page}
    after: dict[int, list[Markup]] = defaultdict(list)
    for turn in turns:
        if turn.sequence is None:
            after[turn.trigger].append(failure_html(turn.seat, turn.status, turn.error))
    for sequence, notice in notices_after(workspace.events, desk=place(conversation)[0]):
        # The row that a notice followed may be another desk's. A thread shows only its own.
        earlier = bisect_right(sequences, sequence)
        anchor = sequences[earlier - 1] if earlier else 0
        if conversation.thread_root is None or anchor == sequence:
            after[anchor].append(notice)

    seats, drawn = seats_of(workspace), after[0] if page[:1] == sequences[:1] else []
    for row in filter(None, map(workspace.log.get, page)):
        drawn += [messages_html([row], seats=seats, tags=tags), *after[row.sequence]]
    return html.join(*drawn) if drawn else messages_html([])


def failure_html(seat: str, status: str, error: str | None) -> Markup:
    """A turn that added no row."""
    what = {"error": "failed", "empty": "said nothing", "refused": "was refused an aside"}[status]
    return html.note(f"{seat} {what}" + (f": {html.shorten(error, 300)}" if error else "."), "bad")


def cause_of_turn(reason: str, trigger: LogMessage | None) -> str:
    """A rung or another reason for a turn, in words. An aside is routed as if it were a mention."""
    if reason == "explicit_mention" and trigger and trigger.audience.kind == "aside":
        return "addressed in an aside"
    return _WHY.get(reason, reason.replace("_", " "))


def _why_html(workspace: Workspace, turn: TurnOutline) -> Markup:
    cause = cause_of_turn(turn.reason, workspace.log.get(turn.trigger))
    why = html.muted(f"turn {turn.number}, {cause}")
    if turn.hand_over in _UNREMARKABLE:
        return why
    return html.join(why, " ", html.badge(f"not passed on: {turn.hand_over}", "warn"))
