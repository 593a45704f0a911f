"""Explaining a recorded episode: one turn in depth, or the standings over time."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from hivekit.core.deliberation import Bid, Deliberation, Explanation, Speak, TopicStanding
from hivekit.host.episode.prompt import spoken
from hivekit.host.episode.record import Record, reading_of, state_before
from hivekit.host.transcript import Transcript

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True, repr=False)
class WhyTurn:
    """Why a seat got one turn, what it was shown, and what it said."""

    turn: int
    round: int
    seat: str
    reason: str
    """The bonus behind its bid: addressed, dissent, knows, quiet, or plain salience."""
    phase: str
    visibility: str
    bids: tuple[Bid, ...]
    """Everyone's, in desk order."""
    standings: tuple[TopicStanding, ...]
    """The room's, just before the round."""
    view: Transcript
    """The rows that the seat saw."""
    prompt: str
    """The turn as one text. A ``ChatSeat`` adds its persona and brief, or words it afresh."""
    raw: str | None
    text: str
    """The row that the reply became."""
    read: str
    """What the reply was taken to mean, or why it counts for nothing."""
    understood: bool
    first_try: str | None
    """The reply that was not understood, if the seat was asked again."""
    explanation: Explanation
    """All that the step was decided from, with the directory and who was unheard or dominant."""

    def __repr__(self) -> str:
        ranked = sorted(self.bids, key=lambda bid: -bid.urge)[:12]
        bids = ", ".join(f"{bid.agent_id} {bid.urge} ({bid.reason})" for bid in ranked)
        standings = "; ".join(f"#{s.topic}: {', '.join(s.supporters)}" for s in self.standings)
        return (
            f"Turn {self.turn} went to {self.seat} ({self.reason}; {self.phase}, "
            f"{self.visibility})\n"
            f"  bids: {bids}\n  standings: {standings or 'none yet'}\n"
            f"  saw: {len(self.view)} rows\n  said: {self.raw or self.text!r:.200}\n"
            f"  read: {self.read}"
        )


def explain_turn(record: Record, number: int) -> WhyTurn:
    """Fold the rows again as they stood before that turn's round."""
    position, turn = record.position(), record.turn(number)
    state, rows = record.state_behind(turn, position), record.rows(position, turn.detail["seen"])
    room = Deliberation(record.setup.seats, record.setup.policy, state.watermark, rows)
    explanation = room.explain(state)
    assert isinstance(explanation.step, Speak)
    (given,) = (given for given in explanation.step.turns if given.agent_id == turn.seat)
    reading = reading_of(turn)
    return WhyTurn(
        turn=turn.number,
        round=turn.round,
        seat=turn.seat,
        reason=given.reason,
        phase=given.phase,
        visibility=given.visibility,
        bids=explanation.bids,
        standings=explanation.standings,
        view=Transcript(spoken(room.view(given).messages), turn.seat),
        prompt=turn.prompt,
        raw=turn.raw,
        text=turn.text,
        read=reading.how,
        understood=reading.understood,
        first_try=turn.detail.get("first_try"),
        explanation=explanation,
    )


def standings_over_time(record: Record, through: int | None) -> "pd.DataFrame":
    """One row for each turn and each option that has a standing after it."""
    import pandas as pd

    position, setup = record.position(), record.setup
    turns = {turn.sequence or 0: turn for turn in record.landed_turns(through)}
    rows = record.rows(position, max(turns, default=0))
    room = Deliberation(setup.seats, setup.policy, position.opening)
    table = []
    for row in rows:
        turn = turns.get(row.sequence)
        if turn and (state := state_before(turn)) and state.watermark != room.watermark:
            room = Deliberation(setup.seats, setup.policy, state.watermark, room.rows)
        room.append(row)
        if turn is None:
            continue
        for s in room.standings:
            counts = (len(s.supporters), s.support, s.carries(setup.policy.quorum))
            who = (s.supporters, s.silenced, s.refuted_by)
            table.append((turn.number, row.sequence, s.topic, *counts, *who))
    dtypes = dict.fromkeys(("turn", "sequence", "backers", "support"), "int64")
    columns = ["turn", "sequence", "topic", "backers", "support", "carries"]
    frame = pd.DataFrame(table, columns=[*columns, "supporters", "silenced", "refuted_by"])
    return frame.astype({**dtypes, "carries": "bool"})
