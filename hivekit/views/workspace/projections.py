"""One log as two viewers see it, and the prompt that a seat was sent."""

from collections.abc import Collection

import ipywidgets as widgets
from markupsafe import Markup

from hivekit.core.transcript import ChannelDigest, Pin, ThreadLine, Viewer, author_name
from hivekit.host.workspace import Projection
from hivekit.host.workspace.team import place
from hivekit.views.common import controls, html
from hivekit.views.common.transcript import content_html, messages_html
from hivekit.views.common.widget import View
from hivekit.views.workspace.desk import ConversationPicker, offer, seats_of

_MOST_ROWS = 40
_MOST_TURNS = 50


def projection_html(projection: Projection) -> Markup:
    where = projection.conversation
    thread = f", thread {where.thread_root}" if where.thread_root else ""
    subtitle = f"{where.desk_name}{thread}, as {_name(projection.viewer)} sees it"
    return html.card("Projection", *_sections(projection), subtitle=subtitle)


def _name(viewer: Viewer) -> str:
    return "the operator" if viewer.kind == "operator" else viewer.id


def _sections(projection: Projection, marked: Collection[int] = ()) -> list[Markup]:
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
        html.join(html.heading(name) if parts else None, *parts) for name, parts in sections.items()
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


def _side_by_side(left: Projection, right: Projection) -> Markup:
    """Section beside section, with the rows highlighted that only one side can read."""
    ours, theirs = ({m.sequence for m in side.messages if not m.elided} for side in (left, right))
    pairs = zip(_sections(left, ours - theirs), _sections(right, theirs - ours), strict=True)
    return html.join(*(html.columns(*pair) for pair in pairs))


class ProjectionViewer(View):
    """Two viewers side by side. ``left``, ``right`` and ``prompt`` can be read back."""

    def __init__(self, projection: Projection, *, beside: str | None = None) -> None:
        super().__init__(
            projection, "Projections", "highlighted rows are missing from the other side"
        )
        self._workspace = workspace = projection.workspace
        self.left = projection
        self.right = projection
        team, head = workspace.team.now(), workspace.log.head()
        names = ["operator", *seats_of(workspace), *(person.id for person in team.roster.people)]
        viewers = {name: team.viewer(name) for name in names}
        if projection.viewer not in viewers.values():
            viewers[_name(projection.viewer)] = projection.viewer
        if beside is None and projection.viewer.kind != "agent":
            beside = next(iter(team.present(projection.conversation)), None)

        self._picker = ConversationPicker(self, workspace, projection.conversation, self.refresh)
        self._left = controls.dropdown("Left", viewers, value=projection.viewer)
        self._right = controls.dropdown("Right", viewers, value=team.viewer(beside))
        self._through = widgets.IntSlider(
            head if projection.before is None else projection.before - 1,
            max=head,
            description="Up to row",
            style=controls.WHOLE_LABEL,
        )
        self._turn = controls.dropdown("Prompt of", [])
        self._sides = widgets.HTML()
        self._prompt = widgets.HTML()
        for control in (self._left, self._right, self._through):
            self.on_change(control, self.refresh)
        self.on_change(self._turn, self._show_prompt)
        self.lay_out(
            controls.row(self._picker.desk, self._picker.thread, self._through),
            controls.panes(controls.pane(self._left), controls.pane(self._right)),
            self._sides,
            self._turn,
            self._prompt,
        )
        self.refresh()
        self.wait()
        self.follow(workspace.log.head, self.refresh)

    @property
    def prompt(self) -> str | None:
        """What the seat was sent on the chosen turn, or None if there has been no turn."""
        return self._workspace.prompt(self._turn.value) if self._turn.value else None

    def refresh(self) -> None:
        """Project both sides again."""
        workspace, where = self._workspace, self._picker.conversation
        slider, head = self._through, workspace.log.head()
        was_at_the_end, slider.max = slider.value == slider.max, head
        if was_at_the_end:
            slider.value = head
        viewers, before = (self._left.value, self._right.value), slider.value + 1

        def project() -> tuple[list[Projection], list[tuple[str, int]]]:
            sides = [
                workspace.projection(where.desk_id, viewer, thread=where.thread_root, before=before)
                for viewer in viewers
            ]
            turns = [
                (f"turn {turn.number}: {turn.seat}, answering row {turn.trigger}", turn.number)
                for turn in workspace.tables.outlines(place(where))[::-1]
                if turn.trigger < before
            ]
            return sides, turns[:_MOST_TURNS]

        self.later(project, lambda result: self._show(*result))

    def snapshot(self) -> Markup:
        names = (html.badge(f"as {_name(side.viewer)}", "info") for side in (self.left, self.right))
        prompt = html.folded(f"Prompt of {self._turn.label}", html.code(self.prompt))
        return html.styled(
            html.card(
                "Projections",
                html.columns(*names),
                _side_by_side(self.left, self.right),
                prompt if self.prompt else None,
                subtitle=self.left.conversation.desk_name,
            )
        )

    def _show(self, sides: list[Projection], turns: list[tuple[str, int]]) -> None:
        self.left, self.right = sides
        self._sides.value = _side_by_side(self.left, self.right)
        offer(self._turn, turns, self._turn.value)
        self._show_prompt()

    def _show_prompt(self) -> None:
        prompt = self.prompt
        # The messages come last in a prompt, and the usual height would hide them.
        tall = Markup('<div class="hk-code" style="max-height:64em">{}</div>')
        self._prompt.value = (
            tall.format(prompt) if prompt else html.muted("No seat was asked here.")
        )
