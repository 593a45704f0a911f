"""What is legal in a workspace but likely to mislead."""

from collections.abc import Iterator

from hivekit.core.findings import Finding
from hivekit.core.routing import lint_routing
from hivekit.host.tools.approvals import OPERATOR_ID
from hivekit.host.tools.rules import approvers, lint_rules
from hivekit.host.workspace.policy import WorkspacePolicy
from hivekit.host.workspace.team import WorkspaceTeam


def lint_team(team: WorkspaceTeam) -> list[Finding]:
    """The findings on the roster, the desks and the policy."""
    return [
        *lint_routing(team.roster, team.desks),
        *lint_rules(team.policy.approval),
        *_switched_on_in_vain(team.policy),
        *_nobody_in_post(team),
    ]


def lint_parts(team: WorkspaceTeam, has_router: bool, has_tools: bool) -> Iterator[Finding]:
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


def _nobody_in_post(team: WorkspaceTeam) -> Iterator[Finding]:
    if not team.roster.is_active(team.orchestrator):
        yield Finding(
            code="orchestrator_inactive",
            message=f"The orchestrator, {team.orchestrator}, has retired, so nobody answers on "
            "General or at an empty desk.",
            remedy="Restore it, or open the workspace with another orchestrator=.",
        )
    asked = approvers(team.policy.approval)
    people = {OPERATOR_ID, *(person.id for person in team.roster.people)}
    if team.policy.approval.asks and not (asked and people.issuperset(asked)):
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
