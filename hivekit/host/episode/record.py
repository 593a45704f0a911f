"""An episode as the store holds it. Every frame, explanation and replay derives from this."""

from typing import Annotated, Literal

from pydantic import Field

from hivekit.core.deliberation import Converged, Deadlocked, EpisodeState, Exhausted, Idle
from hivekit.core.transcript import SessionMessage
from hivekit.core.values import Value
from hivekit.host.episode.setup import Setup
from hivekit.host.store import Run, TurnRecord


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

    @property
    def has_ended(self) -> bool:
        return self.outcome is not None and not isinstance(self.outcome, Stopped)


class Record:
    """Reads one stored episode.

    A turn's ``detail`` holds ``seen``, the last row before its round; ``context``, if hooks added
    any to its prompt; and for the first turn of a round, the ``state`` that chose the speakers.
    """

    def __init__(self, run: Run, setup: Setup | None = None) -> None:
        self.run = run
        self.setup = setup or Setup.model_validate(run.setup)

    def position(self) -> Position:
        return Position.model_validate(self.run.load().state)

    def rows(self, position: Position) -> list[SessionMessage]:
        """From the task on, with the blank rows of empty replies.

        Once an episode has ended, what is said at its desk is no longer part of it.
        """
        rows = self.rows_after(position.opening - 1)
        return [r for r in rows if r.sequence <= position.through] if position.has_ended else rows

    def rows_after(self, sequence: int) -> list[SessionMessage]:
        holds = self.setup.conversation.holds
        return [row.as_message() for row in self.run.log.read_after(sequence) if holds(row)]

    def landed_turns(self) -> list[TurnRecord]:
        """The turns whose rounds are complete, and whose replies are therefore rows."""
        return [turn for turn in self.run.turns() if turn.sequence is not None]


def state_before(turn: TurnRecord) -> EpisodeState | None:
    """The state that chose a round, given that round's first turn."""
    state = turn.detail.get("state")
    return state and EpisodeState.model_validate(state)


def answers(recorded: TurnRecord, seat: str, prompt: str) -> bool:
    """Whether a recorded reply was this seat's answer to this very prompt."""
    asked = prompt + recorded.detail.get("context", "")
    return recorded.status != "error" and recorded.seat == seat and recorded.prompt == asked
