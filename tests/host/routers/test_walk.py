import asyncio
import threading

import pytest

from hivekit.core import routing as r
from hivekit.core.errors import InputError
from hivekit.host.limits import LimitReached
from hivekit.host.routers import Response, evaluation_from, walk_ladder
from tests.core.routing.fixture import (
    DESKS,
    ROSTER,
    Answers,
    asking,
    entries,
    evaluation,
    routing_request,
)


def walk(selector, request=None, **options):
    return walk_ladder(request or asking(), ROSTER, DESKS, router=selector, **options)


def brief(response):
    return response.responder_id, response.rung, response.disposition


def fails(request):
    raise RuntimeError("no model")


async def answers_later(request):
    await asyncio.sleep(0)
    return "<think>mira?</think> Otto."


def test_a_decided_plan_asks_nobody():
    response = walk(fails, asking("@quin look"))
    assert (*brief(response), response.calls) == ("quin", "explicit_mention", "not_applicable", 0)


@pytest.mark.parametrize("selector", [lambda request: "otto", answers_later])
def test_a_selector_picks(selector):
    assert brief(walk(selector)) == ("otto", "auto_selection", "selected")


@pytest.mark.parametrize(
    ("selector", "disposition", "why"),
    [
        (None, "unavailable", "no selector"),
        (fails, "unavailable", "RuntimeError: no model"),
        (lambda request: "I think otto is best", "invalid_output", "I think otto is best"),
        (lambda request: "pia", "invalid_output", "no candidate's id"),
        (lambda request: 7, "invalid_output", "7"),
        (Answers(OSError("down")), "unavailable", "OSError: down"),
        (Answers(evaluation(none=0)), "invalid_output", "total 950,000"),
        (Answers(evaluation(confidence=1)), "invalid_output", "no reasoning router"),
    ],
)
def test_any_failure_leaves_the_first_member_and_says_why(selector, disposition, why):
    response = walk(selector)
    assert brief(response) == ("mira", "desk_default", disposition)
    assert response.fallback
    assert why in response.passed[-1].reason
    assert Response.model_validate_json(response.model_dump_json()) == response


def test_a_selector_or_router_that_hangs_times_out():
    released = threading.Event()

    class Hangs:
        def evaluate(self, request):
            released.wait()

    try:
        for selector in (Hangs(), Hangs().evaluate):
            response = walk(selector, timeout=0.05)
            assert brief(response) == ("mira", "desk_default", "unavailable")
            assert "TimeoutError" in str(response)
    finally:
        released.set()


@pytest.mark.parametrize(("minimum", "responder"), [(500_000, "otto"), (500_001, "mira")])
def test_a_selector_may_give_a_distribution(minimum, responder):
    shares = entries(mira=350_000, otto=650_000)
    answer = r.SelectionEvaluation(choice="otto", probabilities=shares, confidence=500_000)
    response = walk(lambda request: answer, asking(minimum_selection_confidence=minimum))
    assert (response.responder_id, response.probabilities) == (
        responder,
        {"otto": 0.65, "mira": 0.35},
    )


def test_a_router_sees_the_desk_and_its_members_profiles():
    router = Answers(evaluation(650_000, 250_000, 100_000, roster_version=3))
    otto = r.RoutingCandidate(id="otto", label="Otto", capabilities=["titration"])
    response = walk(
        router, profiles=[otto], thread_root=12, thread_context=["Hi"], roster_version=3
    )
    (seen,) = router.requests
    assert seen.candidates == (r.RoutingCandidate(id="mira", label="mira"), otto)
    assert (seen.conversation, seen.thread_context) == (
        r.Surface(id="lab", thread_root=12),
        ("Hi",),
    )
    assert (response.responder_id, response.invited_ids) == ("mira", ("otto",))


def test_a_router_that_gives_its_own_second_opinion_declines_in_one_call():
    router = Answers(evaluation(needs_clarification=900_000))
    response = walk(router, reasoning=router)
    assert (response.declined, response.rung) == (True, "auto_selection")
    assert response.calls == len(router.requests) == 1
    assert response.reason.startswith("The router declines")


def test_a_spent_limit_stops_the_walk():
    router = Answers(LimitReached("spent"))
    for selector in (router, router.evaluate):
        with pytest.raises(LimitReached):
            walk(selector)


def test_weights_become_a_valid_evaluation():
    made = evaluation_from(routing_request(), {"mira": 1, "otto": 1, "none": 1})
    assert list(made.primary_probabilities) == entries(mira=333_334, otto=333_333, none=333_333)
    assert (made.primary_responder, made.confidence) == ("mira", 333_334)


@pytest.mark.parametrize("weights", [{}, {"mira": float("nan")}, {"mira": 2, "otto": -1}, {"x": 1}])
def test_unusable_weights(weights):
    with pytest.raises(InputError, match="weights"):
        evaluation_from(routing_request(), weights)
