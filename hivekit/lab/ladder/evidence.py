"""The routers' raw evaluations of many messages as arrays, judged under any thresholds at once.

This is the fast form of ``route_message``'s last steps, and gives the same responders.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hivekit.core.routing import NOBODY, RoutingEvaluation, RoutingPolicy
from hivekit.host.routers import Response
from hivekit.lab.ladder.walker import Walker

Flags = NDArray[np.bool_]
Numbers = NDArray[np.int32]

DECLINED = -1
"""In place of an agent's number: nobody."""

_UNASKED, _ABSENT, _FAILED, _GIVEN = range(4)


class Opinions(NamedTuple):
    """One router's evaluations, with an entry for each message."""

    state: Numbers
    choice: Numbers
    confidence: Numbers
    needs_clarification: Numbers
    high_impact: Numbers
    calls: Numbers

    @property
    def given(self) -> Flags:
        """Where the router was asked, and its answer was well formed."""
        return np.equal(self.state, _GIVEN)

    def unclear(self, policy: RoutingPolicy) -> Flags:
        return self.needs_clarification >= policy.clarification_threshold

    def unconfident(self, policy: RoutingPolicy) -> Flags:
        grave = self.high_impact >= policy.high_impact_threshold
        short_for_grave = grave & (self.confidence < policy.high_impact_minimum_confidence)
        return short_for_grave | (self.confidence < policy.minimum_confidence)


class Verdicts(NamedTuple):
    """What one policy makes of the evidence."""

    responder: Numbers
    escalated: Flags
    """The first router was unsure."""
    unresolved: Flags
    """It was unsure and nothing settled it, so the desk's first member stands in."""
    outage: Flags
    """A router or selector that was needed failed."""


class Walked(NamedTuple):
    """How a message's walk ended. It holds under any policy unless a router's opinion was given."""

    rung: str
    fallback: str | None
    problem: str | None
    confidence: float | None


@dataclass(frozen=True)
class Evidence:
    """All that the ladder learnt about some messages, whatever its thresholds."""

    walker: Walker
    chat: str | None
    texts: tuple[str, ...]
    walked: tuple[Walked, ...]
    responder: Numbers
    """As walked."""
    first: Opinions
    second: Opinions
    outages: NDArray[np.object_]
    """The cause where a selector or either router failed, or None."""
    stand_in: int

    @classmethod
    def collect(
        cls,
        walker: Walker,
        texts: Sequence[str],
        chat: str | None,
        policy: RoutingPolicy,
        *,
        progress: bool = False,
    ) -> Self:
        """Walk the ladder for each message under ``policy``."""
        number = agent_numbers(walker.agent_ids)
        digest = partial(_digest, number=number)
        by_text = walker.walk_all(texts, chat, policy, digest, progress=progress)
        rows = (by_text[text] for text in texts)
        walked, responders, firsts, seconds, causes = zip(*rows, strict=True)
        first, second = _opinions(firsts), _opinions(seconds)
        if walker.reasoning is None:
            second = _opinions([_no_opinion(_ABSENT, 0)] * len(texts))
        elif not walker.escalates:
            second = first._replace(calls=np.zeros_like(first.calls))
        question = walker.question(chat, policy)
        stand_in = number[question.candidates[0].id] if question else DECLINED
        responder, outages = np.array(responders, dtype=np.int32), np.array(causes, dtype=object)
        texts = tuple(texts)
        return cls(walker, chat, texts, walked, responder, first, second, outages, stand_in)

    @cached_property
    def always_falls_back(self) -> Flags:
        """Where selection failed outright, so that no threshold could help."""
        fell_back: Flags = np.array([walk.fallback is not None for walk in self.walked])
        return fell_back & ~self.first.given

    @cached_property
    def _first_failed(self) -> Flags:
        failed: Flags = self.outages.astype(bool) & ~self.first.given
        return failed

    def calls(self, verdicts: Verdicts) -> Numbers:
        return self.first.calls + self.second.calls * verdicts.escalated

    def lacking(self, policy: RoutingPolicy) -> NDArray[np.intp]:
        """The messages that ``policy`` escalates, and the reasoning router has not yet seen."""
        return np.flatnonzero(self.judge(policy).escalated & (self.second.state == _UNASKED))

    def completed_for(self, policy: RoutingPolicy, *, progress: bool = False) -> Self:
        """With the second opinions that ``policy`` needs and that were not yet asked for."""
        lacking = self.lacking(policy)
        if not lacking.size:
            return self
        texts = [self.texts[position] for position in lacking]
        more = self.collect(self.walker, texts, self.chat, policy, progress=progress)
        second = np.array(self.second)
        second[:, lacking] = more.second
        outages = self.outages.copy()
        outages[lacking] = more.outages
        return replace(self, second=Opinions(*second), outages=outages)

    def judge(self, policy: RoutingPolicy) -> Verdicts:
        first, second = self.first, self.second
        escalated = first.given & (first.unconfident(policy) | first.unclear(policy))
        declines = second.unclear(policy) | (second.choice == DECLINED)
        settled = escalated & second.given & (declines | ~second.unconfident(policy))
        unresolved = escalated & ~settled

        responder = np.where(first.given, first.choice, self.responder)
        np.copyto(responder, second.choice, where=settled)
        responder[settled & declines] = DECLINED
        responder[unresolved] = self.stand_in
        outage = self._first_failed | (escalated & (second.state == _FAILED))
        return Verdicts(responder, escalated, unresolved, outage)


def agent_numbers(agent_ids: Sequence[str]) -> dict[str | None, int]:
    numbers: dict[str | None, int] = {agent: number for number, agent in enumerate(agent_ids)}
    return numbers | {None: DECLINED, NOBODY: DECLINED}


_Opinion = tuple[int, int, int, int, int, int]


def _digest(
    response: Response, number: Mapping[str | None, int]
) -> tuple[Walked, int, _Opinion, _Opinion, str | None]:
    attempts = response.plan.attempts if response.plan else ()
    calls = response.calls - response.reasoning_calls, response.reasoning_calls
    opinions = [_no_opinion(_UNASKED, count) for count in calls]
    for place, attempt in enumerate(attempts):
        opinions[place] = _opinion(attempt.evaluation, number, calls[place])
    problem = response.passed[-1].reason if response.fallback else None
    walked = Walked(response.rung, response.fallback, problem, response.confidence)
    return walked, number[response.responder_id], opinions[0], opinions[1], response.outage


def _opinion(
    evaluation: RoutingEvaluation | None, number: Mapping[str | None, int], calls: int
) -> _Opinion:
    if evaluation is None or evaluation.disposition == "rejected":
        return _no_opinion(_FAILED, calls)
    choice, need = number[evaluation.primary_responder], evaluation.needs_clarification
    return _GIVEN, choice, evaluation.confidence, need, evaluation.high_impact, calls


def _no_opinion(state: int, calls: int) -> _Opinion:
    return state, DECLINED, 0, 0, 0, calls


def _opinions(rows: Sequence[_Opinion]) -> Opinions:
    return Opinions(*np.array(rows, dtype=np.int32).T.copy())
