"""A stored completion as frames."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from hivekit.core.completion import (
    Asked,
    BroadcastEvent,
    BroadcastPlaced,
    Concluded,
    HandedOff,
    Refused,
)
from hivekit.core.transcript import AgentViewer, agent_id, project_as
from hivekit.host.completion.record import CompletionRecord, Row
from hivekit.host.store.approval_calls import ToolUses
from hivekit.host.transcript import Transcript

if TYPE_CHECKING:
    import pandas as pd

_NUMBERS = {
    *("wave", "turn", "sequence", "thread", "origin", "root", "turns"),
    *("assigned_at", "completed_at", "concluded_at"),
}


def _frame(rows: Iterable[Mapping[str, Any]], columns: str) -> "pd.DataFrame":
    import pandas as pd

    frame = pd.DataFrame(list(rows), columns=columns.split())
    return frame.astype(dict.fromkeys(_NUMBERS & {*columns.split()}, "Int64"))


class CompletionTranscript(Transcript):
    """A transcript whose frame also has each row's ``kind``, ``thread`` and ``wave``."""

    def __init__(self, rows: Iterable[Row], viewer: str | None = None) -> None:
        self._rows = {row.message.sequence: row for row in rows}
        messages = [row.message.as_message() for row in self._rows.values()]
        super().__init__(
            project_as(messages, AgentViewer(id=viewer)) if viewer else messages, viewer
        )

    @property
    def rows(self) -> list[Row]:
        """The rows that the viewer may read, each with its wave and kind."""
        return [self._rows[shown.sequence] for shown in self if not shown.elided]

    def to_frame(self) -> "pd.DataFrame":
        """The usual columns, then kind, thread and wave. A stub has none of those three."""
        rows = (None if shown.elided else self._rows[shown.sequence] for shown in self)
        more = (
            {"kind": row.kind, "thread": row.message.parent, "wave": row.wave} if row else {}
            for row in rows
        )
        return super().to_frame().join(_frame(more, "kind thread wave"))


def assignments(record: CompletionRecord) -> list[dict[str, Any]]:
    """Each piece of desk work. Members who did not start have none until they are handed some."""
    rows = {row.message.sequence: row for row in record.rows()}
    taken = _taken_at(record)
    origins = {(seat, at): origin for (origin, seat), at in taken.items()}
    found = []
    for seat in record.position().snapshot.desk.episode.participants:
        for work in seat.assignments:
            if work.completed_at == work.assigned_at:
                continue
            source = rows[origins.get((seat.agent_id, work.assigned_at), work.assigned_at)].message
            closing = None if work.completed_at is None else rows[work.completed_at]
            found.append(
                {
                    "seat": seat.agent_id,
                    "assigned_at": work.assigned_at,
                    "completed_at": work.completed_at,
                    "given_by": agent_id(source.author) or "operator",
                    "origin": source.sequence,
                    "work": source.content,
                    "closed_by": closing and closing.kind,
                    "report": closing and closing.message.content,
                }
            )
    return sorted(found, key=lambda work: work["assigned_at"])


def _taken_at(record: CompletionRecord) -> dict[tuple[int, str], int]:
    """For a broadcast's row and a taker, the row at which it became the taker's open work."""
    snapshot = record.position().snapshot
    episode, receipts = snapshot.desk.episode, snapshot.desk.receipts
    events = [event for _, event in record.events()] + list(snapshot.outbox)
    taken = {}
    for seat in episode.participants:
        # A seat's queue is popped by its own row, and an idle seat is assigned by another's.
        popped = (e.origin for e in events if isinstance(e, HandedOff) and e.to == seat.agent_id)
        for work in seat.assignments:
            if row := receipts.get(work.assigned_at):
                origin = next(popped) if row.author_id == seat.agent_id else row.sequence
                taken[origin, seat.agent_id] = work.assigned_at
    return taken


def handovers(record: CompletionRecord) -> list[dict[str, Any]]:
    """Each broadcast, once for each of its takers."""
    rows = {row.message.sequence: row.message for row in record.rows()}
    taken = _taken_at(record)

    def entries(event: BroadcastPlaced | BroadcastEvent) -> Iterator[dict[str, Any]]:
        if isinstance(event, BroadcastPlaced):
            for seat in event.to:
                at = taken.get((event.at, seat))
                status = "queued" if at is None else "assigned"
                yield {
                    "to": seat,
                    "status": status,
                    "assigned_at": at,
                    "routed_by": event.routed_by,
                }
        elif event.kind != "completed_by_broadcast":
            yield {"status": "unplaced" if event.kind == "unplaced" else "over_budget"}

    return [
        {"sequence": event.at, "wave": wave, "seat": event.seat, "work": rows[event.at].content}
        | entry
        for wave, event in record.events()
        if isinstance(event, BroadcastPlaced | BroadcastEvent)
        for entry in entries(event)
    ]


def conversations(record: CompletionRecord) -> list[dict[str, Any]]:
    """Each question."""
    rows, events = record.rows(), record.events()
    questions = {row.message.sequence: row.message.content for row in rows}
    endings = {event.root: event for _, event in events if isinstance(event, Concluded)}
    threads = Counter(turn.detail["thread"] for turn in record.run.turns(prompts=False))
    answers: dict[int | None, dict[str | None, str]] = {}
    for message, _, kind in rows:
        if kind == "complete_episode":
            by_askee = answers.setdefault(message.parent, {})
            by_askee[agent_id(message.author)] = message.content
    found = []
    for wave, asked in events:
        if isinstance(asked, Asked):
            end = endings.get(asked.root)
            found.append(
                {
                    "root": asked.root,
                    "wave": wave,
                    "asker": asked.seat,
                    "askees": asked.askees,
                    "question": questions[asked.root],
                    "answers": answers.get(asked.root, {}),
                    "status": "open" if end is None else "forced" if end.forced else "answered",
                    "turns": threads[asked.root],
                    "concluded_at": end and end.at,
                }
            )
    return found


def refusals(record: CompletionRecord) -> list[dict[str, Any]]:
    """Each tool call that was refused, and each completion that closed nothing."""
    taken = record.run.turns(prompts=False)
    calls = [
        {"wave": turn.round, "turn": turn.number, **refusal}
        for turn in taken
        for refusal in turn.detail["refusals"]
    ]
    turns = {(turn.round, turn.seat): turn.number for turn in taken}
    completions = [
        {
            "wave": wave,
            "turn": turns.get((wave, event.seat)),
            "seat": event.seat,
            "tool": "complete_episode",
            "code": event.why.kind,
            "reason": f"The work stayed open, because {event.why}.",
            "sequence": event.at,
        }
        for wave, event in record.events()
        if isinstance(event, Refused)
    ]
    return sorted([*calls, *completions], key=lambda refusal: refusal["wave"])


def assignments_frame(record: CompletionRecord) -> "pd.DataFrame":
    columns = "seat assigned_at completed_at given_by origin work closed_by report"
    return _frame(assignments(record), columns)


def handovers_frame(record: CompletionRecord) -> "pd.DataFrame":
    return _frame(handovers(record), "sequence wave seat to status assigned_at routed_by work")


def conversations_frame(record: CompletionRecord) -> "pd.DataFrame":
    columns = "root wave asker askees question answers status turns concluded_at"
    return _frame(conversations(record), columns)


def refusals_frame(record: CompletionRecord) -> "pd.DataFrame":
    return _frame(refusals(record), "wave turn seat tool code reason sequence")


def turns_frame(record: CompletionRecord, *, prompts: bool) -> "pd.DataFrame":
    details = [turn.detail for turn in record.run.turns(prompts=False)]
    shared = record.run.turns_frame(prompts=prompts).drop(columns=["visibility", "sequence"])
    own = _frame(
        ({**detail, "calls": tuple(detail["calls"])} for detail in details), "thread calls"
    )
    return shared.join(own)


def tool_calls_frame(record: CompletionRecord) -> "pd.DataFrame":
    uses = ToolUses(record.store, record.run.log.name).all()
    calls = (use._asdict() | {"arguments": json.loads(use.arguments)} for use in uses)
    return _frame(calls, "turn seat tool arguments status result")
