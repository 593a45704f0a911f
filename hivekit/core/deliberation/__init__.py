"""A bounded discussion among one desk's members, which ends for a stated reason.

Messages leave traces, traces fold into standings and bids, and :func:`step` turns those into the
next round or an outcome. The host runs the models, appends the rows and keeps the state.

The examples in this package use:

>>> from hivekit.core import routing as r, transcript as t
>>> lab = r.Desk(id="lab", name="Lab", members=["ana", "bo", "cy"])
>>> roster, desks = r.Roster.of(lab.members), r.DeskSet(declared=[lab])
>>> ana, bo = t.AgentAuthor(id="ana", label="Ana"), t.AgentAuthor(id="bo", label="Bo")
>>> rows = [
...     t.SessionMessage(sequence=1, author=ana, content="!propose #oak", audience=t.DESK),
...     t.SessionMessage(sequence=2, author=bo, content="!support #oak ^1", audience=t.DESK),
... ]
>>> traces, state, policy = read(rows), EpisodeState.opened(lab.channel, 0), EpisodePolicy()
"""

from hivekit.core.deliberation.attention import Bid, BidReason, bids
from hivekit.core.deliberation.distance import decay, salience
from hivekit.core.deliberation.episode import Deliberation
from hivekit.core.deliberation.errors import (
    DuplicateAgentThreshold,
    UnknownThresholdMember,
    ZeroDeferCap,
    ZeroDirectoryHalfLife,
    ZeroDirectoryWindow,
    ZeroHalfLife,
    ZeroQuorumThreshold,
    ZeroQuorumWindow,
    ZeroRefutationCap,
    ZeroRoundWidth,
)
from hivekit.core.deliberation.expertise import Directory, DirectoryEntry, directory
from hivekit.core.deliberation.lint import lint_episode, lint_policy
from hivekit.core.deliberation.policy import (
    DirectoryPolicy,
    EpisodePolicy,
    QuorumPolicy,
    SalienceWeights,
)
from hivekit.core.deliberation.quorum import (
    Consensus,
    Deadlock,
    Deliberating,
    Quorum,
    TopicStanding,
    consensus,
    standings,
)
from hivekit.core.deliberation.stateless import explain, step
from hivekit.core.deliberation.steps import (
    Converged,
    Deadlocked,
    EpisodeState,
    Exhausted,
    Explanation,
    HiveStep,
    HiveTurn,
    Idle,
    Phase,
    Speak,
    Visibility,
)
from hivekit.core.deliberation.thresholds import AgentThreshold
from hivekit.core.deliberation.traces import IMPORTANCE, TRACE_CAP, Trace, TraceKind, parse, read
from hivekit.core.deliberation.visibility import SeatView, project_for

__all__ = [
    "IMPORTANCE",
    "TRACE_CAP",
    "AgentThreshold",
    "Bid",
    "BidReason",
    "Consensus",
    "Converged",
    "Deadlock",
    "Deadlocked",
    "Deliberating",
    "Deliberation",
    "Directory",
    "DirectoryEntry",
    "DirectoryPolicy",
    "DuplicateAgentThreshold",
    "EpisodePolicy",
    "EpisodeState",
    "Exhausted",
    "Explanation",
    "HiveStep",
    "HiveTurn",
    "Idle",
    "Phase",
    "Quorum",
    "QuorumPolicy",
    "SalienceWeights",
    "SeatView",
    "Speak",
    "TopicStanding",
    "Trace",
    "TraceKind",
    "UnknownThresholdMember",
    "Visibility",
    "ZeroDeferCap",
    "ZeroDirectoryHalfLife",
    "ZeroDirectoryWindow",
    "ZeroHalfLife",
    "ZeroQuorumThreshold",
    "ZeroQuorumWindow",
    "ZeroRefutationCap",
    "ZeroRoundWidth",
    "bids",
    "consensus",
    "decay",
    "directory",
    "explain",
    "lint_episode",
    "lint_policy",
    "parse",
    "project_for",
    "read",
    "salience",
    "standings",
    "step",
]
