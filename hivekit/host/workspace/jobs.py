"""The stored queue of turns and tool calls. A row gives rise to each at most once."""

from dataclasses import dataclass
from typing import Literal

from hivekit.core.routing import DispatchKey, ReferralOrigin, idempotency_key
from hivekit.core.transcript import DESK, Audience, Conversation, LogMessage, SessionAuthor
from hivekit.core.values import Value
from hivekit.host.routers import Response
from hivekit.host.store import RunEntry
from hivekit.host.store.workspace import JobRow, JobStatus, WorkspaceTables
from hivekit.host.workspace.team import place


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
    status: JobStatus
    attempt: int
    errand: Errand
    route: Response | None

    @property
    def call_id(self) -> str:
        return f"call-{self.id}"

    @property
    def is_open(self) -> bool:
        return self.status == "pending"

    @property
    def is_child_turn(self) -> bool:
        return self.errand.kind in ("forward", "return")


class Jobs:
    """One workspace's jobs, and the rows that they write."""

    def __init__(self, tables: WorkspaceTables, run: RunEntry) -> None:
        self._tables = tables
        self._run = run

    def add(
        self, errand: Errand, source: Conversation, source_row: int, slot: int = 0
    ) -> Job | None:
        """Queue an errand, or give None if that row already has one in this slot."""
        desk, thread, row = idempotency_key(source, DispatchKey(trigger_sequence=source_row))
        added = self._tables.add_job(
            (desk, thread or 0),
            row,
            slot,
            errand.post,
            errand.model_dump_json(),
            is_turn=errand.kind != "call",
        )
        return None if added is None else self.get(added)

    def get(self, job_id: int) -> Job:
        return _job(self._tables.jobs("id", job_id)[0])

    def behind(self, reply: int) -> Job | None:
        """The turn that wrote this row."""
        return next(map(_job, self._tables.jobs("reply", reply)), None)

    def trigger_of(self, job: Job) -> LogMessage:
        row = self._run.log.get(job.errand.trigger)
        assert row is not None, "A job is queued in the transaction that appends its trigger."
        return row

    def of_post(self, post: int) -> list[Job]:
        return list(map(_job, self._tables.jobs("post", post)))

    def of_call(self, call_id: str) -> Job | None:
        return next(map(_job, self._tables.jobs("id", call_id.removeprefix("call-"))), None)

    def unfinished(self) -> list[Job]:
        return list(map(_job, self._tables.open_jobs()))

    def set_route(self, job: Job, route: Response) -> None:
        self._tables.set_route(job.id, route.model_dump_json())

    def move(self, job: Job, status: JobStatus, reply: int | None = None) -> None:
        self._tables.move_job(job.id, status, reply)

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
        return list(filter(None, map(self._run.log.get, self._tables.chain_of(post))))


def _job(row: JobRow) -> Job:
    route = Response.model_validate_json(row.route) if row.route else None
    return Job(
        row.id, row.turn, row.status, row.attempt, Errand.model_validate_json(row.errand), route
    )
