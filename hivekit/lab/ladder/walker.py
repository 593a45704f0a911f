"""Walks one team's ladder for one message or thousands, keeping every router's answers."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

from hivekit.core.routing import (
    OtherAuthor,
    ResponderRequest,
    Router,
    RoutingPolicy,
    RoutingRequest,
    resolve,
    responder_plan,
)
from hivekit.host.bridge import gather
from hivekit.host.limits import Limits
from hivekit.host.models import Meter
from hivekit.host.routers import Response, walk_ladder
from hivekit.host.routers.arguments import guesses_alone
from hivekit.host.routers.fitted import FittedRouter
from hivekit.host.routers.walk import routing_request
from hivekit.host.store import StoreLike, open_store
from hivekit.lab.ladder.kept import KeptRouter, KeptSelector
from hivekit.lab.ladder.team import Team
from hivekit.lab.running.gauge import Gauge

_BATCH = 512


@dataclass(eq=False)
class Account:
    """Where a ladder's model calls are cached and counted. The store opens on first use."""

    store: StoreLike
    limits: Limits | None
    id: str

    @cached_property
    def meter(self) -> Meter:
        return Meter(open_store(self.store), self.limits, account=self.id)

    def __reduce__(self) -> tuple[Any, ...]:
        return Account, (self.store, self.limits, self.id)


@dataclass(frozen=True, eq=False)
class Walker:
    """Everything about a ladder but its thresholds. Ladders that differ in those share one."""

    team: Team
    selector: KeptRouter | KeptSelector | None
    reasoning: KeptRouter | None
    """The very same object as ``selector`` when the router gives its own second opinion."""
    account: Account = field(repr=False)
    concurrency: int = 1

    @property
    def router(self) -> Router | None:
        return self.selector.router if isinstance(self.selector, KeptRouter) else None

    @property
    def escalates(self) -> bool:
        """Whether an unsure evaluation costs a call to another router."""
        return self.reasoning is not None and self.reasoning is not self.selector

    @property
    def guesses_alone(self) -> bool:
        return guesses_alone(self.router, self.reasoning and self.reasoning.router)

    @property
    def taught(self) -> set[str]:
        """The messages that either router was fitted on."""
        routers = (self.router, self.reasoning and self.reasoning.router)
        return {t for one in routers if isinstance(one, FittedRouter) for t in one.examples.texts}

    @cached_property
    def holding_out(self) -> Self:
        """The same, but a fitted router judges its own examples as if it had not seen them."""

        def twin(kept: Any) -> Any:
            is_fitted = isinstance(getattr(kept, "router", None), FittedRouter)
            return KeptRouter(kept.router, kept.timeout, held_out=True) if is_fitted else kept

        selector = twin(self.selector)
        reasoning = selector if self.reasoning is self.selector else twin(self.reasoning)
        return replace(self, selector=selector, reasoning=reasoning)

    def with_own_second_opinion(self) -> Self:
        """The same, with the router as its own reasoning router if it has no other."""
        if self.reasoning is None and isinstance(self.selector, KeptRouter):
            return replace(self, reasoning=self.selector)
        return self

    def walk(self, text: str, chat: str | None, policy: RoutingPolicy) -> Response:
        with self.account.meter.charging(role="router"):
            return walk_ladder(
                self._request(text, chat),
                self.team.roster,
                self.team.desks,
                router=self.selector,
                reasoning=self.reasoning,
                profiles=self.team.profiles,
                policy=policy,
                timeout=None,  # A kept answer needs none, so the kept routers apply it.
            )

    def walk_all(
        self, texts: Sequence[str], chat: str | None, policy: RoutingPolicy, *, progress: bool
    ) -> Iterator[tuple[str, Response]]:
        """Each distinct text with its response, in no fixed order."""
        distinct, question = list(dict.fromkeys(texts)), self.question(chat, policy)
        with Gauge(len(distinct), "messages", show=progress) as gauge:
            for start in range(0, len(distinct), _BATCH):
                batch = distinct[start : start + _BATCH]
                if question and isinstance(self.selector, KeptRouter):
                    self.selector.prepare(question, batch)
                for response in self._walk_batch(batch, chat, policy):
                    yield response.message, response
                    gauge.advance(1, "Routing messages")

    def question(self, chat: str | None, policy: RoutingPolicy) -> RoutingRequest | None:
        """What a router is asked in ``chat``, less the message. None if no router is asked."""
        team = self.team
        plan = responder_plan(self._request("", chat), team.roster, team.desks)
        if plan.kind == "decided":
            return None
        return routing_request(plan.request, team.roster, team.desks, team.profiles, policy)

    def _walk_batch(
        self, texts: Sequence[str], chat: str | None, policy: RoutingPolicy
    ) -> Iterator[Response]:
        walks = [partial(self.walk, text, chat, policy) for text in texts]
        if self.concurrency == 1:
            yield from (walk() for walk in walks)
            return
        _ = self.account.meter  # Opened before the threads could each open their own.
        with closing(gather(walks, limit=self.concurrency)) as endings:
            for _, response, error in endings:
                if error is not None:
                    raise error
                yield response

    def _request(self, text: str, chat: str | None) -> ResponderRequest:
        mentions = resolve(text, None, OtherAuthor(), self.team.roster, self.team.desks)
        return ResponderRequest(
            message=text,
            chat=chat,
            mentions=tuple(mentions),
            orchestrator_id=self.team.orchestrator,
        )
