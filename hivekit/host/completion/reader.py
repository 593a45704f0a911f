"""Reading one desk's rows as each seat may."""

import sys
from collections.abc import Iterable, Iterator
from itertools import islice, takewhile

from hivekit.core.completion import ChannelView
from hivekit.core.completion.tool_definitions import READ_LIMIT
from hivekit.core.transcript import (
    SESSION_WINDOW,
    AgentViewer,
    Conversation,
    LogMessage,
    SessionLog,
    SessionMessage,
    SessionQuery,
    project_session,
    render_message,
)
from hivekit.core.transcript.log import Walk

_PAGE = 32
_ELSEWHERE_WINDOW = 10


class DeskReader:
    """A desk's rows, each read from the log once. What a seat may not read is left out whole."""

    def __init__(self, log: SessionLog, desk: Conversation, opened_at: int) -> None:
        self._log = log
        self._desk = desk
        earlier = islice(filter(desk.in_desk, Walk(log, opened_at)), SESSION_WINDOW)
        self._rows = {row.sequence: row for row in reversed(list(earlier))}
        self.latest = opened_at - 1

    def catch_up(self) -> int:
        """Read what was appended since the last call, and give the newest sequence."""
        walk = Walk(self._log, None, sys.maxsize, page_size=_PAGE)
        fresh = list(takewhile(lambda row: row.sequence > self.latest, walk))
        self._rows |= {row.sequence: row for row in reversed(fresh) if self._desk.in_desk(row)}
        self.latest = fresh[0].sequence if fresh else self.latest
        return self.latest

    def text(self, sequence: int | None) -> str:
        """The content of one of the desk's rows."""
        return self._rows[sequence].content if sequence in self._rows else ""

    def channel(
        self, seat: str, thread: int | None, since: int | None = None
    ) -> list[SessionMessage]:
        """The rows of the desk itself, or of one thread with its root, after ``since``."""
        rows = (row for row in self._rows.values() if since is None or row.sequence > since)
        return self._readable(seat, (row for row in rows if _in_channel(row, thread)))

    def history(self, seat: str, thread: int | None, since: int | None) -> list[SessionMessage]:
        """The newest rows that the seat has seen before.

        On the desk they take in the seat's own conversations, because a brief shows a concluded
        one only once and the turn that it was shown in may have parked or failed.
        """
        if since is None:
            return []
        seen = (row for row in self._newest_first() if row.sequence <= since)
        rows = (row for row in seen if thread is None or _in_channel(row, thread))
        return self._readable(seat, rows, SESSION_WINDOW)[::-1]

    def window(self, seat: str, thread: int | None) -> list[str]:
        """The lines that the ``read`` tool serves."""
        rows = (row for row in self._newest_first() if _in_channel(row, thread))
        return [render_message(row) for row in reversed(self._readable(seat, rows, READ_LIMIT))]

    def elsewhere(self, seat: str, channels: Iterable[Conversation]) -> Iterator[ChannelView]:
        """The newest rows of other channels, leaving out those with nothing to read."""
        for conversation in channels:
            query = SessionQuery(
                conversation=conversation,
                viewer=AgentViewer(id=seat),
                before=self.latest + 1,
                window=_ELSEWHERE_WINDOW,
            )
            if rows := [row for row in project_session(self._log, query) if not row.elided]:
                yield ChannelView(conversation=conversation, rows=tuple(rows))

    def _newest_first(self) -> Iterator[LogMessage]:
        return reversed(self._rows.values())

    def _readable(
        self, seat: str, rows: Iterable[LogMessage], limit: int | None = None
    ) -> list[SessionMessage]:
        viewer = AgentViewer(id=seat)

        def may_read(row: LogMessage) -> bool:
            # A thread is as private as its question, whatever audience a host gave the replies.
            root = row if row.parent is None else self._rows.get(row.parent)
            return root is not None and root.admits(viewer) and row.admits(viewer)

        return [row.as_message() for row in islice(filter(may_read, rows), limit)]


def _in_channel(row: LogMessage, thread: int | None) -> bool:
    return row.parent == thread or row.sequence == thread
