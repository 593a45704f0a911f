"""One room that an arm decided by asking its members, as HTML."""

from typing import Any

import pandas as pd
from markupsafe import Markup

from hivekit.lab.arms import Poll
from hivekit.views.common import html

_OPTIONS_SHOWN = 12
_POLL_COLUMNS = ("round", "member", "weight", "favourite", "text")


def poll_html(poll: Poll) -> Markup:
    texts, readings = poll.option_texts or {}, poll.to_frame()
    first = list(texts)[:_OPTIONS_SHOWN]
    options = (
        html.text(html.join(Markup("<b>{}</b> ").format(option), html.shorten(text, 300)))
        for option, text in texts.items()
        if text and option in (*first, poll.truth, poll.decision)
    )
    facts = {"decision": poll.decision, "gold": poll.truth, "result": _result(poll.score)}
    rated = [name for name in readings if name not in _POLL_COLUMNS]
    if not texts and all(readings[name].nunique() <= 2 for name in rated):
        # These would only repeat each favourite, in a column for every answer that was heard.
        readings, rated = readings.drop(columns=rated), []
    key = html.muted("Under each option is the member's score for it. The higher, the likelier.")
    return html.card(
        "Poll",
        html.text(html.shorten(poll.task, 1500)),
        *options,
        html.facts(facts),
        html.text(poll.reason),
        html.table(readings, formats={"text": _reply}, limit=60),
        key if rated else None,
        subtitle=f"room {poll.room}",
    )


def _result(score: float) -> Markup:
    if pd.isna(score):
        return html.badge("not scored")
    if 0 < score < 1:
        return html.badge(f"{score:.0%} right", "warn")
    return html.badge("right", "good") if score else html.badge("wrong", "bad")


def _reply(text: Any) -> object:
    is_long = isinstance(text, str) and len(text) > 80
    return html.folded(html.shorten(text, 80), html.text(text)) if is_long else text
