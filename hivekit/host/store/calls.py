"""Model calls: their record, their cached replies, and the reservations of those on their way."""

import time
from typing import NamedTuple

from hivekit.host.store.database import Database
from hivekit.host.store.pieces import keep_text, kept_form


class CallRow(NamedTuple):
    """One call, as the columns of ``calls`` from ``account`` to ``seconds``."""

    account: str
    run: str | None
    turn: int | None
    seat: str | None
    role: str
    model: str
    request_key: str
    cached: bool
    status: str
    error: str | None
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    seconds: float


class CallTotals(NamedTuple):
    """Some calls that one seat made of one model."""

    seat: str | None
    model: str
    calls: int
    counted: int
    """How many of them reported their tokens."""
    input_tokens: int
    output_tokens: int
    priced: int
    cost: float
    """At the prices of the time, for those that had one."""


class Holder(NamedTuple):
    """A process that reserves calls."""

    host: str
    process: int
    started: float


_TOTALS = (
    "seat, model, count(*), count(input_tokens + output_tokens), coalesce(sum(input_tokens), 0),"
    " coalesce(sum(output_tokens), 0), count(cost), total(cost)"
)


class CallTables:
    """The SQL of ``calls``, ``responses``, ``reservations`` and ``version_1_replies``."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def record(self, call: CallRow) -> None:
        sql = f"INSERT INTO calls VALUES (NULL{', ?' * (len(call) + 1)})"
        self._database.query(sql, (*call, time.time()))

    def paid_since(self, account: str, call: int) -> tuple[int, list[CallTotals]]:
        """What an account has paid for after the call with this id, and the id to ask from next."""
        rows = self._database.query(
            f"SELECT max(id), {_TOTALS} FROM calls WHERE account = ? AND id > ?"
            " AND NOT cached AND status != 'error' GROUP BY seat, model",
            (account, call),
        )
        return max([call, *(row[0] for row in rows)]), [CallTotals(*row[1:]) for row in rows]

    def used_by(self, run: str) -> list[CallTotals]:
        """The replies that a run used, cached or not. A turn taken again counts once."""
        rows = self._database.query(
            f"SELECT {_TOTALS} FROM calls WHERE id IN (SELECT max(id) FROM calls"
            " WHERE run = ? AND status != 'error' GROUP BY turn, request_key) GROUP BY seat, model",
            (run,),
        )
        return [CallTotals(*row) for row in rows]

    def keys_answered(self, account: str, model: str, seat: str) -> list[str]:
        sql = (
            "SELECT DISTINCT request_key FROM calls"
            " WHERE account = ? AND model = ? AND seat = ? AND status != 'error'"
        )
        return [key for (key,) in self._database.query(sql, (account, model, seat))]

    def recent_output_tokens(self, model: str, most: int) -> list[int]:
        rows = self._database.query(
            "SELECT output_tokens FROM calls WHERE model = ? AND NOT cached"
            " AND output_tokens IS NOT NULL ORDER BY id DESC LIMIT ?",
            (model, most),
        )
        return [tokens for (tokens,) in rows]

    def reply(self, key: str) -> str | None:
        found = self._database.query("SELECT reply FROM responses WHERE key = ?", (key,))
        return found[0][0] if found else None

    def keep_reply(self, key: str, reply: str, request: str) -> None:
        with self._database.transaction() as db:
            row = (key, reply, keep_text(db, request))
            db.execute("INSERT OR IGNORE INTO responses VALUES (?, ?, ?)", row)

    def version_1_replies(
        self, model: str, seat: str | None, request: str
    ) -> list[tuple[str, str]]:
        """The keys and replies that version 1 stored for this request, newest first."""
        return self._database.query(
            "SELECT key, reply FROM version_1_replies JOIN responses USING (key)"
            " WHERE model = ?1 AND seat = ?2 AND size = length(?3) AND request = ?3"
            " ORDER BY responses.rowid DESC",
            (model, seat or "", kept_form(request)),
        )

    def take_version_1_reply(self, model: str, seat: str | None, request: str, key: str) -> None:
        self._database.query(
            "DELETE FROM version_1_replies"
            " WHERE model = ? AND seat = ? AND size = length(?) AND key = ?",
            (model, seat or "", kept_form(request), key),
        )

    def reserve(self, key: str, account: str, holder: Holder) -> None:
        sql = "INSERT OR REPLACE INTO reservations VALUES (?, ?, ?, ?, ?, ?)"
        self._database.query(sql, (key, *holder, account, time.time()))

    def release(self, key: str, holder: Holder) -> None:
        sql = "DELETE FROM reservations WHERE key = ? AND host = ? AND process = ? AND started = ?"
        self._database.query(sql, (key, *holder))

    def holders_of(self, key: str) -> list[tuple[Holder, float]]:
        """Who has reserved this request, and when."""
        sql = "SELECT created_at, host, process, started FROM reservations WHERE key = ?"
        return [(Holder(*holder), at) for at, *holder in self._database.query(sql, (key,))]

    def reserved(self, account: str) -> list[tuple[Holder, int, float]]:
        """Each holder under an account, how many calls it has reserved, and when it last did."""
        rows = self._database.query(
            "SELECT count(*), max(created_at), host, process, started FROM reservations"
            " WHERE account = ? GROUP BY host, process, started",
            (account,),
        )
        return [(Holder(*holder), count, at) for count, at, *holder in rows]

    def release_all(self, account: str, holder: Holder) -> None:
        self._database.query(
            "DELETE FROM reservations"
            " WHERE account = ? AND host = ? AND process = ? AND started = ?",
            (account, *holder),
        )
