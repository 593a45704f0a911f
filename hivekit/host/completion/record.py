"""A completion as the store holds it. Every frame and view derives from this."""

from typing import NamedTuple

from pydantic import TypeAdapter

from hivekit.core.completion import ConductorSnapshot, Event
from hivekit.core.transcript import LogMessage
from hivekit.host.completion.position import Position, load_position
from hivekit.host.completion.setup import Setup
from hivekit.host.store import Store
from hivekit.host.store.completion import CompletionTables

_events: TypeAdapter[Event] = TypeAdapter(Event)


class Row(NamedTuple):
    """A row of the log, with what the Conductor knew of it."""

    message: LogMessage
    wave: int | None
    kind: str | None
    """Like ``wave``, None between the row's append and the next checkpoint."""


class CompletionRecord:
    """Reads one stored completion."""

    def __init__(self, store: Store, id: str) -> None:
        self.store = store
        self.run = store.run(id, "completion")
        self.setup = Setup.model_validate(self.run.setup, context={"stored": True})
        self.tables = CompletionTables(store, id)
        self._latest: tuple[Position, int] | None = None

    def position(self) -> Position:
        revision = self.run.check_revision(None)
        if self._latest is None or self._latest[1] != revision:
            position, revision = load_position(self.store, self.run)
            assert position is not None, "A completion is stored with its first checkpoint."
            self._latest = position, revision
        return self._latest[0]

    def rows(self) -> list[Row]:
        known = self.tables.kinds()
        return [
            Row(row, *known.get(row.sequence, (None, None))) for row in self.run.log.read_after()
        ]

    def events(self) -> list[tuple[int, Event]]:
        """Each of the Conductor's events once, with its wave."""
        return [(wave, _events.validate_json(event)) for wave, event in self.tables.events()]

    def answer(self, snapshot: ConductorSnapshot) -> str | None:
        """The last report by which a seat itself closed desk work."""
        participants = snapshot.desk.episode.participants
        closing = {(one.agent_id, a.completed_at) for one in participants for a in one.assignments}
        for sequence, (_, kind) in reversed(self.tables.kinds().items()):
            receipt = snapshot.desk.receipts.get(sequence)
            if kind == "complete_episode" and receipt and (receipt.author_id, sequence) in closing:
                return receipt.utterance.message
        return None
