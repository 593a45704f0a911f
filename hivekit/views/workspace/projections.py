"""Projections as HTML."""

from collections.abc import Collection

from markupsafe import Markup

from hivekit.core.transcript import ChannelDigest, Pin, ThreadLine, Viewer, author_name
from hivekit.host.workspace import Projection
from hivekit.views.common import html
from hivekit.views.common.transcript import content_html, messages_html
from hivekit.views.workspace.rows import seats_of

_MOST_ROWS = 40
# They never wrap, since a narrow page would then interleave the two sides.
_TWO_COLUMNS = Markup(
    '<div style="display:grid;grid-template-columns:repeat(2,minmax(0,1fr));gap:0 20px">{}</div>'
)


def projection_html(projection: Projection) -> Markup:
    where = projection.conversation
    thread = f", thread {where.thread_root}" if where.thread_root else ""
    subtitle = f"{where.desk_name}{thread}, as {name_of(projection.viewer)} sees it"
    return html.card("Projection", *_sections(projection), subtitle=subtitle)


def name_of(viewer: Viewer) -> str:
    return "the operator" if viewer.kind == "operator" else viewer.id


def _sections(
    projection: Projection, marked: Collection[int] = (), whose: object = None
) -> list[Markup]:
    """The digest, pins, threads and messages. A section with nothing in it is empty."""
    digest, log = projection.digest, projection.workspace.log
    shown, total = projection.messages[-_MOST_ROWS:], len(projection.messages)
    extent = f" (the last {len(shown)} of {total:,})" if len(shown) < total else ""
    replies = {
        row.sequence: html.muted(f"in thread {row.parent}")
        for row in filter(None, (log.get(message.sequence) for message in shown))
        if row.parent is not None
    }
    seats = seats_of(projection.workspace)
    sections = {
        "Digest": [_digest_html(digest)] if digest else [],
        "Pins": list(map(_pin_html, projection.pins)),
        "Threads": list(map(_thread_html, projection.threads)),
        f"Messages{extent}": [messages_html(shown, seats=seats, marked=marked, tags=replies)],
    }
    return [
        html.join(html.heading(html.join(name, whose)) if parts else None, *parts)
        for name, parts in sections.items()
    ]


def _digest_html(digest: ChannelDigest) -> Markup:
    extent = html.muted(f"{digest.covered:,} rows, through {digest.through}")
    return html.note(html.join(extent, content_html(digest.text)))


def _pin_html(pin: Pin) -> Markup:
    label = pin.label and html.join(html.badge(f"#{html.shorten(pin.label, 40)}", "info"), " ")
    note = f": {html.shorten(pin.note)}" if pin.note else ""
    credit = html.muted(f" (pinned by {author_name(pin.pinned_by)}{note})")
    return html.text(html.join(html.muted(pin.sequence), " ", label, pin.excerpt, credit))


def _thread_html(line: ThreadLine) -> Markup:
    replies = "1 reply" if line.replies == 1 else f"{line.replies} replies"
    activity = html.muted(f" ({replies}, latest {line.latest})")
    return html.text(html.join(html.muted(line.root), " ", line.opening, activity))


def side_by_side(left: Projection, right: Projection) -> Markup:
    """Section beside section, with the rows highlighted that only one side can read."""
    ours, theirs = ({m.sequence for m in side.messages if not m.elided} for side in (left, right))
    sides = (
        _sections(side, only_here, html.muted(f" for {name_of(side.viewer)}"))
        for side, only_here in ((left, ours - theirs), (right, theirs - ours))
    )
    cells = (html.block("", section) for pair in zip(*sides, strict=True) for section in pair)
    return _TWO_COLUMNS.format(html.join(*cells))
