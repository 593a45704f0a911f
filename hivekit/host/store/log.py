"""One append-only log in a store."""

import json
import time
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from hivekit.core.sizes import MAX_MESSAGE_CHARS, check_size
from hivekit.core.transcript import (
    DESK,
    OPERATOR,
    AgentAuthor,
    AsideAudience,
    Audience,
    Conversation,
    LogMessage,
    PersonAuthor,
    SessionAuthor,
    SessionMessage,
    SessionPage,
    SystemAuthor,
)
from hivekit.core.transcript.text import storable
from hivekit.host.store.database import Database

_SELECT = (
    "SELECT sequence, chat_id, parent, author_type, author_id, author_label, aside, content"
    " FROM messages WHERE log = ?"
)
_HEAD_AND_KEY = (
    "SELECT (SELECT max(sequence) FROM messages WHERE log = ?),"
    " (SELECT sequence FROM messages WHERE log = ? AND key = ?)"
)
_INSERT = "INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_LARGEST_INTEGER = 2**63 - 1


class StoredLog:
    """A ``SessionLog`` whose rows are numbered from 1, whatever else the store holds."""

    def __init__(self, database: Database, name: str) -> None:
        self._database = database
        self.name = name

    def append(
        self,
        author: SessionAuthor,
        content: str,
        *,
        chat_id: str | None = None,
        parent: int | None = None,
        audience: Audience = DESK,
        key: str | None = None,
        run: str | None = None,
    ) -> LogMessage:
        """Add a row. If ``key`` was used before, add nothing and give the row that has it."""
        content = _checked(content)
        with self._database.transaction() as db:
            ((head, original),) = db.execute(_HEAD_AND_KEY, (self.name, self.name, key))
            if original is not None:
                return self.select("sequence = ?", original)[0]
            row = LogMessage(
                sequence=(head or 0) + 1,
                chat_id=chat_id,
                parent=parent,
                author=author,
                content=content,
                audience=audience,
            )
            place = (self.name, row.sequence, run, key, row.chat_id, row.parent)
            aside = json.dumps(row.audience.members) if row.audience.kind == "aside" else None
            db.execute(_INSERT, (*place, *_author_columns(row.author), aside, content, time.time()))
        return row

    def extend(
        self, said: Iterable[tuple[SessionAuthor, str]], to: Conversation | None, *, run: str
    ) -> list[SessionMessage]:
        """Add a round's rows at once, with no keys, for everyone in a conversation to read."""
        place = (run, None, to and to.desk_id, to and to.thread_root)
        with self._database.transaction() as db:
            rows = [
                SessionMessage(sequence=at, author=author, content=_checked(text), audience=DESK)
                for at, (author, text) in enumerate(said, self.head() + 1)
            ]
            now = time.time()
            columns = [
                (self.name, r.sequence, *place, *_author_columns(r.author), None, r.content, now)
                for r in rows
            ]
            db.executemany(_INSERT, columns)
        return rows

    def read_before(self, before: int | None, limit: int) -> SessionPage:
        """At most ``limit`` rows below ``before`` (None: from the end), newest first."""
        bound = _LARGEST_INTEGER if before is None else min(before, _LARGEST_INTEGER)
        rows = self.select("sequence < ? ORDER BY sequence DESC LIMIT ?", bound, max(limit, 0))
        # Sequences have no gaps here, so older rows exist unless the page reached the first.
        more = bool(rows) and rows[-1].sequence > 1
        return SessionPage(messages=tuple(rows), next_before=rows[-1].sequence if more else None)

    def read_after(self, sequence: int = 0, through: int | None = None) -> list[LogMessage]:
        """Every row above ``sequence``, up to and including ``through``, oldest first."""
        last = _LARGEST_INTEGER if through is None else through
        return self.select("sequence > ? AND sequence <= ? ORDER BY sequence", sequence, last)

    def get(self, sequence: int) -> LogMessage | None:
        """The row with this sequence, if there is one."""
        return next(iter(self.select("sequence = ?", min(sequence, _LARGEST_INTEGER))), None)

    def head(self) -> int:
        """The newest row's sequence, or 0 for an empty log."""
        sql = "SELECT max(sequence) FROM messages WHERE log = ?"
        return self._database.query(sql, (self.name,))[0][0] or 0

    def select(self, condition: str, *parameters: Any) -> list[LogMessage]:
        """The rows that meet an SQL condition. For the store's own modules."""
        found = self._database.query(f"{_SELECT} AND {condition}", (self.name, *parameters))
        return [
            LogMessage(
                sequence=sequence,
                chat_id=chat_id,
                parent=parent,
                author=_author(*author),
                content=content,
                audience=DESK if aside is None else AsideAudience(members=json.loads(aside)),
            )
            for sequence, chat_id, parent, *author, aside, content in found
        ]

    def __repr__(self) -> str:
        return f"<StoredLog {self.name!r} in {self._database!r}>"


def _checked(content: str) -> str:
    check_size("A message's length", len(content), MAX_MESSAGE_CHARS, "Split or shorten it.")
    return storable(content)


def _author_columns(author: SessionAuthor) -> tuple[str, str | None, str | None]:
    if author.type == "operator":
        return author.type, None, None
    return author.type, author.kind if author.type == "system" else author.id, author.label


@lru_cache(maxsize=4096)
def _author(author_type: str, author_id: str, label: str) -> SessionAuthor:
    match author_type:
        case "agent":
            return AgentAuthor(id=author_id, label=label)
        case "person":
            return PersonAuthor(id=author_id, label=label)
        case "system":
            return SystemAuthor(kind=author_id, label=label)
    return OPERATOR
