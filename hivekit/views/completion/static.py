"""What a completion, and what comes of one, shows at the end of a cell."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes

from hivekit.core.completion import Report
from hivekit.host.completion import Completion, Outcome, PlayedWave
from hivekit.host.completion.record import Row
from hivekit.host.tools import Tool
from hivekit.lab.completion import CompletionResults
from hivekit.views.common import figures, html
from hivekit.views.common.notices import notices_after
from hivekit.views.common.palette import GREY
from hivekit.views.common.transcript import content_html, messages_html
from hivekit.views.completion.plots import timeline, timeline_size
from hivekit.views.workspace.approvals import pending_html

_WAVES_IN_SIGHT = 10
_CALLS_IN_SIGHT = 3
_ROWS_SHOWN = 40
_CALL_TONES: dict[str, html.Tone] = {"ran": "good", "failed": "bad", "denied": "bad"}
_TONES: dict[str, html.Tone] = {
    "completed": "good",
    "open": "info",
    "running": "info",
    "stalled": "bad",
    "turn_wall": "bad",
    "error": "bad",
}


def completion_html(completion: Completion) -> Markup:
    rows = completion.transcript().rows
    newest = f"The newest {_ROWS_SHOWN} of {len(rows):,} rows" if len(rows) > _ROWS_SHOWN else None
    return html.card(
        "Completion",
        counts_html(completion),
        pending_html(completion.approvals.pending()),
        standing_html(completion),
        timeline_html(completion),
        html.folded(newest or "Transcript", rows_html(completion, rows[-_ROWS_SHOWN:])),
        subtitle=completion.id,
    )


def counts_html(completion: Completion) -> Markup:
    """The task and the counts so far, whose height stays the same as it runs."""
    report = completion.report
    counts = {
        "status": _status("running" if completion.is_running else completion.status),
        "turns": f"{report.turns:,} of {completion.policy.turn_wall:,}",
        "waves": report.waves,
        "hand-overs": int(completion.handovers()["to"].notna().sum()),
        "questions": len(completion.conversations()),
    }
    return html.join(html.text(html.shorten(completion.task, 400)), html.facts(counts))


def standing_html(completion: Completion) -> Markup:
    """How it ended or why it stopped, what to beware of, and the latest calls to its tools."""
    outcome, calls = completion.outcome, completion.tool_calls()
    is_asked, pending = calls["status"] == "asked", completion.approvals.pending()
    ending = None
    if outcome and not completion.is_running:
        waited = outcome.step == "parked" and is_asked.any()
        is_answered = waited and not pending
        go_on = html.note("The approvals are answered. Run it to go on.")
        ending = go_on if is_answered else _ending(outcome)
    beyond_approvals = calls[~is_asked] if pending else calls
    return html.join(ending, html.findings(completion.lint()), _latest_calls_html(beyond_approvals))


def _latest_calls_html(calls: pd.DataFrame) -> Markup | None:
    if calls.empty:
        return None
    drawn = [tool_call_html(call) for call in calls.tail(_ROWS_SHOWN).to_dict("records")]
    earlier, latest = drawn[:-_CALLS_IN_SIGHT], drawn[-_CALLS_IN_SIGHT:]
    folded = html.folded(f"The {len(earlier)} before these", *earlier) if earlier else None
    return html.join(html.heading(f"Tool calls ({len(calls):,})"), folded, *latest)


def timeline_html(completion: Completion, marked: int | None = None) -> Markup:
    """The lanes over the newest waves, or over those around the ``marked`` one."""
    latest = max(completion.report.waves, 1)
    last = latest if marked is None else min(latest, marked + _WAVES_IN_SIGHT // 2)
    last = max(last, min(latest, _WAVES_IN_SIGHT))

    def draw(ax: Axes) -> None:
        timeline(completion, waves=(max(1, last - _WAVES_IN_SIGHT + 1), last), ax=ax)
        if marked:
            ax.axvspan(marked - 0.5, marked + 0.5, color=GREY, alpha=0.18, linewidth=0)

    alt = "A lane for each seat, with its work, hand-overs, questions and parking by wave"
    return figures.picture(draw, alt, timeline_size(completion))


def rows_html(completion: Completion, rows: Sequence[Row]) -> Markup:
    """Rows under their kinds, each followed by the plugin notices that came after it."""
    notices = defaultdict(list)
    for after, notice in notices_after(completion.events, run=completion.id):
        notices[max(after, 1)].append(notice)
    drawn = []
    for message, _, kind in rows:
        tags = {message.sequence: html.badge(kind.replace("_", " "), "info") if kind else None}
        drawn += [messages_html([message], seats=completion.members, tags=tags)]
        drawn += notices[message.sequence]
    return html.join(*drawn) if drawn else html.block("hk-muted", "No rows.")


def tool_call_html(call: Mapping[Any, Any]) -> Markup:
    """A row of ``tool_calls()``: what was called, and what came of it."""
    arguments = html.shorten(json.dumps(call["arguments"], ensure_ascii=False), 300)
    status = html.badge(call["status"], _CALL_TONES.get(call["status"], "warn"))
    asked = Markup("{} called <b>{}</b> {} {}").format(
        call["seat"], call["tool"], arguments, status
    )
    # The stored words say that it waits, also once it has been answered.
    result = "It runs only if it is allowed." if call["status"] == "asked" else call["result"]
    return html.note(html.join(asked, html.text(html.shorten(result, 600))), "plain")


def outcome_html(outcome: Outcome) -> Markup:
    report = outcome.report
    counts = {"status": _status(outcome.step), "turns": report.turns, "waves": report.waves}
    return html.card("Outcome", html.facts(counts), _ending(outcome))


def report_html(report: Report) -> Markup:
    parked = ", ".join(report.parked) or "nobody"
    return html.card("Report", html.facts({**dict(report), "parked": parked}))


def wave_html(wave: PlayedWave) -> Markup:
    ran = f"Turns: {', '.join(wave.seats)}." if wave.seats else "Nobody had a turn."
    return html.card(f"Wave {wave.number}", html.text(ran))


def tool_html(tool: Tool) -> Markup:
    schema = tool.definition()["inputSchema"]
    required = schema.get("required", ())
    arguments = [
        {"argument": name, "type": shape.get("type"), "required": name in required}
        for name, shape in schema.get("properties", {}).items()
    ]
    effect = html.badge(tool.effect.replace("_", " "))
    parts = html.text(tool.description), html.table(arguments)
    return html.card(f"Tool {tool.name}", *parts, subtitle=effect)


def results_html(results: CompletionResults) -> Markup:
    first, *others = results.policies
    summary = html.table(results.summary().reset_index(), formats={"completed": html.percent})
    paired = html.table(results.versus(first).reset_index(), formats={"p_value": _p_value})
    return html.card(
        "Completion policies",
        summary,
        html.join(html.heading(f"Against {first}, task by task"), paired) if others else None,
        *map(html.note, results.notes),
        subtitle=f"{results.to_frame()['task'].nunique():,} tasks, 95% intervals. {results.agents}",
    )


def _p_value(p: float) -> object:
    return "< 0.001" if p < 0.001 else f"{p:.3f}" if p <= 1 else html.MISSING


def _status(name: str) -> Markup:
    return html.badge(name.replace("_", " "), _TONES.get(name, "warn"))


def _ending(outcome: Outcome) -> Markup:
    if outcome.step != "completed":
        return html.note(outcome.reason, _TONES.get(outcome.step, "warn"))
    answer = outcome.answer and html.join(html.muted("Last report"), content_html(outcome.answer))
    return html.note(answer or outcome.reason, "good")
