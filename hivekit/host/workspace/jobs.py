"""The stored queue of turns and tool calls. A row gives rise to each at most once."""

from dataclasses import dataclass
from typing import Any, Literal

from hivekit.core.routing import DispatchKey, ReferralOrigin, idempotency_key
from hivekit.core.transcript import DESK, Audience, Conversation, LogMessage, SessionAuthor
from hivekit.core.values import Value
from hivekit.host.routers import Response
from hivekit.host.store import Run, Store
from hivekit.host.workspace.team import place

Status = Literal["pending", "started", "done", "failed"]


class Errand(Value):
    """What is to be done: a turn or a tool call."""

    kind: Literal["post", "forward", "return", "call"]
    """A post is routed by the ladder. A forward or a return is a child turn."""
    post: int
    """The row that began the chain."""
    conversation: Conversation
    trigger: int
    """The row to answer, or the one that holds the call."""
    agent_id: str | None = None
    """Whose turn or call it is. For a post, the ladder decides."""
    hop: int = 0
    asked_in: Conversation | None = None
    """For a child turn, the conversation of the reply that started it."""
    origin: ReferralOrigin | None = None
    """Where the answer is owed, if the question crossed desks."""
    call: str | None = None
    """For a call, its line after ``!call``."""


@dataclass(frozen=True)
class Job:
    """An errand, and how far it has got."""

    id: int
    turn: int
    """The turn's number, or 0 for a call."""
    status: Status
    attempt: int
    errand: Errand
    route: Response | None

    @property
    def call_id(self) -> str:
        return f"call-{self.id}"

    @property
    def is_open(self) -> bool:
        return self.status in ("pending", "started")

    @property
    def is_child_turn(self) -> bool:
        return self.errand.kind in ("forward", "return")


class Jobs:
    """One workspace's jobs, and the rows that they write."""

    def __init__(self, store: Store, run: Run) -> None:
        self._store = store
        self._run = run
        self._log = run.log.name

    def add(
        self, errand: Errand, source: Conversation, source_row: int, slot: int = 0
    ) -> Job | None:
        """Queue an errand, or give None if that row already has one in this slot."""
        desk, thread, row = idempotency_key(source, DispatchKey(trigger_sequence=source_row))
        with self._store.transaction() as db:
            ((last_turn,),) = db.execute(
                "SELECT coalesce(max(turn), 0) FROM workspace_jobs WHERE log = ?", (self._log,)
            )
            turn = None if errand.kind == "call" else last_turn + 1
            added = db.execute(
                "INSERT INTO workspace_jobs"
                " (log, source_desk, source_thread, source_row, slot, post, turn, status, errand)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, 'pending', ?) ON CONFLICT DO NOTHING RETURNING id",
                (
                    self._log,
                    desk,
                    thread or 0,
                    row,
                    slot,
                    errand.post,
                    turn,
                    errand.model_dump_json(),
                ),
            ).fetchall()
            return self.get(added[0][0]) if added else None

    def get(self, job_id: int) -> Job:
        return self._select("id = ?", job_id)[0]

    def behind(self, reply: int) -> Job | None:
        """The turn that wrote this row."""
        return next(iter(self._select("reply = ?", reply)), None)

    def trigger_of(self, job: Job) -> LogMessage:
        row = self._run.log.get(job.errand.trigger)
        assert row is not None, "A job is queued in the transaction that appends its trigger."
        return row

    def of_post(self, post: int) -> list[Job]:
        return self._select("post = ?", int(post))

    def of_call(self, call_id: str) -> Job | None:
        return next(iter(self._select("id = ?", call_id.removeprefix("call-"))), None)

    def unfinished(self) -> list[Job]:
        return self._select("status IN ('pending', 'started')")

    def set_route(self, job: Job, route: Response) -> None:
        self._update("route = ? WHERE id = ?", route.model_dump_json(), job.id)

    def move(self, job: Job, status: Status, reply: int | None = None) -> None:
        self._update("status = ?, reply = ? WHERE id = ?", status, reply, job.id)

    def revive_failed(self) -> None:
        """Make each failed turn pending again, as a new attempt."""
        self._update(
            "status = 'pending', attempt = attempt + 1 WHERE log = ? AND status = 'failed'",
            self._log,
        )

    def write(
        self,
        post: int,
        name: str,
        conversation: Conversation,
        author: SessionAuthor,
        content: str,
        audience: Audience = DESK,
    ) -> LogMessage:
        """Append a row to a post's chain, unless the chain has a row of that ``name`` already."""
        return self._run.log.append(
            author,
            content,
            chat_id=place(conversation)[0],
            parent=conversation.thread_root,
            audience=audience,
            key=f"post:{post}:{name}",
            run=self._run.id,
        )

    def rows_of(self, post: int) -> list[LogMessage]:
        """The rows that :meth:`write` added to a post's chain, oldest first."""
        # ";" follows ":", so this is a search by prefix that can use the index.
        sql = "SELECT sequence FROM messages WHERE log = ? AND key > ? AND key < ?"
        found = self._store.query(sql, (self._log, f"post:{post}:", f"post:{post};"))
        return [row for (sequence,) in sorted(found) if (row := self._run.log.get(sequence))]

    def _update(self, change: str, *parameters: Any) -> None:
        with self._store.transaction() as db:
            db.execute(f"UPDATE workspace_jobs SET {change}", parameters)

    def _select(self, condition: str, *parameters: Any) -> list[Job]:
        found = self._store.query(
            "SELECT id, coalesce(turn, 0), status, attempt, errand, route FROM workspace_jobs"
            f" WHERE log = ? AND {condition} ORDER BY +id",
            (self._log, *parameters),
        )
        return [
            Job(
                id,
                turn,
                status,
                attempt,
                errand=Errand.model_validate_json(errand),
                route=route and Response.model_validate_json(route),
            )
            for id, turn, status, attempt, errand, route in found
        ]
