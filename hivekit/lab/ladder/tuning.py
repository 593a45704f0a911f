"""Chooses a ladder's thresholds from the routers' evaluations."""

import math
import warnings
from collections.abc import Iterator, Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np

from hivekit.core.errors import InputError
from hivekit.core.routing import CERTAIN, RoutingPolicy
from hivekit.core.routing.probability import PartsPerMillion
from hivekit.lab.ladder.evidence import DECLINED, Evidence, Numbers
from hivekit.lab.verdicts import NoVerdict

_MOST_CLARIFICATION_CUTS = 600
_CONFIDENCE_CUTS = range(0, CERTAIN + 1, 50_000)
_MOST_OUTAGES = 0.05


class TuningWarning(UserWarning):
    """No thresholds do what was asked."""


class _Trial(NamedTuple):
    """One pair of thresholds, and what it does. The shares are 0 where there is no message."""

    policy: RoutingPolicy
    accuracy: float
    """In scope."""
    caught: float
    """The share of out-of-scope messages that are declined."""
    misrouted: int
    calls: float
    unresolved: int


def check_goals(min_accuracy: float | None, max_calls: float | None) -> None:
    if min_accuracy is not None and not (isinstance(min_accuracy, Real) and 0 <= min_accuracy <= 1):
        raise InputError(f"min_accuracy is {min_accuracy!r}. Give a fraction, such as 0.95.")
    if max_calls is not None and not (isinstance(max_calls, Real) and max_calls >= 1):
        raise InputError(f"max_calls is {max_calls!r}. Give 1 or more: the router takes one call.")


def best_policy(
    evidence: Evidence,
    expected: Numbers,
    policy: RoutingPolicy,
    min_accuracy: float | None,
    max_calls: float | None,
) -> RoutingPolicy:
    """``policy`` with the best minimum confidence and clarification threshold for these goals."""
    if not evidence.first.given.any():
        problem = next(filter(None, (walk.problem for walk in evidence.walked)), None)
        cause = problem or "No message reached it: each was decided on another rung."
        raise InputError(f"The router gave no usable evaluation to tune on. {cause}")
    if len(causes := [*filter(None, evidence.outages)]) > _MOST_OUTAGES * len(expected):
        raise NoVerdict(
            f"No thresholds can be picked: a router failed on {len(causes):,} of "
            f"{len(expected):,} messages. {causes[0]} Tune again, which asks only about those."
        )
    tried = list(_trials(evidence, expected, policy))
    budget = max(max_calls or math.inf, min(trial.calls for trial in tried))
    in_scope = int(np.count_nonzero(expected != DECLINED))
    best = _choose([trial for trial in tried if trial.calls <= budget], min_accuracy, in_scope)

    shortfalls = []
    if min_accuracy is not None and best.accuracy < min_accuracy:
        shortfalls.append(
            f"No thresholds reach an accuracy of {min_accuracy:.1%} in scope. The best, "
            f"{best.accuracy:.1%}, was kept. Give more examples, or try another router."
        )
    if max_calls is not None and best.calls > max_calls:
        shortfalls.append(f"No thresholds need fewer than {best.calls:.2f} calls a message.")
    if in_scope < len(expected) and not any(trial.caught for trial in tried):
        shortfalls.append(
            "No thresholds decline any out-of-scope message. A router declines by choosing 'none', "
            "or by raising needs_clarification."
        )
    for shortfall in shortfalls:
        warnings.warn(shortfall, TuningWarning, stacklevel=3)
    return best.policy


def _trials(evidence: Evidence, expected: Numbers, policy: RoutingPolicy) -> Iterator[_Trial]:
    """Try each confidence with each clarification threshold that changes some verdict."""
    confidences = [0] if evidence.walker.guesses_alone else _CONFIDENCE_CUTS
    in_scope = expected != DECLINED
    inside, outside = max(in_scope.sum(), 1), max((~in_scope).sum(), 1)
    for clarification in _clarification_cuts(evidence):
        for confidence in confidences:
            thresholds = {
                "clarification_threshold": PartsPerMillion(clarification),
                "minimum_confidence": confidence,
            }
            tried = policy.model_copy(update=thresholds)
            verdicts = evidence.judge(tried)
            right = (verdicts.responder == expected) & ~verdicts.outage
            yield _Trial(
                policy=tried,
                accuracy=np.count_nonzero(right & in_scope) / inside,
                caught=np.count_nonzero(right & ~in_scope) / outside,
                misrouted=int(np.count_nonzero(~right & (verdicts.responder != DECLINED))),
                calls=float(evidence.calls(verdicts).mean()),
                unresolved=int(np.count_nonzero(verdicts.unresolved)),
            )


def _clarification_cuts(evidence: Evidence) -> list[int]:
    """Thresholds midway between the values seen, most lenient first."""
    opinions = (evidence.first, evidence.second)
    seen = np.unique(np.concatenate([one.needs_clarification[one.given] for one in opinions]))
    edges = np.append(seen, CERTAIN)
    cuts = (edges[:-1] + edges[1:] + 1) // 2
    stride = math.ceil(len(cuts) / _MOST_CLARIFICATION_CUTS)
    return list(map(int, cuts[::-stride]))


def _choose(tried: Sequence[_Trial], min_accuracy: float | None, in_scope: int) -> _Trial:
    """The trial that declines the most out of scope while its accuracy clears ``min_accuracy``.

    Clearing takes a margin of one standard error: thresholds that only just reach the floor on
    these messages would miss it on half of all new samples. If none clears it, the most accurate
    wins. With no floor, the sum of the two shares decides.
    """

    def thrift(trial: _Trial) -> tuple[float, ...]:
        return -trial.misrouted, -trial.calls, -trial.unresolved

    if min_accuracy is None:
        return max(tried, key=lambda trial: (trial.accuracy + trial.caught, *thrift(trial)))
    margin = math.sqrt(min_accuracy * (1 - min_accuracy) / in_scope)
    needed = min(min_accuracy + margin, max(trial.accuracy for trial in tried))
    accurate = [trial for trial in tried if trial.accuracy >= needed]
    if any(trial.caught for trial in accurate):
        return max(accurate, key=lambda trial: (trial.caught, trial.accuracy, *thrift(trial)))
    # With nothing out of scope to catch, spare accuracy goes to declining likely mistakes.
    return max(accurate, key=lambda trial: (-trial.misrouted, trial.accuracy, *thrift(trial)))
