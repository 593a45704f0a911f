"""A completion as the store holds it. Every frame and view derives from this."""

from typing import Literal, NamedTuple

from pydantic import TypeAdapter

from hivekit.core.completion import ConductorSnapshot, Event, Report
from hivekit.core.completion.snapshot import check_version
from hivekit.core.transcript import LogMessage
from hivekit.core.values import Value
from hivekit.host.completion.setup import Setup
from hivekit.host.store import Store

Ending = Literal["completed", "stalled", "turn_wall", "parked", "limit", "error", "cancelled"]
FINAL: tuple[Ending, ...] = ("completed", "stalled", "turn_wall")

_events: TypeAdapter[Event] = TypeAdapter(Event)


class Outcome(Value):
    """How a completion ended, or why it stopped."""

    step: Ending
    """``completed``, ``stalled`` and ``turn_wall`` are final. After the others, run it again."""
    reason: str
    answer: str | None
    """The last report that closed desk work, or None if there was none."""
    report: Report


class Position(Value):
    """A completion's checkpoint."""

    snapshot: ConductorSnapshot
    outcome: Outcome | None = None

    @property
    def has_ended(self) -> bool:
        return self.outcome is not None and self.outcome.step in FINAL


class Row(NamedTuple):
    """A row of the log, with what the Conductor knew of it."""

    message: LogMessage
    wave: int | None
    kind: str | None
    """Like ``wave``, None between the row's append and the next checkpoint."""


class Record:
    """Reads one stored completion."""

    def __init__(self, store: Store, id: str) -> None:
        self.store = store
        self.run = store.run(id, "completion")
        self.setup = Setup.model_validate(self.run.setup)

    def position(self) -> Position:
        state = self.run.load().state
        check_version(state["snapshot"]["version"])
        return Position.model_validate(state)

    def rows(self) -> list[Row]:
        sql = "SELECT sequence, wave, kind FROM completion_rows WHERE run = ?"
        known = {sequence: rest for sequence, *rest in self.store.query(sql, (self.run.id,))}
        return [
            Row(row, *known.get(row.sequence, (None, None))) for row in self.run.log.read_after()
        ]

    def events(self) -> list[tuple[int, Event]]:
        """Each of the Conductor's events once, with its wave."""
        sql = "SELECT wave, event FROM completion_events WHERE run = ? ORDER BY id"
        found = self.store.query(sql, (self.run.id,))
        return [(wave, _events.validate_json(event)) for wave, event in found]

    def answer(self, snapshot: ConductorSnapshot) -> str | None:
        """The last report by which a seat itself closed desk work."""
        participants = snapshot.desk.episode.participants
        closing = {(one.agent_id, a.completed_at) for one in participants for a in one.assignments}
        sql = "SELECT sequence FROM completion_rows WHERE run = ? AND kind = 'complete_episode'"
        for (sequence,) in self.store.query(f"{sql} ORDER BY sequence DESC", (self.run.id,)):
            receipt = snapshot.desk.receipts.get(sequence)
            if receipt and (receipt.author_id, sequence) in closing:
                return receipt.utterance.message
        return None
