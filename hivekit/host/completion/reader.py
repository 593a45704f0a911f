"""Reading one desk's rows as each seat may."""

import sys
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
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

_PAGE = 8
_ELSEWHERE_WINDOW = 10


class _Readable:
    """The rows that one seat may read, oldest first: all of them, and those of each channel."""

    def __init__(self, seat: str) -> None:
        self.viewer = AgentViewer(id=seat)
        self.judged = 0
        """How many of the desk's rows have been sorted in or left out."""
        self.rows: list[SessionMessage] = []
        self.channels: dict[int | None, list[SessionMessage]] = defaultdict(list)


class DeskReader:
    """A desk's rows, each read from the log once. What a seat may not read is left out whole."""

    def __init__(self, log: SessionLog, desk: Conversation, opened_at: int) -> None:
        self._log = log
        self._desk = desk
        self._rows: dict[int, LogMessage] = {}
        self._readable: dict[str, _Readable] = {}
        self._in_order: list[tuple[LogMessage, SessionMessage]] = []
        self._keep(islice(filter(desk.in_desk, Walk(log, opened_at)), SESSION_WINDOW))
        self.latest = opened_at - 1

    def catch_up(self) -> None:
        """Read what was appended since the last call."""
        walk = Walk(self._log, None, sys.maxsize, page_size=_PAGE)
        fresh = list(takewhile(lambda row: row.sequence > self.latest, walk))
        self._keep(filter(self._desk.in_desk, fresh))
        self.latest = fresh[0].sequence if fresh else self.latest

    def text(self, sequence: int | None) -> str:
        """The content of one of the desk's rows."""
        return self._rows[sequence].content if sequence in self._rows else ""

    def channel(
        self, seat: str, thread: int | None, since: int | None = None
    ) -> list[SessionMessage]:
        """The rows of the desk itself, or of one thread with its root, after ``since``."""
        rows = self._read_by(seat).channels[thread]
        return rows[_count_through(rows, since) :]

    def history(self, seat: str, thread: int | None, since: int | None) -> list[SessionMessage]:
        """The newest rows that the seat has seen before.

        On the desk they take in the seat's own conversations, because a brief shows a concluded
        one only once and the turn that it was shown in may have parked or failed.
        """
        readable = self._read_by(seat)
        rows = readable.rows if thread is None else readable.channels[thread]
        seen = _count_through(rows, since)
        return rows[max(0, seen - SESSION_WINDOW) : seen]

    def window(self, seat: str, thread: int | None) -> list[str]:
        """The lines that the ``read`` tool serves."""
        return list(map(render_message, self._read_by(seat).channels[thread][-READ_LIMIT:]))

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

    def _keep(self, newest_first: Iterable[LogMessage]) -> None:
        for row in reversed(list(newest_first)):
            self._rows[row.sequence] = row
            self._in_order.append((row, row.as_message()))

    def _read_by(self, seat: str) -> _Readable:
        if seat not in self._readable:
            self._readable[seat] = _Readable(seat)
        readable = self._readable[seat]
        for row, message in self._in_order[readable.judged :]:
            # A thread is as private as its question, whatever audience a host gave the replies.
            root = row if row.parent is None else self._rows.get(row.parent)
            if root and root.admits(readable.viewer) and row.admits(readable.viewer):
                readable.rows.append(message)
                readable.channels[row.parent].append(message)
                if row.parent is None:
                    readable.channels[row.sequence].append(message)
        readable.judged = len(self._in_order)
        return readable


def _count_through(rows: Sequence[SessionMessage], sequence: int | None) -> int:
    return 0 if sequence is None else bisect_right(rows, sequence, key=lambda row: row.sequence)
