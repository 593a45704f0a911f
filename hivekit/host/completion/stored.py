"""The journal of an episode that lives in a store."""

from collections.abc import Sequence
from dataclasses import asdict

from hivekit.core.completion import Commit, ConductorSnapshot, EpisodeBrief, Event, Note
from hivekit.core.transcript import (
    DESK,
    OPERATOR,
    AgentAuthor,
    AsideAudience,
    Audience,
    SessionAuthor,
    SystemAuthor,
)
from hivekit.host.completion.gate import ToolGate
from hivekit.host.completion.position import Outcome, Position, load_position, save_position
from hivekit.host.completion.turn import TurnReport
from hivekit.host.replies import clean_reply
from hivekit.host.runs import PlayedBy
from hivekit.host.store import RunEntry, Store, TurnRecord
from hivekit.host.store.completion import CompletionTables

_THE_DESK = SystemAuthor(kind="desk", label="Desk")


class StoreJournal:
    """A :class:`Journal` on one run of a store.

    Rows are appended at once. Turns and events are written with the next checkpoint, in one
    transaction, so that a crash never leaves one of them twice. A checkpoint raises ``Conflict``
    if another process has moved the run on.
    """

    def __init__(
        self, store: Store, run: RunEntry, chat: str, *, gate: ToolGate | None = None
    ) -> None:
        self.log = run.log
        self._store = store
        self._run = run
        self._chat = chat
        self._gate = gate
        self.position, self._revision = load_position(store, run)
        """The last checkpoint."""
        self._kinds: list[tuple[int, str]] = []
        self._events: list[Event] = []
        self._turns: list[TurnReport] = []

    @property
    def is_current(self) -> bool:
        """Whether its last checkpoint is the store's, and nothing has happened since."""
        unsaved = self._kinds or self._events or self._turns
        return not unsaved and self._run.check_revision(None) == self._revision

    def task(self, text: str) -> int:
        """Append work from the operator, and give its row."""
        return self._append(OPERATOR, text, "task")

    def commit(self, commit: Commit) -> int:
        readers = tuple(sorted(commit.only_for))
        audience = AsideAudience(members=readers) if readers else DESK
        by_desk = commit.purpose in ("conclusion", "discharge")
        kind = commit.purpose if by_desk else commit.utterance.kind
        author = AgentAuthor(id=commit.author, label=commit.author)
        return self._append(
            author, commit.utterance.message, kind, commit.thread, audience, commit.key
        )

    def note(self, note: Note) -> int:
        audience = AsideAudience(members=(note.only_for,))
        return self._append(_THE_DESK, note.body, note.kind, note.thread, audience, note.key)

    def event(self, event: Event) -> None:
        self._events.append(event)

    def turn_done(self, report: TurnReport) -> None:
        self._turns.append(report)

    def compose(self, seat: str, brief: EpisodeBrief) -> str:
        return brief.render(dispatch=False)

    def released(self, parked: Sequence[str]) -> list[str]:
        return self._gate.released(parked) if self._gate else []

    def checkpoint(self, snapshot: ConductorSnapshot) -> None:
        self._keep(Position(snapshot=snapshot))

    def _keep(self, position: Position) -> None:
        if self._adds_nothing(position):
            return
        run, wave = self._run, position.snapshot.waves
        with self._store.transaction():
            revision = save_position(
                self._store, run, position, last=self.position, after=self._revision
            )
            tables = CompletionTables(self._store, run.id)
            tables.add_kinds(wave, self._kinds)
            tables.add_events(wave, self._events)
            for report in self._turns:
                run.record_turn(_turn_record(report))
        self.position, self._revision = position, revision
        self._kinds, self._events, self._turns = [], [], []

    def stop(self, outcome: Outcome, played_by: PlayedBy | None) -> None:
        """Put an outcome on the last checkpoint. What came after it is done again on resume."""
        assert self.position is not None
        self._kinds, self._events, self._turns = [], [], []
        self._keep(Position(snapshot=self.position.snapshot, outcome=outcome, played_by=played_by))

    def _adds_nothing(self, position: Position) -> bool:
        """A wave that only waits is not kept, so that polling a parked episode leaves no trace."""
        last = self.position
        if last is None or last.outcome != position.outcome or self._events:
            return False
        return position.snapshot.evolve(waves=last.snapshot.waves) == last.snapshot

    def _append(
        self,
        author: SessionAuthor,
        content: str,
        kind: str,
        thread: int | None = None,
        audience: Audience = DESK,
        key: str | None = None,
    ) -> int:
        row = self.log.append(
            author,
            content,
            chat_id=self._chat,
            parent=thread,
            audience=audience,
            key=key,
            run=self._run.id,
        )
        self._kinds.append((row.sequence, kind))
        return row.sequence


def _turn_record(report: TurnReport) -> TurnRecord:
    job, end, brief = report.job, report.end, report.job.brief
    return TurnRecord(
        number=job.number,
        round=job.wave,
        seat=brief.seat,
        phase=brief.channel.kind,
        reason="asked" if brief.thread is not None else "handover" if brief.handed else "task",
        status="error" if end.status == "failed" else end.status,
        error=end.reason,
        seconds=end.seconds,
        text=clean_reply(end.text),
        raw=end.text,
        prompt=end.prompt,
        detail={
            "thread": brief.thread,
            "assignment": brief.assignment,
            "calls": [said.kind for said in report.calls],
            "refusals": [refusal.model_dump() for refusal in report.refusals],
            "usage": asdict(end.usage),
        },
    )
