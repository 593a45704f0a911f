"""Asking a person before an agent acts, and remembering the answer."""

import json
import time
from collections.abc import Callable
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
        with self._store.transaction() as db:
            epoch, sequence = self._advance("sequence")
            request = ApprovalRequest(
                epoch=epoch,
                sequence=sequence,
                call_id=call_id,
                actor_id=actor_id,
                conversation=conversation,
                action=action,
            )
            grants, refusals = self._grants_for(request), self._refusals_in(epoch)
            decision = approve(request, self.policy, grants, refusals, roster, desks, self._now())
            if decision.decision == "ask":
                asked = (decision.who, request.model_dump_json(), json.dumps(detail, default=repr))
                db.execute(
                    "INSERT OR IGNORE INTO approval_asks VALUES (?, ?, ?, 'pending', ?, ?, ?)",
                    (self._log, sequence, decision.key.token, *asked),
                )
        return decision

    def pending(self, actor_id: str | None = None) -> list[Approval]:
        """What still waits for an answer, oldest first."""
        return [a for a in self._select("status = 'pending'") if actor_id in (None, a.actor_id)]

    def all(self, actor_id: str | None = None) -> list[Approval]:
        """Everything that was asked, oldest first."""
        return [a for a in self._select("TRUE") if actor_id in (None, a.actor_id)]

    def answer(self, approval: Approval | int, allow: bool, *, by: str | None = None) -> Approval:
        """Grant or refuse that one call. ``by``, if given, must be the person who was asked.

        The first answer stands: repeating it does nothing, and contradicting it raises.
        """
        if allow not in (True, False):
            raise InputError(f"allow is {allow!r}. Give True or False.")
        status = "granted" if allow else "refused"
        with self._store.transaction() as db:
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
            db.execute(
                "UPDATE approval_asks SET status = ? WHERE log = ? AND sequence = ?",
                (status, self._log, asked.id),
            )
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
        with self._store.transaction() as db:
            changed = db.execute(
                "UPDATE approval_grants SET record = json_set(record, '$.revoked', json('true'))"
                " WHERE log = ? AND sequence = ?",
                (self._log, grant_id),
            )
        if not changed.rowcount:
            raise InputError(f"There is no grant {grant_id!r}. Give an id that grant() returned.")

    def new_direction(self) -> int:
        """Note that a person gave new direction, so that earlier refusals lapse."""
        return self._advance("epoch")[0]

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

    def _advance(self, counter: Literal["epoch", "sequence"]) -> tuple[int, int]:
        """Raise one counter, and give the epoch and the sequence."""
        with self._store.transaction() as db:
            ((epoch, sequence),) = db.execute(
                f"INSERT INTO approval_counters (log, {counter}) VALUES (?, 1) ON CONFLICT (log)"
                f" DO UPDATE SET {counter} = {counter} + 1 RETURNING epoch, sequence",
                (self._log,),
            )
        return epoch, sequence

    def _add_grant(self, key: ScopeKey, scope: Scope, ttl: int | None) -> int:
        with self._store.transaction() as db:
            epoch, sequence = self._advance("sequence")
            now = self._now()
            grant = Grant(
                scope=scope,
                key=key,
                granted_at_epoch=epoch,
                granted_at_sequence=sequence,
                granted_at=now,
                expires_at=None if ttl is None else now + ttl,
            )
            call = key.call_id if scope.kind == "call" else None
            db.execute(
                "INSERT INTO approval_grants VALUES (?, ?, ?, ?, ?)",
                (self._log, sequence, key.actor_id, call, grant.model_dump_json()),
            )
        return sequence

    def _add_refusal(self, key: ScopeKey) -> None:
        with self._store.transaction() as db:
            # Under the epoch of the answer, not of the question, or the retry would ask again.
            epoch, _ = self._advance("sequence")
            refusal = Refusal(key=key, scope=CallScope(), epoch=epoch)
            db.execute(
                "INSERT INTO approval_refusals VALUES (?, ?, ?)",
                (self._log, epoch, refusal.model_dump_json()),
            )

    def _grants_for(self, request: ApprovalRequest) -> list[Grant]:
        found = self._store.query(
            "SELECT record FROM approval_grants"
            " WHERE log = ? AND actor = ? AND (call IS NULL OR call = ?)",
            (self._log, request.actor_id, request.call_id),
        )
        return [Grant.model_validate_json(record) for (record,) in found]

    def _refusals_in(self, epoch: int) -> list[Refusal]:
        sql = "SELECT record FROM approval_refusals WHERE log = ? AND epoch = ?"
        return [
            Refusal.model_validate_json(r) for (r,) in self._store.query(sql, (self._log, epoch))
        ]

    def _find(self, approval_id: int) -> Approval:
        # An id taken from a frame is a numpy integer, which SQLite would take for bytes.
        if found := self._select("sequence = ?", str(approval_id)):
            return found[0]
        waiting = ", ".join(str(approval.id) for approval in self.pending()) or "none"
        raise InputError(f"There is no approval {approval_id!r}. Pending: {waiting}.")

    def _select(self, condition: str, *parameters: object) -> list[Approval]:
        found = self._store.query(
            "SELECT sequence, status, who, request, detail FROM approval_asks"
            f" WHERE log = ? AND {condition} ORDER BY sequence",
            (self._log, *parameters),
        )
        return [_approval(*columns) for columns in found]


def _approval(sequence: int, status: Any, who: str, request: str, detail: str) -> Approval:
    asked = ApprovalRequest.model_validate_json(request)
    return Approval(
        id=sequence,
        status=status,
        who=who,
        actor_id=asked.actor_id,
        call_id=asked.call_id,
        conversation=asked.conversation,
        action=asked.action,
        detail=json.loads(detail),
    )
