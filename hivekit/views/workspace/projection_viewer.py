"""One log as two viewers see it, and the prompt that a seat was sent."""

import ipywidgets as widgets
from markupsafe import Markup

from hivekit.host.workspace import Projection
from hivekit.host.workspace.team import place
from hivekit.views.common import controls, html
from hivekit.views.common.widget import View
from hivekit.views.workspace.conversations import ConversationPicker, offer
from hivekit.views.workspace.projections import name_of, side_by_side
from hivekit.views.workspace.rows import seats_of

_MOST_TURNS = 50


class ProjectionViewer(View):
    """Two viewers side by side. ``left``, ``right`` and ``prompt`` can be read back.

    >>> hk.view(workspace.projection("lab", "otto"), beside="mira").right.viewer.id
    'mira'
    """

    def __init__(self, projection: Projection, *, beside: str | None = None) -> None:
        super().__init__(
            projection, "Projections", "highlighted rows are missing from the other side"
        )
        self._workspace = workspace = projection.workspace
        self.left = self.right = projection
        team, head = workspace.team.now(), workspace.log.head()
        names = ["operator", *seats_of(workspace), *(person.id for person in team.roster.people)]
        viewers = {name: team.viewer(name) for name in names}
        if projection.viewer not in viewers.values():
            viewers[name_of(projection.viewer)] = projection.viewer
        if beside is None and projection.viewer.kind != "agent":
            beside = next(iter(team.present(projection.conversation)), None)

        self._picker = ConversationPicker(self, workspace, projection.conversation, self._project)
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
            self.on_change(control, self._project)
        self.on_change(self._turn, self._show_prompt)
        self.lay_out(
            controls.row(self._picker.desk, self._picker.thread, self._through),
            controls.panes(*(controls.pane(menu, width=100) for menu in (self._left, self._right))),
            self._sides,
            self._turn,
            self._prompt,
        )
        # First, or what happens during the first drawing would never be shown.
        self.follow(workspace.log.head, self.refresh)
        self.refresh()
        self.wait()

    @property
    def prompt(self) -> str | None:
        """What the seat was sent on the chosen turn, or None if there has been no turn."""
        return self._workspace.prompt(self._turn.value) if self._turn.value else None

    def refresh(self) -> None:
        """Take in the rows added since. In an open notebook the viewer does this by itself."""
        self._picker.refill()
        with self.quietly():
            controls.extend(self._through, self._workspace.log.head())
        self._project()

    def _project(self) -> None:
        workspace, where = self._workspace, self._picker.conversation
        viewers, before = (self._left.value, self._right.value), self._through.value + 1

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
        prompt = html.folded(f"Prompt of {self._turn.label}", html.code(self.prompt))
        return html.styled(
            html.card(
                "Projections",
                side_by_side(self.left, self.right),
                prompt if self.prompt else None,
                subtitle=self.left.conversation.desk_name,
            )
        )

    def _show(self, sides: list[Projection], turns: list[tuple[str, int]]) -> None:
        self.left, self.right = sides
        self._sides.value = side_by_side(self.left, self.right)
        # The newest turn gives way to a newer one. Any other stays chosen.
        with self.quietly():
            offer(self._turn, turns, self._turn.value if self._turn.index else None)
        self._turn.layout.display = None if turns else "none"
        self._show_prompt()

    def _show_prompt(self) -> None:
        prompt = self.prompt
        # The messages come last in a prompt, and the usual height would hide them.
        tall = Markup('<div class="hk-code" style="max-height:64em">{}</div>')
        self._prompt.value = (
            tall.format(prompt)
            if prompt
            else html.muted("No agent has had a turn here, so there is no prompt to show.")
        )
