"""Routers and selectors whose answers are kept, so that none is asked the same thing twice.

A failure is not kept: the next evaluation tries that message again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from hivekit.core.routing import Router, RoutingEvaluation, RoutingRequest, SelectionRequest
from hivekit.host.bridge import call
from hivekit.host.routers import Selector
from hivekit.host.routers.fitted import FittedRouter


@dataclass(eq=False)
class KeptRouter:
    router: Router
    timeout: float | None
    held_out: bool = False
    """Whether a fitted router judges its own examples as if it had not seen them."""
    _answers: dict[tuple[str, str, int], RoutingEvaluation] = field(default_factory=dict)

    def evaluate(self, request: RoutingRequest) -> RoutingEvaluation:
        self.prepare(request, [request.message])
        key = _key(request, request.message)
        if key not in self._answers:
            self._answers[key] = call(self.router.evaluate, request, timeout=self.timeout)
        return self._answers[key]

    def prepare(self, request: RoutingRequest, messages: Sequence[str]) -> None:
        """Have a fitted router evaluate many messages at once. It is local, so it cannot hang."""
        if not isinstance(self.router, FittedRouter):
            return
        if new := [message for message in messages if _key(request, message) not in self._answers]:
            answers = self.router.evaluate_many(request, new, held_out=self.held_out)
            self._answers.update(zip((_key(request, text) for text in new), answers, strict=True))


def _key(request: RoutingRequest, message: str) -> tuple[str, str, int]:
    # Within one ladder the desk fixes the candidates. Of the policy, only the option limit shapes
    # a question: the rest judges the answer.
    return message, request.conversation.id, request.policy.choice_option_limit


@dataclass(eq=False)
class KeptSelector:
    selector: Selector
    timeout: float | None
    _answers: dict[tuple[str, str], Any] = field(default_factory=dict)

    def __call__(self, request: SelectionRequest) -> Any:
        key = request.message, request.desk_id
        if key not in self._answers:
            self._answers[key] = call(self.selector, request, timeout=self.timeout)
        return self._answers[key]
