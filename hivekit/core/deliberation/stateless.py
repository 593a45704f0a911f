"""The step as a pure function of a whole transcript."""

from collections.abc import Iterable

from hivekit.core.deliberation.episode import Deliberation
from hivekit.core.deliberation.policy import EpisodePolicy, check_policy
from hivekit.core.deliberation.steps import EpisodeState, Explanation, HiveStep
from hivekit.core.routing import DeskSet, Roster
from hivekit.core.transcript import SessionMessage


def step(
    state: EpisodeState,
    transcript: Iterable[SessionMessage],
    roster: Roster,
    desks: DeskSet,
    policy: EpisodePolicy,
) -> HiveStep:
    """Who speaks next, or how the episode has ended.

    Pass the whole transcript, never one seat's view. Its order does not matter, nor do repeats.

    >>> step(state, rows, roster, desks, policy).turns[0].phase
    'commit'
    """
    return _deliberation(state, transcript, roster, desks, policy).step(state)


def explain(
    state: EpisodeState,
    transcript: Iterable[SessionMessage],
    roster: Roster,
    desks: DeskSet,
    policy: EpisodePolicy,
) -> Explanation:
    """:func:`step`, with the standings and bids behind it.

    >>> explain(state, rows, roster, desks, policy).unheard
    ('cy',)
    """
    return _deliberation(state, transcript, roster, desks, policy).explain(state)


def _deliberation(
    state: EpisodeState,
    transcript: Iterable[SessionMessage],
    roster: Roster,
    desks: DeskSet,
    policy: EpisodePolicy,
) -> Deliberation:
    roster.check()
    desks.check(roster)
    check_policy(policy)
    members = desks.active_members(state.conversation.desk_id, roster)
    rows: dict[int, SessionMessage] = {}
    for row in transcript:
        rows.setdefault(row.sequence, row)
    return Deliberation(members, policy, state.watermark, map(rows.__getitem__, sorted(rows)))
