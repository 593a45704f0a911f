"""The index of a channel's liveliest threads."""

from collections import defaultdict
from collections.abc import Iterable

from hivekit.core.transcript.conversation import Conversation
from hivekit.core.transcript.identity import Viewer
from hivekit.core.transcript.log import SessionLog, Walk
from hivekit.core.transcript.rows import LogMessage
from hivekit.core.transcript.text import clip
from hivekit.core.values import Value

THREAD_INDEX_LIMIT = 5
THREAD_INDEX_SCAN = 256
_OPENING_CHARS = 60


class ThreadLine(Value):
    """One thread in the index."""

    root: int
    opening: str
    """The start of the root's text."""
    replies: int
    """How many direct replies the viewer can read."""
    latest: int
    """The newest of those replies, or the root."""
    landed: str | None = None
    """Where the thread's work ended up, if the host knows."""


def fold_thread_index(
    rows: Iterable[LogMessage], viewer: Viewer, limit: int = THREAD_INDEX_LIMIT
) -> list[ThreadLine]:
    """A line for each root, answered or not, the latest active first.

    Blank rows and rows closed to ``viewer`` count for nothing.

    >>> fold_thread_index([question, reply], cy)[0].replies
    1
    """
    by_parent = defaultdict(list)
    for row in rows:
        if not row.is_blank and row.admits(viewer):
            by_parent[row.parent].append(row)

    def latest(root: LogMessage) -> int:
        return max(row.sequence for row in (root, *by_parent[root.sequence]))

    return [
        ThreadLine(
            root=root.sequence,
            opening=clip(root.content, _OPENING_CHARS),
            replies=len(by_parent[root.sequence]),
            latest=latest(root),
        )
        for root in sorted(by_parent[None], key=latest, reverse=True)[:limit]
    ]


def read_thread_index(
    log: SessionLog,
    conversation: Conversation,
    viewer: Viewer,
    limit: int = THREAD_INDEX_LIMIT,
    before: int | None = None,
) -> list[ThreadLine]:
    """The index of the threads that began in the log's last ``THREAD_INDEX_SCAN`` rows.

    A thread has no index. For one, or for a limit of 0, nothing is read.

    >>> read_thread_index(log, lab, cy)[0].opening
    'Oak or elm?'
    """
    if limit == 0 or conversation.thread_root is not None:
        return []
    rows = filter(conversation.in_desk, Walk(log, before, THREAD_INDEX_SCAN))
    return fold_thread_index(rows, viewer, limit)
