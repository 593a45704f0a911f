"""A conversation's recent history, as one viewer sees it."""

from collections import Counter
from collections.abc import Iterable

from pydantic import Field

from hivekit.core.transcript.conversation import Conversation
from hivekit.core.transcript.identity import Viewer
from hivekit.core.transcript.log import SessionLog, Walk
from hivekit.core.transcript.rows import LogMessage, SessionMessage
from hivekit.core.transcript.stubs import make_stubs
from hivekit.core.values import Value

SESSION_WINDOW = 30


class SessionQuery(Value):
    """Whose history is wanted, of what, and how much."""

    conversation: Conversation
    viewer: Viewer
    before: int | None = None
    """Only rows below this one. None reads from the end."""
    window: int = Field(default=SESSION_WINDOW, ge=0)


def project_session(log: SessionLog, query: SessionQuery) -> list[SessionMessage]:
    """About ``query.window`` rows, oldest first, with no blank ones and with asides stubbed.

    A thread gives its root and direct replies. A channel gives each root with its first reply,
    and all the replies to an aside that the viewing agent is in. A reply whose root is older than
    the window is dropped and not made up for, so the result can be shorter or longer than the
    window. At most ``SCAN_LIMIT`` rows are looked at. A window of 0 reads nothing.

    >>> [row.content for row in project_session(log, SessionQuery(conversation=lab, viewer=cy))]
    ['Oak or elm?', '!pin ^1 #wood', '']
    """
    if query.window == 0:
        return []
    rows = filter(query.conversation.holds, Walk(log, query.before))
    if query.conversation.thread_root is None:
        return _project_channel(rows, query)
    return _project_thread(rows, query)


def _project_thread(
    newest_first: Iterable[LogMessage], query: SessionQuery
) -> list[SessionMessage]:
    held = []
    for row in newest_first:
        if not row.is_blank:
            held.append(row)
        if len(held) == query.window or row.sequence == query.conversation.thread_root:
            break
    held.reverse()
    return make_stubs([row.as_message() for row in held], query.viewer, {}, held)


def _project_channel(
    newest_first: Iterable[LogMessage], query: SessionQuery
) -> list[SessionMessage]:
    recent = _fill_window(newest_first, query)
    roots = {row.sequence: row for row in recent if row.parent is None}
    kept = []
    answered = set()
    for row in recent:
        if row.is_blank:
            continue
        if row.parent is None:
            kept.append(row)
        elif row.parent in roots:
            if row.parent not in answered or _is_confided(roots[row.parent], query.viewer):
                kept.append(row)
            answered.add(row.parent)

    thread_keys = {row.parent: row.parent for row in recent if row.parent is not None}
    thread_keys |= {row.sequence: row.parent for row in kept if row.parent is not None}
    return make_stubs([row.as_message() for row in kept], query.viewer, thread_keys, recent)


def _fill_window(newest_first: Iterable[LogMessage], query: SessionQuery) -> list[LogMessage]:
    """The newest rows, oldest first, down to the one at which a window's worth would be shown."""
    recent = []
    replies: Counter[int] = Counter()
    tally = 0
    for row in newest_first:
        recent.append(row)
        if row.is_blank:
            continue
        if row.parent is not None:
            replies[row.parent] += 1
            tally += replies[row.parent] == 1
        elif _is_confided(row, query.viewer):
            # Its first reply is counted already, and only now is it known that the rest will show.
            tally += max(1, replies[row.sequence])
        else:
            tally += 1
        if tally >= query.window:
            break
    return recent[::-1]


def _is_confided(root: LogMessage, viewer: Viewer) -> bool:
    return root.audience.kind == "aside" and viewer.kind == "agent" and root.admits(viewer)
