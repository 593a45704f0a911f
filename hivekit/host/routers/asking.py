"""Asks a router or selector once, counts the requests that took, and can remember the answer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hivekit.core.routing import JevRouter, Router, RoutingRequest, SelectionRequest
from hivekit.host.routers.arguments import Selector
from hivekit.host.routers.fitted import FittedRouter
from hivekit.host.seats.asking import NOT_THE_SEATS_FAULT, call_within_limits
from hivekit.host.spending import charging, tally

_AnyRequest = RoutingRequest | SelectionRequest


class RouterAnswer(NamedTuple):
    """What a router or selector gave or raised, and the requests that it made: at least one."""

    value: Any
    error: Exception | None = None
    calls: int = 1


def ask(chooser: Any, request: _AnyRequest, timeout: float | None) -> RouterAnswer:
    """Put a routing request to a router, or a selection request to a selector.

    It raises only what is not the chooser's fault, such as a spent limit.
    """
    if isinstance(chooser, Remembering):
        return chooser.answer(request)
    routing = isinstance(request, RoutingRequest)
    value, error = None, None
    with charging(role="router" if routing else "selector"), tally() as counted:
        try:
            value = call_within_limits(chooser.evaluate if routing else chooser, request, timeout)
        except NOT_THE_SEATS_FAULT:
            raise
        except Exception as failure:
            error = failure
    shortlisted = isinstance(chooser, JevRouter) and error is None and _needs_shortlist(request)
    return RouterAnswer(value, error, max(counted.calls, 1 + shortlisted))


def _needs_shortlist(request: Any) -> bool:
    return bool(len(request.eligible) >= request.policy.choice_option_limit)


@dataclass(eq=False)
class Remembering:
    """Asks nothing twice within one ladder. A failure is not remembered, so it is tried again."""

    inner: Any
    timeout: float | None
    _answers: dict[tuple[object, ...], RouterAnswer] = field(default_factory=dict, init=False)

    def answer(self, request: _AnyRequest) -> RouterAnswer:
        key = _key(request, request.message)
        answer = self._answers.get(key) or ask(self.inner, request, self.timeout)
        if answer.error is None:
            self._answers[key] = answer
        return answer


@dataclass(eq=False)
class RememberingSelector(Remembering):
    inner: Selector

    def __call__(self, request: SelectionRequest) -> Any:
        return self.inner(request)


@dataclass(eq=False)
class RememberingRouter(Remembering):
    inner: Router
    held_out: bool = False
    """Whether a fitted router judges its own examples as if it had not seen them."""

    def evaluate(self, request: RoutingRequest) -> Any:
        return self.inner.evaluate(request)

    def answer(self, request: _AnyRequest) -> RouterAnswer:
        if isinstance(request, RoutingRequest):
            self.prepare(request, [request.message])
        return super().answer(request)

    def prepare(self, request: RoutingRequest, messages: Sequence[str]) -> None:
        """Have a fitted router evaluate many messages at once. It is local, so it cannot hang."""
        if not isinstance(self.inner, FittedRouter):
            return
        if new := [message for message in messages if _key(request, message) not in self._answers]:
            evaluations = self.inner.evaluate_many(request, new, held_out=self.held_out)
            for message, evaluation in zip(new, evaluations, strict=True):
                self._answers[_key(request, message)] = RouterAnswer(evaluation)


def _key(request: _AnyRequest, message: str) -> tuple[object, ...]:
    # Within one ladder the desk fixes the candidates. Of the policy, only the option limit shapes
    # a question: the rest judges the answer.
    limit = request.policy.choice_option_limit if isinstance(request, RoutingRequest) else None
    return message, request.desk_id, request.thread_agent, limit
