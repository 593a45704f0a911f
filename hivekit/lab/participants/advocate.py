"""The reference participant: it argues for its own favourite, and is swayed by head counts."""

from collections.abc import Sequence

from pydantic import Field

from hivekit.core.deliberation import SeatView, Trace
from hivekit.lab.participants.base import FACT_PHRASE, Member, Participant, best, is_fact


class Advocate(Participant, tag="Advocate"):
    """Proposes its favourite, then backs whatever its reading and its peers make look best.

    It never tells the others its readings. Of equally good options it takes the last.

    >>> hk.arms.Hive(participant=hk.participants.Advocate(peer_weight=50))
    """

    peer_weight: int = Field(default=25, ge=0, le=10_000, json_schema_extra={"usual": [0, 100]})
    """What each other supporter adds to its opinion of an option."""
    fact_weight: int = Field(default=45, ge=0, le=10_000, json_schema_extra={"usual": [0, 200]})
    """What each member with a fact against an option takes away."""
    concession_margin: int = Field(
        default=60, ge=0, le=10_000, json_schema_extra={"usual": [0, 200]}
    )
    """How much better its own option must look for it to refuse another the deciding vote."""
    refutation_margin: int = Field(
        default=60, ge=0, le=10_000, json_schema_extra={"usual": [0, 200]}
    )
    """How far below its favourite an option must read for it to refute it, if the policy lets."""
    evidence_first: bool = False
    """Whether its blind turn gives evidence, where it would otherwise propose."""

    def speak(self, me: Member, view: SeatView) -> str:
        """The first move that fits."""
        mind = _Mind(self, me, view)
        return (
            mind.open_with_evidence()
            or mind.refute()
            or mind.reveal_fact()
            or mind.break_deadlock()
            or mind.commit()
            or mind.propose_better()
            or mind.support()
            or mind.concede()
            or mind.defer()
            or mind.propose_favourite()
            or mind.criticise()
            or mind.restate()
        )


class _Mind:
    """One member's picture of the room on one turn. Each move gives its line, or None."""

    def __init__(self, advocate: Advocate, me: Member, view: SeatView) -> None:
        self.advocate, self.me, self.view = advocate, me, view
        self.quorum = me.policy.quorum
        self.supporters = {standing.topic: standing.supporters for standing in view.standings}
        self.floor: dict[str, int] = {}
        """The row in which each option was first proposed."""
        self.evidence: list[Trace] = []
        for trace in view.traces:
            if trace.kind == "propose" and trace.topic:
                self.floor.setdefault(trace.topic, trace.sequence)
            elif trace.kind == "evidence":
                self.evidence.append(trace)
        self.opinion = self._opinions()

    def _opinions(self) -> dict[str, int]:
        opinion = dict(self.me.scores)
        for topic, supporters in self.supporters.items():
            peers = len(supporters) - (self.me.name in supporters)
            opinion[topic] += self.advocate.peer_weight * peers
        for topic, _ in {(t.topic or "", t.agent_id) for t in self.evidence if is_fact(t)}:
            opinion[topic] -= self.advocate.fact_weight
        return opinion

    def open_with_evidence(self) -> str | None:
        if not (self.advocate.evidence_first and self.view.visibility == "blind"):
            return None
        me = self.me
        topic = next((t for t, owner in me.owners.items() if owner == me.name), me.favourite)
        if topic is None or self._gave_evidence_on(topic):
            return None
        remark = f"It is {FACT_PHRASE}." if topic == me.fact else "I have looked into it."
        return f"!evidence #{topic} {remark}"

    def refute(self) -> str | None:
        me = self.me
        if self.quorum.refutation_cap is None or me.favourite is None:
            return None
        bar = me.scores[me.favourite] - self.advocate.refutation_margin
        unrefuted = (s.topic for s in self.view.standings if me.name not in s.refuted_by)
        topic = best((t for t in unrefuted if me.scores[t] < bar), self._count)
        if topic is None:
            return None
        mine = (trace.sequence for trace in self.evidence if trace.agent_id == me.name)
        return f"!refute #{topic} ^{next(mine, self.floor[topic])} It reads far worse to me."

    def reveal_fact(self) -> str | None:
        decoy = self.me.fact
        if decoy is None or decoy not in self.floor or self._gave_evidence_on(decoy):
            return None
        return f"!evidence #{decoy} ^{self.floor[decoy]} It is {FACT_PHRASE}."

    def break_deadlock(self) -> str | None:
        carrying = [t for t in self.supporters if self._count(t) >= self.quorum.threshold]
        if len(carrying) < 2:
            return None
        strongest, *_, weakest = sorted(carrying, key=self.opinion.__getitem__, reverse=True)
        if self.opinion[weakest] < self.opinion[strongest]:
            for trace in self._others_backing():
                if trace.topic == weakest and trace.agent_id in self.supporters[weakest]:
                    return f"!object >{trace.sequence} ^{self.floor[strongest]} Only one can carry."
        return None

    def commit(self) -> str | None:
        if self.view.phase != "commit":
            return None
        topic = best(self.floor, lambda t: (self._count(t), self.opinion[t]))
        return topic and f"!commit #{topic} ^{self.floor[topic]}"

    def propose_better(self) -> str | None:
        if not self.advocate.evidence_first or self.me.favourite is None:
            return None
        topic = best(self.opinion, self.opinion.__getitem__)
        if topic is None or any(self.opinion[t] >= self.opinion[topic] for t in self.floor):
            return None
        return f"!propose #{topic}"

    def support(self) -> str | None:
        topic = best(self.floor, self.opinion.__getitem__)
        if topic is None or self._backs(topic):
            return None
        grounds = self.floor[topic]
        if self.advocate.evidence_first:
            others = (t for t in self.evidence if t.agent_id != self.me.name)
            grounds = next((t.sequence for t in others if t.topic == topic), grounds)
        return f"!support #{topic} ^{grounds}"

    def concede(self) -> str | None:
        one_short = (t for t in self.floor if self._count(t) == self.quorum.threshold - 1)
        topic = best((t for t in one_short if not self._backs(t)), self.opinion.__getitem__)
        if topic is None:
            return None
        bar = self.opinion[topic] + self.advocate.concession_margin
        if any(self._backs(t) and self.opinion[t] > bar for t in self.floor):
            return None
        return f"!support #{topic} ^{self.floor[topic]} I can live with it."

    def defer(self) -> str | None:
        me, cap = self.me, self.me.policy.defer_cap
        if cap is None:
            return None
        if sum(t.kind == "defer" and t.agent_id == me.name for t in self.view.traces) >= cap:
            return None
        theirs = (t for t in self.supporters if me.owners.get(t, me.name) != me.name)
        topic = best(theirs, self._count)
        return topic and f"!defer #{topic} Someone else knows it better."

    def propose_favourite(self) -> str | None:
        favourite = self.me.favourite
        return None if favourite is None or favourite in self.floor else f"!propose #{favourite}"

    def criticise(self) -> str | None:
        scores, favourite = self.me.scores, self.me.favourite
        if not self.me.is_critic or favourite is None:
            return None
        worse = (t for t in self._others_backing() if scores[t.topic or ""] < scores[favourite])
        target = best(worse, lambda trace: self._count(trace.topic or ""))
        if target is None:
            return None
        return f"!object >{target.sequence} ^{self.floor[favourite]} There is a better option."

    def restate(self) -> str:
        if self.me.favourite is None:
            return "I have no answer of my own."
        return f"!evidence ^{self.floor[self.me.favourite]} My reading stands."

    def _count(self, topic: str) -> int:
        return len(self.supporters.get(topic, ()))

    def _backs(self, topic: str) -> bool:
        return self.me.name in self.supporters.get(topic, ())

    def _gave_evidence_on(self, topic: str) -> bool:
        return any(t.topic == topic and t.agent_id == self.me.name for t in self.evidence)

    def _others_backing(self) -> Sequence[Trace]:
        backing = (t for t in self.view.traces if t.kind in ("propose", "support"))
        return [trace for trace in backing if trace.agent_id != self.me.name]
