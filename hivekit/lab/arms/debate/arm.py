"""The arm that debates: live, from a record, or by a model of its members."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from hivekit.core.debate.protocols import BALLOTS, CONSENSUS, Protocol
from hivekit.core.debate.stopping import Answers, StopRule, backed
from hivekit.core.debate.topologies import Topology, peers_of
from hivekit.core.debate.wording import JUDGE, RECONSIDER, check_template
from hivekit.core.errors import InputError
from hivekit.lab.arms.base import Arm, Decision, Decisions, SearchSpace, require_members
from hivekit.lab.arms.debate.filing import filing
from hivekit.lab.arms.debate.live import LiveFloor, Manner
from hivekit.lab.arms.debate.record import DebateRecord, Ending, Speech
from hivekit.lab.arms.debate.redeciding import redecide
from hivekit.lab.live.room import is_live
from hivekit.lab.participants.learned import Learned
from hivekit.lab.rooms import Chunk, Offer, Room, Rooms, require
from hivekit.lab.rooms.debates import DebateChunk, DebateRooms, has_rounds
from hivekit.lab.rooms.room import leaders

Template = Annotated[str, AfterValidator(check_template)]
NextRound = Callable[[Sequence[Speech]], list[Speech]]
"""From the last round's speeches, or none at the start, to the next round's."""

MOST_ROUNDS = 100
SHAPE_REPLIES = ("topology", "show", "named", "prompt")


class Debate(Arm, tag="Debate"):
    """Every member answers alone, and then again in each round, having read its peers.

    The first round is blind, and shares its replies with ``Vote``. Recorded debates are re-decided
    exactly, with no calls.

    >>> hk.compare(debates, {"vote": hk.arms.Vote(), "debate": hk.arms.Debate(quorum=2 / 3)})
    """

    keeps_record: ClassVar[bool] = True

    rounds: int = Field(default=3, ge=1, le=MOST_ROUNDS)
    """The most rounds, counting the blind one."""
    quorum: float | None = Field(default=None, gt=0, le=1)
    """The share of all members behind one answer at which the debate stops early. None: never."""
    stable: int = Field(default=1, ge=1, le=MOST_ROUNDS)
    """For how many rounds in a row that answer must have the quorum."""
    topology: Topology = "full"
    """Whom each member reads: "full", "ring", "star" (round the first member), or a dict of each
    member's peers."""
    protocol: Protocol = "plurality"
    """How the last round becomes a decision. "majority", "supermajority" and "unanimous" decide
    nothing without that consensus. "approval", "ranked" and "cumulative" cost each member a ballot,
    and "judge" one call, unless only one answer is left."""
    judge: str | Callable[..., Any] | None = None
    """Who judges: a member's name, or a model. Giving one sets the protocol."""
    members: tuple[str, ...] | None = Field(default=None, min_length=1)
    """Who debates, in the order of the ring or star. None: everyone, in alphabetical order."""
    show: Literal["replies", "answers"] = "replies"
    """Whether members read their peers' whole replies, or only their answers."""
    named: bool = False
    """Whether peers go by their names, or are anonymous."""
    prompt: Template | None = None
    """What a member is told in later rounds, with the blanks {peers}, {question} and {round}."""
    judge_prompt: Template | None = None
    """What the judge is told, with the same blanks."""
    participant: Learned | None = None
    """A fitted model that predicts the later rounds from recorded first answers."""

    @model_validator(mode="before")
    @classmethod
    def _judge_sets_the_protocol(cls, given: Any) -> Any:
        has_judge = isinstance(given, Mapping) and given.get("judge") is not None
        return {"protocol": "judge", **given} if has_judge else given

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        if self.protocol == "judge" and self.judge is None:
            raise ValueError(
                "protocol is 'judge', but there is none. Give judge= a member or model"
            )
        if self.members and len(set(self.members)) < len(self.members):
            raise ValueError(f"members is {self.members!r}. Name each member once")
        return self

    @property
    def stop_rule(self) -> StopRule:
        """When it stops. A quorum does not end a debate short of the consensus that it needs."""
        quorum = self.quorum and max(self.quorum, CONSENSUS.get(self.protocol, 0))
        return StopRule(self.rounds, quorum, self.stable)

    @property
    def held_under(self) -> dict[str, Any]:
        """The settings that shape the replies, where they are not the defaults."""
        return self._changed(SHAPE_REPLIES)

    def needs(self) -> Set[Offer]:
        calls: set[Offer] = {"new calls"} if self._asks_more else set()
        return {"answers", *calls} | ({"record"} if self.participant else set())

    def prepare(self, rooms: Rooms) -> Self:
        graph = self.topology if isinstance(self.topology, dict) else {}
        named = [*(self.members or ()), *graph, *(peer for row in graph.values() for peer in row)]
        require_members(self, named + ([self.judge] if isinstance(self.judge, str) else []), rooms)
        if self.participant is not None:
            self.participant.weights()  # An unfitted one is refused before anything runs.
        elif self.rounds > 1:
            require(rooms, "rounds", "new calls", who="A Debate with no participant=")
            if has_rounds(rooms):
                self._require_recorded(rooms)
        return self

    def decide(self, room: Room) -> Decision:
        members = tuple(room.present(self.members or sorted(room.members)))
        peers = peers_of(self.topology, members)
        if is_live(room):
            floor = LiveFloor(room, peers, self._manner())
            with filing(room, self._changed(type(self).model_fields)) as file:
                file(record := self._debate(room, peers, floor.next_round, floor))
        else:
            record = self._debate(room, peers, lambda last: self._offline(room, peers, last), None)
        return Decision(record.decision, record.outcome.step, record, record.reason)

    def explain(self, room: Room) -> DebateRecord:
        record: DebateRecord = self.decide(room).episode
        given = {speech.answer for speech in record.speeches} | {record.decision}
        scores = {answer: room.score_of(answer) for answer in given}
        return replace(record, truth=room.gold, scores=scores)

    def decide_chunk(self, chunk: Chunk) -> Decisions:
        assert isinstance(chunk, DebateChunk)
        return redecide(chunk, self.stop_rule, CONSENSUS.get(self.protocol))

    def why_readable(self, rooms: Rooms) -> str | None:
        is_plain = self.participant is None and self.members is None and "rounds" in rooms.offers
        return None if is_plain else "only whole recorded debates are re-decided as arrays"

    def modelled(self, rooms: Rooms) -> str | None:
        if self.participant is None or self.rounds == 1:
            return None
        return (
            "Only the first answers are real. The later rounds are a model's prediction, by a "
            "participant that was learnt from recorded debates."
        )

    def reduces_to(self, rooms: Rooms) -> str | None:
        is_a_vote = self.rounds == 1 and self.protocol == "plurality" and self.members is None
        return "Vote, since it has one round" if is_a_vote else None

    def search_space(self, rooms: Rooms) -> SearchSpace:
        most = rooms.rounds if has_rounds(rooms) and self.participant is None else self.rounds
        return {
            "rounds": list(range(1, most + 1)),
            "quorum": [None, 0.5, 0.6, 2 / 3, 0.8, 1.0],
            "stable": list(range(1, max(2, most))),
        }

    @property
    def _asks_more(self) -> bool:
        return self.protocol in BALLOTS or self.protocol == "judge"

    def __repr_args__(self) -> Iterable[tuple[str | None, Any]]:
        return self._changed(type(self).model_fields).items()

    def _replace_paths(self, changes: Mapping[str, Any]) -> Self:
        if "judge" in changes and (changes["judge"] is not None or self.protocol == "judge"):
            changes = {"protocol": "plurality" if changes["judge"] is None else "judge", **changes}
        return super()._replace_paths(changes)

    def _changed(self, names: Iterable[str]) -> dict[str, Any]:
        fields = type(self).model_fields
        values = {name: getattr(self, name) for name in names if fields[name].repr}
        return {name: value for name, value in values.items() if value != fields[name].default}

    def _manner(self) -> Manner:
        prompts = self.prompt or RECONSIDER, self.judge_prompt or JUDGE
        return Manner(*prompts, self.show == "answers", self.named, self.protocol, self.judge)

    def _require_recorded(self, debates: DebateRooms) -> None:
        """Refuse what would have changed the replies that were recorded."""
        listed = sorted(debates.members)
        wanted, recorded = (
            {name: getattr(debate, name) for name in SHAPE_REPLIES}
            for debate in (self, Debate(**debates.held_under))
        )
        if peers_of(self.topology, self.members or listed) == peers_of(debates.topology, listed):
            wanted["topology"] = recorded["topology"]
        elif self.members is not None:
            recorded["members"], wanted["members"] = tuple(listed), self.members
        if self.rounds > debates.rounds:
            recorded["rounds"], wanted["rounds"] = debates.rounds, self.rounds
        for name, value in wanted.items():
            if value != recorded[name]:
                raise InputError(
                    f"{name} is {value!r:.80}, but these debates were recorded with "
                    f"{recorded[name]!r:.80}, so they cannot say how that would go. Use that "
                    "setting, run it on hk.live_rooms, or predict it with "
                    "participant=hk.participants.Learned().fit(debates)."
                )

    def _offline(
        self, room: Room, peers: Mapping[str, Sequence[str]], last: Sequence[Speech]
    ) -> list[Speech]:
        number = last[0].round + 1 if last else 1
        if number == 1 or self.participant is None:
            heard = room.hear_round(number) if last else room.ask_all(peers)
            said = {one.member: one for one in heard}
            return [Speech(number, name, said[name].favourite, said[name].text) for name in peers]
        room.pay(list(peers))
        if "tokens" in room.offers:
            room.tokens = room.cost = None  # A later round takes more, by an unknown amount.
        answers = self.participant.next_round(
            {speech.member: speech.answer for speech in last},
            peers,
            options=() if room.free else room.options,
            gold=room.gold,
            seed=(room.seed, number),
        )
        return [Speech(number, name, answer) for name, answer in answers.items()]

    def _debate(
        self,
        room: Room,
        peers: dict[str, tuple[str, ...]],
        next_round: NextRound,
        floor: LiveFloor | None,
    ) -> DebateRecord:
        rule, rounds = self.stop_rule, [next_round([])]
        answers: list[Answers] = [[speech.answer for speech in rounds[0]]]
        while not rule.stops(answers):
            rounds.append(next_round(rounds[-1]))
            answers.append([speech.answer for speech in rounds[-1]])
        votes = Counter(answer for answer in answers[-1] if answer is not None)
        ending = self._by_stated_answers(room, answers, votes)
        if floor is not None and self._asks_more and len(votes) > 1:
            more, ending = floor.settle(rounds[-1], ending)
            rounds.append(more)
        return DebateRecord(
            room=room.id,
            task=room.task,
            members=tuple(peers),
            speeches=tuple(speech for speeches in rounds for speech in speeches),
            outcome=ending,
            options=room.option_texts,
            peers=peers,
            modelled=self.participant is not None,
        )

    def _by_stated_answers(self, room: Room, answers: list[Answers], votes: Counter[str]) -> Ending:
        when = f"In round {len(answers)}"
        if not votes:
            return Ending("unparsed", None, f"{when} nobody gave an answer.")
        tied = leaders(votes)
        choice = room.break_tie(tied)
        count = f"{when}, {votes[tied[0]]} of {len(answers[-1])} answered {choice}"
        if self.protocol in CONSENSUS and backed(answers[-1], CONSENSUS[self.protocol]) is None:
            return Ending("deadlocked", None, f"{count}, too few for {self.protocol} consensus.")
        if self.stop_rule.agreed(answers) is not None:
            held = f" for {self.stable} rounds" if self.stable > 1 else ""
            return Ending("converged", choice, f"{count}, which met the quorum{held}.")
        drawn = f", drawn from {len(tied)} tied answers" if len(tied) > 1 else ""
        return Ending("decided", choice, f"{count}{drawn}. That round was the last.")
