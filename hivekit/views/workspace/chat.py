"""The workspace view: post to a desk, watch what follows, and answer approvals."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as widgets

from hivekit.core.transcript import Conversation
from hivekit.host.progress import watching
from hivekit.host.tools.approvals import Approval
from hivekit.host.workspace import Exchange, Workspace
from hivekit.host.workspace.commands import describe
from hivekit.host.workspace.lint import lint_team
from hivekit.views.common import controls, html
from hivekit.views.common.widget import View
from hivekit.views.workspace.approvals import ApprovalPanel
from hivekit.views.workspace.desk import ConversationPicker, rows_html, seats_of
from hivekit.views.workspace.static import exchange_body

_PAGE_ROWS = 12


class WorkspaceView(View):
    """A chat with a workspace's desks. ``conversation`` and ``exchange`` can be read back."""

    def __init__(self, workspace: Workspace, *, desk: str | None = None) -> None:
        super().__init__(workspace, "Workspace")
        self.exchange: Exchange | None = None
        """What came of the latest post or answer made here."""
        self._workspace = workspace
        team = workspace.team.now()
        start = team.channel(desk or next((each.id for each in team.desks.desks), None))
        self._picker = ConversationPicker(self, workspace, start, self.refresh)

        # A menu takes the value None to mean that nothing is chosen, and goes blank.
        people = [(person.label, person.id) for person in team.roster.people]
        self._by = controls.dropdown("As", [*people, ("operator", "")])
        self._to = controls.dropdown("To", [("the desk", "")])
        self._message = widgets.Textarea(
            description="Message",
            placeholder="Text, with @mentions, or a /command",
            style=controls.WHOLE_LABEL,
            layout={"width": "auto"},
        )
        self._rows, self._latest, self._footer = widgets.HTML(), widgets.HTML(), widgets.HTML()
        self._pager = controls.Pager(self, partial(self._draw, newest=False), size=_PAGE_ROWS)
        # Pages count back from the newest row, so that the first one is always full.
        self._pager.children[0].description, self._pager.children[1].description = "Newer", "Older"
        self._approvals = ApprovalPanel(self, workspace.approvals, self._answer)

        post = self.button("Post", self._post, button_style="primary")
        self.lay_out(
            controls.row(
                self._picker.desk,
                self._picker.thread,
                self.button("Refresh", self.refresh),
                self.button("Resume", self._resume, tooltip="Finish waiting and failed turns"),
                self.button("Stop", workspace.events.cancel, tooltip="Start no further turn"),
            ),
            controls.panes(
                controls.pane(
                    self._pager,
                    self._rows,
                    self._message,
                    controls.row(self._by, self._to, post),
                    width=420,
                    grow=3,
                ),
                controls.pane(self._approvals, self._latest, width=300, grow=2),
            ),
            self._footer,
        )
        self.refresh()
        self.follow(lambda: (workspace.log.head(), workspace.approvals.pending()), self._catch_up)

    @property
    def conversation(self) -> Conversation:
        """The desk and thread that are open."""
        return self._picker.conversation

    def refresh(self) -> None:
        """Show what has happened since, in this process or in any other."""
        self._picker.refill()
        self._show_roster()
        self._draw(newest=True)
        self._approvals.refresh()
        findings = html.findings(lint_team(self._workspace.team.now()))
        self._footer.value = html.join(findings, self._commands_html())

    def _catch_up(self) -> None:
        """Follow the newest rows, unless older ones are being read."""
        self._draw(newest=self._pager.page == 0)
        self._approvals.refresh()

    def _show_roster(self) -> None:
        active, chosen = [member.id for member in self._workspace.roster.active], self._to.value
        self.retitle(f"{len(active)} agents")
        # One who has retired stays chosen, so that words meant for them never go to the desk.
        listed = dict.fromkeys([*active, *filter(None, [chosen])])
        options = (("the desk", ""), *((f"{agent} (aside)", agent) for agent in listed))
        if options != tuple(self._to.options):
            self._to.options = options
            self._to.value = chosen

    def _draw(self, *, newest: bool) -> None:
        page_of = partial(self._pager.window, showing=0 if newest else None)
        with self._showing:
            self._rows.value = rows_html(self._workspace, self.conversation, page_of)

    def _commands_html(self) -> object:
        described = describe(self._workspace.commands, self._workspace.events)
        listed = [{"command": usage, "does": does} for usage, does in described.items()]
        return html.folded(f"Commands ({len(listed)})", html.table(listed)) if listed else None

    def _post(self) -> None:
        text, where = self._message.value, self.conversation
        if not text.strip():  # As after the first click of a double one.
            return
        options: dict[str, Any] = {
            "by": self._by.value or None,
            "to": self._to.value or None,
            "thread": where.thread_root,
        }
        self._message.value = ""

        def post() -> Exchange:
            rows = self._workspace.log.head()
            try:
                return self._workspace.post(where.desk_id, text, **options)
            except Exception:
                if self._workspace.log.head() == rows:  # It was not posted, so give it back.
                    self._message.value = self._message.value or text
                raise

        self._run(post)

    def _answer(self, approval: Approval, allow: bool) -> None:
        self._run(partial(self._workspace.answer, approval, allow))

    def _resume(self) -> None:
        if not self._asked:  # A second click would pay for each failed turn once more.
            self._run(lambda: next(reversed(self._workspace.resume(retry_failed=True)), None))

    def _run(self, action: Callable[[], Exchange | None]) -> None:
        """Act off the kernel's thread, and draw each row as it arrives."""

        def work() -> Exchange | None:
            try:
                with watching(lambda _: self._draw(newest=True)):
                    return action()
            finally:
                self.refresh()

        self.later(work, self._show_exchange, lane=None)

    def _show_exchange(self, exchange: Exchange | None) -> None:
        self.exchange = exchange or self.exchange
        if exchange is None:
            self._latest.value = html.note("Nothing was waiting.")
        elif exchange.output is not None:
            self._latest.value = html.join(html.heading("Command"), html.code(exchange.output))
        else:
            body = exchange_body(exchange, seats_of(self._workspace))
            self._latest.value = html.join(html.heading("Latest exchange, on every desk"), body)
