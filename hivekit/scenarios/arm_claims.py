"""Claims about an arm of some results."""

from typing import Any

import numpy as np

from hivekit.core.errors import InputError, suggest
from hivekit.lab import statistics
from hivekit.lab.results import Results
from hivekit.scenarios.baselines import Baseline, order_by_id
from hivekit.scenarios.judging import judge
from hivekit.scenarios.verdicts import Claim, Verdict
from hivekit.views.common.html import percent, points

_SHARES = ("accuracy", "decided")
_COSTS = ("calls", "rounds", "cost", "tokens")
_UPDATE = "`hivekit check SUITE --update` stores this run as the baseline."


def metric_of(results: Results, arm: str, metric: str) -> float:
    """An arm's figure in the summary, or with ``right`` its number of right rooms."""
    right = results.correct(arm)
    if metric == "right":
        return int(np.nansum(right))
    summary = results.summary()
    known = [name for name in (*_SHARES, *_COSTS) if name in summary]
    if metric not in known:
        raise InputError(f"These results have no metric {metric!r}. {suggest(metric, known)}")
    return float(summary[metric][arm])


def bound_claim(
    results: Results, arm: str, metric: str, bounds: dict[str, Any], confidence: float
) -> Claim:
    """That a metric lies within ``at_least`` and ``at_most``."""
    if metric == "right":
        raise InputError("A count of right rooms has no interval. Bound metric='accuracy' instead.")
    metric_of(results, arm, metric)
    form = percent if metric in _SHARES else "{:.4g}".format
    if metric in _SHARES:
        for name, bound in bounds.items():
            _check_fraction(name, bound)
    wording = " and ".join(f"{name.replace('_', ' ')} {form(b)}" for name, b in bounds.items())
    estimate = _estimate(results, arm, metric, confidence)
    return judge(
        f"{arm}: {metric} is {wording}", estimate, confidence=confidence, form=form, **bounds
    )


def beats_claim(results: Results, arm: str, rival: str, by: float, confidence: float) -> Claim:
    """That an arm is more accurate than another by ``by``, which may be negative."""
    _check_fraction("by", by)
    if by < 0:
        statement = f"{arm} is at most {_in_points(-by)} worse than {rival}"
    else:
        statement = f"{arm} beats {rival}" + (f" by {_in_points(by)}" if by else "")
    gain = results.difference(arm, rival, confidence=confidence)
    return judge(statement, gain, at_least=by, confidence=confidence, form=points)


def baseline_claim(results: Results, now: Baseline, tolerance: float, confidence: float) -> Claim:
    """That an arm is no worse than its stored baseline by more than ``tolerance``."""
    _check_fraction("tolerance", tolerance)
    if tolerance <= 0:
        raise InputError(
            f"tolerance is {tolerance!r}. Give the drop that you would accept, such as 0.01."
        )
    statement = f"{now.arm} is at most {_in_points(tolerance)} worse than its baseline"
    stored = Baseline.read(now.path())
    if stored is None or stored.rooms_sha256 != now.rooms_sha256:
        problem = "is missing" if stored is None else f"holds {stored.rooms:,} other rooms"
        evidence = f"{now.path().as_posix()} {problem}. {_UPDATE}"
        return Claim(statement=statement, verdict=Verdict.INCONCLUSIVE, evidence=evidence)
    clusters = results.rooms.clusters
    change = statistics.paired_difference(
        now.scores(),
        stored.scores(),
        None if clusters is None else clusters[order_by_id(results)],
        confidence=confidence,
    )
    return judge(
        statement,
        change,
        at_least=-tolerance,
        confidence=confidence,
        form=points,
        planned_gap=tolerance,
    )


def allowing_for_gaps(claim: Claim, results: Results, *arms: str) -> Claim:
    """Rooms that were not run to an end may be the hard ones, so a claim cannot pass over them."""
    unscored = int(np.isnan([results.correct(arm) for arm in arms]).any(axis=0).sum())
    if not unscored:
        return claim
    return _in_doubt(claim, f"{unscored:,} rooms failed or never ran: run them again.")


def allowing_for_seen_rooms(claim: Claim, results: Results, arm: str) -> Claim:
    """An arm is flattered by rooms that it was fitted or chosen on, so they cannot make it pass."""
    seen = results.arms[arm].seen.share_of(results.rooms)
    if not seen:
        return claim
    reason = f"{arm} was fitted or chosen on {seen:.0%} of these rooms: score it on others."
    return _in_doubt(claim, reason)


def _in_doubt(claim: Claim, reason: str) -> Claim:
    verdict = Verdict.worst([claim.verdict, Verdict.INCONCLUSIVE])
    return claim.model_copy(update={"verdict": verdict, "evidence": f"{claim.evidence} {reason}"})


def _estimate(results: Results, arm: str, metric: str, confidence: float) -> statistics.Estimate:
    if metric == "accuracy":
        return results.accuracy(arm, confidence=confidence)
    rows = results.to_frame(arm)
    values = rows["decision"].notna() if metric == "decided" else rows[metric]
    scored = np.where(np.isnan(results.correct(arm)), np.nan, values.astype(float))
    interval = statistics.proportion if metric == "decided" else statistics.mean_interval
    return interval(scored, results.rooms.clusters, confidence=confidence)


def _in_points(fraction: float) -> str:
    return "1 point" if fraction == 0.01 else f"{100 * fraction:g} points"


def _check_fraction(name: str, value: float) -> None:
    if not (-1 < value < 1 or (value == 1 and name.startswith("at_"))):
        raise InputError(f"{name} is {value!r}. Give a fraction: 0.01 is one point of accuracy.")
