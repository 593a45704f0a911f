"""Who wants the floor, how badly, and why."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from hivekit.core.deliberation.distance import NEUTRAL_RELEVANCE, Vantage, salience
from hivekit.core.deliberation.expertise import Directory, fold_directory
from hivekit.core.deliberation.policy import EpisodePolicy, check_policy
from hivekit.core.deliberation.quorum import fold_standings
from hivekit.core.deliberation.thresholds import AgentThreshold, by_agent
from hivekit.core.deliberation.traces import Trace, in_order
from hivekit.core.values import Value

BidReason = Literal["addressed", "dissent", "knows", "quiet", "salience"]

BONUS: dict[BidReason, int] = {
    "addressed": 2000,  # someone cited or targeted one of its rows
    "dissent": 1500,  # the lead is tied, and it backs none of the leaders
    "knows": 1250,  # it knows most about the contested option and has taken no side
    "quiet": 1000,  # someone dominates, and it has had the least say
    "salience": 0,
}
DOMINANCE_PENALTY = 3000


class Bid(Value):
    """A member's claim to the floor."""

    agent_id: str
    urge: int
    """How far its urge is above its threshold."""
    reason: BidReason


Urge = tuple[str, int, BidReason]
"""The fields of a bid. A step weighs every member's, and keeps none."""


def bids(
    traces: Iterable[Trace],
    at: int,
    members: Sequence[str],
    policy: EpisodePolicy,
    thresholds: Iterable[AgentThreshold] = (),
    *,
    live: Iterable[int] | None = None,
) -> tuple[Bid, ...]:
    """The bids at row ``at``, in the order of ``members``. One below its threshold has none.

    With ``live``, the sequences of the live rows, distances count those rows only.

    >>> bids(traces, 2, lab.members, policy)[0].reason
    'addressed'
    """
    check_policy(policy)
    floor = Floor(in_order(traces), Vantage.of(at, live), members, policy)
    return floor.bids(by_agent(thresholds))


class Floor:
    """What ordered traces amount to at one moment: the standings, and who should speak next."""

    def __init__(
        self,
        traces: Sequence[Trace],
        vantage: Vantage,
        members: Sequence[str],
        policy: EpisodePolicy,
    ) -> None:
        self._traces = traces
        self._vantage = vantage
        self._members = members
        self._policy = policy
        self._recent = vantage.within(traces, policy.quorum.window)
        self.standings = fold_standings(self._recent, policy.quorum)

    def bids(self, records: Mapping[str, AgentThreshold]) -> tuple[Bid, ...]:
        """The bids, in desk order."""
        return tuple(
            Bid(agent_id=member, urge=urge, reason=reason)
            for member, urge, reason in self.urges(records)
        )

    def urges(self, records: Mapping[str, AgentThreshold]) -> list[Urge]:
        """Each member's urge from the traces, plus one bonus, less any penalty and threshold."""
        shares = self.shares()
        dominant = self.dominant(shares)
        reasons = self._reasons(records, shares if dominant else {})
        audible = self._unsaturated()
        common_urge = self._urge(audible, {})
        placed = []
        for member in self._members:
            reason = reasons.get(member, "salience")
            urge = common_urge
            if record := records.get(member):
                if record.affinity:
                    urge = self._urge(audible, record.affinities())
                urge -= record.threshold
            urge += BONUS[reason] - (DOMINANCE_PENALTY if member in dominant else 0)
            if urge >= 0:
                placed.append((member, urge, reason))
        return placed

    def directory(self, records: Mapping[str, AgentThreshold]) -> Directory | None:
        """Who knows what, if the policy keeps a directory."""
        if self._policy.directory is None:
            return None
        return fold_directory(self._traces, self._vantage, self._policy.directory, records.values())

    def shares(self) -> dict[str, int]:
        """Each member's recent grounded traces, or 0 if it backs nothing."""
        shares = dict.fromkeys(self._members, 0)
        if grounded := [trace.agent_id for trace in self._recent if trace.cites]:
            backers = {agent for standing in self.standings for agent in standing.supporters}
            for agent in grounded:
                if agent in backers and agent in shares:
                    shares[agent] += 1
        return shares

    def dominant(self, shares: Mapping[str, int]) -> list[str]:
        """The members whose share is above the cap."""
        if not (total := sum(shares.values())):
            return []
        allowed = total * self._policy.dominance_cap
        return [member for member, share in shares.items() if share * 100 > allowed]

    def _unsaturated(self) -> Sequence[Trace]:
        """All traces but the supports of an option that has supporters enough."""
        cap = self._policy.repetition_cap
        full = {standing.topic for standing in self.standings if len(standing.supporters) >= cap}
        if cap == 0 or not full:
            return self._traces
        return [t for t in self._traces if t.kind != "support" or t.topic not in full]

    def _urge(self, traces: Sequence[Trace], affinities: Mapping[str, int]) -> int:
        weights, distance = self._policy.weights, self._vantage.distance
        urge = 0
        for trace in traces:
            relevance = affinities.get(trace.topic or "", NEUTRAL_RELEVANCE)
            urge += salience(trace.kind, distance(trace.sequence), weights, relevance)
        return urge

    def _reasons(
        self, records: Mapping[str, AgentThreshold], lopsided_shares: Mapping[str, int]
    ) -> dict[str, BidReason]:
        """The best reason of each member who has one. Stronger reasons overwrite weaker ones."""
        reasons: dict[str, BidReason] = {}
        if lopsided_shares:
            reasons[min(lopsided_shares, key=lopsided_shares.__getitem__)] = "quiet"
        if expert := self._silent_expert(records):
            reasons[expert] = "knows"
        for member in self._dissenters():
            reasons[member] = "dissent"
        for member in self._addressed():
            reasons[member] = "addressed"
        return reasons

    def _addressed(self) -> set[str]:
        replies = [trace for trace in self._traces if trace.cites or trace.target is not None]
        if not replies:
            return set()
        authors: dict[int | None, str | None] = {t.sequence: t.agent_id for t in self._traces}
        return {
            author
            for reply in replies
            for row in (*reply.cites, reply.target)
            if (author := authors.get(row)) and author != reply.agent_id
        }

    def _dissenters(self) -> list[str]:
        if len(self.standings) < 2:
            return []
        camps = [standing.supporters for standing in self.standings]
        most = max(map(len, camps))
        leading = [camp for camp in camps if len(camp) == most]
        if most == 0 or len(leading) < 2:
            return []
        partisans = set().union(*leading)
        return [member for member in self._members if member not in partisans]

    def _silent_expert(self, records: Mapping[str, AgentThreshold]) -> str | None:
        policy = self._policy.directory
        if policy is None or (topic := self._contested_topic()) is None:
            return None
        known = fold_directory(self._traces, self._vantage, policy, records.values())
        expert = known.top_among(topic, self._members)
        if expert is None or not known.knows(expert, topic, policy):
            return None
        moves = {t.kind for t in self._traces if t.topic == topic and t.agent_id == expert}
        return expert if moves <= {"evidence", "question"} else None

    def _contested_topic(self) -> str | None:
        """The option last deferred on, or else the best backed of those that do not carry."""
        deferrals = [trace for trace in self._recent if trace.kind == "defer"]
        cap = self._policy.defer_cap
        if deferrals and (cap is None or len(deferrals) < cap):
            return deferrals[-1].topic
        behind = [s for s in self.standings if not s.carries(self._policy.quorum)]
        return max(behind, key=lambda standing: standing.support).topic if behind else None
