"""The pinboard: rows that a desk keeps in view with ``!pin``, and lets go with ``!unpin``."""

import re
from collections.abc import Iterable
from itertools import islice
from operator import attrgetter
from typing import Literal

from hivekit.core.masking import marker_lines
from hivekit.core.transcript.conversation import Conversation
from hivekit.core.transcript.identity import SessionAuthor, Viewer
from hivekit.core.transcript.log import SessionLog, Walk
from hivekit.core.transcript.rows import LogMessage
from hivekit.core.transcript.text import clip
from hivekit.core.values import Value

PIN_LIMIT = 12
PIN_MARKER_CAP = 8
_EXCERPT_CHARS = 120
_TARGET = re.compile(r"\^[0-9]{1,100}")  # bounded, because int() refuses very long numbers


class PinDirective(Value):
    """One ``!pin`` or ``!unpin`` marker."""

    sequence: int
    """The row that holds the marker."""
    target: int
    author: SessionAuthor
    action: Literal["pin", "unpin"]
    label: str | None = None
    note: str | None = None


class Pin(Value):
    """A row on the pinboard."""

    sequence: int
    """The pinned row."""
    pinned_at: int
    """The row that pinned it."""
    pinned_by: SessionAuthor
    label: str | None = None
    note: str | None = None
    excerpt: str | None = None
    """The start of the pinned row, unless it is blank or was not among the rows read."""


def read_directives(body: str, author: SessionAuthor, sequence: int) -> list[PinDirective]:
    """The first ``PIN_MARKER_CAP`` valid markers that start a line of ``body`` outside code.

    The forms are ``!pin [^N] [#label] [note]``, which pins its own row if it names none, and
    ``!unpin ^N``.

    >>> read_directives("!unpin ^1", ana, 4)[0].action
    'unpin'
    """
    parsed = (_parse(line, author, sequence) for _, line in marker_lines(body))
    return list(islice(filter(None, parsed), PIN_MARKER_CAP))


def _parse(line: str, author: SessionAuthor, sequence: int) -> PinDirective | None:
    verb, *words = line.split()
    if verb not in ("!pin", "!unpin"):
        return None
    target = label = None
    while words:
        if target is None and _TARGET.fullmatch(words[0]):
            target = int(words.pop(0)[1:])
        elif label is None and words[0].startswith("#") and words[0] != "#":
            label = words.pop(0)[1:]
        else:
            break
    if verb == "!unpin":
        if target is None:
            return None
        return PinDirective(sequence=sequence, target=target, author=author, action="unpin")
    return PinDirective(
        sequence=sequence,
        target=sequence if target is None else target,
        author=author,
        action="pin",
        label=label,
        note=" ".join(words) or None,
    )


def fold_pins(rows: Iterable[LogMessage], viewer: Viewer, limit: int = PIN_LIMIT) -> list[Pin]:
    """The pins that stand after ``rows``, latest marker first.

    Pinning again replaces the entry, and anyone may unpin. Markers in rows closed to ``viewer``
    are not applied, and pins of such rows are not shown.

    >>> fold_pins([question, reply], cy)[0].excerpt
    'Oak or elm?'
    """
    by_sequence = {row.sequence: row for row in sorted(rows, key=attrgetter("sequence"))}
    standing: dict[int, PinDirective] = {}
    for row in by_sequence.values():
        if row.admits(viewer):
            for directive in read_directives(row.content, row.author, row.sequence):
                standing.pop(directive.target, None)
                if directive.action == "pin":
                    standing[directive.target] = directive
    pinned = ((marker, by_sequence.get(marker.target)) for marker in reversed(standing.values()))
    pins = (_pin(marker, row) for marker, row in pinned if row is None or row.admits(viewer))
    return list(islice(pins, limit))


def _pin(marker: PinDirective, target: LogMessage | None) -> Pin:
    return Pin(
        sequence=marker.target,
        pinned_at=marker.sequence,
        pinned_by=marker.author,
        label=marker.label,
        note=marker.note,
        excerpt=None if target is None or target.is_blank else clip(target.content, _EXCERPT_CHARS),
    )


def read_pinboard(
    log: SessionLog,
    conversation: Conversation,
    viewer: Viewer,
    limit: int = PIN_LIMIT,
    before: int | None = None,
) -> list[Pin]:
    """The pins of a whole desk, replies included, or of one thread. A limit of 0 reads nothing.

    Only the log's last ``SCAN_LIMIT`` rows are read, so an older pin drops off the board.

    >>> read_pinboard(log, lab, cy)[0].label
    'wood'
    """
    if limit == 0:
        return []
    return fold_pins(filter(conversation.holds, Walk(log, before)), viewer, limit)
