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
from hivekit.host.bridge import call
from hivekit.host.models import Model, charging
from hivekit.host.replies import clean_reply
from hivekit.host.routers.arguments import Selector, as_router, as_selector, is_router
from hivekit.host.routers.response import Response
from hivekit.host.seats.asking import NOT_THE_SEATS_FAULT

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
    roster_version: int = 0,
) -> Response:
    """Find who answers. Only an auto desk with several members asks ``router``.

    A selector that raises, takes over ``timeout`` seconds or answers in prose leaves the message to
    the desk's first member, and so does a router that is unsure with nobody to escalate to. Only a
    router can decline. One that is its own ``reasoning`` router is asked once.
    """
    plan = responder_plan(request, roster, desks, map(_as_seen_by_selector, profiles))
    if plan.kind == "decided":
        return Response(
            message=request.message, reason=plan.reason, passed=plan.passed, **dict(plan.decision)
        )
    chooser = as_selector(router)
    if chooser is None:
        return _stand_in(plan, "unavailable", "There is no selector.")
    if not is_router(chooser):
        return _select(plan, cast(Selector, chooser), timeout)

    routing = routing_request(plan.request, roster, desks, profiles, policy or RoutingPolicy())
    context = {
        "conversation": Surface(id=plan.request.desk_id, kind="desk", thread_root=thread_root),
        "thread_context": tuple(thread_context),
        "roster_version": roster_version,
    }
    return _route(plan, routing.model_copy(update=context), chooser, as_router(reasoning), timeout)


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


def _select(plan: Select, selector: Selector, timeout: float | None) -> Response:
    request = plan.request
    try:
        with charging(role="selector"):
            answer: object = call(selector, request, timeout=timeout)
    except NOT_THE_SEATS_FAULT:
        raise
    except Exception as error:
        failed = f"The selector failed ({type(error).__name__}: {error})."
        return _stand_in(plan, "unavailable", failed, calls=1)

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
        return _stand_in(plan, "invalid_output", why_not, calls=1, selection=kept)
    return _selected(plan, chosen, f"The selector picks {chosen}.", calls=1, selection=kept)


@dataclass
class _Guarded:
    """A router under a time-out, whose answer is kept for the rest of one walk."""

    router: Router
    timeout: float | None
    answer: RoutingEvaluation | None = None
    stop: Exception | None = None
    calls: int = 0

    def evaluate(self, request: RoutingRequest) -> RoutingEvaluation:
        if self.answer is None:
            self.calls += 1
            try:
                with charging(role="router"):
                    self.answer = call(self.router.evaluate, request, timeout=self.timeout)
            except NOT_THE_SEATS_FAULT as stop:
                self.stop = stop
                raise
        return self.answer


def _route(
    select: Select,
    request: RoutingRequest,
    router: Router,
    reasoning: Router | None,
    timeout: float | None,
) -> Response:
    guards = {id(one): _Guarded(one, timeout) for one in (router, reasoning) if one is not None}
    stand_in = select.fallback.responder_id
    plan = route_message(guards[id(router)], guards.get(id(reasoning)), request, None, stand_in)
    for guard in guards.values():
        if guard.stop:
            raise guard.stop

    facts = {"plan": plan, "calls": sum(guard.calls for guard in guards.values())}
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
