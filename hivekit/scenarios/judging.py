"""Turns an interval and a bound into pass, fail or inconclusive."""

import math
from collections.abc import Callable
from statistics import NormalDist

from hivekit.lab.statistics import Estimate
from hivekit.scenarios.verdicts import Claim, Verdict

# Above the customary 0.8, since the spread that the advice rests on is itself an estimate.
_POWER = 0.9
_GAP_WHEN_ON_THE_BOUND = 0.01


def judge(
    statement: str,
    estimate: Estimate,
    *,
    at_least: float = -math.inf,
    at_most: float = math.inf,
    confidence: float,
    form: Callable[[float], str],
    planned_gap: float | None = None,
    unit: str = "rooms",
) -> Claim:
    """Pass if the whole interval is within the bounds, and fail if all of it is outside.

    Otherwise advise a number of rooms: enough for ``planned_gap`` between truth and bound if the
    run was smaller than that, else enough for the gap that was seen.
    """
    if math.isnan(estimate.low):
        evidence = f"{estimate.n} scored {unit} give no interval. Run more."
        return Claim(statement=statement, verdict=Verdict.INCONCLUSIVE, evidence=evidence)
    evidence = (
        f"{form(estimate.value)} ({confidence:.0%} interval {form(estimate.low)} to "
        f"{form(estimate.high)}) on {estimate.n:,} {unit}."
    )
    needed = None
    if at_least <= estimate.low and estimate.high <= at_most:
        verdict = Verdict.PASS
    elif estimate.high < at_least or at_most < estimate.low:
        verdict = Verdict.FAIL
    else:
        verdict = Verdict.INCONCLUSIVE
        seen_gap = min(abs(estimate.value - at_least), abs(estimate.value - at_most))
        gaps = (planned_gap, round(seen_gap, 9) or _GAP_WHEN_ON_THE_BOUND)
        advice = (_rooms_to_settle(estimate, gap, confidence) for gap in gaps if gap)
        needed = next((rooms for rooms in advice if rooms > estimate.n), 2 * estimate.n)
        evidence += f" About {needed:,} {unit} would settle it."
    return Claim(
        statement=statement,
        verdict=verdict,
        evidence=evidence,
        estimate=estimate.value,
        low=estimate.low,
        high=estimate.high,
        rooms_needed=needed,
    )


def _rooms_to_settle(estimate: Estimate, gap: float, confidence: float) -> int:
    to_reject = NormalDist().inv_cdf((1 + confidence) / 2)
    from_spread = ((to_reject + NormalDist().inv_cdf(_POWER)) * estimate.deviation / gap) ** 2
    # With no spread at all, an interval still narrows only as 1/n.
    rooms = max(from_spread, to_reject**2 / gap, 2)
    unit = 10 ** max(int(math.log10(rooms)) - 1, 0)
    return int(math.ceil(rooms / unit) * unit)
