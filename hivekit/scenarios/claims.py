"""A judged claim, and how its line is shown."""

import sys
from enum import StrEnum
from typing import Any

from markupsafe import Markup

from hivekit.core.values import Value
from hivekit.views.common import html


class Verdict(StrEnum):
    """From best to worst. Only a whole run can end in ``NO_CLAIMS`` or ``ERROR``."""

    PASS = "pass"
    INCONCLUSIVE = "inconclusive"
    NO_CLAIMS = "no claims"
    FAIL = "fail"
    ERROR = "error"

    @property
    def exit_code(self) -> int:
        return {Verdict.PASS: 0, Verdict.FAIL: 1, Verdict.ERROR: 1}.get(self, 3)

    @property
    def tone(self) -> html.Tone:
        if self is Verdict.PASS:
            return "good"
        return "bad" if self.exit_code == 1 else "warn"

    @classmethod
    def worst(cls, verdicts: "list[Verdict]") -> "Verdict":
        return max(verdicts, key=list(cls).index, default=cls.NO_CLAIMS)


class Claim(Value):
    """One statement and what the evidence says of it. It is true only if it passed."""

    statement: str
    verdict: Verdict
    evidence: str
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    rooms_needed: int | None = None
    """For an inconclusive statistical claim: about how many rooms in all would settle it."""

    def __bool__(self) -> bool:
        return self.verdict is Verdict.PASS

    def __str__(self) -> str:
        return f"{self.verdict.upper()}  {self.statement}: {self.evidence}"

    def __repr__(self) -> str:
        return f"<Claim {self}>"

    def _repr_html_(self) -> str:
        return str(html.styled(claim_html(self)))


def claim_html(claim: Claim) -> Markup:
    line = Markup("<b>{}</b> {}: {}").format(
        claim.verdict.upper(), claim.statement, html.muted(claim.evidence)
    )
    return html.note(line, claim.verdict.tone)


def kernel_shell() -> Any:
    """The IPython shell, if this code runs in a Jupyter kernel."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell if hasattr(shell, "kernel") else None


class _ShownClaim(Claim):
    """Shows nothing as the last expression of the cell that made it, whose line is there."""

    _cell: int

    def _ipython_display_(self) -> None:
        if kernel_shell().execution_count != self._cell:
            _display(Claim(**dict(self)))


def show(claim: Claim) -> Claim:
    """Print the line, or in a kernel display it. Gives the claim to return to the caller."""
    if kernel_shell() is None:
        print(claim)
        return claim
    _display(claim)
    shown = _ShownClaim(**dict(claim))
    shown._cell = kernel_shell().execution_count
    return shown


def _display(claim: Claim) -> None:
    from IPython.display import display

    display(claim)
