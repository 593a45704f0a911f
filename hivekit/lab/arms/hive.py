"""Deciding a room by deliberation."""

import math
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from pydantic import Field, SerializeAsAny, field_validator

from hivekit.core.deliberation import EpisodePolicy, HiveStep, lint_policy
from hivekit.core.errors import suggest
from hivekit.host.episode import Episode
from hivekit.lab.arms.base import OUTCOMES, Arm, Decision, Decisions, SearchSpace
from hivekit.lab.arms.hive_live import deliberate_live
from hivekit.lab.compiled.coverage import ENDINGS, why_not_compiled
from hivekit.lab.live.room import is_live
from hivekit.lab.participants import Advocate, Participant, Sharer
from hivekit.lab.participants.play import ParticipantSeat, keeps_reference_rules, play, task_of
from hivekit.lab.participants.seating import seat_members, topics_of
from hivekit.lab.rooms import Chunk, Offer, Room, Rooms

_BUILT_IN: dict[str, type[Participant]] = {"advocate": Advocate, "sharer": Sharer}
_FATAL = ("quorum_above_room", "budget_below_blind_round")
"""The findings under which no room can be decided."""
_OUTCOME_OF_ENDING = np.array([OUTCOMES.index(ending) for ending in ENDINGS], np.int32)
_LIVE_SETTINGS = ("first_answers", "free_commit", "ask_again")


class Hive(Arm, tag="Hive", positional=("policy",)):
    """An episode among the room's members, at one call a turn.

    Only an episode that converges is a decision: a deadlock or a spent budget counts as wrong.
    What the policy leaves unset follows the size of the room. A dict will do in its place.

    >>> hk.compare(hk.simulate(500), hk.arms.Hive({"quorum.threshold": 4}))
    """

    fast_engine: ClassVar[str] = "compiled"
    keeps_record: ClassVar[bool] = True

    policy: EpisodePolicy | None = None
    """The rules of the episode. None: ``EpisodePolicy.for_room`` of the rooms that it runs on."""
    participant: SerializeAsAny[Participant] = Field(default_factory=Advocate)
    """How simulated and recorded members behave. ``"advocate"`` and ``"sharer"`` will do."""
    first_answers: bool = False
    """Whether live members open with the answers that ``Vote`` buys, which pairs the two arms."""
    free_commit: bool = False
    """Whether a live room's commit is recorded without a call."""
    ask_again: bool = False
    """Whether a live member is asked once more when its reply is not understood."""
    policy_changes: dict[str, Any] = Field(default_factory=dict, repr=False)
    """What :meth:`replace` has set in a policy that is not sized yet."""

    if not TYPE_CHECKING:

        def __init__(self, policy=None, **fields):
            if isinstance(policy, Mapping):
                EpisodePolicy().replace(policy)  # A bad value is refused now, not when it runs.
                fields["policy_changes"] = {**policy, **fields.get("policy_changes", {})}
                policy = None
            super().__init__(policy=policy, **fields)

        __init__.__pydantic_base_init__ = True

    @field_validator("participant", mode="before")
    @classmethod
    def _named_participant(cls, given: Any) -> Any:
        if isinstance(given, Participant):
            return given
        if not isinstance(given, str):
            raise ValueError(
                f"{given!r} is no participant. Give Advocate(), Sharer(), or an instance of your "
                "own subclass of hk.participants.Participant"
            )
        if given.lower() not in _BUILT_IN:
            raise ValueError(f"there is no participant {given!r}. {suggest(given, _BUILT_IN)}")
        return _BUILT_IN[given.lower()]()

    def needs(self) -> Set[Offer]:
        return {"answers"}

    def prepare(self, rooms: Rooms) -> Self:
        if rooms.has_absences:
            return self  # Each room's policy is sized to those who are present in it.
        policy = self._policy_for(len(rooms.members))
        return self.model_copy(update={"policy": policy, "policy_changes": {}})

    def decide(self, room: Room) -> Decision:
        policy = self._policy_for(len(room.members))
        if is_live(room):
            return deliberate_live(room, policy, self._live_settings())
        room.tokens = None  # A record has those of a first answer, and a turn's would be more.
        return _decision(room, play(room, seat_members(room, policy), self.participant, policy))

    def explain(self, room: Room) -> Episode:
        """The room's episode in full, with the rows that :meth:`decide` went through."""
        decision = self.decide(room)
        episode: Episode = decision.episode or self._acted_out(room)
        # A judge, or a log's own verdict, may pass an answer that is not the gold.
        score = 0.0 if decision.option is None else room.score_of(decision.option)
        if decision.option and not math.isnan(score) and score != (decision.option == room.gold):
            episode.label(score=score)
        return episode

    def why_readable(self, rooms: Rooms) -> str | None:
        return why_not_compiled(self._policy_for(len(rooms.members)), self.participant)

    def decide_chunk(self, chunk: Chunk) -> Decisions:
        from hivekit.lab.compiled.kernel import decide_compiled

        ending, choice, rounds, turns = decide_compiled(chunk, self._policy_for, self.participant)
        made = Decisions.asking(chunk, choice, turns, rounds, outcome=_OUTCOME_OF_ENDING[ending])
        return replace(made, tokens=None)

    def revision(self, rooms: Rooms) -> int:
        return 1 if keeps_reference_rules(rooms) else 2  # In 2, a last turn's commit counts.

    def modelled(self, rooms: Rooms) -> str | None:
        if "new calls" in rooms.offers or keeps_reference_rules(rooms):
            return None
        return (
            "In a Hive on recorded rooms the first answers are real, and every later change of "
            f"mind follows the rule of {type(self.participant).__name__}, at gap "
            f"{rooms.settings['gap']}. No model saw another's answer."
        )

    def notes(self, rooms: Rooms) -> list[str]:
        size, counts = len(rooms.members), not keeps_reference_rules(rooms)
        findings = lint_policy(self._policy_for(size), size, last_commit_counts=counts)
        notes = [str(finding) for finding in findings if finding.code in _FATAL]
        if "new calls" not in rooms.offers and (idle := self._live_settings()):
            notes.append(f"These rooms are not live, so a Hive ignores {' and '.join(idle)}.")
        shares_ballots = type(self.participant) is Sharer and "probabilities" not in rooms.offers
        if shares_ballots and self.modelled(rooms):
            notes.append(
                "The record has no probabilities, so Sharers back what a vote among them would "
                "pick, with their own draw on a tie."
            )
        return notes

    def search_space(self, rooms: Rooms) -> SearchSpace:
        """The settings that matter most, in ranges that suit the size of the room."""
        size = len(rooms.members)
        return {
            "quorum.threshold": (1, size),
            "turn_budget": (3, max(6, 4 * size)),
            "blind_round": [True, False],
            "round_width": (1, size),
            "revealed_width": (1, size),
            "dominance_cap": (20, 100),
            "repetition_cap": (0, size),
        }

    def __repr_args__(self) -> Iterable[tuple[str | None, Any]]:
        yield from super().__repr_args__()
        if self.policy_changes:
            yield "policy_changes", self.policy_changes

    def _replace_paths(self, changes: Mapping[str, Any]) -> Self:
        waiting = {} if "policy" in changes else dict(self.policy_changes)
        if not isinstance(changes.get("policy", self.policy), EpisodePolicy):
            inner = [path for path in changes if path.startswith("policy.")]
            waiting |= {path.removeprefix("policy."): changes[path] for path in inner}
            changes = {path: changes[path] for path in changes if path not in inner}
            EpisodePolicy().replace(waiting)  # A bad value is refused now, not when it runs.
        return super()._replace_paths({**changes, "policy_changes": waiting})

    def _live_settings(self) -> list[str]:
        return [name for name in _LIVE_SETTINGS if getattr(self, name)]

    def _acted_out(self, room: Room) -> Episode:
        """The episode of simulated or recorded members, with a record."""
        policy, topics = self._policy_for(len(room.members)), topics_of(room.candidates)
        seats = {
            name: ParticipantSeat(self.participant, member, keeps_reference_rules(room))
            for name, member in seat_members(room, policy).items()
        }
        texts = {topic: room.option_texts.get(name, name) for name, topic in topics.items()}
        is_bare = all(topic == text for topic, text in texts.items())
        options = list(texts) if is_bare else texts
        labels = room.labels() | {"truth": topics.get(room.gold or "", room.gold)}
        episode = Episode(task_of(room), seats, policy=policy, options=options, labels=labels)
        episode.run()
        return episode

    def _policy_for(self, members: int) -> EpisodePolicy:
        policy = EpisodePolicy.for_room(members) if self.policy is None else self.policy
        policy = policy.sized_for(members)
        return policy.replace(self.policy_changes) if self.policy_changes else policy


def _decision(room: Room, outcome: HiveStep) -> Decision:
    assert outcome.step != "speak"
    if outcome.topic is None:
        return Decision(None, outcome.step)
    options = {topic: option for option, topic in topics_of(room.candidates).items()}
    if outcome.topic not in options:
        return Decision(None, "unparsed")
    return Decision(options[outcome.topic], outcome.step)
