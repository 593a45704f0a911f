"""Approvals: a table of them, and a panel in which a person answers."""

import json
from collections.abc import Callable, Sequence
from functools import partial

import ipywidgets as widgets
from markupsafe import Markup

from hivekit.host.tools.approvals import Approval, Approvals
from hivekit.views.common import controls, html
from hivekit.views.common.widget import View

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
    return html.note(html.join(question, arguments), "warn")


def _as_json(detail: object) -> str:
    return json.dumps(detail, ensure_ascii=False)


class ApprovalPanel(widgets.VBox):  # type: ignore[misc]
    """The oldest pending approvals, each with Allow and Refuse. It is empty when there are none."""

    def __init__(self, view: View, answer: Callable[[Approval, bool], object]) -> None:
        super().__init__()
        self._view = view
        self._answer = answer
        self._shown: Sequence[Approval] = ()

    def show(self, pending: Sequence[Approval]) -> None:
        # Each button is bound to its own approval, so a redraw cannot move a click to another.
        if pending == self._shown:
            return
        self._shown = pending
        title = widgets.HTML(html.heading(f"Waiting for approval ({len(pending)})"))
        self.children = (title, *map(self._ask, pending[:_MOST_SHOWN])) if pending else ()

    def _ask(self, approval: Approval) -> widgets.VBox:
        allow = self._view.button("Allow", partial(self._answer, approval, True))
        refuse = self._view.button("Refuse", partial(self._answer, approval, False))
        return widgets.VBox([widgets.HTML(ask_html(approval)), controls.row(allow, refuse)])
