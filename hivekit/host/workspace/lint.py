"""What is legal in a workspace but likely to mislead."""

from collections.abc import Iterator

from hivekit.core.findings import Finding
from hivekit.core.routing import lint_approval, lint_routing
from hivekit.core.transcript import (
    OPERATOR_VIEWER,
    SCAN_LIMIT,
    THREAD_INDEX_SCAN,
    Conversation,
    LogMessage,
    MemoryLog,
    SessionQuery,
    fold_pins,
    fold_thread_index,
    project_session,
    read_pinboard,
    read_thread_index,
)
from hivekit.host.store import StoredLog
from hivekit.host.workspace.policy import WorkspacePolicy
from hivekit.host.workspace.team import Team


def lint_team(team: Team) -> list[Finding]:
    """The findings that need no look at the log."""
    return [
        *lint_routing(team.roster, team.desks),
        *lint_approval(team.policy.approval),
        *_switched_on_in_vain(team.policy),
    ]


def _switched_on_in_vain(policy: WorkspacePolicy) -> Iterator[Finding]:
    referrals, asides = policy.referrals, policy.asides
    hops_needed = 2 if referrals.returns else 1
    if referrals.enabled and referrals.max_hops < hops_needed:
        lost = "no answer can return" if referrals.max_hops else "no child turn can start"
        yield Finding(
            code="too_few_hops",
            message=f"Referrals are on with max_hops {referrals.max_hops}, so {lost}.",
            remedy=f"Set referrals.max_hops to at least {hops_needed}.",
        )
    if asides.enabled and not (asides.max_members and asides.max_messages):
        yield Finding(
            code="no_aside_budget",
            message="Asides are on, but with a limit of 0 every one is refused.",
            remedy="Set asides.max_members and asides.max_messages.",
        )


def lint_log(log: StoredLog, team: Team) -> list[Finding]:
    """Each channel whose history, pins or thread index would differ if scans had no limit."""
    if log.head() <= THREAD_INDEX_SCAN:
        return []
    by_desk: dict[str, list[LogMessage]] = {}
    for row in log.read_after():
        by_desk.setdefault(row.chat_id or "main", []).append(row)
    return [
        finding
        for desk, rows in by_desk.items()
        for finding in _cut_short(log, Conversation(desk_id=desk, desk_name=desk), rows, team)
    ]


def _cut_short(
    log: StoredLog, channel: Conversation, rows: list[LogMessage], team: Team
) -> Iterator[Finding]:
    viewer, desk = OPERATOR_VIEWER, channel.desk_id
    query = SessionQuery(conversation=channel, viewer=viewer, window=team.policy.brevity.window)
    shown, whole = (len(project_session(source, query)) for source in (log, MemoryLog(rows)))
    if shown < whole:
        yield Finding(
            code="history_cut_short",
            message=f"An agent that starts at {desk} sees {shown} of its last {whole} messages: "
            f"the rest lie beyond the log's last {SCAN_LIMIT:,} rows.",
            remedy="Restate what matters, or give busy desks a workspace of their own.",
        )
    board = read_pinboard(log, channel, viewer)
    if lost := [pin.sequence for pin in fold_pins(rows, viewer) if pin not in board]:
        yield Finding(
            code="pinboard_cut_short",
            message=f"At {desk}, the pin or the text of {_rows(lost)} lies beyond the log's last "
            f"{SCAN_LIMIT:,} rows, so agents are no longer shown it.",
            remedy="Post the text again with !pin, or unpin it.",
        )
    index = read_thread_index(log, channel, viewer)
    if lost := [t.root for t in fold_thread_index(rows, viewer) if t.replies and t not in index]:
        yield Finding(
            code="thread_index_cut_short",
            message=f"At {desk}, the thread index leaves out {_rows(lost)}: it reads only the "
            f"log's last {THREAD_INDEX_SCAN} rows.",
            remedy="Pin the thread's root, or start a new thread.",
        )


def _rows(sequences: list[int]) -> str:
    return ", ".join(f"^{sequence}" for sequence in sequences)
