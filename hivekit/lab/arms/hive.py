"""Deciding a room by deliberation."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

from pydantic import Field, SerializeAsAny, field_validator

from hivekit.core.deliberation import EpisodePolicy, HiveStep, lint_policy
from hivekit.core.errors import suggest
from hivekit.lab.arms.base import Arm, Decision, Decisions, SearchSpace
from hivekit.lab.arms.live import deliberate_live
from hivekit.lab.compiled.coverage import why_not_compiled
from hivekit.lab.participants import Advocate, Participant, Sharer
from hivekit.lab.participants.play import ParticipantSeat, keeps_reference_rules, play, task_of
from hivekit.lab.participants.seating import seat_members, topics_of
from hivekit.lab.rooms import Chunk, RecordedRooms, Room, Rooms

if TYPE_CHECKING:
    from hivekit.host.episode import Episode

_BUILT_IN: dict[str, type[Participant]] = {"advocate": Advocate, "sharer": Sharer}
_FATAL = ("quorum_above_room", "budget_below_blind_round")
"""The findings under which no room can be decided."""


class Hive(Arm):
    """An episode among the room's members, at one call a turn.

    Only an episode that converges is a decision: a deadlock or a spent budget counts as wrong.
    With no policy, a sweep or :meth:`replace` changes the one that is sized to the rooms. So does
    a dict in place of the policy, as it does for an episode.
    """

    fast_engine: ClassVar[str] = "compiled"

    policy: EpisodePolicy | None = None
    """The rules of the episode. None: ``EpisodePolicy.for_room`` of the rooms that it runs on."""
    participant: SerializeAsAny[Participant] = Field(default_factory=Advocate)
    """How simulated and recorded members behave. ``"advocate"`` and ``"sharer"`` will do."""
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

    def prepare(self, rooms: Rooms) -> Self:
        policy = self._policy_for(len(rooms.members))
        return self.model_copy(update={"policy": policy, "policy_changes": {}})

    def decide(self, room: Room) -> Decision:
        policy = self._policy_for(len(room.members))
        if room.kind == "live":
            return deliberate_live(room, policy)
        return _decision(room, play(room, seat_members(room, policy), self.participant, policy))

    def explain(self, room: Room) -> "Episode":
        """The room's episode in full, with the rows that :meth:`decide` went through."""
        from hivekit.host.episode import Episode

        policy = self._policy_for(len(room.members))
        if room.kind == "live":
            return cast(Episode, deliberate_live(room, policy).episode)
        seats = {
            name: ParticipantSeat(self.participant, member, keeps_reference_rules(room))
            for name, member in seat_members(room, policy).items()
        }
        episode = Episode(task_of(room), seats, policy=policy)
        episode.run()
        return episode

    def why_readable(self, rooms: Rooms) -> str | None:
        return why_not_compiled(self._policy_for(len(rooms.members)), self.participant)

    def decide_chunk(self, chunk: Chunk) -> Decisions:
        from hivekit.lab.compiled.kernel import decide_compiled

        return decide_compiled(chunk, self._policy_for(len(chunk.members)), self.participant)

    def notes(self, rooms: Rooms) -> list[str]:
        size = len(rooms.members)
        counts = rooms.kind != "simulated"
        findings = lint_policy(self._policy_for(size), size, last_commit_counts=counts)
        notes = [str(finding) for finding in findings if finding.code in _FATAL]
        if not isinstance(rooms, RecordedRooms):
            return notes
        notes += [
            "In a Hive on recorded rooms the first answers are real, and every later change of "
            f"mind follows the rule of {type(self.participant).__name__}, at gap "
            f"{rooms.gap}. No model saw another's answer."
        ]
        if type(self.participant) is Sharer and not rooms.has_probabilities:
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

    def _policy_for(self, members: int) -> EpisodePolicy:
        policy = EpisodePolicy.for_room(members) if self.policy is None else self.policy
        policy = policy.sized_for(members)
        return policy.replace(self.policy_changes) if self.policy_changes else policy


def _decision(room: Room, outcome: HiveStep) -> Decision:
    assert outcome.step != "speak"
    if outcome.topic is None:
        return Decision(None, outcome.step)
    options = {topic: option for option, topic in topics_of(room.options).items()}
    if outcome.topic not in options:
        return Decision(None, "unparsed")
    return Decision(options[outcome.topic], outcome.step)
