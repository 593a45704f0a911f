"""Who backs each option, and whether one has carried."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import Field

from hivekit.core.deliberation.distance import Vantage
from hivekit.core.deliberation.policy import QuorumPolicy, check_policy
from hivekit.core.deliberation.traces import IMPORTANCE, Trace, in_order
from hivekit.core.values import Value

# Agent ids by topic. The inner dict is a set that remembers who came first.
_Agents = dict[str, dict[str, None]]
# One act of backing: its row, agent, topic and importance.
_Advocacy = tuple[int, str, str, int]


class TopicStanding(Value):
    """Where one option stands. Agents are listed once each, in order of first occurrence."""

    topic: str
    supporters: tuple[str, ...]
    """Who backs it, leaving out the silenced."""
    silenced: tuple[str, ...] = ()
    """Whose backing an objection has struck."""
    refuted_by: tuple[str, ...] = ()
    support: int
    """The summed importance of the supporters' traces. It has no part in carrying."""

    def carries(self, quorum: QuorumPolicy) -> bool:
        """Whether it has enough supporters, and fewer refuters than any cap."""
        if len(self.supporters) < quorum.threshold:
            return False
        return quorum.refutation_cap is None or len(self.refuted_by) < quorum.refutation_cap


class Deliberating(Value):
    """No option carries."""

    state: Literal["deliberating"] = "deliberating"

    @property
    def topics(self) -> tuple[str, ...]:
        """The options that carry: none."""
        return ()


class Quorum(Value):
    """Exactly one option carries."""

    state: Literal["quorum"] = "quorum"
    topic: str

    @property
    def topics(self) -> tuple[str, ...]:
        """The options that carry: this one."""
        return (self.topic,)


class Deadlock(Value):
    """Several options carry."""

    state: Literal["deadlocked"] = "deadlocked"
    topics: tuple[str, ...]


Consensus = Annotated[Deliberating | Quorum | Deadlock, Field(discriminator="state")]


def standings(
    traces: Iterable[Trace], at: int, quorum: QuorumPolicy, *, live: Iterable[int] | None = None
) -> tuple[TopicStanding, ...]:
    """The standing at row ``at`` of each option that anyone has backed, by first backing.

    With ``live``, the sequences of the live rows, the window counts those rows only.

    >>> standings(traces, 2, policy.quorum)[0].supporters
    ('ana', 'bo')
    """
    check_policy(quorum)
    return fold_standings(Vantage.of(at, live).within(in_order(traces), quorum.window), quorum)


def consensus(standings: Iterable[TopicStanding], quorum: QuorumPolicy) -> Consensus:
    """Whether no option, one or several carry.

    >>> consensus(standings(traces, 2, policy.quorum), policy.quorum)
    Quorum(state='quorum', topic='oak')
    """
    check_policy(quorum)
    match [standing.topic for standing in standings if standing.carries(quorum)]:
        case []:
            return Deliberating()
        case [topic]:
            return Quorum(topic=topic)
        case topics:
            return Deadlock(topics=tuple(topics))


def fold_standings(recent: Sequence[Trace], quorum: QuorumPolicy) -> tuple[TopicStanding, ...]:
    """:func:`standings` of traces that are already in order and within the window."""
    kinds = {trace.kind for trace in recent}
    refuters = _refuters(recent) if "refute" in kinds else {}
    advocacy = _advocacy(recent, quorum, refuters)
    silenced = _silenced(recent, quorum, advocacy) if "object" in kinds else {}
    supporters: _Agents = {}
    support: dict[str, int] = {}
    for _, agent, topic, importance in advocacy:
        if topic not in supporters:
            supporters[topic], support[topic] = {}, 0
        if agent not in silenced.get(topic, ()):
            supporters[topic][agent] = None
            support[topic] += importance
    return tuple(
        [
            _standing(
                topic,
                tuple(agents),
                tuple(silenced.get(topic, ())),
                tuple(refuters.get(topic, ())),
                support[topic],
            )
            for topic, agents in supporters.items()
        ]
    )


@lru_cache(maxsize=4096)
def _standing(*values: Any) -> TopicStanding:
    """A fold mostly gives the standings of the one before it."""
    return TopicStanding(**dict(zip(TopicStanding.model_fields, values, strict=True)))


def _refuters(recent: Sequence[Trace]) -> _Agents:
    refuters: _Agents = {}
    for trace in recent:
        if trace.kind == "refute" and trace.topic and (agent := trace.agent_id):
            refuters.setdefault(trace.topic, {})[agent] = None
    return refuters


def _advocacy(recent: Sequence[Trace], quorum: QuorumPolicy, refuters: _Agents) -> list[_Advocacy]:
    factual = _rows_leading_to_evidence(recent) if quorum.require_evidential else None
    advocacy = []
    for trace in recent:
        kind = trace.kind
        if kind == "support":
            if quorum.require_grounded and not trace.cites:
                continue
            if factual is not None and factual.isdisjoint(trace.cites):
                continue
        elif kind != "propose":
            continue
        agent, topic = trace.agent_id, trace.topic
        if agent and topic and agent not in refuters.get(topic, ()):
            advocacy.append((trace.sequence, agent, topic, IMPORTANCE[kind]))
    return advocacy


def _rows_leading_to_evidence(recent: Sequence[Trace]) -> set[int]:
    """Rows that hold evidence, or cite one that leads to it. Walking back visits each once."""
    cited_by = defaultdict(list)
    for trace in recent:
        for row in trace.cites:
            cited_by[row].append(trace.sequence)
    reached: set[int] = set()
    pending = [trace.sequence for trace in recent if trace.kind == "evidence"]
    while pending:
        row = pending.pop()
        if row not in reached:
            reached.add(row)
            pending += cited_by[row]
    return reached


def _silenced(recent: Sequence[Trace], quorum: QuorumPolicy, advocacy: list[_Advocacy]) -> _Agents:
    """An objection silences the author of its target on every option that the row backed."""
    silenced: _Agents = {}
    if objections := _objections(recent, quorum):
        backed_in: dict[int | None, list[tuple[str, str]]] = {}
        for row, agent, topic, _ in advocacy:
            backed_in.setdefault(row, []).append((agent, topic))
        for objection in objections:
            for agent, topic in backed_in.get(objection.target, ()):
                if agent != objection.agent_id:
                    silenced.setdefault(topic, {})[agent] = None
    return silenced


def _objections(recent: Sequence[Trace], quorum: QuorumPolicy) -> list[Trace]:
    """The objections that the policy lets count."""
    objections = [trace for trace in recent if trace.kind == "object"]
    if quorum.require_evidential:
        witnesses = {trace.agent_id for trace in recent if trace.kind == "evidence"} - {None}
        return [trace for trace in objections if trace.cites and trace.agent_id in witnesses]
    if quorum.require_grounded:
        return [trace for trace in objections if trace.cites]
    return objections
