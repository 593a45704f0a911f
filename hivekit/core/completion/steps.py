"""What passes between the Conductor and its host: the door, turns, notes and commits."""

from typing import Annotated, Literal

from pydantic import Field

from hivekit.core.completion.events import Event
from hivekit.core.completion.state import State
from hivekit.core.completion.utterances import Utterance
from hivekit.core.values import Value


class Door(Value):
    """How an episode opens."""

    chat: str
    """The desk's id."""
    desk_name: str
    members: tuple[str, ...]
    starters: tuple[str, ...]
    """The members who hold the task at first."""
    opened_at: int
    """The task's row, which the host has already appended."""


class DeskChannel(Value):
    """The desk itself."""

    kind: Literal["desk"] = "desk"


class ThreadChannel(Value):
    """The conversation under the question in row ``root``."""

    kind: Literal["thread"] = "thread"
    root: int
    others: tuple[str, ...]
    """The asker, then the fellow askees."""
    opened_it: bool = False


Channel = Annotated[DeskChannel | ThreadChannel, Field(discriminator="kind")]


class Turn(Value):
    """A turn that the Conductor proposes."""

    seat: str
    channel: Channel = Field(default_factory=DeskChannel)
    since: int | None = None
    """The newest row of this channel that the seat has seen."""

    @property
    def thread(self) -> int | None:
        """The conversation's root, or None on the desk."""
        return self.channel.root if isinstance(self.channel, ThreadChannel) else None


class Note(State):
    """A row for the host to append: the desk's own word to one seat."""

    step: Literal["note"] = "note"
    kind: Literal["nudge", "answer_due", "awaiting", "undelivered", "handoff", "unplaced"]
    body: str
    thread: int | None = None
    only_for: str
    key: str = ""
    """The same on every replay, so that the host appends the row once."""


class Commit(State):
    """A seat's row for the host to append. Report its sequence with ``committed``."""

    step: Literal["commit"] = "commit"
    author: str
    utterance: Utterance
    thread: int | None = None
    only_for: tuple[str, ...] = ()
    """Who may read it beside its author. Empty: the whole desk."""
    conversation: int | None = None
    """The root of the conversation that it was said in, was lifted from, or concludes."""
    purpose: Literal["thread", "desk", "conclusion", "discharge"]
    key: str = ""
    """The same on every replay, so that the host appends the row once."""


Step = Note | Commit | Event


class Report(Value):
    """The counts of an episode so far."""

    turns: int
    waves: int
    discharged: int
    """Broadcasts that were over budget."""
    conversations: int
    """Concluded conversations."""
    settled: int
    """Closed desk assignments, with those of the members who did not start."""
    parked: tuple[str, ...]
