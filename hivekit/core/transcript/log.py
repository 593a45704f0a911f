"""The port through which a log is read, and the one way that every reader walks it."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import Protocol

from hivekit.core.errors import Fault
from hivekit.core.transcript.rows import LogMessage
from hivekit.core.values import Value

PAGE_SIZE = 512
SCAN_LIMIT = 2048
"""The most rows that one reader looks at, other desks' rows included."""


class SessionPage(Value):
    """Rows of any desk, newest first."""

    messages: tuple[LogMessage, ...]
    next_before: int | None = None
    """Where to read next. Only None ends the log: a short page does not."""


class SessionLog(Protocol):
    """An append-only log, read from its newest end."""

    def read_before(self, before: int | None, limit: int) -> SessionPage:
        """At most ``limit`` rows below ``before`` (None: from the end), newest first."""
        ...


class MemoryLog:
    """A :class:`SessionLog` over rows that are already in hand."""

    def __init__(self, rows: Iterable[LogMessage] = ()) -> None:
        self.rows = sorted(rows, key=attrgetter("sequence"))

    def read_before(self, before: int | None, limit: int) -> SessionPage:
        """At most ``limit`` rows below ``before`` (None: from the end), newest first."""
        end = len(self.rows)
        if before is not None:
            end = bisect_left(self.rows, before, key=attrgetter("sequence"))
        start = max(0, end - limit)
        page = self.rows[start:end]
        cursor = page[0].sequence if page and start else None
        return SessionPage(messages=tuple(reversed(page)), next_before=cursor)


class PageError(Fault):
    """A log failed, or broke the paging contract."""


class Read(PageError):
    """The log raised. Its own error is the cause."""

    template = "The log could not be read: {reason}"
    reason: str


class PageTooLarge(PageError):
    """A page held more rows than were asked for."""

    template = "The log gave {actual} rows when asked for {requested}. Respect the limit."
    requested: int
    actual: int


class EmptyPageCursor(PageError):
    """A page had no rows and yet did not end the log."""

    template = "The log gave no rows but the cursor {next_before}. End the log with None."
    next_before: int


class DuplicateSequence(PageError):
    """One walk met a row twice."""

    template = "The log gave row {sequence} twice. Sequences must be unique."
    sequence: int


class PageOutOfRange(PageError):
    """A row was not below the bound of its read."""

    template = "The log gave row {sequence} when asked for rows below {before}."
    sequence: int
    before: int


class PageNotDescending(PageError):
    """A page was not newest first."""

    template = "The log gave row {next} after row {previous}. Pages must be newest first."
    previous: int
    next: int


class CursorDidNotAdvance(PageError):
    """Following the cursor would read the same rows for ever."""

    template = "The log's cursor {next_before} is not below the bound {before} that it was given."
    before: int
    next_before: int


class CursorAfterOldest(PageError):
    """Following the cursor would read part of the page again."""

    template = "The log's cursor {next_before} is above its page's oldest row, {oldest}."
    next_before: int
    oldest: int


class Walk:
    """A log's rows, newest first. Each page is checked whole before any of it is used."""

    def __init__(
        self,
        log: SessionLog,
        before: int | None,
        budget: int = SCAN_LIMIT,
        *,
        page_size: int = PAGE_SIZE,
    ) -> None:
        self._log = log
        self._before = before
        self._budget = budget
        self._page_size = page_size
        self._met: set[int] = set()
        self.log_ended = False

    @property
    def scanned(self) -> int:
        """How many rows have been read."""
        return len(self._met)

    @property
    def budget_spent(self) -> bool:
        """Whether the walk may read no more."""
        return self.scanned >= self._budget

    def __iter__(self) -> Iterator[LogMessage]:
        while not (self.log_ended or self.budget_spent):
            page = self._read(min(self._page_size, self._budget - self.scanned))
            self._before = page.next_before
            self.log_ended = page.next_before is None
            yield from page.messages

    def _read(self, limit: int) -> SessionPage:
        try:
            page = self._log.read_before(self._before, limit)
        except Exception as error:
            raise Read(reason=f"{type(error).__name__}: {error}") from error
        if not isinstance(page, SessionPage):
            raise Read(reason=f"read_before gave a {type(page).__name__}, not a SessionPage.")
        if len(page.messages) > limit:
            raise PageTooLarge(requested=limit, actual=len(page.messages))
        self._check_rows(page)
        self._check_cursor(page)
        return page

    def _check_rows(self, page: SessionPage) -> None:
        previous = None
        for row in page.messages:
            sequence = row.sequence
            if sequence in self._met:
                raise DuplicateSequence(sequence=sequence)
            if self._before is not None and sequence >= self._before:
                raise PageOutOfRange(sequence=sequence, before=self._before)
            if previous is not None and sequence >= previous:
                raise PageNotDescending(previous=previous, next=sequence)
            self._met.add(sequence)
            previous = sequence

    def _check_cursor(self, page: SessionPage) -> None:
        cursor = page.next_before
        if cursor is None:
            return
        if not page.messages:
            raise EmptyPageCursor(next_before=cursor)
        if self._before is not None and cursor >= self._before:
            raise CursorDidNotAdvance(before=self._before, next_before=cursor)
        if cursor > (oldest := page.messages[-1].sequence):
            raise CursorAfterOldest(next_before=cursor, oldest=oldest)
