"""Episodes among participants: bare, for many rooms, or as seats of a full episode."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from hivekit.core.deliberation import (
    Deliberation,
    EpisodePolicy,
    EpisodeState,
    HiveStep,
    SeatView,
)
from hivekit.core.errors import InputError
from hivekit.core.transcript import DESK, GENERAL, OPERATOR, AgentAuthor, SessionMessage
from hivekit.lab.participants.base import Member, Participant
from hivekit.lab.rooms import Room

if TYPE_CHECKING:
    from hivekit.host.seats import Turn

TASK_ROW = 1

_OPENED = EpisodeState.opened(GENERAL, TASK_ROW)


def task_of(room: Room) -> str:
    """The text of an episode's first row."""
    return room.task.strip() or f"Choose the best of: {', '.join(room.options)}."


def play(
    room: Room, members: Mapping[str, Member], participant: Participant, policy: EpisodePolicy
) -> HiveStep:
    """Run one episode to its outcome, paying the room for each round and keeping no record."""
    task = SessionMessage(sequence=TASK_ROW, author=OPERATOR, content=task_of(room), audience=DESK)
    episode = Deliberation(members, policy, TASK_ROW, [task])
    step = episode.step(_OPENED)
    while step.step == "speak":
        speakers = [turn.agent_id for turn in step.turns]
        views = [episode.view(turn) for turn in step.turns]
        for name, view in zip(speakers, views, strict=True):
            episode.append(
                SessionMessage(
                    sequence=episode.at + 1,
                    author=_author(name),
                    content=_reply(participant, members[name], view),
                    audience=DESK,
                )
            )
        room.pay(speakers)
        step = episode.step(step.next_state)
    return step


def as_seat(participant: Participant, member: Member) -> Callable[["Turn"], str]:
    """The member as a seat of :class:`hivekit.Episode`."""

    def seat(turn: "Turn") -> str:
        view = SeatView(
            messages=turn.messages,
            traces=turn.traces,
            standings=turn.standings,
            phase="commit" if turn.phase == "commit" else "deliberate",
            visibility="blind" if turn.visibility == "blind" else "full",
        )
        return _reply(participant, member, view)

    return seat


def _reply(participant: Participant, member: Member, view: SeatView) -> str:
    text: object = participant.reply(member, view)
    if not isinstance(text, str):
        raise InputError(
            f"{type(participant).__name__}.speak returned {text!r}. Return the message as text; "
            "prose with no marker passes the turn."
        )
    return text


@lru_cache(maxsize=1024)
def _author(name: str) -> AgentAuthor:
    return AgentAuthor(id=name, label=name)
