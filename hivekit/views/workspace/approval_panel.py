"""The panel in which a person answers approvals."""

import threading
from collections.abc import Callable, Sequence
from functools import partial

import ipywidgets as widgets

from hivekit.host.frontend import in_live_notebook
from hivekit.host.tools.approvals import Approval, Approvals
from hivekit.views.common import controls, html
from hivekit.views.common.pause import Pause
from hivekit.views.common.widget import View, discard
from hivekit.views.workspace.approvals import ask_html, status_html

_MOST_SHOWN = 5


class ApprovalPanel(widgets.VBox):  # type: ignore[misc]
    """The oldest pending approvals, each with Allow and Refuse, and the latest answers.

    One gesture answers one request. An answered one keeps its place, new ones join at the end, and
    whenever anything changes every button is off for a moment.
    """

    def __init__(
        self, view: View, approvals: Approvals, answer: Callable[[Approval, bool], object]
    ) -> None:
        super().__init__()
        self._view = view
        self._approvals = approvals
        self._answer = answer
        self._title = widgets.HTML()
        self._asks: dict[int, _Ask] = {}
        self._drawing = threading.RLock()
        self._pause = Pause(self._switch, live=in_live_notebook())

    def refresh(self) -> None:
        """Show the approvals as the store has them now."""
        with self._drawing:
            if self.comm is None:
                return  # Closed, perhaps while another thread was about to draw.
            asked = self._approvals.all()
            pending = [approval.id for approval in asked if approval.status == "pending"]
            answered = [id for id in self._asks if id not in pending]
            wanted = {*pending[:_MOST_SHOWN], *answered[-_MOST_SHOWN:]}
            shown = [approval for approval in asked if approval.id in wanted]
            if shown != [ask.approval for ask in self._asks.values()]:
                self._pause.begin()
                self._lay_out(shown)
            heading = f"Waiting for approval ({len(pending)})" if pending else "Approvals answered"
            unseen = len(pending) - _MOST_SHOWN
            more = html.muted(f" {unseen} will show as these are answered") if unseen > 0 else None
            self._title.value = html.heading(html.join(heading, more))

    def close(self) -> None:
        with self._drawing:
            self._pause.cancel()
            discard(self._title, *self._asks.values())
            super().close()

    def _lay_out(self, shown: Sequence[Approval]) -> None:
        before = self._asks
        self._asks = {a.id: before.get(a.id) or _Ask(self._view, a, self._click) for a in shown}
        for approval in shown:
            self._asks[approval.id].show(approval)
        self._switch()
        self.children = (self._title, *self._asks.values())
        discard(*(ask for id, ask in before.items() if id not in self._asks))

    def _switch(self) -> None:
        with self._drawing:
            for ask in self._asks.values():
                for button in ask.buttons:
                    button.disabled = self._pause.is_on or ask.approval.status != "pending"

    def _click(self, approval: Approval, allow: bool) -> None:
        # The second click of a pair may have been sent before the browser heard of the first.
        if self._pause.is_on or approval not in [ask.approval for ask in self._asks.values()]:
            return
        try:
            self._approvals.answer(approval, allow)
        finally:
            self.refresh()
        self._answer(approval, allow)


class _Ask(widgets.VBox):  # type: ignore[misc]
    def __init__(
        self, view: View, approval: Approval, click: Callable[[Approval, bool], object]
    ) -> None:
        self.approval = approval
        self.buttons = (
            view.button("Allow", partial(click, approval, True)),
            view.button("Refuse", partial(click, approval, False)),
        )
        self._question, self._status = widgets.HTML(), widgets.HTML()
        self._answers = controls.row(*self.buttons, self._status)
        super().__init__([self._question, self._answers])

    def show(self, approval: Approval) -> None:
        self.approval = approval
        self._question.value = ask_html(approval)
        if approval.status != "pending":
            self._status.value = status_html(approval.status)
            # They keep their room, so that nothing below them moves.
            for button in self.buttons:
                button.layout.visibility = "hidden"
            self._answers.layout.flex_flow = "row-reverse"
            self._answers.layout.justify_content = "flex-end"
