"""A conversation as one viewer is shown it: a digest, threads, pins and the recent rows."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from hivekit.core.transcript import (
    THREAD_INDEX_LIMIT,
    THREAD_INDEX_SCAN,
    ChannelDigest,
    Conversation,
    Pin,
    SessionLog,
    SessionMessage,
    SessionQuery,
    ThreadLine,
    Viewer,
    apply_digest,
    project_session,
    read_thread_index,
)
from hivekit.host.transcript import Transcript

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True)
class Projection:
    """What a viewer would be given of a conversation, on starting afresh."""

    conversation: Conversation
    viewer: Viewer
    before: int | None
    """Only rows below this one were read. None read to the end."""
    digest: ChannelDigest | None
    threads: tuple[ThreadLine, ...]
    """The liveliest threads that have replies."""
    pins: tuple[Pin, ...]
    messages: tuple[SessionMessage, ...]
    """The rows after the digest, oldest first, with a stub for each aside closed to the viewer."""
    workspace: Any = field(compare=False)
    """The ``Workspace`` that it was taken from."""

    def to_frame(self) -> "pd.DataFrame":
        """The messages, with a transcript's columns."""
        return Transcript(self.messages).to_frame()

    def __repr__(self) -> str:
        viewer = getattr(self.viewer, "id", "operator")
        stubs = sum(message.elided is not None for message in self.messages)
        return (
            f"<Projection of {self.conversation.desk_id!r} for {viewer}: "
            f"{len(self.messages) - stubs} rows, {stubs} stubs, {len(self.pins)} pins>"
        )


def recent_rows(
    log: SessionLog, query: SessionQuery, before: int, digest: ChannelDigest | None
) -> tuple[SessionMessage, ...]:
    """The query's window or, after a digest, every row that it does not cover."""
    window = before - 1 - digest.through if digest else 0
    wide = query.model_copy(update={"before": before, "window": max(query.window, window)})
    return apply_digest(digest, project_session(log, wide)).messages


def answered_threads(
    log: SessionLog, conversation: Conversation, viewer: Viewer, before: int
) -> tuple[ThreadLine, ...]:
    """The thread index without unanswered roots, which would only repeat the newest rows."""
    lines = read_thread_index(log, conversation, viewer, THREAD_INDEX_SCAN, before)
    return tuple(line for line in lines if line.replies)[:THREAD_INDEX_LIMIT]
