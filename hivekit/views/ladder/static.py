"""HTML for a ladder, one response, and results on labelled messages."""

from collections.abc import Callable
from typing import Any

import pandas as pd
from markupsafe import Markup

from hivekit.core.routing import CERTAIN, NOBODY, RUNGS, percent
from hivekit.host.routers import Response
from hivekit.lab.ladder import Ladder, LadderResults
from hivekit.views.common import html

DETAILS = "Rungs and mistakes"
MISTAKES_SHOWN = 10
_MOST_CANDIDATES = 6
_HEADLINES = {
    "in_scope_accuracy": "In scope, right",
    "in_scope_declined": "In scope, declined",
    "out_of_scope_declined": "Out of scope, declined",
    "fallback_rate": "Fell back",
}


def ladder_html(ladder: Ladder) -> Markup:
    facts = {"Agents": len(ladder.agents), "Router": _name(ladder.router)}
    if ladder.reasoning is not None:
        facts["Reasoning router"] = (
            "itself" if ladder.reasoning is ladder.router else _name(ladder.reasoning)
        )
    if ladder.thresholds_apply:
        facts["minimum_confidence"] = percent(ladder.policy.minimum_confidence)
        facts["clarification_threshold"] = percent(ladder.policy.clarification_threshold)
    desks = [
        {
            "desk": desk.name,
            "mode": desk.responder_mode,
            "members": html.shorten(", ".join(desk.members)),
        }
        for desk in ladder.desks
    ]
    examples = len(ladder.examples.texts)
    return html.card(
        "Ladder",
        html.facts(facts),
        html.table(desks),
        html.findings(ladder.lint()[:5]),
        subtitle=f"from {examples:,} examples" if examples else "",
    )


def _name(router: object) -> str:
    if router is None:
        return "none"
    return getattr(router, "__name__", type(router).__name__)


def response_html(response: Response) -> Markup:
    verdict = "Declined" if response.declined else f"{response.responder_id} answers"
    return html.card(verdict, walk_html(response), subtitle=html.shorten(response.message))


def walk_html(response: Response) -> Markup:
    """Each rung's verdict, beside the candidates' probabilities."""
    verdict = html.badge("declines", "warn")
    if not response.declined:
        verdict = html.badge(response.responder_id, "warn" if response.fallback else "good")
    steps = {step.rung: (html.badge("passed"), step.reason) for step in response.passed}
    steps[response.rung] = (verdict, response.reason)
    verdicts = {
        rung: html.text(html.join(badge, " ", html.shorten(reason, 400)))
        for rung, (badge, reason) in steps.items()
    }
    rungs = [
        {"rung": rung, "verdict": verdicts.get(rung, html.muted("not reached"))} for rung in RUNGS
    ]
    ladder = html.table(rungs, marked=[RUNGS.index(response.rung)])
    return html.columns(ladder, _probabilities(response)) if response.probabilities else ladder


def _probabilities(response: Response) -> Markup:
    rows = [
        {"candidate": _wrapping(name), "": html.bar(share), "probability": share}
        for name, share in response.probabilities.items()
    ]
    table = html.table(rows, formats={"probability": _rounded_down}, limit=_MOST_CANDIDATES)
    need = getattr(response.evaluation, "needs_clarification", None)
    footnote = None if need is None else html.muted(f"needs_clarification: {percent(need)}")
    return html.block("", table, footnote)


def _wrapping(words: str) -> Markup:
    """An agent's name may be one long word."""
    return html.text(html.shorten(words))


def _rounded_down(share: float) -> str:
    """As a rung's reason gives it."""
    return html.MISSING if pd.isna(share) else percent(round(share * CERTAIN))


def results_html(results: LadderResults[Ladder]) -> Markup:
    return html.card(
        "Ladder results",
        headlines_html(results),
        details_html(results),
        subtitle=f"{len(results):,} messages",
    )


def headlines_html(results: LadderResults[Ladder]) -> Markup:
    """The main shares with their 95% intervals, and what to know before quoting them."""
    summary = results.summary()
    small = Markup(
        '<span class="hk-muted" style="display:block;font-size:12px;font-weight:400">{}</span>'
    )
    facts: dict[str, object] = {}
    for measure, label in _HEADLINES.items():
        value, low, high, messages = (summary[column][measure] for column in summary)
        if messages:
            spread = f"{html.interval(low, high)}, " * pd.notna(low) + f"n = {messages:,}"
            facts[label] = html.join(html.percent(value), small.format(spread))
    facts["Calls a message"] = results.calls
    frame = results.to_frame()
    if outages := frame["outage"].sum():
        facts["Outages"] = int(outages)
    problems = frame["problem"][~frame["outage"]].value_counts().head(2)
    notes = [*results.notes, *(f"{count:,} fell back. {why}" for why, count in problems.items())]
    return html.join(html.facts(facts), *(html.note(html.shorten(n, 400), "warn") for n in notes))


def rungs_html(results: LadderResults[Ladder]) -> Markup:
    rungs = results.rungs().query("messages > 0").reset_index()
    return html.table(rungs, formats={"share": html.percent, "accuracy": html.percent})


def mistakes_of(results: LadderResults[Ladder]) -> pd.DataFrame:
    """The messages that went wrong, with the most confident misroutings first."""
    frame = results.to_frame()
    wrong = frame[~frame["correct"] & ~frame["outage"]].assign(
        declined=lambda rows: rows["responder"].isna()
    )
    wrong = wrong.sort_values(["declined", "confidence"], ascending=[True, False])
    shown = wrong[["text", "expected", "responder", "confidence"]]
    return shown.fillna({"expected": NOBODY, "responder": NOBODY})


def mistakes_html(mistakes: pd.DataFrame) -> Markup:
    formats: dict[str, Callable[[Any], object]] = {"confidence": _rounded_down}
    formats |= dict.fromkeys(("text", "expected", "responder"), _wrapping)
    keys = mistakes["text"].tolist()
    return html.table(mistakes, formats=formats, keys=keys, limit=MISTAKES_SHOWN)


def details_html(results: LadderResults[Ladder]) -> Markup:
    return html.folded(DETAILS, rungs_html(results), mistakes_html(mistakes_of(results)))
