"""What a seat may see on its turn."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hivekit.core.deliberation.quorum import TopicStanding
from hivekit.core.deliberation.steps import HiveTurn, Phase, Visibility
from hivekit.core.deliberation.traces import Trace
from hivekit.core.transcript import AgentViewer, SessionMessage, project_as


class SeatView(NamedTuple):
    """The episode as one seat sees it. Nothing here comes from a row hidden from that seat."""

    messages: Sequence[SessionMessage]
    traces: Sequence[Trace]
    """Those of the live rows among ``messages``."""
    standings: Sequence[TopicStanding]
    """Folded from those traces alone."""
    phase: Phase
    visibility: Visibility


def project_for(turn: HiveTurn, transcript: Iterable[SessionMessage]) -> list[SessionMessage]:
    """The rows that a seat is shown.

    Other agents' rows are dropped from the start of the episode on a blind turn, and otherwise
    from the start of the round. Of what is left, asides closed to the seat become stubs.

    >>> turn = step(state, rows, roster, desks, policy).turns[0]
    >>> turn.agent_id, turn.visibility, len(project_for(turn, rows))
    ('ana', 'blind', 1)
    """
    seat, last_open = turn.agent_id, cutoff(turn)
    shown = [
        row
        for row in transcript
        if row.sequence <= last_open or row.author.type != "agent" or row.author.id == seat
    ]
    return project_as(shown, AgentViewer(id=seat))


def cutoff(turn: HiveTurn) -> int:
    """The last row at which the seat sees other agents."""
    return turn.watermark if turn.visibility == "blind" else turn.round_start
