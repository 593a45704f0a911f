"""Claims and verdicts as HTML."""

from markupsafe import Markup

from hivekit.scenarios.verdicts import Claim, Verdict
from hivekit.views.common import html


def tone(verdict: Verdict) -> html.Tone:
    if verdict is Verdict.PASS:
        return "good"
    return "bad" if verdict.exit_code == 1 else "warn"


def claim_html(claim: Claim) -> Markup:
    line = Markup("<b>{}</b> {}: {}").format(
        claim.verdict.upper(), claim.statement, html.muted(claim.evidence)
    )
    return html.note(line, tone(claim.verdict))
