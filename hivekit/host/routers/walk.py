"""The host's walk down the responder ladder: the plan, then at most one selection."""

import reprlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, cast

from hivekit.core.routing import (
    DeskSet,
    PassedRung,
    ResponderRequest,
    Roster,
    Router,
    RoutingCandidate,
    RoutingEvaluation,
    RoutingPolicy,
    RoutingRequest,
    Select,
    SelectionDisposition,
    SelectionEvaluation,
    SelectionRequest,
    SelectorCandidate,
    Surface,
    accept_evaluation,
    accept_selection,
    percent,
    responder_plan,
    route_message,
)
from hivekit.host.keys import without_keys
from hivekit.host.models import Model
from hivekit.host.replies import clean_reply
from hivekit.host.routers.arguments import Selector, as_router, as_selector, is_router
from hivekit.host.routers.asking import RouterAnswer, ask
from hivekit.host.routers.response import Response

DEFAULT_TIMEOUT = 30.0


def walk_ladder(
    request: ResponderRequest,
    roster: Roster,
    desks: DeskSet,
    *,
    router: Router | Selector | Model | None = None,
    reasoning: Router | Model | None = None,
    profiles: Sequence[RoutingCandidate] = (),
    policy: RoutingPolicy | None = None,
    timeout: float | None = DEFAULT_TIMEOUT,
    thread_root: int | None = None,
    thread_context: Sequence[str] = (),
    thread_agent: str | None = None,
    roster_version: int = 0,
) -> Response:
    """Find who answers. Only an auto desk with several members asks ``router``.

    A selector that raises, takes over ``timeout`` seconds or answers in prose leaves the message to
    the desk's first member, and so does a router that is unsure with nobody to escalate to. Only a
    router can decline. One that is its own ``reasoning`` router is asked once.

    ``thread_agent`` keeps the message unless it mentions another, a selector names another, or a
    router picks another with the policy's ``handover_confidence``.

    >>> from hivekit.core.routing import DeskSet, ResponderRequest, Roster
    >>> request = ResponderRequest(message="Hello?", chat="dm:bo", orchestrator_id="ana")
    >>> walk_ladder(request, Roster.of(["ana", "bo"]), DeskSet())
    Response(responder_id='bo', rung='direct_agent')
    """
    policy = policy or RoutingPolicy()
    if thread_agent is not None and not _can_answer(thread_agent, request.chat, roster, desks):
        thread_agent = None
    plan = responder_plan(request, roster, desks, map(_as_seen_by_selector, profiles))
    if plan.kind == "decided":
        response = Response(
            message=request.message, reason=plan.reason, passed=plan.passed, **dict(plan.decision)
        )
    elif (chooser := as_selector(router)) is None:
        response = _stand_in(plan, "unavailable", "There is no selector.")
    elif not is_router(chooser):
        response = _select(plan, cast(Selector, chooser), timeout, thread_agent)
    else:
        context = {
            "conversation": Surface(id=plan.request.desk_id, kind="desk", thread_root=thread_root),
            "thread_context": tuple(thread_context),
            "thread_agent": thread_agent,
            "roster_version": roster_version,
        }
        routing = routing_request(plan.request, roster, desks, profiles, policy)
        second = as_router(reasoning, "reasoning")
        response = _route(plan, routing.model_copy(update=context), chooser, second, timeout)
    return response if thread_agent is None else _keeping_thread(response, thread_agent, policy)


def _can_answer(agent: str, chat: str | None, roster: Roster, desks: DeskSet) -> bool:
    if chat is not None and len(desks.matching(chat, roster)) == 1:
        return agent in desks.active_members(chat, roster)
    return roster.is_active(agent)


def _keeping_thread(response: Response, agent: str, policy: RoutingPolicy) -> Response:
    """``response``, or the same with ``agent`` answering if nothing clearly says otherwise."""
    if response.rung in ("explicit_mention", "direct_agent"):
        return response
    why = "nothing shows that the message belongs elsewhere"
    if response.disposition == "selected" and not response.declined:
        evaluation, needed = response.evaluation, policy.handover_confidence
        if response.responder_id == agent or evaluation is None or evaluation.confidence >= needed:
            return response
        why = (
            f"the confidence of {percent(evaluation.confidence)} in {response.responder_id} is "
            f"below the {percent(needed)} needed to hand it over"
        )
    kept = {"responder_id": agent, "invited_ids": (), "reason": f"{agent} keeps the thread: {why}."}
    return response.model_copy(update=kept)


def routing_request(
    selection: SelectionRequest,
    roster: Roster,
    desks: DeskSet,
    profiles: Sequence[RoutingCandidate],
    policy: RoutingPolicy,
) -> RoutingRequest:
    """What a router is asked where a selector would be asked ``selection``."""
    described = {profile.id: profile for profile in profiles}
    return RoutingRequest(
        message=selection.message,
        conversation=Surface(id=selection.desk_id, kind="desk", thread_root=None),
        desk_purpose=desks.desk(selection.desk_id, roster).description,
        candidates=tuple(
            described.get(member.id) or RoutingCandidate(id=member.id, label=member.label)
            for member in selection.candidates
        ),
        policy=policy,
    )


@lru_cache(maxsize=4096)
def _as_seen_by_selector(profile: RoutingCandidate) -> SelectorCandidate:
    role = profile.role or "Teammate"
    return SelectorCandidate(
        id=profile.id, label=profile.label, role=role, description=profile.description
    )


def _select(
    plan: Select, selector: Selector, timeout: float | None, thread_agent: str | None
) -> Response:
    request = plan.request.model_copy(update={"thread_agent": thread_agent})
    answer, error, calls = ask(selector, request, timeout)
    if error is not None:
        failed = without_keys(f"The selector failed ({type(error).__name__}: {error}).")
        return _stand_in(plan, "unavailable", failed, calls=calls)

    if isinstance(answer, SelectionEvaluation):
        chosen = accept_evaluation(answer, request.candidates, request.minimum_confidence)
        why_not = "The selector's probabilities are incomplete, or do not peak at its choice."
        if answer.confidence < request.minimum_confidence:
            had, needed = percent(answer.confidence), percent(request.minimum_confidence)
            why_not = f"The selector's confidence of {had} is below the {needed} needed."
    else:
        text = clean_reply(answer) if isinstance(answer, str) else ""
        chosen = accept_selection(text, request.candidates)
        why_not = f"The selector answered {reprlib.repr(answer)}, which is no candidate's id."
    kept = answer if isinstance(answer, str | SelectionEvaluation) else None
    if chosen is None:
        return _stand_in(plan, "invalid_output", why_not, calls=calls, selection=kept)
    return _selected(plan, chosen, f"The selector picks {chosen}.", calls=calls, selection=kept)


@dataclass
class _AskedOnce:
    """A router for the length of one walk, in which it may also give the second opinion."""

    router: Router
    timeout: float | None
    answer: RouterAnswer | None = None
    stop: Exception | None = None
    """A spent limit or the like, which routing would take for a failed router."""

    @property
    def calls(self) -> int:
        return self.answer.calls if self.answer else 0

    def evaluate(self, request: RoutingRequest) -> RoutingEvaluation:
        try:
            self.answer = self.answer or ask(self.router, request, self.timeout)
        except Exception as stop:
            self.stop = stop
            raise
        if self.answer.error is not None:
            raise self.answer.error
        return cast(RoutingEvaluation, self.answer.value)


def _route(
    select: Select,
    request: RoutingRequest,
    router: Router,
    reasoning: Router | None,
    timeout: float | None,
) -> Response:
    asked = {id(one): _AskedOnce(one, timeout) for one in (router, reasoning) if one is not None}
    stand_in = select.fallback.responder_id
    plan = route_message(asked[id(router)], asked.get(id(reasoning)), request, None, stand_in)
    for one in asked.values():
        if one.stop:
            raise one.stop

    calls = sum(one.calls for one in asked.values())
    facts = {"plan": plan, "calls": calls, "reasoning_calls": calls - asked[id(router)].calls}
    if plan.kind == "fallback":
        answered = any(attempt.evaluation for attempt in plan.attempts)
        disposition: SelectionDisposition = "invalid_output" if answered else "unavailable"
        return _stand_in(select, disposition, plan.explanation, fallback=plan.reason, **facts)
    responder, *invited = plan.responder_ids or (None,)
    return _selected(select, responder, plan.explanation, invited_ids=invited, **facts)


def _selected(select: Select, responder_id: str | None, reason: str, **facts: Any) -> Response:
    return Response(
        message=select.request.message,
        responder_id=responder_id,
        rung="auto_selection",
        disposition="selected",
        reason=reason,
        passed=select.passed,
        **facts,
    )


def _stand_in(
    select: Select, disposition: SelectionDisposition, why: str, **facts: Any
) -> Response:
    first, desk_id = select.fallback.responder_id, select.request.desk_id
    return Response(
        message=select.request.message,
        responder_id=first,
        rung="desk_default",
        disposition=disposition,
        reason=f"{first} stands in, as the first active member of desk {desk_id}.",
        passed=(*select.passed, PassedRung(rung="auto_selection", reason=why)),
        **{"fallback": disposition, **facts},
    )
