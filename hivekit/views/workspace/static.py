"""A workspace, an exchange and a transcript, with no kernel behind them."""

from collections.abc import Collection, Sequence

from markupsafe import Markup

from hivekit.core.routing import Desk, DeskFault
from hivekit.core.transcript import (
    GENERAL_ID,
    GENERAL_NAME,
    Conversation,
    LogMessage,
    agent_id,
    is_general,
)
from hivekit.host.routers import Response
from hivekit.host.workspace import Exchange, Workspace
from hivekit.host.workspace.lint import lint_team
from hivekit.host.workspace.reading import DeskTranscript
from hivekit.views.common import html
from hivekit.views.common.transcript import messages_html
from hivekit.views.ladder.static import walk_html
from hivekit.views.workspace.approvals import pending_html
from hivekit.views.workspace.rows import cause_of_turn, failure_html, rows_html

_LATEST_ROWS = 8
_TRANSCRIPT_ROWS = 40


def workspace_html(workspace: Workspace) -> Markup:
    team, newest = workspace.team.now(), workspace.log.get(workspace.log.head())
    desks = [
        {
            "desk": desk.id if desk.name == desk.id else f"{desk.id} ({desk.name})",
            "answered by": "its lead" if desk.responder_mode == "lead" else "a selector's pick",
            "members": html.shorten(", ".join(members)),
        }
        for desk, members in _seating(workspace)
    ]
    desks.append({"desk": GENERAL_NAME, "answered by": team.orchestrator, "members": "everyone"})
    latest = None
    if newest:
        desk = newest.chat_id or GENERAL_ID
        channel = Conversation(desk_id=desk, desk_name=desk)
        rows = rows_html(workspace, channel, lambda _: slice(_LATEST_ROWS))
        latest = html.join(html.heading(f"Latest at {_desk_label(desk)}"), rows)
    return html.card(
        "Workspace",
        html.table(desks),
        pending_html(workspace.approvals.pending()),
        html.findings(lint_team(team)),
        latest,
        subtitle=f"{len(team.roster.active)} agents, {workspace.log.head():,} rows",
    )


def _seating(workspace: Workspace) -> list[tuple[Desk, tuple[str, ...]]]:
    desks, roster = workspace.desks, workspace.roster
    try:
        return [(desk, desks.active_members(desk.id, roster)) for desk in desks.desks]
    except DeskFault:  # Lint says why, just below.
        return [(desk, desk.members) for desk in desks.desks]


def exchange_html(exchange: Exchange) -> Markup:
    if exchange.output is not None:
        return html.code(exchange.output)
    return html.card("Exchange", exchange_body(exchange), pending_html(exchange.pending))


def exchange_body(
    exchange: Exchange, seats: Sequence[str] = (), leave_out: Collection[int] = ()
) -> Markup:
    """Who was chosen and why, then the rows on every desk, then the turns that added none."""
    wanted = [row for row in exchange.messages if row.sequence not in leave_out]
    rows = wanted[:_TRANSCRIPT_ROWS]
    tags = {row.sequence: html.badge(_desk_label(row.chat_id)) for row in rows}
    more = len(wanted) - len(rows)
    seats = seats or [*dict.fromkeys(turn.seat for turn in exchange.turns)]
    return html.join(
        exchange.route and _route_html(exchange.route, exchange.messages[0]),
        messages_html(rows, seats=seats, tags=tags) if rows else None,
        html.muted(f"And {more:,} more rows.") if more else None,
        *(failure_html(t.seat, t.status, t.error) for t in exchange.turns if t.sequence is None),
    )


def _route_html(route: Response, posted: LogMessage) -> Markup:
    verdict = html.join(
        html.badge(cause_of_turn(route.rung, posted), "warn" if route.fallback else "good"),
        " ",
        route.reason,
    )
    return html.folded(verdict, walk_html(route))


def transcript_html(transcript: DeskTranscript) -> Markup:
    shown = transcript.messages[-_TRANSCRIPT_ROWS:]
    tags = {}
    for message in shown:
        desk, thread = transcript.places[message.sequence]
        tags[message.sequence] = html.badge(
            _desk_label(desk) + (f", thread {thread}" if thread else "")
        )
    seats = dict.fromkeys(filter(None, (agent_id(message.author) for message in transcript)))
    extent = f"the last {len(shown)} of " if len(shown) < len(transcript) else ""
    viewer = transcript.viewer or "the operator"
    return html.card(
        "Transcript",
        messages_html(shown, seats=seats, tags=tags),
        subtitle=f"{extent}{len(transcript):,} rows, as {viewer} sees them",
    )


def _desk_label(chat_id: str | None) -> str:
    return GENERAL_NAME if chat_id is None or is_general(chat_id) else chat_id
