"""Asking a person before an agent acts, and remembering the answer."""

import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal

from hivekit.core.errors import InputError
from hivekit.core.routing import (
    Action,
    ActionScope,
    ApprovalDecision,
    ApprovalPolicy,
    ApprovalRequest,
    ApprovalRule,
    CallScope,
    DeskSet,
    Grant,
    Person,
    PersonApprover,
    Refusal,
    ResourceScope,
    Roster,
    Scope,
    ScopeKey,
    approve,
)
from hivekit.core.transcript import Conversation
from hivekit.core.values import Value
from hivekit.host.store import Store
from hivekit.host.store.approvals import ApprovalTables, StoredAsk
from hivekit.host.tools.rules import strictest_for

if TYPE_CHECKING:
    import pandas as pd

OPERATOR_ID = "operator"
"""Whoever runs the notebook. They can be asked without being on a roster."""
ASK_BEFORE_CHANGES = ApprovalPolicy(
    enabled=True,
    default="ask",
    rules=(ApprovalRule(effect="read_only", verdict="allow"),),
    approver=PersonApprover(id=OPERATOR_ID),
)
"""What tools run under, unless told otherwise."""

_COLUMNS = ["id", "status", "who", "agent", "desk", "verb", "target", "effect", "detail"]


class Approval(Value):
    """A question put to a person: may this agent make this call?"""

    id: int
    status: Literal["pending", "granted", "refused"]
    who: str
    """The person who was asked."""
    actor_id: str
    call_id: str
    conversation: Conversation
    action: Action
    detail: Any = None
    """What else the person should see, such as the call's arguments."""


class Approvals:
    """One log's approvals, grants and refusals. They are stored, so any process can answer."""

    def __init__(
        self,
        store: Store,
        log: str,
        policy: ApprovalPolicy,
        *,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.policy = policy
        self._store = store
        self._log = log
        self._tables = ApprovalTables(store, log)
        self._clock = clock

    def request(
        self,
        *,
        actor_id: str,
        call_id: str,
        conversation: Conversation,
        action: Action,
        roster: Roster,
        desks: DeskSet,
        detail: Any = None,
    ) -> ApprovalDecision:
        """Decide one call. An ``ask`` is stored as pending, unless it is pending already.

        To retry once the person has answered, make the same request again.
        """
        if not roster.is_person(OPERATOR_ID):
            operator = Person(id=OPERATOR_ID, label=OPERATOR_ID)
            roster = roster.model_copy(update={"people": (*roster.people, operator)})
        with self._store.transaction():
            epoch, sequence = self._tables.advance("sequence")
            request = ApprovalRequest(
                epoch=epoch,
                sequence=sequence,
                call_id=call_id,
                actor_id=actor_id,
                conversation=conversation,
                action=action,
            )
            grants, refusals = self._tables.grants_for(request), self._tables.refusals_in(epoch)
            policy = strictest_for(action, self.policy)
            decision = approve(request, policy, grants, refusals, roster, desks, self._now())
            if decision.decision == "ask":
                self._tables.add_ask(request, decision.who, detail)
        return decision

    def pending(self, actor_id: str | None = None) -> list[Approval]:
        """What still waits for an answer, oldest first."""
        return _approvals(self._tables.asks(pending=True), actor_id)

    def all(self, actor_id: str | None = None) -> list[Approval]:
        """Everything that was asked, oldest first."""
        return _approvals(self._tables.asks(), actor_id)

    def answer(self, approval: Approval | int, allow: bool, *, by: str | None = None) -> Approval:
        """Grant or refuse that one call. ``by``, if given, must be the person who was asked.

        The first answer stands: repeating it does nothing, and contradicting it raises.
        """
        if allow not in (True, False):
            raise InputError(f"allow is {allow!r}. Give True or False.")
        status = "granted" if allow else "refused"
        with self._store.transaction():
            asked = self._find(approval.id if isinstance(approval, Approval) else approval)
            if by not in (None, asked.who):
                raise InputError(f"Approval {asked.id} is for {asked.who!r} to answer, not {by!r}.")
            if asked.status == status:
                return asked
            if asked.status != "pending":
                raise InputError(f"Approval {asked.id} was already {asked.status}.")
            key = ScopeKey(actor_id=asked.actor_id, call_id=asked.call_id, **dict(asked.action))
            if allow:
                self._add_grant(key, CallScope(), self.policy.max_grant_ttl)
            else:
                self._add_refusal(key)
            self._tables.settle(asked.id, status)
            return self._find(asked.id)

    def grant(
        self, actor_id: str, action: Action, *, within: str | None = None, ttl: int | None = None
    ) -> int:
        """Allow an agent this action from now on, and give the grant's id.

        ``within`` widens it to every path under that root. ``ttl`` is in milliseconds, and
        defaults to the policy's ``max_grant_ttl``.
        """
        if not isinstance(action, Action):
            raise InputError(f"action is {action!r}. Give an approval's .action, or an Action.")
        cap = self.policy.max_grant_ttl
        if ttl is not None and cap is not None and ttl > cap:
            raise InputError(f"ttl is {ttl}, and would be ignored. Keep it to at most {cap}.")
        scope = ActionScope() if within is None else ResourceScope(root=within)
        if scope.kind == "resource" and not scope.holds(action.target):
            raise InputError(f"within is {within!r}. Give a root that holds the action's path.")
        key = ScopeKey(actor_id=actor_id, call_id="standing", **dict(action))
        return self._add_grant(key, scope, cap if ttl is None else ttl)

    def revoke(self, grant_id: int) -> None:
        """Withdraw a grant, by the id that :meth:`grant` gave."""
        if not self._tables.revoke(grant_id):
            raise InputError(f"There is no grant {grant_id!r}. Give an id that grant() returned.")

    def new_direction(self) -> int:
        """Note that a person gave new direction, so that earlier refusals lapse."""
        return self._tables.advance("epoch")[0]

    def to_frame(self) -> "pd.DataFrame":
        """One row for each approval asked for."""
        import pandas as pd

        rows = [
            (
                *(a.id, a.status, a.who, a.actor_id, a.conversation.desk_id),
                *(a.action.verb, a.action.target.text, a.action.effect, a.detail),
            )
            for a in self.all()
        ]
        return pd.DataFrame(rows, columns=_COLUMNS)

    def __repr__(self) -> str:
        return f"<Approvals of {self._log!r}: {len(self.pending())} pending>"

    def _now(self) -> int:
        return int(self._clock() * 1000)

    def _add_grant(self, key: ScopeKey, scope: Scope, ttl: int | None) -> int:
        with self._store.transaction():
            epoch, sequence = self._tables.advance("sequence")
            now = self._now()
            grant = Grant(
                scope=scope,
                key=key,
                granted_at_epoch=epoch,
                granted_at_sequence=sequence,
                granted_at=now,
                expires_at=None if ttl is None else now + ttl,
            )
            self._tables.add_grant(grant)
        return sequence

    def _add_refusal(self, key: ScopeKey) -> None:
        with self._store.transaction():
            # Under the epoch of the answer, not of the question, or the retry would ask again.
            epoch, _ = self._tables.advance("sequence")
            self._tables.add_refusal(Refusal(key=key, scope=CallScope(), epoch=epoch))

    def _find(self, approval_id: int) -> Approval:
        if found := self._tables.ask(approval_id):
            return _approvals([found])[0]
        waiting = ", ".join(str(approval.id) for approval in self.pending()) or "none"
        raise InputError(f"There is no approval {approval_id!r}. Pending: {waiting}.")


def _approvals(asks: Iterable[StoredAsk], actor_id: str | None = None) -> list[Approval]:
    return [
        Approval(
            id=sequence,
            status=status,
            who=who,
            actor_id=request.actor_id,
            call_id=request.call_id,
            conversation=request.conversation,
            action=request.action,
            detail=detail,
        )
        for sequence, status, who, request, detail in asks
        if actor_id in (None, request.actor_id)
    ]
