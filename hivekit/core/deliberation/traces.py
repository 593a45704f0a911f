"""Traces: the marker lines through which a message moves a deliberation.

A marker line reads ``!kind [#topic] [>target] [^cite ...] [prose]``.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, TypeGuard

from hivekit.core.masking import marker_lines
from hivekit.core.transcript import LogMessage, SessionAuthor, SessionMessage
from hivekit.core.values import Value

TraceKind = Literal[
    "commit", "propose", "refute", "object", "evidence", "support", "question", "defer"
]

IMPORTANCE: dict[str, int] = {
    "commit": 1000,  # record the decision
    "propose": 900,  # table an option, and back it
    "refute": 850,  # argue a cited fact against an option
    "object": 800,  # strike the backing given in the target row
    "evidence": 600,  # state a fact
    "support": 500,  # back an option
    "question": 300,  # ask
    "defer": 200,  # disclaim a topic
}
TRACE_CAP = 16
"""The most traces that one message can leave."""

_ROW_NUMBER = re.compile(r"\+?0*([0-9]{1,20})")


class Trace(Value):
    """One marker line."""

    sequence: int
    """The row that holds it."""
    author: SessionAuthor
    kind: TraceKind
    topic: str | None = None
    target: int | None = None
    cites: tuple[int, ...] = ()
    text: str = ""
    """The whole line, from its ``!``."""
    offset: int = 0
    """Where the ``!`` is in the row, in UTF-8 bytes."""

    @property
    def grounded(self) -> bool:
        """Whether it cites a row. Nothing checks that the row exists or is relevant."""
        return bool(self.cites)

    @property
    def agent_id(self) -> str | None:
        """The author's id if it is an agent, else None."""
        author = self.author
        return author.id if author.type == "agent" else None


def parse(
    body: str, author: SessionAuthor, sequence: int, supplied: Iterable[Trace] | None = None
) -> list[Trace]:
    """The first 16 traces of a message. A line that is malformed, or inside code, leaves none.

    ``supplied`` can only select among the parsed traces, by offset and kind.

    >>> parse("!support #oak ^1 It lasts.", bo, 2)[0].cites
    (1,)
    """
    selected = None if supplied is None else {(trace.offset, trace.kind) for trace in supplied}
    traces = []
    for offset, text in marker_lines(body):
        trace = (_short_trace if len(text) < 100 else _trace)(text, offset, author, sequence)
        if trace and (selected is None or (offset, trace.kind) in selected):
            traces.append(trace)
            if len(traces) == TRACE_CAP:
                break
    return traces


def read(rows: Iterable[SessionMessage | LogMessage]) -> list[Trace]:
    """The traces of the rows said to the desk, in order. An aside leaves none.

    >>> [trace.kind for trace in read(rows)]
    ['propose', 'support']
    """
    return in_order(
        trace
        for row in rows
        if row.audience.kind == "desk"
        for trace in parse(row.content, row.author, row.sequence)
    )


def in_order(traces: Iterable[Trace]) -> list[Trace]:
    """Sorted by row and offset, keeping the first at each place."""
    by_place: dict[tuple[int, int], Trace] = {}
    for trace in traces:
        by_place.setdefault((trace.sequence, trace.offset), trace)
    return [by_place[place] for place in sorted(by_place)]


def _trace(text: str, offset: int, author: SessionAuthor, sequence: int) -> Trace | None:
    kind, *words = text[1:].split() or [""]
    if not _is_kind(kind):
        return None
    topic = target = None
    cites: dict[int, None] = {}
    for word in words:
        sigil = word[0]
        if sigil == "#":
            topic = topic or word[1:] or None
        elif sigil == ">" and target is None:
            target = _row_number(word[1:])
        elif sigil == "^" and (row := _row_number(word[1:])) is not None:
            cites[row] = None
    if (kind in ("refute", "defer") and not topic) or (kind == "refute" and not cites):
        return None
    return Trace(
        sequence=sequence,
        author=author,
        kind=kind,
        topic=topic,
        target=target,
        cites=tuple(cites),
        text=text,
        offset=offset,
    )


# Members who follow a rule write the same few lines in room after room.
_short_trace = lru_cache(maxsize=4096)(_trace)


def _is_kind(word: str) -> TypeGuard[TraceKind]:
    return word in IMPORTANCE


def _row_number(text: str) -> int | None:
    number = _ROW_NUMBER.fullmatch(text)
    return row if number and (row := int(number[1])) < 2**64 else None
