"""What hivekit's readers rely on in a log, as tests to run against your own."""

from collections.abc import Sequence

from hivekit.core.transcript import (
    DESK,
    OPERATOR,
    OPERATOR_VIEWER,
    PAGE_SIZE,
    AgentAuthor,
    AgentViewer,
    AsideAudience,
    Audience,
    Conversation,
    LogMessage,
    MemoryLog,
    PersonAuthor,
    SessionAuthor,
    SessionLog,
    SessionQuery,
    SystemAuthor,
    project_session,
)
from hivekit.core.transcript.log import Walk

_ANA = AgentAuthor(id="ana", label="Ana")
_TO_BO = AsideAudience(members=("bo",))


class SessionLogContract:
    """Tests of a ``SessionLog``. Subclass this in a pytest file, and give it your log.

    >>> class TestMyLog(SessionLogContract):
    ...     def make_log(self, rows):
    ...         return hk.core.transcript.MemoryLog(rows)
    """

    def make_log(self, rows: Sequence[LogMessage]) -> SessionLog:
        """A new log that holds exactly ``rows``, which are numbered 1, 2, 3 and so on."""
        raise NotImplementedError("Define make_log(self, rows) to return your SessionLog.")

    def test_an_empty_log_gives_an_empty_last_page(self) -> None:
        page = self.make_log([]).read_before(None, 10)
        _expect("An empty log's rows", list(page.messages), [])
        _expect("An empty log's cursor", page.next_before, None)

    def test_reading_starts_at_the_newest_row(self) -> None:
        page = self.make_log(_plain_rows(5)).read_before(None, 1)
        _expect("The first page of one row", [row.sequence for row in page.messages], [5])

    def test_the_bound_is_exclusive(self) -> None:
        log = self.make_log(_plain_rows(5))
        for before, expected in [(1, []), (4, [3, 2, 1]), (99, [5, 4, 3, 2, 1])]:
            found = [row.sequence for row in Walk(log, before)]
            _expect(f"The rows before {before}", found, expected)

    def test_pages_of_any_size_reach_every_row_once(self) -> None:
        log = self.make_log(_plain_rows(12))
        for limit in (1, 2, 5, 12, 13):
            found = [row.sequence for row in Walk(log, None, page_size=limit)]
            _expect(f"The rows in pages of {limit}", found, list(range(12, 0, -1)))

    def test_a_log_longer_than_a_full_page_is_read_to_its_start(self) -> None:
        walk = Walk(self.make_log(_plain_rows(PAGE_SIZE + 3)), None)
        _expect("The number of rows read", len(list(walk)), PAGE_SIZE + 3)

    def test_reading_changes_nothing(self) -> None:
        log = self.make_log(_plain_rows(5))
        _expect("A second read", list(Walk(log, 5)), list(Walk(log, 5)))

    def test_rows_of_every_desk_come_back_exactly_as_written(self) -> None:
        rows = _varied_rows()
        found = {row.sequence: row for row in Walk(self.make_log(rows), None)}
        for row in rows:
            _expect(f"Row {row.sequence}", found.get(row.sequence), row)

    def test_projections_match_those_of_the_rows_themselves(self) -> None:
        rows = _varied_rows()
        log, lab = self.make_log(rows), Conversation(desk_id="lab", desk_name="Lab")
        for viewer in (OPERATOR_VIEWER, AgentViewer(id="bo"), AgentViewer(id="cy")):
            query = SessionQuery(conversation=lab, viewer=viewer)
            expected = project_session(MemoryLog(rows), query)
            _expect(f"The projection for {viewer!r}", project_session(log, query), expected)


def _expect(what: str, found: object, expected: object) -> None:
    # pytest explains a bare assert only in the files that it collects.
    if found != expected:
        raise AssertionError(f"{what}: expected {expected!r}, found {found!r}.")


def _row(
    sequence: int,
    content: str,
    chat_id: str | None = "lab",
    parent: int | None = None,
    author: SessionAuthor = _ANA,
    audience: Audience = DESK,
) -> LogMessage:
    return LogMessage(
        sequence=sequence,
        chat_id=chat_id,
        parent=parent,
        author=author,
        content=content,
        audience=audience,
    )


def _plain_rows(count: int) -> list[LogMessage]:
    return [_row(sequence, f"row {sequence}") for sequence in range(1, count + 1)]


def _varied_rows() -> list[LogMessage]:
    return [
        _row(1, "  Spaces, a tab\tand\r\nline ends stay.\n", author=OPERATOR),
        _row(2, "né 漢字 🐝 'single' \"double\" \\ %s", author=PersonAuthor(id="u1", label="Noor")),
        _row(3, "a reply", parent=1),
        _row(4, "an aside", audience=_TO_BO),
        _row(5, "an aside in a thread", parent=4, audience=_TO_BO),
        _row(6, "an aside to nobody is not public", audience=AsideAudience(members=())),
        _row(7, ""),
        _row(8, "another desk", chat_id="ops", author=SystemAuthor(kind="notice", label="Host")),
        _row(9, "General", chat_id=None),
        _row(10, "007", chat_id="Lab"),
        _row(11, "str.splitlines also breaks at \u2028 and \x85"),
    ]
