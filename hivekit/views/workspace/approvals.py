"""Approvals as HTML."""

import json
from collections.abc import Sequence

from markupsafe import Markup

from hivekit.host.tools.approvals import Approval, Approvals
from hivekit.views.common import html

_MOST_PENDING = 5
_TONES: dict[str, html.Tone] = {"pending": "warn", "granted": "good", "refused": "bad"}


def approvals_html(approvals: Approvals) -> Markup:
    newest_first = approvals.to_frame().iloc[::-1]
    formats = {"status": status_html, "detail": _as_json}
    subtitle = f"{len(approvals.pending())} pending"
    return html.card("Approvals", html.table(newest_first, formats=formats), subtitle=subtitle)


def pending_html(pending: Sequence[Approval]) -> Markup:
    """The oldest of the approvals that wait, and a count of the rest."""
    rest = len(pending) - _MOST_PENDING
    more = html.muted(f"And {rest:,} more approvals wait.") if rest > 0 else None
    return html.join(*map(ask_html, pending[:_MOST_PENDING]), more)


def status_html(status: str) -> Markup:
    return html.badge(status, _TONES[status])


def ask_html(approval: Approval) -> Markup:
    """What a person is being asked, with every argument of the call."""
    action = approval.action
    # A tool that declares no target is its own.
    has_target = action.target.text != action.verb
    question = Markup("<b>{}</b> at {} wants <b>{}</b>{} {} {}").format(
        approval.actor_id,
        approval.conversation.desk_name,
        action.verb,
        Markup(" on <b>{}</b>").format(action.target.text) if has_target else "",
        html.badge(action.effect.replace("_", " ")),
        html.muted(f"approval {approval.id}, for {approval.who}"),
    )
    arguments = html.code(_as_json(approval.detail)) if approval.detail else None
    return html.note(html.join(question, arguments), _TONES[approval.status])


def _as_json(detail: object) -> str:
    return json.dumps(detail, ensure_ascii=False)
