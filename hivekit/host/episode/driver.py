"""Moving a stored episode on by one round.

Each reply is saved as it arrives. The round's rows, its turns and the next state then land in one
transaction, so a crash at any point leaves either the round before or the round after.
"""

from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from hivekit.core.deliberation import Deliberation, EpisodeState, HiveStep, HiveTurn, Speak
from hivekit.core.transcript import OPERATOR, AgentAuthor, SessionAuthor, SessionMessage
from hivekit.host.bridge import Ended, can_be_abandoned, gather_batches
from hivekit.host.episode.hearing import HeardTurn, Hearing
from hivekit.host.episode.reading import with_one_spelling
from hivekit.host.episode.record import EpisodePosition, Outcome, Record, Stopped
from hivekit.host.episode.setup import Cast
from hivekit.host.events import Lifecycle, render_context
from hivekit.host.limits import LimitReached
from hivekit.host.runs import fingerprint_parts
from hivekit.host.seats import ChatSeat, Turn
from hivekit.host.spending import Meter
from hivekit.host.store import Conflict, RunEntry, TurnRecord


class _OpenTurn(NamedTuple):
    """A turn that is being put to its seat."""

    number: int
    given: HiveTurn
    turn: Turn
    context: str = ""


class EpisodeDriver:
    """Holds the parsed rows between rounds, and reads them again only if the store has moved."""

    def __init__(self, record: Record, meter: Meter, life: Lifecycle, cast: Cast) -> None:
        self._record, self._run, self._setup = record, record.run, record.setup
        self._meter, self._store = meter, meter.store
        self._life = life
        self._cast = cast
        self._hearing = Hearing(self._setup, cast)
        self._authors = {
            seat: AgentAuthor(id=seat, label=cast.names.get(seat, seat))
            for seat in self._setup.seats
        }
        self._revision: int | None = None
        """Of the checkpoint that the fields below match. None: they must be read again."""
        self.position: EpisodePosition
        self._room: Deliberation
        self._next: HiveStep
        self._turns_had: Counter[str]
        self._saved: dict[int, TurnRecord]
        """Replies that are in the store and are not yet rows."""
        self._failures: dict[int, Exception] = {}

    @property
    def exception(self) -> Exception | None:
        """What the first seat to fail in the latest round raised."""
        return self._failures[min(self._failures)] if self._failures else None

    def begin(self, author: SessionAuthor) -> None:
        """Append the task of a run that has just been created."""
        (task,) = self._append([(author, self._setup.task)])
        state = EpisodeState.opened(self._setup.conversation, task.sequence)
        self._room = Deliberation(self._setup.seats, self._setup.policy, task.sequence, [task])
        self._turns_had, self._saved = Counter(), {}
        self._revision = self._save(state, opening=task.sequence, turns=0, rounds=0, after=0)

    def inherit(self, source: RunEntry, through: int) -> None:
        """Play another episode's turns as this one's, up to the last that is valid here."""
        while isinstance(self._next, Speak):
            done = self.position.turns
            turns = source.turns(done, min(done + len(self._next.turns), through))
            self._saved = {turn.number: replace(turn, sequence=None) for turn in turns}
            if self._advance(live=False) is None:
                break
        self._saved = {}
        self._revision = None

    def reopen(self, text: str) -> None:
        """Go on after an operator's row, with a fresh budget and fresh standings."""
        self.catch_up()
        revision, self._revision = self._revision, None
        at = self.position
        (row,) = self._append([(OPERATOR, text)])
        state = EpisodeState.opened(self._setup.conversation, row.sequence)
        rows = self._record.rows_after(at.opening - 1)
        self._room = Deliberation(self._setup.seats, self._setup.policy, row.sequence, rows)
        self._save(state, opening=at.opening, turns=at.turns, rounds=at.rounds, after=revision)

    def catch_up(self) -> None:
        """Read what another object, another process or an interrupted round left in the store."""
        if self._run.check_revision(None) == self._revision:
            return
        with self._store.snapshot():
            checkpoint = self._run.load()
            self.position = EpisodePosition.model_validate(checkpoint.state)
            rows = self._record.rows(self.position)
            landed = self._record.landed_turns()
            self._saved = {turn.number: turn for turn in self._run.turns(self.position.turns)}
        state = self.position.state
        self._room = Deliberation(self._setup.seats, self._setup.policy, state.watermark, rows)
        self._next = self._setup.next_step(self._room, state)
        self._turns_had = Counter(turn.seat for turn in landed)
        self._revision = checkpoint.revision

    def advance(self) -> Speak | Outcome:
        """Play the next round and give it, or give the reason why there is none."""
        while True:
            try:
                step = self._advance(live=True)
                assert step is not None
                return step
            except Conflict:
                self._revision = None
                self.catch_up()

    def stop(self, stopped: Stopped) -> Stopped:
        """Note in the store why the episode is not going on for now."""
        self.position = self.position.model_copy(update={"outcome": stopped})
        # The reason may hold a lone surrogate, which pydantic's own JSON writer refuses.
        checkpoint = self.position.model_dump(mode="json")
        self._revision = self._run.save(checkpoint, outcome=stopped.step, after=self._revision)
        return stopped

    def _advance(self, *, live: bool) -> Speak | Outcome | None:
        """Unless ``live``, give None at a round for which a seat would have to be called."""
        if self.position.has_ended:
            return self.position.outcome
        if self._setup.desk and self._read_the_desk():
            self._next = self._setup.next_step(self._room, self.position.state)
        step = self._next
        if not isinstance(step, Speak):
            self._land(self.position.state, [])
            return self.position.outcome
        finished: dict[int, TurnRecord] = {}
        unanswered: list[_OpenTurn] = []
        for number, given in enumerate(step.turns, self.position.turns + 1):
            is_first = not self._turns_had[given.agent_id]
            turn = self._hearing.turn_for(given, self._room.view(given), is_first)
            saved, asked = self._saved.get(number), _OpenTurn(number, given, turn)
            if saved and _still_answers(saved, turn):
                finished[number] = replace(saved, **self._place(number, given, saved.detail))
            elif heard := self._hearing.without_asking(turn, is_first):
                finished[number] = self._noted(asked, heard)
            else:
                unanswered.append(asked)
        if unanswered and not live:
            self._keep(finished.values())
            return None
        if stopped := self._ask(unanswered, finished):
            return self.stop(stopped)
        self._land(step.next_state, [finished[number] for number in sorted(finished)])
        return step

    def _read_the_desk(self) -> bool:
        rows = self._record.rows_after(self._room.rows[-1].sequence)
        for row in rows:
            self._room.append(row)
        return bool(rows)

    def _place(self, number: int, given: HiveTurn, noted: dict[str, Any]) -> dict[str, Any]:
        """The fields of a turn's record that tell where in the episode it stands."""
        detail = {**noted, "seen": self._room.rows[-1].sequence}
        detail.pop("state", None)
        if number == self.position.turns + 1:
            detail["state"] = self.position.state.model_dump(mode="json")
        return {"round": self.position.rounds + 1, "reason": given.reason, "detail": detail}

    def _ask(self, unanswered: list[_OpenTurn], finished: dict[int, TurnRecord]) -> Stopped | None:
        """Call the seats together. One that fails stops the episode once the rest have replied."""
        self._failures = {}
        asked = [self._with_context(pending) for pending in unanswered]
        calls = [partial(self._hear, each.number, each.turn) for each in asked]
        limit: LimitReached | None = None
        expected = len(finished) + len(calls)
        are_models = all(isinstance(self._cast.seats[each.turn.seat], ChatSeat) for each in asked)
        gather = self._meter.gather_batches if are_models else gather_batches
        with closing(_as_they_end(calls, gather)) as batches:
            for batch in batches:
                turns = [self._noted(asked[at], said) for at, said, error in batch if error is None]
                finished |= {turn.number: turn for turn in turns}
                # The last replies land with their round, unless something comes between.
                if len(finished) < expected or self._failures or self._life.hooks.listeners:
                    self._keep(turns)
                for turn in turns:
                    self._life.emit("after_model", role_id=turn.seat, turn=turn.number)
                for *_, error in batch:
                    if isinstance(error, LimitReached):
                        limit = error
                    elif error is not None:
                        raise error
        if self._failures:
            failed = finished[min(self._failures)]
            reason = f"{failed.seat} failed on turn {failed.number}: {failed.error}"
            return Stopped(step="error", reason=reason)
        return Stopped(step="limit", reason=str(limit)) if limit else None

    def _with_context(self, asked: _OpenTurn) -> _OpenTurn:
        number, given, turn, _ = asked
        context = render_context(self._life.emit("before_model", role_id=turn.seat, turn=number))
        if not context:
            return asked
        return _OpenTurn(number, given, replace(turn, request=turn.request + context), context)

    def _hear(self, number: int, turn: Turn) -> HeardTurn:
        with self._meter.charging(
            run=self._run.id,
            turn=number,
            seat=turn.seat,
            repeat=self._setup.repeat,
            sample=self._turns_had[turn.seat],
        ):
            return self._hearing.ask(turn)

    def _noted(self, asked: _OpenTurn, heard: HeardTurn) -> TurnRecord:
        number, given, turn, context = asked
        answer, detail = heard.answer, heard.detail | ({"context": context} if context else {})
        if answer.exception is not None:
            self._failures[number] = answer.exception
        return TurnRecord(
            number=number,
            seat=turn.seat,
            phase=turn.phase,
            visibility=turn.visibility,
            prompt=turn.prompt if heard.was_asked else "",
            raw=answer.raw,
            text=heard.row,
            status=answer.status,
            error=answer.error,
            seconds=answer.seconds,
            **self._place(number, given, detail),
        )

    def _keep(self, turns: Collection[TurnRecord]) -> None:
        with self._store.transaction():
            self._run.check_revision(self._revision)
            for turn in turns:
                self._run.record_turn(turn)
        self._saved |= {turn.number: turn for turn in turns}

    def _land(self, state: EpisodeState, turns: list[TurnRecord]) -> None:
        at = self.position
        revision, self._revision = self._revision, None
        with self._store.transaction():  # Undone by the save, if another writer got here first.
            if self._setup.desk:
                self._read_the_desk()
            if not self._setup.options and not any("rule" in turn.detail for turn in turns):
                texts = with_one_spelling([turn.text for turn in turns], self._room.traces)
                turns = [replace(turn, text=text) for turn, text in zip(turns, texts, strict=True)]
            # An empty reply is a blank row: the seat has been heard, and nobody is shown it.
            rows = self._append([(self._authors[turn.seat], turn.text) for turn in turns])
            for turn, row in zip(turns, rows, strict=True):
                self._run.record_turn(turn, sequence=row.sequence)
                self._room.append(row)
                self._turns_had[turn.seat] += 1
                self._saved.pop(turn.number, None)
            counts = {"turns": at.turns + len(turns), "rounds": at.rounds + bool(turns)}
            revision = self._save(state, opening=at.opening, after=revision, **counts)
        self._revision = revision

    def _save(self, state: EpisodeState, *, after: int | None, **counts: int) -> int:
        """Decide the next step and save the checkpoint, with the outcome if there is one."""
        step = self._next = self._setup.next_step(self._room, state)
        outcome = None if isinstance(step, Speak) else step
        through = self._room.rows[-1].sequence
        played_by = fingerprint_parts(self._cast.parts) if outcome else None
        self.position = EpisodePosition(
            state=state, through=through, outcome=outcome, played_by=played_by, **counts
        )
        return self._run.save(
            self.position,
            outcome=outcome.step if outcome else None,
            decision=step.topic,
            after=after,
        )

    def _append(self, said: list[tuple[SessionAuthor, str]]) -> list[SessionMessage]:
        """A row needs no key: it lands with its checkpoint, which only one writer can save."""
        return self._run.log.extend(said, self._setup.desk, run=self._run.id)


def _still_answers(saved: TurnRecord, turn: Turn) -> bool:
    """Whether a stored reply is this seat's, and nothing that it would see has been said since."""
    return (
        saved.status != "error"
        and (saved.seat, saved.phase, saved.visibility) == (turn.seat, turn.phase, turn.visibility)
        and turn.messages[-1].sequence <= saved.detail["seen"]
    )


def _as_they_end(
    calls: Sequence[Callable[[], HeardTurn]], gather: Callable[..., Iterable[list[Ended]]]
) -> Generator[list[Ended], None, None]:
    """A round of one needs no thread, unless we may have to walk away from a seat that hangs."""
    if len(calls) != 1 or can_be_abandoned():
        yield from gather(calls)
        return
    try:
        ended: Ended = 0, calls[0](), None
    except LimitReached as limit:
        ended = 0, None, limit
    yield [ended]
