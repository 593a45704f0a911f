"""What a seat can say for the record. Prose outside these never counts."""

from typing import Annotated, Literal

from pydantic import Field

from hivekit.core.values import Value


class Post(Value):
    """A remark that changes nobody's work."""

    kind: Literal["post"] = "post"
    message: str


class Broadcast(Value):
    """Work handed on to whoever the router picks."""

    kind: Literal["broadcast"] = "broadcast"
    message: str


class CompleteEpisode(Value):
    """A report that the author's work is done. In a conversation, it is the answer."""

    kind: Literal["complete_episode"] = "complete_episode"
    message: str


class Ask(Value):
    """A question. The author cannot complete until every recipient has answered."""

    kind: Literal["ask"] = "ask"
    to: tuple[str, ...]
    message: str


class Dm(Value):
    """A private message. From an askee to its asker, it lifts the hold."""

    kind: Literal["dm"] = "dm"
    to: tuple[str, ...]
    message: str


Utterance = Annotated[Post | Broadcast | CompleteEpisode | Ask | Dm, Field(discriminator="kind")]


class CommittedUtterance(Value):
    """An utterance that the host has appended to its log."""

    author_id: str
    sequence: int
    utterance: Utterance
