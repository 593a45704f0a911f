"""The stored questions to people, and their answers."""

import json
from typing import Any, Literal, NamedTuple

from hivekit.core.routing import ApprovalRequest, Grant, Refusal
from hivekit.host.store.database import Database


class StoredAsk(NamedTuple):
    sequence: int
    status: Literal["pending", "granted", "refused"]
    who: str
    request: ApprovalRequest
    detail: Any


class ApprovalTables:
    """Reads and writes one log's approvals. It decides nothing."""

    def __init__(self, database: Database, log: str) -> None:
        self._database = database
        self._log = log

    def advance(self, counter: Literal["epoch", "sequence"]) -> tuple[int, int]:
        """Raise one counter, and give the epoch and the sequence."""
        ((epoch, sequence),) = self._query(
            f"INSERT INTO approval_counters (log, {counter}) VALUES (?1, 1) ON CONFLICT (log)"
            f" DO UPDATE SET {counter} = {counter} + 1 RETURNING epoch, sequence"
        )
        return epoch, sequence

    def add_ask(self, request: ApprovalRequest, who: str, detail: Any) -> None:
        """Store a question, unless the same one is pending."""
        self._query(
            "INSERT OR IGNORE INTO approval_asks VALUES (?1, ?, ?, 'pending', ?, ?, ?)",
            *(request.sequence, request.key.token, who),
            *(request.model_dump_json(), json.dumps(detail, default=repr)),
        )

    def settle(self, sequence: int, status: str) -> None:
        sql = "UPDATE approval_asks SET status = ?2 WHERE log = ?1 AND sequence = ?3"
        self._query(sql, status, sequence)

    def asks(self, *, pending: bool = False) -> list[StoredAsk]:
        return self._asks("status = 'pending'" if pending else "TRUE")

    def ask(self, sequence: object) -> StoredAsk | None:
        # An id taken from a frame is a numpy integer, which SQLite would take for bytes.
        return next(iter(self._asks("sequence = ?", str(sequence))), None)

    def add_grant(self, grant: Grant) -> None:
        call = grant.key.call_id if grant.scope.kind == "call" else None
        self._query(
            "INSERT INTO approval_grants VALUES (?1, ?, ?, ?, ?)",
            *(grant.granted_at_sequence, grant.key.actor_id, call, grant.model_dump_json()),
        )

    def revoke(self, sequence: int) -> bool:
        """Withdraw a grant, and say whether there is such a one."""
        sql = (
            "UPDATE approval_grants SET record = json_set(record, '$.revoked', json('true'))"
            " WHERE log = ?1 AND sequence = ? RETURNING 1"
        )
        return bool(self._query(sql, sequence))

    def grants_for(self, request: ApprovalRequest) -> list[Grant]:
        found = self._query(
            "SELECT record FROM approval_grants"
            " WHERE log = ? AND actor = ? AND (call IS NULL OR call = ?)",
            request.actor_id,
            request.call_id,
        )
        return [Grant.model_validate_json(record) for (record,) in found]

    def add_refusal(self, refusal: Refusal) -> None:
        sql = "INSERT INTO approval_refusals VALUES (?1, ?, ?)"
        self._query(sql, refusal.epoch, refusal.model_dump_json())

    def refusals_in(self, epoch: int) -> list[Refusal]:
        sql = "SELECT record FROM approval_refusals WHERE log = ? AND epoch = ?"
        return [Refusal.model_validate_json(record) for (record,) in self._query(sql, epoch)]

    def _asks(self, condition: str, *parameters: object) -> list[StoredAsk]:
        found = self._query(
            "SELECT sequence, status, who, request, detail FROM approval_asks"
            f" WHERE log = ? AND {condition} ORDER BY sequence",
            *parameters,
        )
        return [
            StoredAsk(id, status, who, ApprovalRequest.model_validate_json(asked), json.loads(more))
            for id, status, who, asked, more in found
        ]

    def _query(self, statement: str, *parameters: object) -> list[Any]:
        """The statement's first parameter is the log."""
        return self._database.query(statement, (self._log, *parameters))
