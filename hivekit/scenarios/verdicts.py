"""What a claim comes to."""

from enum import StrEnum

from hivekit.core.values import Value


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
        from hivekit.scenarios.static import claim_html
        from hivekit.views.common.html import styled

        return str(styled(claim_html(self)))
