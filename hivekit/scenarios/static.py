"""Claims and runs as HTML."""

from typing import TYPE_CHECKING

from markupsafe import Markup

from hivekit.scenarios.verdicts import Claim, Verdict
from hivekit.views.common import html

if TYPE_CHECKING:
    from hivekit.scenarios.runs import Run


def claim_html(claim: Claim) -> Markup:
    line = Markup("<b>{}</b> {}: {}").format(
        claim.verdict.upper(), claim.statement, html.muted(claim.evidence)
    )
    return html.note(line, _tone(claim.verdict))


def run_html(run: "Run") -> Markup:
    """A run's verdict and headline, over its claims. These are folded away if all is well."""
    headline, passed = run.recorded.get("headline"), run.verdict is Verdict.PASS
    tally = f"{sum(map(bool, run.claims))} of {len(run.claims)} claims hold"
    lines = html.join(*map(claim_html, run.claims))
    return html.card(
        html.join(run.notebook, " ", html.badge(run.verdict, _tone(run.verdict))),
        html.note(run.error, "bad") if run.error else None,
        html.note(html.text(headline)) if isinstance(headline, str) else None,
        html.folded(tally, lines) if passed else html.join(html.muted(tally), lines),
        subtitle=run.started_at,
    )


def _tone(verdict: Verdict) -> html.Tone:
    if verdict is Verdict.PASS:
        return "good"
    return "bad" if verdict.exit_code == 1 else "warn"
