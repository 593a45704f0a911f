"""The end of one walk down the ladder: who answers, and how that came about."""

from collections.abc import Mapping

from hivekit.core.routing import (
    CERTAIN,
    PassedRung,
    RoutingEvaluation,
    RoutingPlan,
    Rung,
    SelectionDisposition,
    SelectionEvaluation,
)
from hivekit.core.values import Value


class Response(Value):
    """Who answers a message, with the reason, and the rungs passed over on the way."""

    message: str
    responder_id: str | None
    """None if the router declined the message."""
    rung: Rung
    reason: str
    """Why this rung decided as it did."""
    passed: tuple[PassedRung, ...] = ()
    """The rungs above, from the top, each with the reason why it did not decide."""
    disposition: SelectionDisposition = "not_applicable"
    fallback: str | None = None
    """Set when selection was tried and the desk's first member stood in. For a selector it is
    ``unavailable`` or ``invalid_output``; for a router, the plan's reason."""
    invited_ids: tuple[str, ...] = ()
    """Other agents that the router found likely enough to bring in."""
    calls: int = 0
    """The requests that this response needed, fresh or cached. An answer takes at least one."""
    reasoning_calls: int = 0
    """Those of them that went to a separate reasoning router."""
    plan: RoutingPlan | None = None
    """What semantic routing made of a router's answers, with the raw evaluations."""
    selection: str | SelectionEvaluation | None = None
    """What a selector answered, as it wrote it."""

    @property
    def declined(self) -> bool:
        return self.responder_id is None

    @property
    def outage(self) -> str | None:
        """What went wrong, if a selector or router raised, timed out or broke the protocol."""
        if self.plan is None:
            return self.passed[-1].reason if self.fallback == "unavailable" and self.calls else None
        for attempt in self.plan.attempts:
            who = "The router" if attempt.router == "primary" else "The reasoning router"
            if attempt.evaluation is None:
                return f"{who} failed ({attempt.error})."
            if attempt.evaluation.disposition == "rejected":
                return who + self.plan.explanation.rpartition(who)[2]
        return None

    @property
    def evaluation(self) -> RoutingEvaluation | SelectionEvaluation | None:
        """A selector's distribution, or the last well-formed one from a router, trusted or not."""
        if isinstance(self.selection, SelectionEvaluation):
            return self.selection
        attempts = reversed(self.plan.attempts) if self.plan else ()
        given = filter(None, (attempt.evaluation for attempt in attempts))
        return next((one for one in given if one.disposition != "rejected"), None)

    @property
    def confidence(self) -> float | None:
        """That evaluation's confidence, from 0 to 1."""
        return self.evaluation.confidence / CERTAIN if self.evaluation else None

    @property
    def probabilities(self) -> Mapping[str, float]:
        """That evaluation's options from 0 to 1, likeliest first. Empty if there is none."""
        if (evaluation := self.evaluation) is None:
            return {}
        if isinstance(evaluation, SelectionEvaluation):
            entries = evaluation.probabilities
        else:
            entries = evaluation.primary_probabilities
        ranked = sorted(entries, key=lambda entry: -entry.probability)
        return {entry.candidate_id: entry.probability / CERTAIN for entry in ranked}

    def __repr__(self) -> str:
        return f"Response(responder_id={self.responder_id!r}, rung={self.rung!r})"

    def __str__(self) -> str:
        steps = [f"{step.rung}: passed. {step.reason}" for step in self.passed]
        verdict = "declined" if self.declined else self.responder_id
        return "\n".join([*steps, f"{self.rung}: {verdict}. {self.reason}"])
