"""The step: from an episode's rows and state to who speaks next, or why nobody does."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from operator import itemgetter

from hivekit.core.deliberation.attention import Floor, Urge
from hivekit.core.deliberation.distance import Vantage
from hivekit.core.deliberation.errors import UnknownThresholdMember
from hivekit.core.deliberation.policy import EpisodePolicy
from hivekit.core.deliberation.quorum import TopicStanding, consensus, fold_standings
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
from hivekit.core.deliberation.thresholds import AgentThreshold, by_agent
from hivekit.core.deliberation.traces import Trace, parse
from hivekit.core.deliberation.visibility import SeatView, cutoff, project_for
from hivekit.core.errors import InputError
from hivekit.core.transcript import SessionMessage

SPEAKING_COST = 500
"""What a round adds to the threshold of each speaker."""
WAITING_CREDIT = 250
"""What it takes from everyone else's."""


# Most rounds give values that earlier ones gave, and a look-up is quicker than validation.
_turn = lru_cache(maxsize=4096)(HiveTurn)


@lru_cache(maxsize=4096)
def _threshold(
    member: str, threshold: int, affinity: tuple[tuple[str, int], ...]
) -> AgentThreshold:
    return AgentThreshold(agent_id=member, threshold=threshold, affinity=affinity)


class Deliberation:
    """One episode's rows, each read once, for a host that appends them as they come.

    Its answers depend only on the rows so far and on the state passed in.

    >>> Deliberation(lab.members, policy, rows=rows).step(state).turns[0].phase
    'commit'
    """

    def __init__(
        self,
        members: Iterable[str],
        policy: EpisodePolicy,
        watermark: int = 0,
        rows: Iterable[SessionMessage] = (),
    ) -> None:
        self._seats = {member: seat for seat, member in enumerate(members)}
        self.members = tuple(self._seats)
        self.policy = policy
        self.watermark = watermark
        self.rows: list[SessionMessage] = []
        self.traces: list[Trace] = []
        """Those of the live rows: said to the desk, after the watermark, by no outside agent."""
        self.at = watermark
        """The last live row, or the watermark."""
        self._live: list[int] = []
        self._unheard = set(self.members)
        self._folded: Floor | None = None
        for row in rows:
            self.append(row)

    def append(self, row: SessionMessage) -> None:
        """Add the next row of the transcript, whether or not it is live."""
        if self.rows and row.sequence <= self.rows[-1].sequence:
            raise InputError(
                f"Row {row.sequence} came after row {self.rows[-1].sequence}. "
                "Append rows once each, in rising order."
            )
        self.rows.append(row)
        author = row.author
        if row.sequence <= self.watermark or row.audience.kind != "desk":
            return
        if author.type == "agent":
            if author.id not in self._seats:
                return
            self._unheard.discard(author.id)
        self.at = row.sequence
        self._live.append(row.sequence)
        self.traces += parse(row.content, author, row.sequence)
        self._folded = None

    @property
    def visibility(self) -> Visibility:
        """``blind`` until every member has spoken, if the policy has a blind round."""
        return "blind" if self.policy.blind_round and self._unheard else "full"

    @property
    def unheard(self) -> tuple[str, ...]:
        """The members without a live row. Plain prose counts as being heard."""
        return tuple(member for member in self.members if member in self._unheard)

    @property
    def standings(self) -> tuple[TopicStanding, ...]:
        """Where each option stands now."""
        return self._floor().standings

    def step(self, state: EpisodeState) -> HiveStep:
        """The next round, or the outcome."""
        records = self._records(state)
        floor = self._floor()
        # The budget comes first, so a commit written on the last turn decides nothing.
        if state.spent >= self.policy.turn_budget:
            return Exhausted(
                spent=state.spent, standings=floor.standings, visibility=self.visibility
            )
        quorum = self.policy.quorum
        carrying = [standing for standing in floor.standings if standing.carries(quorum)]
        if len(carrying) == 1 and self._is_committed(carrying[0].topic, state):
            return Converged(topic=carrying[0].topic, standing=carrying[0])
        if len(carrying) > 1 and self._all_back_one_of(carrying):
            return Deadlocked(topics=tuple(standing.topic for standing in carrying))
        phase: Phase = "commit" if len(carrying) == 1 else state.phase
        winners = self._winners(floor.urges(records), phase, state.spent)
        return self._round(winners, phase, state, records) if winners else Idle()

    def decision(self, state: EpisodeState) -> Converged | None:
        """The option that has carried and been committed, whatever is left of the budget.

        :meth:`step` looks at the budget first. A host asks this to count a last turn's commit.
        """
        carrying = [standing for standing in self.standings if standing.carries(self.policy.quorum)]
        if len(carrying) == 1 and self._is_committed(carrying[0].topic, state):
            return Converged(topic=carrying[0].topic, standing=carrying[0])
        return None

    def explain(self, state: EpisodeState) -> Explanation:
        """:meth:`step`, with the standings and bids behind it."""
        records = self._records(state)
        floor = self._floor()
        return Explanation(
            at=self.at,
            visibility=self.visibility,
            unheard=self.unheard,
            standings=floor.standings,
            consensus=consensus(floor.standings, self.policy.quorum),
            directory=floor.directory(records),
            bids=floor.bids(records),
            dominant=tuple(floor.dominant(floor.shares())),
            step=self.step(state),
        )

    def view(self, turn: HiveTurn) -> SeatView:
        """What the seat sees, whether or not others of its round have been appended."""
        messages = project_for(turn, self.rows)
        if cutoff(turn) >= self.at:
            return SeatView(
                messages, tuple(self.traces), self.standings, turn.phase, turn.visibility
            )
        shown = {message.sequence for message in messages}
        traces = tuple(trace for trace in self.traces if trace.sequence in shown)
        vantage = self._vantage([row for row in self._live if row in shown])
        quorum = self.policy.quorum
        recent = vantage.within(traces, quorum.window)
        standings = fold_standings(recent, quorum) if recent else ()
        return SeatView(messages, traces, standings, turn.phase, turn.visibility)

    def _floor(self) -> Floor:
        if self._folded is None:
            self._folded = Floor(self.traces, self._vantage(self._live), self.members, self.policy)
        return self._folded

    def _vantage(self, live: Sequence[int]) -> Vantage:
        at = live[-1] if live else self.watermark
        return Vantage(at, live if self.policy.distance == "live" else None)

    def _records(self, state: EpisodeState) -> dict[str, AgentThreshold]:
        if state.watermark != self.watermark:
            raise InputError(
                f"The state has watermark {state.watermark}, and these rows were read from "
                f"{self.watermark}. Build the Deliberation with the state's watermark."
            )
        for record in state.thresholds:
            if record.agent_id not in self._seats:
                desk_id = state.conversation.desk_id
                raise UnknownThresholdMember(agent_id=record.agent_id, desk_id=desk_id)
        return by_agent(state.thresholds)

    def _is_committed(self, topic: str, state: EpisodeState) -> bool:
        boundary = state.commit_boundary
        if state.phase != "commit" or boundary is None:
            return False
        return any(
            trace.kind == "commit" and trace.topic == topic and trace.sequence > boundary
            for trace in reversed(self.traces)
        )

    def _all_back_one_of(self, carrying: Iterable[TopicStanding]) -> bool:
        partisans = {agent for standing in carrying for agent in standing.supporters}
        return partisans.issuperset(self.members)

    def _winners(self, bids: list[Urge], phase: Phase, spent: int) -> list[Urge]:
        """The highest bids that fit in the round, in desk order. Desk order settles ties too."""
        policy = self.policy
        if phase == "commit":
            width = 1
        elif self.visibility == "full":
            width = policy.revealed_width
        else:
            width = policy.round_width
            if width > 1:
                bids = [bid for bid in bids if bid[0] in self._unheard]
        if width == 1:
            return [max(bids, key=itemgetter(1))] if bids else []
        ranked = sorted(bids, key=itemgetter(1), reverse=True)
        winners = ranked[: min(width, policy.turn_budget - spent)]
        return sorted(winners, key=lambda bid: self._seats[bid[0]])

    def _round(
        self,
        winners: Sequence[Urge],
        phase: Phase,
        state: EpisodeState,
        records: Mapping[str, AgentThreshold],
    ) -> Speak:
        at, visibility = self.at, self.visibility
        turns = tuple(
            _turn(
                agent_id=member,
                phase=phase,
                visibility=visibility,
                reason=reason,
                watermark=self.watermark,
                round_start=at,
            )
            for member, _, reason in winners
        )
        boundary = at if state.commit_boundary is None else state.commit_boundary
        next_state = EpisodeState(
            conversation=state.conversation,
            spent=state.spent + len(turns),
            phase=phase,
            thresholds=self._charged(records, {turn.agent_id for turn in turns}),
            watermark=self.watermark,
            commit_boundary=boundary if phase == "commit" else None,
        )
        return Speak(turns=turns, next_state=next_state)

    def _charged(
        self, records: Mapping[str, AgentThreshold], speakers: set[str]
    ) -> tuple[AgentThreshold, ...]:
        charged = []
        for member in self.members:
            record = records.get(member)
            threshold, affinity = (record.threshold, record.affinity) if record else (0, ())
            threshold += SPEAKING_COST if member in speakers else -WAITING_CREDIT
            charged.append(_threshold(member, threshold, affinity))
        return tuple(charged)
