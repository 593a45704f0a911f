"""Episodes among participants: bare, for many rooms, or as seats of a full episode."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

from hivekit.core.deliberation import (
    Deliberation,
    EpisodePolicy,
    EpisodeState,
    HiveStep,
    SeatView,
)
from hivekit.core.errors import InputError
from hivekit.core.transcript import DESK, GENERAL, OPERATOR, AgentAuthor, SessionMessage
from hivekit.host.seats import RuleSeat, Turn
from hivekit.lab.participants.base import Member, Participant
from hivekit.lab.rooms import Chunk, Room, Rooms

TASK_ROW = 1

_OPENED = EpisodeState.opened(GENERAL, TASK_ROW)


def task_of(room: Room) -> str:
    """The text of an episode's first row."""
    return room.task.strip() or f"Choose the best of: {', '.join(room.candidates)}."


def play(
    room: Room, members: Mapping[str, Member], participant: Participant, policy: EpisodePolicy
) -> HiveStep:
    """Run one episode to its outcome, paying the room for each round and keeping no record."""
    task = SessionMessage(sequence=TASK_ROW, author=OPERATOR, content=task_of(room), audience=DESK)
    episode = Deliberation(members, policy, TASK_ROW, [task])
    state = _OPENED
    while (step := episode.step(state)).step == "speak":
        speakers = [turn.agent_id for turn in step.turns]
        views = [episode.view(turn) for turn in step.turns]
        for name, view in zip(speakers, views, strict=True):
            episode.append(_row(episode.at + 1, name, _reply(participant, members[name], view)))
        room.pay(speakers)
        state = step.next_state
    if step.step == "exhausted" and not keeps_reference_rules(room):
        return episode.decision(state) or step
    return step


def keeps_reference_rules(rooms: Room | Rooms | Chunk) -> bool:
    """Simulated rooms must give the published counts, so they lose a commit on the last turn."""
    return "ratings" in rooms.offers


@dataclass(frozen=True)
class ParticipantSeat(RuleSeat):
    """A member as a seat of :class:`hivekit.Episode`."""

    participant: Participant
    member: Member
    keeps_reference_rules: bool = False

    def under(self, policy: EpisodePolicy) -> Self:
        return replace(self, member=replace(self.member, policy=policy))

    def __call__(self, turn: Turn) -> str:
        view = SeatView(
            messages=turn.messages,
            traces=turn.traces,
            standings=turn.standings,
            phase="commit" if turn.phase == "commit" else "deliberate",
            visibility="blind" if turn.visibility == "blind" else "full",
        )
        return _reply(self.participant, self.member, view)


def _reply(participant: Participant, member: Member, view: SeatView) -> str:
    text: object = participant.reply(member, view)
    if not isinstance(text, str):
        raise InputError(
            f"{type(participant).__name__}.speak returned {text!r}. Return the message as text; "
            "prose with no marker passes the turn."
        )
    return text


@lru_cache(maxsize=4096)
def _row(sequence: int, name: str, content: str) -> SessionMessage:
    """Participants have few things to say, so most rows have been made before."""
    author = AgentAuthor(id=name, label=name)
    return SessionMessage(sequence=sequence, author=author, content=content, audience=DESK)
