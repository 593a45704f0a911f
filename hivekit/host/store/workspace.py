"""What a workspace keeps beside its log: its queue of jobs, its sessions and its digests."""

from typing import Any, Literal, NamedTuple

from hivekit.core.transcript import ChannelDigest, Conversation
from hivekit.host.store.database import Database
from hivekit.host.store.runs import RunEntry
from hivekit.host.store.workspace_log import ConversationLog
from hivekit.host.store.workspace_posts import PostTables

JobStatus = Literal["pending", "done", "failed"]
Place = tuple[str, int]
"""A chat id, and a thread's root or 0 for the channel."""


class JobRow(NamedTuple):
    id: int
    turn: int
    status: JobStatus
    attempt: int
    errand: str
    route: str | None


class TurnOutline(NamedTuple):
    """A turn without its texts."""

    number: int
    seat: str
    reason: str
    status: str
    error: str | None
    trigger: int
    sequence: int | None
    hand_over: str | None


class WorkspaceTables:
    """Reads and writes one workspace's own tables. It decides nothing."""

    def __init__(self, database: Database, run: RunEntry) -> None:
        self.transaction = database.transaction
        self._database = database
        self._run = run
        self._log = run.log.name
        self.posts = PostTables(database, self._log)

    def log_of(self, conversation: Conversation) -> ConversationLog:
        return ConversationLog(self._database, self._log, conversation)

    def add_job(
        self, source: Place, row: int, slot: int, post: int, errand: str, *, is_turn: bool
    ) -> int | None:
        """Queue a job and give its id, or None if that row already has one in this slot."""
        next_turn = "(SELECT coalesce(max(turn), 0) + 1 FROM workspace_jobs WHERE log = ?1)"
        added = self._query(
            "INSERT INTO workspace_jobs"
            " (log, source_desk, source_thread, source_row, slot, post, errand, status, turn)"
            f" VALUES (?1, ?, ?, ?, ?, ?, ?, 'pending', {next_turn if is_turn else 'NULL'})"
            " ON CONFLICT DO NOTHING RETURNING id",
            *(*source, row, slot, post, errand),
        )
        return added[0][0] if added else None

    def jobs(self, column: Literal["id", "post", "reply"], value: int | str) -> list[JobRow]:
        return self._jobs(f"{column} = ?", value)

    def open_jobs(self) -> list[JobRow]:
        return self._jobs("status = 'pending'")

    def set_route(self, job: int, route: str) -> None:
        self._query("UPDATE workspace_jobs SET route = ?2 WHERE log = ?1 AND id = ?3", route, job)

    def move_job(self, job: int, status: JobStatus, reply: int | None) -> None:
        sql = "UPDATE workspace_jobs SET status = ?2, reply = ?3 WHERE log = ?1 AND id = ?4"
        self._query(sql, status, reply, job)

    def revive_failed_jobs(self) -> None:
        self._query(
            "UPDATE workspace_jobs SET status = 'pending', attempt = attempt + 1"
            " WHERE log = ?1 AND status = 'failed'"
        )

    def chain_of(self, post: int) -> list[int]:
        """The rows that followed from a post, oldest first."""
        # ";" follows ":", so this is a search by prefix that can use the index.
        sql = "SELECT sequence FROM messages WHERE log = ?1 AND key > ? AND key < ?"
        return sorted(row for (row,) in self._query(sql, f"post:{post}:", f"post:{post};"))

    def session(self, place: Place, agent: str) -> tuple[str, str] | None:
        """An agent's sharing state and messages, as JSON texts."""
        found = self._query(
            "SELECT state, messages FROM workspace_sessions"
            " WHERE log = ?1 AND desk = ? AND thread = ? AND agent = ?",
            *(*place, agent),
        )
        return found[0] if found else None

    def keep_session(self, place: Place, agent: str, state: str, messages: str) -> None:
        sql = "INSERT OR REPLACE INTO workspace_sessions VALUES (?1, ?, ?, ?, ?, ?)"
        self._query(sql, *place, agent, state, messages)

    def digest(self, place: Place, before: int) -> ChannelDigest | None:
        """The newest digest that covers only rows below ``before``."""
        found = self._query(
            "SELECT digest FROM workspace_digests WHERE log = ?1 AND desk = ? AND thread = ?"
            " AND through < ? ORDER BY through DESC LIMIT 1",
            *(*place, before),
        )
        return ChannelDigest.model_validate_json(found[0][0]) if found else None

    def keep_digest(self, place: Place, digest: ChannelDigest) -> None:
        """If two processes fold the same rows, the first digest stands."""
        sql = "INSERT OR IGNORE INTO workspace_digests VALUES (?1, ?, ?, ?, ?)"
        self._query(sql, *place, digest.through, digest.model_dump_json())

    def outlines(self, place: Place) -> list[TurnOutline]:
        """The turns taken at a desk, or in a thread, in order."""
        found = self._database.query(
            "SELECT number, seat, reason, status, error, json_extract(detail, '$.trigger'),"
            " sequence, json_extract(detail, '$.hand_over') FROM turns"
            " WHERE run = ?1 AND json_extract(detail, '$.desk') = ?2"
            " AND ?3 IN (0, json_extract(detail, '$.thread')) ORDER BY number",
            (self._run.id, *place),
        )
        return [TurnOutline(*columns) for columns in found]

    def _jobs(self, condition: str, *parameters: object) -> list[JobRow]:
        found = self._query(
            "SELECT id, coalesce(turn, 0), status, attempt, errand, route FROM workspace_jobs"
            f" WHERE log = ?1 AND {condition} ORDER BY +id",
            *parameters,
        )
        return [JobRow(*columns) for columns in found]

    def _query(self, statement: str, *parameters: object) -> list[Any]:
        """The statement's first parameter is the log."""
        return self._database.query(statement, (self._log, *parameters))
