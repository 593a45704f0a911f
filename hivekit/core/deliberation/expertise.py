"""The directory: who knows what, judged from what was said and how others took it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from hivekit.core.deliberation.distance import Vantage, decay
from hivekit.core.deliberation.policy import DirectoryPolicy, check_policy
from hivekit.core.deliberation.thresholds import AgentThreshold, by_agent
from hivekit.core.deliberation.traces import Trace, in_order
from hivekit.core.values import Value

MAX_WEIGHT = 1_000_000

# A trace, its agent, and the thousandths of it that are left after decay.
_Said = tuple[Trace, str, int]
# Points by topic and agent.
_Points = Counter[tuple[str, str]]


class DirectoryEntry(Value):
    """What one agent is known for on one topic."""

    agent_id: str
    topic: str
    specialisation: int
    """From its own grounded contributions."""
    credibility: int
    """From others citing those, less their objections."""
    weight: int
    """Both together with its declared affinity. 0 once it has deferred on the topic."""


class Directory(Value):
    """Who knows what. It is folded afresh at each step."""

    entries: tuple[DirectoryEntry, ...] = ()
    """Sorted by topic, then agent."""

    def weight(self, agent_id: str, topic: str) -> int:
        """The agent's weight on the topic, or 0."""
        return self._weights(topic).get(agent_id, 0)

    def knows(self, agent_id: str, topic: str, policy: DirectoryPolicy) -> bool:
        """Whether that weight reaches the policy's floor."""
        return self.weight(agent_id, topic) >= policy.floor

    def top(self, topic: str) -> str | None:
        """The agent with most weight on the topic, if any. A tie goes to the lowest id."""
        return self.top_among(topic, sorted(self._weights(topic)))

    def top_among(self, topic: str, members: Iterable[str]) -> str | None:
        """The heaviest of the ``members`` who have an entry, if any. A tie goes to the first."""
        weights = self._weights(topic)
        listed = (member for member in members if member in weights)
        return max(listed, key=weights.__getitem__, default=None)

    def _weights(self, topic: str) -> dict[str, int]:
        return {entry.agent_id: entry.weight for entry in self.entries if entry.topic == topic}


def directory(
    traces: Iterable[Trace],
    at: int,
    policy: DirectoryPolicy,
    thresholds: Iterable[AgentThreshold] = (),
    *,
    live: Iterable[int] | None = None,
) -> Directory:
    """Who knows what at row ``at``. With ``live``, distances count those rows only.

    >>> directory(traces, 2, DirectoryPolicy()).top("oak")
    'bo'
    """
    check_policy(policy)
    records = by_agent(thresholds).values()
    return fold_directory(in_order(traces), Vantage.of(at, live), policy, records)


def fold_directory(
    traces: Sequence[Trace],
    vantage: Vantage,
    policy: DirectoryPolicy,
    thresholds: Iterable[AgentThreshold],
) -> Directory:
    """:func:`directory` of traces that are already in order."""
    said = [
        (trace, agent, decay(vantage.distance(trace.sequence), policy.half_life))
        for trace in vantage.within(traces, policy.window)
        if (agent := trace.agent_id)
    ]
    specialisation = _specialisation(said)
    credibility = _credibility(said, policy.discredit)
    prior = _prior(thresholds)
    deferred = {(trace.topic, agent) for trace, agent, _ in said if trace.kind == "defer"}

    def entry(pair: tuple[str, str]) -> DirectoryEntry:
        weight = (
            specialisation[pair] * policy.specialisation
            + credibility[pair] * policy.credibility
            + prior[pair] * policy.prior
        ) // 10
        return DirectoryEntry(
            topic=pair[0],
            agent_id=pair[1],
            specialisation=specialisation[pair],
            credibility=credibility[pair],
            weight=0 if pair in deferred else min(MAX_WEIGHT, weight),
        )

    # Adding counters drops the pairs that have no points at all.
    return Directory(entries=tuple(map(entry, sorted(specialisation + credibility + prior))))


def _deposit(trace: Trace) -> int:
    if trace.kind == "evidence":
        return 1000
    return 600 if trace.cites and trace.kind in ("propose", "support", "refute") else 0


def _specialisation(said: list[_Said]) -> _Points:
    points = _Points()
    for trace, agent, left in said:
        if trace.topic:
            points[trace.topic, agent] += _deposit(trace) * left // 1000
    return points


def _credibility(said: list[_Said], discredit: int) -> _Points:
    depositor = {trace.sequence: agent for trace, agent, _ in said if _deposit(trace)}
    about = defaultdict(set)
    credit = _Points()
    for trace, agent, left in said:
        if not trace.topic:
            continue
        if _deposit(trace):
            about[trace.sequence].add(trace.topic)
        cited = [row for row in trace.cites if depositor.get(row, agent) != agent]
        for row in cited:
            about[row].add(trace.topic)
        for source in {depositor[row] for row in cited}:
            credit[trace.topic, source] += left
    for trace, agent, left in said:
        target = trace.target
        if trace.kind == "object" and target is not None and depositor.get(target, agent) != agent:
            for topic in about[target]:
                credit[topic, depositor[target]] -= discredit * left // 10
    return +credit


def _prior(thresholds: Iterable[AgentThreshold]) -> _Points:
    return _Points(
        {
            (topic, record.agent_id): 10 * min(affinity, 100)
            for record in thresholds
            for topic, affinity in record.affinities().items()
        }
    )
