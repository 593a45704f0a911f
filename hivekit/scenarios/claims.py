"""``hk.expect``: a claim in a notebook."""

import math
import reprlib
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from hivekit.core.errors import InputError
from hivekit.lab.results import Results
from hivekit.lab.statistics import Estimate, check_share
from hivekit.scenarios import arm_claims, journal
from hivekit.scenarios.baselines import Baseline
from hivekit.scenarios.judging import judge
from hivekit.scenarios.showing import show
from hivekit.scenarios.verdicts import Claim, Verdict

_NOT_GIVEN: Any = object()
_short = reprlib.Repr()
_short.maxstring = _short.maxother = 80
_short.maxlist = _short.maxtuple = _short.maxdict = _short.maxset = 12


def expect(
    subject: Any,
    arm: str | None = None,
    *,
    equals: Any = _NOT_GIVEN,
    at_least: float | None = None,
    at_most: float | None = None,
    metric: str = "accuracy",
    beats: str | None = None,
    by: float = 0.0,
    baseline: str | None = None,
    tolerance: float = 0.01,
    name: str | None = None,
    confidence: float = 0.95,
) -> Claim:
    """State a claim, show its verdict as a line, and return it. A false claim raises nothing.

    Of a plain value::

        hk.expect(episode.outcome.topic, equals="stage", name="the decision")
        hk.expect(seconds, at_most=60)

    Of an arm of some results. These pass only if the whole interval agrees, fail only if none of
    it does, and are otherwise inconclusive::

        hk.expect(results, "hive", at_least=0.8)
        hk.expect(results, "hive", metric="calls", at_most=10)
        hk.expect(results, "hive", beats="vote", by=0.01)
        hk.expect(results, "hive", baseline="hive", tolerance=0.01)
    """
    bounds = {k: v for k, v in {"at_least": at_least, "at_most": at_most}.items() if v is not None}
    if sum([equals is not _NOT_GIVEN, bool(bounds), beats is not None, baseline is not None]) != 1:
        raise InputError(
            "A claim takes exactly one of: equals=, at_least= or at_most=, beats=, baseline=."
        )
    _check_numbers(**bounds, by=by, tolerance=tolerance)
    check_share("confidence", confidence)
    if by and beats is None:
        raise InputError("by= goes with beats=. Name the arm to beat, or leave by= out.")
    if not isinstance(subject, Results):
        if arm is not None or beats or baseline:
            raise InputError(f"An arm, beats= and baseline= need Results, not {type(subject)}.")
        label = name or "the value"
        return _made(_within(label, subject, bounds) if bounds else _equal(label, subject, equals))
    if arm is None:
        raise InputError(f"Name the arm that the claim is about: {', '.join(subject.arms)}.")
    candidate = None
    if bounds:
        claim = arm_claims.bound_claim(subject, arm, metric, bounds, confidence)
    elif equals is not _NOT_GIVEN:
        claim = _equal(f"{arm}: {metric}", arm_claims.metric_of(subject, arm, metric), equals)
    elif metric != "accuracy":
        raise InputError(f"beats= and baseline= compare accuracy. For {metric}, use at_most=.")
    elif beats is not None:
        claim = arm_claims.beats_claim(subject, arm, beats, by, confidence)
    else:
        candidate = Baseline.of(subject, arm, str(baseline))
        claim = arm_claims.baseline_claim(subject, candidate, tolerance, confidence)
    claim = arm_claims.allowing_for_gaps(claim, subject, *filter(None, (arm, beats)))
    if metric == "accuracy" and equals is _NOT_GIVEN:
        claim = arm_claims.allowing_for_seen_rooms(claim, subject, arm)
    statement = f"{name} ({claim.statement})" if name else claim.statement
    return _made(claim.model_copy(update={"statement": statement}), candidate)


def _made(claim: Claim, candidate: Baseline | None = None) -> Claim:
    journal.enter(claim, candidate)
    return show(claim)


def _check_numbers(**given: object) -> None:
    for name, number in given.items():
        if not isinstance(number, Real) or math.isnan(number):
            raise InputError(f"{name} is {number!r}. Give a number.")


def _equal(label: str, value: Any, wanted: Any) -> Claim:
    return _exact(f"{label} is {_brief(wanted)}", _same(value, wanted), value)


def _within(label: str, value: Any, bounds: dict[str, Any]) -> Claim:
    wording = " and ".join(f"{name.replace('_', ' ')} {bound:g}" for name, bound in bounds.items())
    statement = f"{label} is {wording}"
    if isinstance(value, Estimate):
        return judge(
            statement, value, confidence=0.95, form="{:.4g}".format, unit="cases", **bounds
        )
    if not isinstance(value, Real | np.bool_):
        raise InputError(f"{label} is {_brief(value)}. Only a number can be held to a bound.")
    holds = bounds.get("at_least", -math.inf) <= float(value) <= bounds.get("at_most", math.inf)
    return _exact(statement, holds, value)


def _exact(statement: str, holds: bool, value: Any) -> Claim:
    verdict = Verdict.PASS if holds else Verdict.FAIL
    return Claim(statement=statement, verdict=verdict, evidence=f"got {_brief(value)}.")


def _same(value: Any, wanted: Any) -> bool:
    """Equality, with floats allowed their rounding, and lists, tuples and arrays alike."""
    if isinstance(value, pd.DataFrame):
        return isinstance(wanted, pd.DataFrame) and value.equals(wanted)
    value, wanted = _builtin(value), _builtin(wanted)
    if isinstance(value, list | tuple) and isinstance(wanted, list | tuple):
        return len(value) == len(wanted) and all(map(_same, value, wanted))
    if isinstance(value, dict) and isinstance(wanted, dict):
        return value.keys() == wanted.keys() and all(_same(value[k], wanted[k]) for k in value)
    if isinstance(value, float) and isinstance(wanted, int | float):
        return math.isclose(value, wanted, rel_tol=1e-9)
    return (value == wanted) is True


def _builtin(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _brief(value: Any) -> str:
    value = _builtin(value)
    return f"{value:.6g}" if isinstance(value, float) else _short.repr(value)
