"""``hk.expect``: judges a claim about a value, an estimate, or an arm of some results."""

import dis
import math
import os
import reprlib
import sys
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from statistics import NormalDist
from types import FrameType
from typing import Any

import numpy as np
import pandas as pd

from hivekit.core.errors import InputError
from hivekit.lab.statistics import SCORES, Estimate, check_share
from hivekit.lab.studies.results import Results
from hivekit.lab.verdicts import Entry, ScoreTable
from hivekit.scenarios.baselines import Baseline
from hivekit.scenarios.claims import Claim, Verdict, show
from hivekit.scenarios.recording import enter_claim
from hivekit.views.common.html import percent, points

_NOT_GIVEN: Any = ...
_SHARES = ("accuracy", "decided", "error_rate")
_HIGHER_IS_BETTER = ("accuracy", "score", "out_of_scope_declined")
_UPDATE = "`hivekit check SUITE --update` stores this run as the baseline."
# Above the customary 0.8, since the spread that the advice rests on is itself an estimate.
_POWER = 0.9
_GAP_WHEN_ON_THE_BOUND = 0.01

_plain_number: Callable[[float], str] = "{:.4g}".format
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
    confidence: float | None = None,
) -> Claim:
    """State a claim, show its verdict as a line, and return it.

    A false claim raises nothing, except as a bare statement of a pytest test, which it fails.

    Of a plain value:

    >>> claim = hk.expect(42, at_most=60, name="the wait")
    PASS  the wait is at most 60: got 42.
    >>> claim = hk.expect("ship", equals="stage", name="the decision")
    FAIL  the decision is 'stage': got 'ship'.

    Of an arm of some results. These pass only if the whole interval agrees, fail only if none of
    it does, and are otherwise inconclusive::

        hk.expect(results, "hive", at_least=0.8)
        hk.expect(results, "hive", metric="calls", at_most=10)
        hk.expect(results, "hive", beats="vote", by=0.01)
        hk.expect(results, "hive", baseline="hive", tolerance=0.01)

    Ladder results, a history and completion results are taken alike, and need no arm's name if
    they hold just one. Intervals are at 95% unless ``confidence`` says otherwise.
    """
    bounds = {k: v for k, v in {"at_least": at_least, "at_most": at_most}.items() if v is not None}
    if sum([equals is not _NOT_GIVEN, bool(bounds), beats is not None, baseline is not None]) != 1:
        raise InputError(
            "A claim takes exactly one of: equals=, at_least= or at_most=, beats=, baseline=."
        )
    _check_numbers(**bounds, by=by, tolerance=tolerance)
    if by and beats is None:
        raise InputError("by= goes with beats=. Name the arm to beat, or leave by= out.")
    if not callable(getattr(type(subject), "score_table", None)):
        if arm is not None or beats or baseline:
            raise InputError(
                "An arm, beats= and baseline= need results or a history, "
                f"not a {type(subject).__name__}."
            )
        label = name or "the value"
        if bounds:
            return _made(_within(label, subject, bounds, confidence))
        return _made(_equal(label, subject, equals))
    if (beats or baseline) and not metric.endswith(_HIGHER_IS_BETTER):
        raise InputError(f"beats= and baseline= compare accuracy. For {metric}, use at_most=.")

    about = _ArmClaims.of(subject, arm, metric, 0.95 if confidence is None else confidence)
    candidate = None
    if bounds:
        claim = about.within(bounds)
    elif beats is not None:
        claim = about.beats(beats, by)
    elif baseline is not None:
        candidate = Baseline.of(subject, about.arm, str(baseline), metric)
        claim = about.keeps_up_with(candidate, tolerance)
    else:
        claim = about.equals(equals)
    statement = f"{name} ({claim.statement})" if name else claim.statement
    return _made(claim.model_copy(update={"statement": statement}), candidate)


@dataclass(frozen=True)
class _ArmClaims:
    """The claims that can be made about one metric of one arm."""

    subject: Any
    table: ScoreTable
    arm: str
    metric: str
    confidence: float

    @classmethod
    def of(cls, subject: Any, arm: str | None, metric: str, confidence: float) -> "_ArmClaims":
        check_share("confidence", confidence)
        table = subject.score_table("accuracy" if isinstance(subject, Results) else metric)
        if arm is None and len(table.entries) != 1:
            raise InputError(f"Name the arm that the claim is about: {', '.join(table.entries)}.")
        named = next(iter(table.entries)) if arm is None else arm
        return cls(subject, table, table.searched(named), metric, confidence)

    def within(self, bounds: dict[str, Any]) -> Claim:
        if self.metric == "right":
            raise InputError("A count of right rooms has no interval. Bound metric='accuracy'.")
        estimate, form = self._estimate(self.metric), _plain_number
        is_share = self.metric in _SHARES or not isinstance(self.subject, Results)
        if is_share and self.table.within == SCORES:
            form = percent
            for name, bound in bounds.items():
                _check_fraction(name, bound)
        statement = f"{self.arm}: {self.metric} is {_wording(bounds, form)}"
        claim = _judge(statement, estimate, form, self.table, **bounds)
        return claim if estimate.assured[0] > -math.inf else _in_doubt(claim, estimate)

    def equals(self, wanted: Any) -> Claim:
        counting = self.metric == "right"
        estimate = self._estimate("accuracy" if counting else self.metric)
        value = round(estimate.value * estimate.n) if counting and estimate.n else estimate.value
        claim = _equal(f"{self.arm}: {self.metric}", value, wanted)
        is_sure = not self.table.missing(self.arm) and estimate.assured[0] != -math.inf
        return claim if is_sure else _in_doubt(claim, estimate)

    def beats(self, rival: str, by: float) -> Claim:
        is_share = self.table.within == SCORES
        if is_share:
            _check_fraction("by", by)
        margin = _in_points(abs(by)) if is_share else f"{abs(by):g}"
        if by < 0:
            statement = f"{self.arm} is at most {margin} worse than {rival}"
        else:
            statement = f"{self.arm} beats {rival}" + (f" by {margin}" if by else "")
        table = self.table
        gain = table.difference(self.arm, table.searched(rival), confidence=self.confidence)
        return _judge(statement, gain, points if is_share else _plain_number, table, by)

    def keeps_up_with(self, now: Baseline, tolerance: float) -> Claim:
        _check_fraction("tolerance", tolerance)
        if tolerance <= 0:
            raise InputError(
                f"tolerance is {tolerance!r}. Give the drop that you would accept, such as 0.01."
            )
        statement = f"{self.arm} is at most {_in_points(tolerance)} worse than its baseline"
        stored, table = Baseline.read(now.path()), self.table
        if stored is None or stored.rooms_sha256 != now.rooms_sha256:
            problem = f"holds {stored.rooms:,} other {table.unit}" if stored else "is missing"
            evidence = f"{now.path().as_posix()} {problem}. {_UPDATE}"
            return Claim(statement=statement, verdict=Verdict.INCONCLUSIVE, evidence=evidence)
        before = now.path().as_posix()
        entries = {self.arm: table.entry(self.arm), before: Entry(stored.scores_for(table))}
        change = ScoreTable(entries, table.questions, unit=table.unit).difference(
            str(self.arm),
            before,
            confidence=self.confidence,
            comparisons=getattr(self.arm, "among", 1),
        )
        return _judge(statement, change, points, table, -tolerance, planned_gap=tolerance)

    def _estimate(self, metric: str) -> Estimate:
        if isinstance(self.subject, Results):
            return self.subject.estimate(self.arm, metric, confidence=self.confidence)
        return self.table.score(self.arm, confidence=self.confidence)


def _judge(
    statement: str,
    estimate: Estimate,
    form: Callable[[float], str],
    table: ScoreTable | None,
    at_least: float = -math.inf,
    at_most: float = math.inf,
    *,
    planned_gap: float | None = None,
) -> Claim:
    """Pass if the whole assured interval is within the bounds, and fail if all of it is outside.

    Otherwise advise a number of rooms: enough for ``planned_gap`` between truth and bound if the
    run was smaller than that, else enough for the gap that was seen.
    """
    unit = table.unit if table else "cases"
    if math.isnan(estimate.low):
        evidence = f"{estimate.n} scored {unit} give no interval. {estimate.caveat or 'Run more.'}"
        return Claim(statement=statement, verdict=Verdict.INCONCLUSIVE, evidence=evidence)
    evidence = (
        f"{form(estimate.value)} ({estimate.level} {form(estimate.low)} to "
        f"{form(estimate.high)}) on {estimate.n:,} {unit}. {estimate.caveat}"
    ).rstrip()
    (low, high), needed = estimate.assured, None
    if at_least <= low and high <= at_most:
        verdict = Verdict.PASS
    elif high < at_least or at_most < low:
        verdict = Verdict.FAIL
    else:
        verdict = Verdict.INCONCLUSIVE
    if verdict is Verdict.INCONCLUSIVE and not estimate.caveat:
        seen_gap = min(abs(estimate.value - at_least), abs(estimate.value - at_most))
        gaps = (planned_gap, round(seen_gap, 9) or _GAP_WHEN_ON_THE_BOUND)
        advice = (_rooms_to_settle(estimate, gap) for gap in gaps if gap)
        needed = next((rooms for rooms in advice if rooms > estimate.n), 2 * estimate.n)
        evidence += f" About {needed:,} {unit} would settle it."
        if table and table.sample != unit:
            evidence += f" These are only {table.sample}, so add questions, not repeats."
    return Claim(
        statement=statement,
        verdict=verdict,
        evidence=evidence,
        estimate=estimate.value,
        low=estimate.low,
        high=estimate.high,
        rooms_needed=needed,
    )


def _rooms_to_settle(estimate: Estimate, gap: float) -> int:
    to_reject = NormalDist().inv_cdf(1 - (1 - estimate.confidence) / (2 * estimate.comparisons))
    from_spread = ((to_reject + NormalDist().inv_cdf(_POWER)) * estimate.deviation / gap) ** 2
    # With no spread at all, an interval still narrows only as 1/n.
    rooms = max(from_spread, to_reject**2 / gap, 2)
    unit = 10 ** max(int(math.log10(rooms)) - 1, 0)
    return int(math.ceil(rooms / unit) * unit)


def _in_doubt(claim: Claim, estimate: Estimate) -> Claim:
    evidence = f"{claim.evidence.removesuffix(estimate.caveat).rstrip()} {estimate.caveat}"
    # An interval that seen rooms flatter can still refute a claim. A bare figure cannot.
    stands = claim.verdict is Verdict.FAIL and claim.low is not None
    verdict = Verdict.FAIL if stands else Verdict.INCONCLUSIVE
    return claim.model_copy(update={"verdict": verdict, "evidence": evidence})


def _made(claim: Claim, candidate: Baseline | None = None) -> Claim:
    enter_claim(claim, candidate)
    shown = show(claim)
    if not claim and _is_thrown_away_by_a_test(sys._getframe(2)):
        raise AssertionError(str(claim))
    return shown


def _is_thrown_away_by_a_test(caller: FrameType) -> bool:
    """Whether a pytest test wrote the claim as a notebook would, with no ``assert`` to heed it."""
    if "PYTEST_CURRENT_TEST" not in os.environ or not caller.f_code.co_name.startswith("test"):
        return False
    steps = dis.get_instructions(caller.f_code)
    return next(step for step in steps if step.offset > caller.f_lasti).opname == "POP_TOP"


def _check_numbers(**given: object) -> None:
    for name, number in given.items():
        if not isinstance(number, Real) or math.isnan(number):
            raise InputError(f"{name} is {number!r}. Give a number.")


def _equal(label: str, value: Any, wanted: Any) -> Claim:
    return _exact(f"{label} is {_brief(wanted)}", _same(value, wanted), value)


def _within(label: str, value: Any, bounds: dict[str, Any], confidence: float | None) -> Claim:
    statement = f"{label} is {_wording(bounds, '{:g}'.format)}"
    if isinstance(value, Estimate):
        if confidence not in (None, value.confidence):
            raise InputError(
                f"confidence is {confidence!r}, but this estimate has a {value.level}. "
                "Pass confidence= to the function that made it."
            )
        return _judge(statement, value, _plain_number, None, **bounds)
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
    if isinstance(value, pd.Series) and _is_labelled(wanted):
        if value.index.is_unique and len(by_label := dict(wanted.items())) == len(wanted):
            return _same(value.to_dict(), by_label)
        return _same(list(value.items()), list(wanted.items()))
    value, wanted = _builtin(value), _builtin(wanted)
    if isinstance(value, list | tuple) and isinstance(wanted, list | tuple):
        return len(value) == len(wanted) and all(map(_same, value, wanted))
    if isinstance(value, dict) and isinstance(wanted, dict):
        return value.keys() == wanted.keys() and all(_same(value[k], wanted[k]) for k in value)
    if isinstance(value, float) and isinstance(wanted, int | float):
        return math.isclose(value, wanted, rel_tol=1e-9)
    return (value == wanted) is True


def _is_labelled(wanted: Any) -> bool:
    is_series = isinstance(wanted, pd.Series)
    return isinstance(wanted, dict) or (is_series and not isinstance(wanted.index, pd.RangeIndex))


def _builtin(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _brief(value: Any) -> str:
    is_named = isinstance(value, pd.Series) and _is_labelled(value) and value.index.is_unique
    value = value.to_dict() if is_named else _builtin(value)
    return f"{value:.6g}" if isinstance(value, float) else _short.repr(value)


def _wording(bounds: dict[str, Any], form: Callable[[float], str]) -> str:
    return " and ".join(f"{name.replace('_', ' ')} {form(bound)}" for name, bound in bounds.items())


def _in_points(fraction: float) -> str:
    return "1 point" if fraction == 0.01 else f"{100 * fraction:g} points"


def _check_fraction(name: str, value: float) -> None:
    if not (-1 < value < 1 or (value == 1 and name.startswith("at_"))):
        raise InputError(f"{name} is {value!r}. Give a fraction: 0.01 is one point of accuracy.")
