"""Builds a router's evaluation from ordinary floating-point weights."""

import math
from collections.abc import Mapping
from functools import lru_cache

from hivekit.core.errors import InputError, suggest
from hivekit.core.routing import (
    CERTAIN,
    NOBODY,
    CandidateProbability,
    RoutingEvaluation,
    RoutingRequest,
)


def evaluation_from(
    request: RoutingRequest,
    weights: Mapping[str, float],
    *,
    confidence: float | None = None,
    needs_clarification: float = 0.0,
    high_impact: float = 0.0,
    model: str = "custom",
) -> RoutingEvaluation:
    """A valid evaluation, from a weight for each eligible agent and for ``"none"``.

    Weights are scaled to total 1, and a missing one is 0. The heaviest option is chosen, the first
    in desk order on a tie. ``confidence`` defaults to its probability. Keywords run from 0 to 1.

    >>> class ToCards:
    ...     def evaluate(self, request):
    ...         return evaluation_from(request, {"cards": 0.9, "loans": 0.1})
    >>> desks = {"help": {"members": ["loans", "cards"], "responder_mode": "auto"}}
    >>> agents = dict.fromkeys(["loans", "cards"], lambda turn: "Done.")
    >>> hk.Workspace(agents, desks, router=ToCards()).post("help", "Block my card.").responder_id
    'cards'
    """
    options = [*(candidate.id for candidate in request.eligible), NOBODY]
    if unknown := weights.keys() - {NOBODY, *(candidate.id for candidate in request.candidates)}:
        name = min(unknown, key=str)
        raise InputError(f"weights names {name!r}, which is no candidate. {suggest(name, options)}")
    values = [float(weights.get(option, 0.0)) for option in options]
    total = sum(values)
    if not 0 < total < math.inf or min(values) < 0:
        raise InputError("weights must be finite, none negative, and one above 0.")

    # Rounding down and topping up the leader keeps it the leader.
    parts = [int(value / total * CERTAIN) for value in values]
    top = values.index(max(values))
    parts[top] += CERTAIN - sum(parts)
    entries = tuple(map(_entry, options, parts))
    return RoutingEvaluation(
        primary_responder=options[top],
        primary_probabilities=entries,
        confidence=parts[top] if confidence is None else _parts("confidence", confidence),
        needs_clarification=_parts("needs_clarification", needs_clarification),
        high_impact=_parts("high_impact", high_impact),
        contributions=entries[:-1],
        model_identity=model,
        roster_version=request.roster_version,
    )


def _parts(name: str, fraction: float) -> int:
    if not 0 <= fraction <= 1:
        raise InputError(f"{name} is {fraction!r}. Give a number from 0 to 1.")
    return round(float(fraction) * CERTAIN)


# Most entries of a wide distribution are near zero, so kept evaluations can share them.
@lru_cache(maxsize=2**15)
def _entry(candidate_id: str, probability: int) -> CandidateProbability:
    return CandidateProbability(candidate_id=candidate_id, probability=probability)
