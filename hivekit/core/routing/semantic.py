"""Semantic routing: ask a router, check its answer, and escalate once when it is unsure.

Nothing here raises. A router that fails or answers nonsense yields a fallback plan.
"""

from typing import Literal, NamedTuple

from hivekit.core.routing.plans import (
    ClarifyPlan,
    FallbackPlan,
    FallbackReason,
    HivePlan,
    OnePlan,
    RouterAttempt,
    RoutingPlan,
)
from hivekit.core.routing.probability import distribution_flaw, lists_each_once, percent
from hivekit.core.routing.router import (
    NOBODY,
    Router,
    RoutingEvaluation,
    RoutingPolicy,
    RoutingRequest,
    unusable_id,
)


class _Objection(NamedTuple):
    reason: FallbackReason
    explanation: str


def route_message(
    primary: Router | None,
    reasoning: Router | None,
    request: RoutingRequest,
    explicit_responder: str | None,
    fallback_responder: str,
) -> RoutingPlan:
    """Plan who takes a message on a desk. Each router is called at most once.

    An explicit responder wins outright. Direct, General and workflow conversations never reach a
    router.

    >>> route_message(None, None, request, None, "bo").explanation
    'There is no router.'
    """
    if explicit_responder is not None:
        mentioned = _Objection("explicit_mention", f"The message mentions {explicit_responder}.")
        return _fall_back(explicit_responder, mentioned)
    if request.conversation.kind == "direct":
        objection = _Objection("direct_conversation", "A direct conversation is not routed.")
    elif request.conversation.kind != "desk":
        objection = _Objection("surface_rule", "Only messages on a desk are routed.")
    elif request.source.kind != "desk_message":
        objection = _Objection("rejected_output", "A broadcast must go through route_broadcast.")
    else:
        return _route(primary, reasoning, request, fallback_responder)
    return _fall_back(fallback_responder, objection)


def route_broadcast(
    primary: Router | None,
    reasoning: Router | None,
    request: RoutingRequest,
    fallback_responder: str,
) -> RoutingPlan:
    """Plan who takes work that an agent hands over on a desk. Its author is no candidate.

    >>> handed = request.model_copy(update={"source": AgentBroadcast(author_id="ana")})
    >>> route_broadcast(None, None, handed, "bo").responder_ids
    ('bo',)
    """
    author = request.source.author_id if request.source.kind == "agent_broadcast" else ""
    is_candidate = any(candidate.id == author for candidate in request.candidates)
    if request.conversation.kind == "desk" and author.strip() and not is_candidate:
        return _route(primary, reasoning, request, fallback_responder)
    needs = "A broadcast needs a desk, and an author who is not among the candidates."
    return _fall_back(fallback_responder, _Objection("invalid_broadcast", needs))


def _route(
    primary: Router | None, reasoning: Router | None, request: RoutingRequest, fallback: str
) -> RoutingPlan:
    if objection := _unroutable(request):
        return _fall_back(fallback, objection)
    if primary is None:
        return _fall_back(fallback, _Objection("provider_unavailable", "There is no router."))

    first = _ask(primary, "primary", request)
    evaluation = _checked(first, request)
    if isinstance(evaluation, _Objection):
        return _fall_back(fallback, evaluation, _marked(first, "rejected"))
    if not (doubt := _doubt(evaluation, request.policy)):
        return _accept(evaluation, request, "The router", _marked(first, "accepted"))

    first, unsure = _marked(first, "escalation_required"), f"The router is unsure: {doubt}."
    if reasoning is None:
        return _not_settled(fallback, f"{unsure} There is no reasoning router.", first)
    second = _ask(reasoning, "reasoning", request)
    evaluation = _checked(second, request)
    if isinstance(evaluation, _Objection):
        why = f"{unsure} {evaluation.explanation}"
        return _not_settled(fallback, why, first, _marked(second, "rejected"))

    # A router that gives its own second opinion is one voice in the explanation.
    doubt, alone = _doubt(evaluation, request.policy), reasoning is primary
    if doubt and not _why_clarify(evaluation, request.policy):
        why = unsure if alone else f"{unsure} So is the reasoning router: {doubt}."
        return _not_settled(fallback, why, first, _marked(second, "escalation_required"))
    who = "The router" if alone else f"{unsure} The reasoning router"
    return _accept(evaluation, request, who, first, _marked(second, "accepted"))


def _not_settled(fallback: str, why: str, *attempts: RouterAttempt) -> FallbackPlan:
    return _fall_back(fallback, _Objection("escalation_failed", why), *attempts)


def _unroutable(request: RoutingRequest) -> _Objection | None:
    if not request.eligible:
        return _Objection("no_eligible_candidate", "No candidate is available.")
    if request.policy.round_width == 0 or request.policy.choice_option_limit < 2:
        needs = "Routing needs a round_width of at least 1 and a choice_option_limit of at least 2."
        return _Objection("rejected_output", needs)
    if (bad_id := unusable_id(candidate.id for candidate in request.candidates)) is not None:
        return _Objection("rejected_output", f"The id {bad_id!r} is blank, repeated or reserved.")
    return None


def _ask(
    router: Router, role: Literal["primary", "reasoning"], request: RoutingRequest
) -> RouterAttempt:
    try:
        evaluation: object = router.evaluate(request)
    except Exception as error:
        return RouterAttempt(router=role, error=f"{type(error).__name__}: {error}")
    if not isinstance(evaluation, RoutingEvaluation):
        returned = f"it returned a {type(evaluation).__name__}, not a RoutingEvaluation"
        return RouterAttempt(router=role, error=returned)
    return RouterAttempt(router=role, evaluation=evaluation)


def _checked(attempt: RouterAttempt, request: RoutingRequest) -> RoutingEvaluation | _Objection:
    evaluation = attempt.evaluation
    who = "The router" if attempt.router == "primary" else "The reasoning router"
    if evaluation is None:
        return _Objection("provider_unavailable", f"{who} failed ({attempt.error}).")
    if evaluation.roster_version != request.roster_version:
        versions = f"{evaluation.roster_version}, not {request.roster_version}"
        return _Objection("stale_roster", f"{who} answered for roster version {versions}.")
    eligible = [candidate.id for candidate in request.eligible]
    flaw = distribution_flaw(
        evaluation.primary_probabilities, [*eligible, NOBODY], evaluation.primary_responder
    )
    if not flaw and not lists_each_once(evaluation.contributions, eligible):
        flaw = "the contributions do not list each eligible agent exactly once"
    return _Objection("rejected_output", f"{who} was overruled: {flaw}.") if flaw else evaluation


def _doubt(evaluation: RoutingEvaluation, policy: RoutingPolicy) -> str | None:
    """Why the evaluation is uncertain, if it is."""
    needed, because = policy.minimum_confidence, ""
    high_impact = evaluation.high_impact >= policy.high_impact_threshold
    if high_impact and policy.high_impact_minimum_confidence > needed:
        needed, because = policy.high_impact_minimum_confidence, " for a high-impact message"
    if evaluation.confidence < needed:
        confidence = percent(evaluation.confidence)
        return f"its confidence of {confidence} is below the {percent(needed)} needed{because}"
    return _unclear(evaluation, policy)


def _unclear(evaluation: RoutingEvaluation, policy: RoutingPolicy) -> str | None:
    if evaluation.needs_clarification < policy.clarification_threshold:
        return None
    need, threshold = evaluation.needs_clarification, policy.clarification_threshold
    return f"it puts the need to clarify at {percent(need)}, which reaches {percent(threshold)}"


def _why_clarify(evaluation: RoutingEvaluation, policy: RoutingPolicy) -> str | None:
    if evaluation.primary_responder == NOBODY:
        return "it finds that nobody fits"
    return _unclear(evaluation, policy)


def _accept(
    evaluation: RoutingEvaluation, request: RoutingRequest, who: str, *attempts: RouterAttempt
) -> RoutingPlan:
    accepted = evaluation.model_copy(update={"disposition": "accepted"})
    chosen = evaluation.primary_responder
    if why := _why_clarify(evaluation, request.policy):
        declines = f"{who} declines: {why}."
        return ClarifyPlan(evaluation=accepted, explanation=declines, attempts=attempts)
    picks = f"{who} picks {chosen}, with a confidence of {percent(evaluation.confidence)}."
    if invited := _invited(evaluation, request):
        return HivePlan(
            primary_id=chosen,
            invited_ids=invited,
            evaluation=accepted,
            explanation=f"{picks} Also likely, and so invited: {', '.join(invited)}.",
            attempts=attempts,
        )
    return OnePlan(responder_id=chosen, evaluation=accepted, explanation=picks, attempts=attempts)


def _invited(evaluation: RoutingEvaluation, request: RoutingRequest) -> tuple[str, ...]:
    likely = {
        entry.candidate_id: entry.probability
        for entry in evaluation.primary_probabilities
        if entry.probability > request.policy.invite_threshold
        and entry.candidate_id != evaluation.primary_responder
    }
    in_desk_order = [candidate.id for candidate in request.candidates if candidate.id in likely]
    ranked = sorted(in_desk_order, key=lambda agent_id: -likely[agent_id])
    return tuple(ranked[: request.policy.round_width - 1])


def _marked(attempt: RouterAttempt, disposition: str) -> RouterAttempt:
    if attempt.evaluation is None:
        return attempt
    evaluation = attempt.evaluation.model_copy(update={"disposition": disposition})
    return RouterAttempt(router=attempt.router, evaluation=evaluation)


def _fall_back(responder_id: str, objection: _Objection, *attempts: RouterAttempt) -> FallbackPlan:
    return FallbackPlan(
        responder_id=responder_id,
        reason=objection.reason,
        explanation=objection.explanation,
        attempts=attempts,
    )
