"""What is legal in a workspace but likely to mislead."""

from collections.abc import Iterator

from hivekit.core.findings import Finding
from hivekit.core.routing import lint_approval, lint_routing
from hivekit.core.transcript import (
    GENERAL_ID,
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
from hivekit.host.approvals import OPERATOR_ID
from hivekit.host.store import StoredLog
from hivekit.host.workspace.policy import WorkspacePolicy
from hivekit.host.workspace.team import Team


def lint_team(team: Team) -> list[Finding]:
    """The findings that need no look at the log."""
    return [
        *lint_routing(team.roster, team.desks),
        *lint_approval(team.policy.approval),
        *_switched_on_in_vain(team.policy),
        *_nobody_in_post(team),
    ]


def lint_parts(team: Team, has_router: bool, has_tools: bool) -> Iterator[Finding]:
    """Auto desks with no router, a router with no auto desk, and tools that can never run."""
    auto = [desk.id for desk in team.desks.desks if desk.responder_mode == "auto"]
    if auto and not has_router:
        yield Finding(
            code="auto_desk_without_router",
            message=f"There is no router, so at {', '.join(auto)} the first member takes every "
            "message that mentions nobody.",
            remedy='Pass router="lexical", a ladder\'s .router or a model.',
        )
    if has_router and not auto:
        yield Finding(
            code="router_without_auto_desk",
            message="There is a router, but no auto desk at which it would be asked.",
            remedy='Declare a desk as {"members": [...], "responder_mode": "auto"}.',
        )
    if has_tools and not team.policy.approval.enabled:
        yield Finding(
            code="tools_switched_off",
            message="There are tools, but approval is off, so every call is refused.",
            remedy="Set approval.enabled, with an allow rule or an approver to ask.",
        )


def _nobody_in_post(team: Team) -> Iterator[Finding]:
    if not team.roster.is_active(team.orchestrator):
        yield Finding(
            code="orchestrator_inactive",
            message=f"The orchestrator, {team.orchestrator}, has retired, so nobody answers on "
            "General or at an empty desk.",
            remedy="Restore it, or open the workspace with another orchestrator=.",
        )
    approval, approver = team.policy.approval, team.policy.approval.approver
    asked: list[str | None] = [approver.id if approver.kind == "person" else None]
    if approver.kind == "per_desk":
        asked = [approver.default, *(override.person_id for override in approver.overrides)]
    people = {OPERATOR_ID, *(person.id for person in team.roster.people)}
    if approval.asks and not people.issuperset(asked):
        yield Finding(
            code="nobody_to_ask",
            message="The approval policy asks, but its approver is missing or is no person here, "
            "so those calls are refused.",
            remedy="Declare the person in people=, and name that id in approval.approver.",
        )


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
    held = MemoryLog(log.read_after())
    for row in held.rows:
        by_desk.setdefault(row.chat_id or GENERAL_ID, []).append(row)
    return [
        finding
        for desk, rows in by_desk.items()
        for finding in _cut_short(held, Conversation(desk_id=desk, desk_name=desk), rows, team)
    ]


def _cut_short(
    log: MemoryLog, channel: Conversation, rows: list[LogMessage], team: Team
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
