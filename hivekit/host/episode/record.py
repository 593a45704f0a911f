"""An episode as the store holds it. Every frame, explanation and replay derives from this."""

from collections.abc import Iterable
from numbers import Integral
from typing import Annotated, Any, Literal

from pydantic import Field

from hivekit.core.deliberation import (
    Converged,
    Deadlocked,
    Deliberation,
    EpisodeState,
    Exhausted,
    Idle,
)
from hivekit.core.errors import InputError, suggest
from hivekit.core.transcript import AgentViewer, SessionMessage, agent_id, project_as
from hivekit.core.values import Value
from hivekit.host.episode.setup import Setup
from hivekit.host.seats import ChatSeat, Seat, Turn
from hivekit.host.store import Run, TurnRecord
from hivekit.host.transcript import Transcript


class Stopped(Value):
    """The episode has not ended, and running it again goes on from here."""

    step: Literal["error", "limit", "cancelled"]
    """A seat failed, a limit on spending was reached, or a hook or a person cancelled."""
    reason: str

    @property
    def topic(self) -> None:
        """The decision: there is none."""
        return None


Outcome = Converged | Deadlocked | Exhausted | Idle | Stopped


class Position(Value):
    """An episode's checkpoint, saved with each round's rows."""

    state: EpisodeState
    opening: int
    """The task's row."""
    through: int
    """The last row that the episode has read."""
    turns: int = 0
    rounds: int = 0
    outcome: Annotated[Outcome, Field(discriminator="step")] | None = None
    played_by: str | None = None
    """Once it has ended, the fingerprint of its seats."""

    @property
    def has_ended(self) -> bool:
        return self.outcome is not None and not isinstance(self.outcome, Stopped)


class Record:
    """Reads one stored episode.

    A turn's ``detail`` holds ``seen``, the last row before its round, and for the first turn of a
    round, the ``state`` that chose the speakers. See :func:`beyond_the_prompt` for the rest.
    """

    def __init__(self, run: Run, setup: Setup | None = None) -> None:
        self.run = run
        self.setup = setup or Setup.model_validate(run.setup)

    def position(self) -> Position:
        return Position.model_validate(self.run.load().state)

    def rows(self, position: Position, last: int | None = None) -> list[SessionMessage]:
        """From the task up to row ``last``, with the blank rows of empty replies.

        Once an episode has ended, what is said at its desk is no longer part of it.
        """
        if last is None and position.has_ended:
            last = position.through
        return self.rows_after(position.opening - 1, last)

    def rows_after(self, sequence: int, last: int | None = None) -> list[SessionMessage]:
        holds = self.setup.conversation.holds
        return [row.as_message() for row in self.run.log.read_after(sequence, last) if holds(row)]

    def landed_turns(self, through: int | None = None) -> list[TurnRecord]:
        """The turns whose rounds are complete, without their prompts."""
        turns = self.run.turns(through=through, prompts=False)
        return [turn for turn in turns if turn.sequence is not None]

    def turn(self, number: int) -> TurnRecord:
        if isinstance(number, Integral) and (found := self.run.turns(int(number) - 1, int(number))):
            return found[0]
        last = self.run.last_turn()
        choice = f"Choose from 1 to {last}." if last else "Run the episode first."
        raise InputError(f"There is no turn {number!r}. {choice}")

    def state_behind(self, turn: TurnRecord, position: Position) -> EpisodeState:
        """The state that chose a turn's round."""
        if turn.sequence is None:
            return position.state
        nearby = self.run.turns(turn.number - len(self.setup.seats), turn.number, prompts=False)
        first = next(other for other in nearby if other.round == turn.round)
        return EpisodeState.model_validate(first.detail["state"])

    def transcript(self, viewer: str | None, through: int | None) -> Transcript:
        position, members = self.position(), self.setup.seats
        last, watermark = None, position.state.watermark
        if through is not None and through <= 0:
            last = watermark = position.opening
        elif through is not None and through < position.turns:
            turn = self.turn(through)
            last, watermark = turn.sequence, self.state_behind(turn, position).watermark
        rows = self.rows(position, last)
        if viewer is not None:
            if viewer not in members:
                raise InputError(f"No seat is called {viewer!r}. {suggest(viewer, members)}")
            is_over = position.has_ended and last is None
            room = Deliberation(members, self.setup.policy, watermark, rows)
            if room.visibility == "blind" and not is_over:
                own = (None, viewer)
                rows = [r for r in rows if r.sequence <= watermark or agent_id(r.author) in own]
            rows = project_as(rows, AgentViewer(id=viewer))
        return Transcript(spoken(rows), viewer)


def spoken(rows: Iterable[SessionMessage]) -> list[SessionMessage]:
    """Without the blank rows that stand for empty replies."""
    return [row for row in rows if row.content or row.elided]


def state_before(turn: TurnRecord) -> EpisodeState | None:
    """The state that chose a round, given that round's first turn."""
    state = turn.detail.get("state")
    return state and EpisodeState.model_validate(state)


def beyond_the_prompt(turn: Turn, seat: Seat, context: str) -> dict[str, Any]:
    """What else a reply may rest on: what hooks added, and figures that only code can read."""
    given: dict[str, Any] = {"context": context} if context else {}
    if turn.standings and not (isinstance(seat, ChatSeat) and seat.prompt is None):
        given["support"] = _support(turn)
    return given


def answers(recorded: TurnRecord, turn: Turn) -> bool:
    """Whether a recorded reply was this seat's answer to this very prompt."""
    return (
        recorded.status != "error"
        and recorded.seat == turn.seat
        and recorded.prompt == turn.prompt + recorded.detail.get("context", "")
        and recorded.detail.get("support") in (None, _support(turn))
    )


def _support(turn: Turn) -> list[int]:
    return [standing.support for standing in turn.standings]
