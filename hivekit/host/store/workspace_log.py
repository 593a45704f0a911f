"""The part of a log that one desk or thread holds."""

from typing import NamedTuple

from hivekit.core.transcript import Conversation, LogMessage, SessionPage, read_directives
from hivekit.host.store.database import Database
from hivekit.host.store.log import StoredLog

_AT_GENERAL = "lower(coalesce(chat_id, '')) IN ('', 'main', 'general')"


class Unfolded(NamedTuple):
    first: int | None
    chars: int


class ConversationLog(StoredLog):
    """A ``SessionLog`` of one conversation, so that no other's rows count against a scan limit."""

    def __init__(self, database: Database, name: str, conversation: Conversation) -> None:
        super().__init__(database, name)
        self._within = _AT_GENERAL
        self._place: tuple[str | int, ...] = ()
        if not conversation.is_general:
            self._within = "chat_id IN (?, ?)"
            self._place = (conversation.desk_id, conversation.desk_name)
        if (root := conversation.thread_root) is not None:
            self._within += " AND sequence >= ? AND ? IN (sequence, parent)"
            self._place += (root, root)

    def read_before(self, before: int | None, limit: int) -> SessionPage:
        """At most ``limit`` of its rows below ``before`` (None: from the end), newest first."""
        bound = self.head() + 1 if before is None else before
        rows = self._held("sequence < ? ORDER BY sequence DESC LIMIT ?", bound, max(limit, 0))
        is_full = bool(rows) and len(rows) == limit
        return SessionPage(messages=tuple(rows), next_before=rows[-1].sequence if is_full else None)

    def pin_rows(self, before: int) -> list[LogMessage]:
        """The rows below ``before`` that may pin or unpin, however old, and those they name."""
        markers = self._held(
            "sequence IN (SELECT sequence FROM messages WHERE log = ? AND sequence < ?"
            " AND (instr(content, '!pin') OR instr(content, '!unpin')) ORDER BY sequence)",
            self.name,
            before,
        )
        named = {
            directive.target
            for row in markers
            for directive in read_directives(row.content, row.author, row.sequence)
            if directive.target < before
        }
        older = "sequence IN (SELECT value FROM json_each(?))"
        return [*markers, *self._held(older, str(sorted(named)))] if named else markers

    def sequences(self) -> list[int]:
        """Those of its rows, oldest first."""
        sql = f"SELECT sequence FROM messages WHERE log = ? AND {self._within} ORDER BY sequence"
        return [sequence for (sequence,) in self._database.query(sql, (self.name, *self._place))]

    def between(self, after: int, before: int) -> Unfolded:
        """Its first row between the bounds, and the length of those that the whole desk reads."""
        ((first, chars),) = self._database.query(
            "SELECT min(sequence), total(iif(aside IS NULL, length(content), 0)) FROM messages"
            f" WHERE log = ? AND {self._within} AND sequence > ? AND sequence < ?",
            (self.name, *self._place, after, before),
        )
        return Unfolded(first, int(chars))

    def _held(self, condition: str, *parameters: object) -> list[LogMessage]:
        return self.select(f"{self._within} AND {condition}", *self._place, *parameters)
