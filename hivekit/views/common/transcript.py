"""Rows of a log, as every view draws them."""

import re
from collections.abc import Collection, Iterable, Mapping

from markupsafe import Markup

from hivekit.core.transcript import AsideAudience, LogMessage, SessionMessage, author_name
from hivekit.views.common import html
from hivekit.views.common.palette import GREY, colour

_SHOWN_CHARS = 1200
_MARKER = re.compile(r"(?<!\S)(![a-z]+|#\S+|[>^]\d+|@#?\w+)(?![^\s,.;:?!])")


def messages_html(
    rows: Iterable[SessionMessage | LogMessage],
    *,
    seats: Iterable[str] = (),
    marked: Collection[int] = (),
    tags: Mapping[int, object] | None = None,
) -> Markup:
    """Rows in order, each edged in its author's colour by place in ``seats``.

    ``marked`` sequences are highlighted, and ``tags`` adds to a row's first line by sequence.
    """
    colours = {seat: colour(place) for place, seat in enumerate(seats)}
    drawn = [
        _row(row, colours, row.sequence in marked, (tags or {}).get(row.sequence)) for row in rows
    ]
    return html.join(*drawn) if drawn else html.block("hk-muted", "No messages.")


def message_html(
    label: object, content: Markup, *, edge: str = GREY, marked: bool = False, reply: bool = False
) -> Markup:
    """One message under its label, for records that are not rows of a log."""
    classes = "hk-message" + " hk-marked" * marked + " hk-reply" * reply
    frame = Markup('<div class="{}" style="border-left-color:{}"><div>{}</div>{}</div>')
    return frame.format(classes, edge, label, content)


def content_html(content: str) -> Markup:
    """A message's text with its markers, citations and mentions picked out. Long text folds."""
    head = html.text(_with_markers(content[:_SHOWN_CHARS]))
    if rest := content[_SHOWN_CHARS:]:
        return html.join(head, html.folded(f"{len(rest):,} more characters", html.text(rest)))
    return head if content.strip() else html.block("hk-muted", "(empty)")


def _with_markers(content: str) -> Markup:
    marker = Markup('<span class="hk-marker">{}</span>')
    pieces = _MARKER.split(content)
    return html.join(*(marker.format(p) if place % 2 else p for place, p in enumerate(pieces)))


def _row(
    row: SessionMessage | LogMessage, colours: Mapping[str, str], marked: bool, tag: object
) -> Markup:
    author = author_name(row.author)
    parent = row.parent if isinstance(row, LogMessage) else None
    label = [html.muted(row.sequence), Markup("<b>{}</b>").format(author)]
    if parent is not None:
        label.append(html.muted(f"in thread {parent}"))
    if isinstance(row.audience, AsideAudience):
        members = ", ".join(row.audience.members)
        label.append(html.badge(f"aside to {members}" if members else "aside", "warn"))
    return message_html(
        Markup(" ").join([*label, html.join(tag)]),
        _body(row),
        edge=colours.get(author, GREY),
        marked=marked,
        reply=parent is not None,
    )


def _body(row: SessionMessage | LogMessage) -> Markup:
    if isinstance(row, LogMessage) or row.elided is None:
        return content_html(row.content)
    stub = row.elided
    hidden = (
        "1 message" if stub.messages == 1 else f"{stub.messages} messages, through {stub.through}"
    )
    settled = "not settled" if stub.settled_at is None else f"settled at {stub.settled_at}"
    return html.block("hk-muted", f"Hidden from this viewer: {hidden}; {settled}.")
