"""The compiled engine's memory: a few flat records, each passed around as one pointer.

Members are seats and topics are slots, both counted from 0. Rows keep their sequence numbers.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numba.extending import register_jitable

from hivekit.core.deliberation import IMPORTANCE
from hivekit.core.sizes import MAX_MEMBERS, MAX_OPTIONS
from hivekit.lab.compiled.coverage import MAX_TURNS
from hivekit.lab.participants.play import TASK_ROW

Record: TypeAlias = Any
Array: TypeAlias = Any
F = TypeVar("F", bound=Callable[..., Any])

NONE = -1
"""No topic, or no seat."""
NO_ROW = 0
FIRST_ROW = TASK_ROW + 1

_KINDS = ("propose", "support", "object", "refute", "evidence", "defer", "commit")
PROPOSE, SUPPORT, OBJECT, REFUTE, EVIDENCE, DEFER, COMMIT, PROSE = range(len(_KINDS) + 1)
IMPORTANCES = np.array([IMPORTANCE[kind] for kind in _KINDS])

# A member's stance on a topic.
NEUTRAL, BACKING, SILENCED, REFUTING = range(4)


def compiled(function: F) -> F:
    """Let the kernel call ``function``. None of them allocates, so none counts references."""
    register_jitable(_nrt=False)(function)
    return function


def _integers(names: str, *shape: int) -> list[tuple[str, type, tuple[int, ...]]]:
    return [(name, np.int64, shape) for name in names.split()]


_ROWS = FIRST_ROW + MAX_TURNS

RULES = np.dtype(
    [
        # The policy. A cap of 0 is no cap.
        *_integers("turn_budget round_width revealed_width blind_round"),
        *_integers("dominance_cap repetition_cap defer_cap"),
        *_integers("threshold window refutation_cap require_evidential"),
        *_integers("recency importance relevance half_life"),
        # The participant.
        *_integers("shares_readings slips_per_thousand evidence_first"),
        *_integers("peer_weight fact_weight concession_margin refutation_margin"),
        # The rooms.
        *_integers("members owners_have_facts last_commit_counts"),
    ]
)

BOARD = np.dtype(
    [
        # The rows, each of which holds one trace or prose.
        *_integers("last"),
        *_integers("author kind topic target cite", _ROWS),
        # What every row so far adds up to. `floor` lists the topics by first proposal.
        *_integers("floor_size"),
        *_integers("floor proposed_in committed_in ruled_out", MAX_OPTIONS),
        *_integers("addressed first_evidence deferrals", MAX_MEMBERS),
        # What the rows in the window add up to. `standings` lists the topics by first backing.
        *_integers("oldest standings_size"),
        *_integers("advocates leads_to_evidence", _ROWS),
        *_integers("standings has_standing supporters refuters", MAX_OPTIONS),
        *_integers("topics_backed grounded has_evidence", MAX_MEMBERS),
        ("stance", np.int8, (MAX_MEMBERS, MAX_OPTIONS)),
    ]
)
"""One view of an episode."""

ROUND = np.dtype(
    [
        *_integers("number unheard commit_boundary"),
        *_integers("turns_taken urge speaks", MAX_MEMBERS),
    ]
)
"""The state between rounds, and the bidding for the next one."""

SPEAKER = np.dtype(
    [
        *_integers("seat options favourite owned fact is_blind must_commit"),
        *_integers("scores owners opinion", MAX_OPTIONS),
        # What it says.
        *_integers("kind topic target cite"),
    ]
)
"""The member whose turn it is."""


@compiled
def say(me: Record, kind: int, topic: int, cite: int, target: int) -> bool:
    """Make this the speaker's line. It is true, so that a move can return it."""
    me.kind, me.topic, me.cite, me.target = kind, topic, cite, target
    return True
