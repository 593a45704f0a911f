"""Approvals: a table of them, and a panel in which a person answers."""

import json
import threading
from collections.abc import Callable, Sequence
from functools import partial

import ipywidgets as widgets
from markupsafe import Markup

from hivekit.host.frontend import in_live_notebook
from hivekit.host.tools.approvals import Approval, Approvals
from hivekit.views.common import controls, html
from hivekit.views.common.widget import View, discard
from hivekit.views.tasks.pause import Pause

_MOST_SHOWN = 5
_TONES: dict[str, html.Tone] = {"pending": "warn", "granted": "good", "refused": "bad"}


def approvals_html(approvals: Approvals) -> Markup:
    newest_first = approvals.to_frame().iloc[::-1]
    formats = {"status": lambda status: html.badge(status, _TONES[status]), "detail": _as_json}
    subtitle = f"{len(approvals.pending())} pending"
    return html.card("Approvals", html.table(newest_first, formats=formats), subtitle=subtitle)


def ask_html(approval: Approval) -> Markup:
    """What a person is being asked, with every argument of the call."""
    action = approval.action
    question = Markup("<b>{}</b> at {} wants <b>{}</b> on <b>{}</b> {} {}").format(
        approval.actor_id,
        approval.conversation.desk_name,
        action.verb,
        action.target.text,
        html.badge(action.effect.replace("_", " ")),
        html.muted(f"approval {approval.id}, for {approval.who}"),
    )
    arguments = html.code(_as_json(approval.detail)) if approval.detail else None
    return html.note(html.join(question, arguments), _TONES[approval.status])


def _as_json(detail: object) -> str:
    return json.dumps(detail, ensure_ascii=False)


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
            self._title.value = html.heading(heading)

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
        super().__init__([self._question, controls.row(*self.buttons, self._status)])

    def show(self, approval: Approval) -> None:
        self.approval = approval
        self._question.value = ask_html(approval)
        if approval.status != "pending":
            self._status.value = html.badge(approval.status, _TONES[approval.status])
            # They keep their room, so that nothing below them moves.
            for button in self.buttons:
                button.layout.visibility = "hidden"
            self.children[1].layout.flex_flow = "row-reverse"
            self.children[1].layout.justify_content = "flex-end"
