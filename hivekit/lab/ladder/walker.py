"""Walks one team's ladder for one message or thousands, remembering every router's answers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

from hivekit.core.routing import (
    OtherAuthor,
    ResponderRequest,
    Router,
    RoutingPolicy,
    RoutingRequest,
    resolve,
    responder_plan,
)
from hivekit.host.desks import Team
from hivekit.host.limits import Limits
from hivekit.host.routers import Response, walk_ladder
from hivekit.host.routers.arguments import guesses_alone
from hivekit.host.routers.asking import RememberingRouter, RememberingSelector
from hivekit.host.routers.fitted import FittedRouter
from hivekit.host.routers.walk import routing_request
from hivekit.host.spending import Meter, meter_for
from hivekit.host.store import StoreLike
from hivekit.lab.questions import Questions
from hivekit.lab.running.progress import ProgressBar
from hivekit.lab.running.schedule import room_by_room

T = TypeVar("T")

_BATCH = 512


@dataclass(eq=False)
class Account:
    """Where a ladder's model calls are cached and counted. The store opens on first use."""

    store: StoreLike
    limits: Limits | None
    id: str

    @cached_property
    def meter(self) -> Meter:
        return meter_for(self.store, self.limits, id=self.id)

    def __reduce__(self) -> tuple[Any, ...]:
        return Account, (self.store, self.limits, self.id)


@dataclass(frozen=True, eq=False)
class Walker:
    """Everything about a ladder but its thresholds. Ladders that differ in those share one."""

    team: Team
    selector: RememberingRouter | RememberingSelector | None
    reasoning: RememberingRouter | None
    """The very same object as ``selector`` when the router gives its own second opinion."""
    account: Account = field(repr=False)
    waits: bool = False
    """Whether it waits on a server, and so gains from walking several messages at once."""

    @property
    def agent_ids(self) -> tuple[str, ...]:
        return tuple(profile.id for profile in self.team.profiles)

    def chat(self, desk: str | None) -> str | None:
        """The chat that a ``desk=`` argument names. None is the first desk."""
        if desk is None:
            return next((first.id for first in self.team.desks.desks), None)
        return self.team.channel(desk).desk_id

    @property
    def router(self) -> Router | None:
        return self.selector.inner if isinstance(self.selector, RememberingRouter) else None

    @property
    def escalates(self) -> bool:
        """Whether an unsure evaluation costs a call to another router."""
        return self.reasoning is not None and self.reasoning is not self.selector

    @property
    def guesses_alone(self) -> bool:
        return guesses_alone(self.router, self.reasoning and self.reasoning.inner)

    @cached_property
    def taught(self) -> Questions:
        """The messages that either router was fitted on."""
        routers = (self.router, self.reasoning.inner if self.reasoning and self.escalates else None)
        fitted = (one for one in routers if isinstance(one, FittedRouter))
        return Questions.of_texts([text for one in fitted for text in one.examples.texts])

    @cached_property
    def holding_out(self) -> Self:
        """The same, but a fitted router judges its own examples as if it had not seen them."""

        def twin(one: Any) -> Any:
            is_fitted = one is not None and isinstance(one.inner, FittedRouter)
            return replace(one, held_out=True) if is_fitted else one

        selector = twin(self.selector)
        reasoning = selector if self.reasoning is self.selector else twin(self.reasoning)
        return replace(self, selector=selector, reasoning=reasoning)

    def with_own_second_opinion(self) -> Self:
        """The same, with the router as its own reasoning router if it has no other."""
        if self.reasoning is None and isinstance(self.selector, RememberingRouter):
            return replace(self, reasoning=self.selector)
        return self

    def walk(
        self, text: str, chat: str | None, policy: RoutingPolicy, thread_agent: str | None = None
    ) -> Response:
        with self.account.meter.running():
            return self._walk(text, chat, policy, thread_agent)

    def walk_all(
        self,
        texts: Sequence[str],
        chat: str | None,
        policy: RoutingPolicy,
        digest: Callable[[Response], T],
        *,
        progress: bool,
    ) -> dict[str, T]:
        """The ``digest`` of each distinct text's response. Whole responses take much memory."""
        distinct, digests = list(dict.fromkeys(texts)), {}
        with (
            self.account.meter.running(),
            ProgressBar(len(distinct), "messages", show=progress) as bar,
        ):
            for response in self._walks(distinct, chat, policy):
                digests[response.message] = digest(response)
                bar.advance(1, "Routing messages")
        return digests

    def question(self, chat: str | None, policy: RoutingPolicy) -> RoutingRequest | None:
        """What a router is asked in ``chat``, less the message. None if no router is asked."""
        team = self.team
        plan = responder_plan(self._request("", chat), team.roster, team.desks)
        if plan.kind == "decided":
            return None
        return routing_request(plan.request, team.roster, team.desks, team.profiles, policy)

    def _walks(
        self, texts: Sequence[str], chat: str | None, policy: RoutingPolicy
    ) -> Iterator[Response]:
        question = self.question(chat, policy)
        for start in range(0, len(texts), _BATCH):
            batch = texts[start : start + _BATCH]
            if question and isinstance(self.selector, RememberingRouter):
                self.selector.prepare(question, batch)
            if not self.waits:
                yield from (self._walk(text, chat, policy) for text in batch)
        if self.waits:
            walks = room_by_room(
                lambda at, _: self._walk(texts[at], chat, policy),
                rooms=len(texts),
                meter=self.account.meter,
            )
            yield from (response for _, _, response in walks)

    def _walk(
        self, text: str, chat: str | None, policy: RoutingPolicy, thread_agent: str | None = None
    ) -> Response:
        with self.account.meter.charging(role="router"):
            return walk_ladder(
                self._request(text, chat),
                self.team.roster,
                self.team.desks,
                router=self.selector,
                reasoning=self.reasoning,
                profiles=self.team.profiles,
                policy=policy,
                thread_agent=thread_agent,
            )

    def _request(self, text: str, chat: str | None) -> ResponderRequest:
        mentions = resolve(text, None, OtherAuthor(), self.team.roster, self.team.desks)
        return ResponderRequest(
            message=text,
            chat=chat,
            mentions=tuple(mentions),
            orchestrator_id=self.team.orchestrator,
        )
