"""An episode as the store holds it. Every frame, explanation and replay derives from this."""

from numbers import Integral
from typing import Annotated, Literal

from pydantic import Field

from hivekit.core.deliberation import (
    Converged,
    Deadlocked,
    Deliberation,
    EpisodeState,
    Exhausted,
    Idle,
    parse,
)
from hivekit.core.errors import InputError, suggest
from hivekit.core.transcript import OPERATOR, AgentViewer, SessionMessage, agent_id, project_as
from hivekit.core.values import Value
from hivekit.host.episode.prompt import spoken
from hivekit.host.episode.reading import BY_MARKERS, EMPTY, NO_MARKER, ReadReply
from hivekit.host.episode.setup import EpisodeSetup
from hivekit.host.runs import PlayedBy
from hivekit.host.store import RunEntry, TurnRecord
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


class EpisodePosition(Value):
    """An episode's checkpoint, saved with each round's rows."""

    state: EpisodeState
    opening: int
    """The task's row."""
    through: int
    """The last row that the episode has read."""
    turns: int = 0
    rounds: int = 0
    outcome: Annotated[Outcome, Field(discriminator="step")] | None = None
    played_by: PlayedBy | None = None
    """Once it has ended, the fingerprints of its seats."""

    @property
    def has_ended(self) -> bool:
        return self.outcome is not None and not isinstance(self.outcome, Stopped)


class Record:
    """Reads one stored episode.

    A turn's ``detail`` holds ``seen``, the last row before its round, and for the first turn of a
    round, the ``state`` that chose the speakers. Where they apply, it also holds:

    - ``form``, ``context`` and ``support``: how the reply was asked for, what hooks added to the
      prompt, and the figures that a function could read beside it;
    - ``rule``: the seat knew the policy;
    - ``read``, ``understood`` and ``answer``: see :func:`reading_of`;
    - ``asks`` and ``first_try``: how often the seat was asked, if not once, and what it said first.
    """

    def __init__(self, run: RunEntry, setup: EpisodeSetup | None = None) -> None:
        self.run = run
        self.setup = setup or EpisodeSetup.model_validate(run.setup)

    def position(self) -> EpisodePosition:
        return EpisodePosition.model_validate(self.run.load().state)

    def rows(self, position: EpisodePosition, last: int | None = None) -> list[SessionMessage]:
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

    def state_behind(self, turn: TurnRecord, position: EpisodePosition) -> EpisodeState:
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


def state_before(turn: TurnRecord) -> EpisodeState | None:
    """The state that chose a round, given that round's first turn."""
    state = turn.detail.get("state")
    return state and EpisodeState.model_validate(state)


def reading_of(turn: TurnRecord) -> ReadReply:
    """How a turn's reply was read. Nothing is stored where its marker lines say it all."""
    detail = turn.detail
    if "read" in detail:
        return ReadReply(turn.text, detail["read"], detail["understood"], detail.get("answer"))
    if parse(turn.text, OPERATOR, 0):
        return ReadReply(turn.text, BY_MARKERS, True)
    return ReadReply(turn.text, NO_MARKER if turn.text else EMPTY, False)
