"""The workspace view: post to a desk, watch what follows, and answer approvals."""

from collections.abc import Callable
from functools import partial

import ipywidgets as widgets
from markupsafe import Markup

from hivekit.core.transcript import Conversation
from hivekit.host.tools.approvals import Approval
from hivekit.host.workspace import Exchange, Workspace
from hivekit.host.workspace.commands import describe
from hivekit.host.workspace.lint import lint_team
from hivekit.views.common import controls, html
from hivekit.views.common.pause import Pause
from hivekit.views.common.widget import View
from hivekit.views.workspace.approval_panel import ApprovalPanel
from hivekit.views.workspace.composer import Composer, Draft
from hivekit.views.workspace.conversations import ConversationPicker
from hivekit.views.workspace.rows import rows_html, seats_of
from hivekit.views.workspace.static import exchange_body

_PAGE_ROWS = 12
# Rows come and go within one height, so that no button below them moves under the pointer.
_LOG_HEIGHT = "460px"
# It rests at its newest row. As in a wide table, the edge glows while there is more beyond it.
_NEWEST_IN_SIGHT = Markup(
    '<div class="hk-log" style="height:100%;overflow-y:auto;display:flex;'
    "flex-direction:column-reverse;border-block:1px solid var(--hk-line);background:"
    "linear-gradient(var(--hk-page) 0 0) top/auto 16px no-repeat local,"
    'linear-gradient(rgba(61,150,209,.75),transparent) top/auto 14px no-repeat">'
    "<div>{}</div></div>"
)


class WorkspaceView(View):
    """A chat with a workspace's desks. ``conversation`` and ``exchange`` can be read back.

    >>> hk.view(workspace, desk="lab").conversation.desk_id
    'lab'
    """

    def __init__(self, workspace: Workspace, *, desk: str | None = None) -> None:
        super().__init__(workspace, "Workspace")
        self.exchange: Exchange | None = None
        """What came of the latest post or answer made here."""
        self._found_nothing = False
        self._workspace = workspace
        team = workspace.team.now()
        start = team.channel(desk or next((each.id for each in team.desks.desks), None))
        self._picker = ConversationPicker(self, workspace, start, partial(self._draw, newest=True))
        self._composer = Composer(self, team.roster.people, self._post)
        self._rows = widgets.HTML(layout={"flex": "1 1 0", "min_height": "0"})
        self._latest, self._footer = widgets.HTML(), widgets.HTML()
        self._pause = Pause(lambda: None, live=self._live)
        self._pager = controls.Pager(self, self._draw, size=_PAGE_ROWS)
        # Pages count back from the newest row, so that the first one is always full.
        self._pager.children[0].description, self._pager.children[1].description = "Newer", "Older"
        self._approvals = ApprovalPanel(self, workspace.approvals, self._answer)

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
                    widgets.VBox([self._pager, self._rows], layout={"height": _LOG_HEIGHT}),
                    self._composer,
                    width=420,
                    grow=3,
                ),
                controls.pane(
                    self._approvals, self._composer.unposted, self._latest, width=300, grow=2
                ),
            ),
            self._footer,
        )
        # First, or what happens during the first drawing would never be shown.
        self.follow(self._state, self.refresh)
        self.refresh()

    @property
    def conversation(self) -> Conversation:
        """The desk and thread that are open."""
        return self._picker.conversation

    def refresh(self) -> None:
        """Show what has happened since, here or elsewhere. A page of older rows stays open."""
        self._picker.refill()
        active = [member.id for member in self._workspace.roster.active]
        self.retitle(f"{len(active)} agents")
        self._composer.offer_asides_to(active)
        self._draw()
        self._approvals.refresh()
        findings = html.findings(lint_team(self._workspace.team.now()))
        self._footer.value = html.join(findings, self._commands_html())

    def close(self) -> None:
        self._pause.cancel()
        super().close()

    def _state(self) -> object:
        """A turn that fails adds no row, but its job ends."""
        workspace = self._workspace
        jobs, pending = workspace.tables.open_jobs(), workspace.approvals.pending()
        return workspace.log.head(), jobs, pending, workspace.team.now()

    def _draw(self, *, newest: bool = False) -> None:
        page_of = partial(self._pager.window, showing=0 if newest else None)
        with self._showing:
            rows = rows_html(self._workspace, self.conversation, page_of)
            self._rows.value = _NEWEST_IN_SIGHT.format(rows)
            self._draw_exchange()

    def _commands_html(self) -> object:
        described = describe(self._workspace.commands, self._workspace.events)
        listed = [{"command": usage, "does": does} for usage, does in described.items()]
        return html.folded(f"Commands ({len(listed)})", html.table(listed)) if listed else None

    def _post(self, draft: Draft) -> None:
        workspace, where = self._workspace, self.conversation
        self._pager.page = 0

        def post() -> Exchange:
            self._composer.mark_begun(draft)
            rows = workspace.log.head()
            try:
                return workspace.post(
                    where.desk_id, draft.text, by=draft.by, to=draft.to, thread=where.thread_root
                )
            except Exception:
                if workspace.log.head() == rows:
                    self._composer.give_back(draft)
                raise

        self._run(post)

    def _answer(self, approval: Approval, allow: bool) -> None:
        self._run(partial(self._workspace.answer, approval, allow))

    def _resume(self) -> None:
        # A second click would pay for each failed turn once more.
        if not (self.busy or self._pause.is_on):
            self._pause.begin()
            self._run(lambda: next(reversed(self._workspace.resume(retry_failed=True)), None))

    def _run(self, action: Callable[[], Exchange | None]) -> None:
        """Act off the kernel's thread, while the view follows the log."""

        def work() -> Exchange | None:
            try:
                return action()
            finally:
                self.refresh()

        self.later(work, self._show_exchange, lane=None)

    def _show_exchange(self, exchange: Exchange | None) -> None:
        with self._showing:
            self.exchange, self._found_nothing = exchange or self.exchange, exchange is None
            self._draw_exchange()

    def _draw_exchange(self) -> None:
        """Why its responder was chosen, and what of it the open conversation does not show."""
        exchange, workspace = self.exchange, self._workspace
        if self._found_nothing:
            self._latest.value = html.note("Nothing was waiting.")
        elif exchange and exchange.output is not None:
            self._latest.value = html.join(html.heading("Command"), html.code(exchange.output))
        elif exchange and exchange.messages:
            # Its child turns may go on as tasks.
            self.exchange = exchange = workspace.exchange(exchange.messages[0].sequence)
            here = set(workspace.tables.log_of(self.conversation).sequences())
            body = exchange_body(exchange, seats_of(workspace), leave_out=here)
            self._latest.value = html.join(html.heading("Latest exchange"), body)
