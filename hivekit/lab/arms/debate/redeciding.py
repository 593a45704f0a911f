"""Recorded debates under another stopping rule, as arrays."""

import numpy as np

from hivekit.core.debate.stopping import StopRule, needed
from hivekit.lab.arms.base import OUTCOMES, Decisions
from hivekit.lab.questions.keys import Flags
from hivekit.lab.rooms.debates import DebateChunk, Lead, cut_short
from hivekit.lab.rooms.record import NO_OPTION

_DECIDED, _CONVERGED, _DEADLOCKED, _UNPARSED = (
    OUTCOMES.index(name) for name in ("decided", "converged", "deadlocked", "unparsed")
)


def redecide(chunk: DebateChunk, rule: StopRule, consensus: float | None) -> Decisions:
    """The rows that ``Debate.decide`` gives, for a protocol that needs only the stated answers."""

    def is_backed(lead: Lead, share: float) -> Flags:
        by_size = np.array([needed(share, size) for size in range(len(chunk.members) + 1)])
        return lead.alone & (lead.votes >= by_size[chunk.sizes])

    going = np.ones(len(chunk), dtype=bool)
    rounds, streak = np.zeros((2, len(chunk)), dtype=np.int32)
    choice = np.full(len(chunk), NO_OPTION)
    outcome = np.full(len(chunk), _DECIDED)
    for lead in chunk.leads[: rule.rounds]:
        rounds += going
        if rule.quorum is not None:
            streak = is_backed(lead, rule.quorum) * (1 + streak * (lead.choice == choice))
        np.copyto(choice, lead.choice, where=going)
        if consensus is not None:
            np.copyto(
                outcome, np.where(is_backed(lead, consensus), _DECIDED, _DEADLOCKED), where=going
            )
        agreed = going & (streak >= rule.stable)
        outcome[agreed] = _CONVERGED
        going &= ~agreed
    if (short := rounds > chunk.lengths).any():
        raise cut_short(chunk.ids.item(row := int(short.argmax())), int(chunk.lengths[row]))
    outcome[choice < 0] = _UNPARSED
    choice[outcome == _DEADLOCKED] = NO_OPTION
    return Decisions.asking(chunk.whole, choice, rounds[:, None], rounds, outcome=outcome)
