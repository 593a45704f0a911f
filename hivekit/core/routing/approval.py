"""Whether an agent's action may run: allow, deny, or ask a person. Nothing is executed here."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import Field

from hivekit.core.routing.approval_policy import Action, ApprovalPolicy, Approver
from hivekit.core.routing.base import RoutingFault
from hivekit.core.routing.desks import DeskSet
from hivekit.core.routing.roster import Roster
from hivekit.core.routing.scopes import CallScope, Scope, ScopeKey, covers
from hivekit.core.transcript.conversation import Conversation
from hivekit.core.values import Value

DenyReason = Literal[
    "disabled",
    "malformed_request",
    "unknown_actor",
    "unclassified_action",
    "policy_denied",
    "remembered_refusal",
    "unresolvable_approver",
    "no_approver",
    "no_rule",
]
_NARROWEST_FIRST = ("call", "action", "resource")


class ApprovalRequest(Value):
    """One call that an agent wants to make."""

    epoch: int = Field(ge=0)
    """A counter that the host raises whenever a person gives new direction."""
    sequence: int = Field(ge=0)
    """Requests and grants draw these from one counter."""
    call_id: str
    actor_id: str
    conversation: Conversation
    action: Action

    @property
    def key(self) -> ScopeKey:
        return ScopeKey(actor_id=self.actor_id, call_id=self.call_id, **dict(self.action))


class Grant(Value):
    """A person's yes. Times are milliseconds."""

    scope: Scope
    key: ScopeKey
    granted_at_epoch: int
    granted_at_sequence: int
    granted_at: int
    expires_at: int | None = None
    revoked: bool = False


class Refusal(Value):
    """A person's no, which holds for the rest of its epoch."""

    key: ScopeKey
    scope: Scope
    epoch: int


class PolicyBasis(Value):
    """An allow rule matched."""

    kind: Literal["policy"] = "policy"


class GrantBasis(Value):
    """A person's grant covers the call."""

    kind: Literal["grant"] = "grant"
    key: ScopeKey


class Allow(Value):
    """The call may run."""

    decision: Literal["allow"] = "allow"
    basis: Annotated[PolicyBasis | GrantBasis, Field(discriminator="kind")]


class Deny(Value):
    """The call may not run."""

    decision: Literal["deny"] = "deny"
    reason: DenyReason


class Ask(Value):
    """Ask a person once, store the answer, and retry the call under a new sequence."""

    decision: Literal["ask"] = "ask"
    who: str
    scope: Scope
    """The widest grant that may be stored."""
    key: ScopeKey
    epoch: int


ApprovalDecision = Annotated[Allow | Deny | Ask, Field(discriminator="decision")]


def approve(
    request: ApprovalRequest,
    policy: ApprovalPolicy,
    grants: Iterable[Grant],
    refusals: Iterable[Refusal],
    roster: Roster,
    desks: DeskSet,
    now: int,
) -> Allow | Deny | Ask:
    """Decide one request at ``now``, in milliseconds. It never raises: what is unclear is denied.

    The first that applies wins: a deny rule, a refusal from this epoch, a grant, an allow rule,
    then an ask rule or the default. Of several grants the narrowest, then the earliest, is cited.

    >>> order = Action(verb="order", target=NamedTarget(name="oak"), effect="mutating")
    >>> call = {"call_id": "c1", "actor_id": "ana", "conversation": lab.channel, "action": order}
    >>> asked = ApprovalRequest(epoch=0, sequence=1, **call)
    >>> approve(asked, ApprovalPolicy(enabled=True), [], [], roster, desks, now=0)
    Deny(decision='deny', reason='no_rule')
    """
    if reason := _inadmissible(request, policy, roster, desks):
        return Deny(reason=reason)
    key = request.key
    verdicts = {rule.verdict for rule in policy.rules if rule.matches(request.action)}
    if "deny" in verdicts:
        return Deny(reason="policy_denied")
    if any(no.epoch == request.epoch and covers(no.scope, no.key, key) for no in refusals):
        return Deny(reason="remembered_refusal")
    covering = (grant for grant in grants if covers(grant.scope, grant.key, key))
    if usable := [grant for grant in covering if _is_usable(grant, request, policy, now)]:
        return Allow(basis=GrantBasis(key=min(usable, key=_citation_order).key))
    if "allow" in verdicts:
        return Allow(basis=PolicyBasis())
    if "ask" in verdicts or policy.default == "ask":
        return _ask(request, policy.approver, roster, desks)
    return Deny(reason="no_rule")


def _inadmissible(
    request: ApprovalRequest, policy: ApprovalPolicy, roster: Roster, desks: DeskSet
) -> DenyReason | None:
    if not policy.enabled:
        return "disabled"
    action = request.action
    parts = (request.actor_id, request.call_id, action.verb, action.target.text)
    if not all(part.strip() for part in parts) or ".." in action.target.text.split("/"):
        return "malformed_request"
    try:
        roster.check()
        desks.check(roster)
    except RoutingFault:
        return "malformed_request"
    if not roster.is_active(request.actor_id):
        return "unknown_actor"
    return "unclassified_action" if action.effect == "unclassified" else None


def _is_usable(grant: Grant, request: ApprovalRequest, policy: ApprovalPolicy, now: int) -> bool:
    if not policy.allow_grants or grant.revoked or now < grant.granted_at:
        return False
    if (grant.granted_at_epoch, grant.granted_at_sequence) > (request.epoch, request.sequence):
        return False
    cap = policy.max_grant_ttl
    if grant.expires_at is None:
        return cap is None
    return now < grant.expires_at and (cap is None or grant.expires_at - grant.granted_at <= cap)


def _citation_order(grant: Grant) -> tuple[int, int, int, str]:
    width = _NARROWEST_FIRST.index(grant.scope.kind)
    return width, grant.granted_at_epoch, grant.granted_at_sequence, grant.key.token


def _ask(
    request: ApprovalRequest, approver: Approver, roster: Roster, desks: DeskSet
) -> Ask | Deny:
    who = approver.id if approver.kind == "person" else None
    if approver.kind == "per_desk":
        here = desks.matching(request.conversation.desk_id, roster)
        if len(here) != 1:
            return Deny(reason="unresolvable_approver")
        overrides = (entry.person_id for entry in approver.overrides if entry.desk_id == here[0].id)
        who = next(overrides, approver.default)
    if who is None or not roster.is_person(who):
        return Deny(reason="no_approver")
    return Ask(who=who, scope=CallScope(), key=request.key, epoch=request.epoch)
