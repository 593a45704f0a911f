import pytest
from pydantic import TypeAdapter

from hivekit.core import routing as r
from tests.core.routing.fixture import Answers, entries, evaluation, routing_request

UNSURE = evaluation(confidence=599_999)
BROADCAST = r.AgentBroadcast(author_id="pia")


def plan(first, second=None, **request):
    reasoning = None if second is None else Answers(second)
    return r.route_message(Answers(first), reasoning, routing_request(**request), None, "lead")


def brief(made):
    return made.reason if made.kind == "fallback" else " ".join([made.kind, *made.responder_ids])


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (evaluation(750_000, 200_000, 50_000), "one mira"),
        (evaluation(650_000, 250_000, 100_000), "hive mira otto"),
        (evaluation(650_000, 250_000, 100_000, high_impact=700_000), "escalation_failed"),
        (evaluation(300_000, 600_000, 100_000), "rejected_output"),
        (evaluation(high_impact=700_000, confidence=800_000), "one mira"),
        (evaluation(confidence=600_000), "one mira"),
        (evaluation(600_000, 0, 400_000), "one mira"),
        (evaluation(0, 0, 1_000_000, primary_responder="none"), "clarify"),
        (evaluation(needs_clarification=700_000), "escalation_failed"),
        (evaluation(none=50_001), "rejected_output"),
        (evaluation(primary_responder="pia"), "rejected_output"),
        (evaluation(primary_probabilities=entries(mira=10**6, otto=0)), "rejected_output"),
        (evaluation(contributions=entries(mira=0)), "rejected_output"),
        (evaluation(none=1, roster_version=2), "stale_roster"),
        (OSError("down"), "provider_unavailable"),
        ("mira", "provider_unavailable"),
    ],
)
def test_one_router(answer, expected):
    made = plan(answer)
    assert brief(made) == expected
    assert TypeAdapter(r.RoutingPlan).validate_json(made.model_dump_json()) == made


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (evaluation(0, 1_000_000, 0, primary_responder="otto"), "one otto"),
        (evaluation(needs_clarification=700_000), "clarify"),
        (evaluation(0, 0, 1_000_000, primary_responder="none", confidence=0), "clarify"),
        (UNSURE, "escalation_failed"),
        (evaluation(roster_version=1), "escalation_failed"),
        (evaluation(none=0), "escalation_failed"),
        (OSError("down"), "escalation_failed"),
    ],
)
def test_an_unsure_router_is_overruled_by_the_reasoning_router(second, expected):
    assert brief(plan(UNSURE, second)) == expected


def test_a_sure_router_is_asked_once_and_nobody_else():
    primary, reasoning = Answers(evaluation()), Answers(evaluation())
    made = r.route_message(primary, reasoning, routing_request(), None, "lead")
    assert (len(primary.requests), reasoning.requests) == (1, [])
    assert made.evaluation == evaluation(disposition="accepted")


def test_raw_evaluations_and_errors_are_kept_with_the_reason():
    made = plan(UNSURE, OSError("down"))
    first, second = made.attempts
    assert first.evaluation == evaluation(confidence=599_999, disposition="escalation_required")
    assert (made.responder_id, second.error) == ("lead", "OSError: down")
    assert "59.9% is below the 60% needed" in made.explanation


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"conversation": r.Surface(id="x", kind="direct")}, "direct_conversation"),
        ({"conversation": r.Surface(id="x", kind="general")}, "surface_rule"),
        ({"conversation": r.Surface(id="x", kind="workflow")}, "surface_rule"),
        ({"source": BROADCAST}, "rejected_output"),
        ({"away": ["mira", "otto"], "policy": {"round_width": 0}}, "no_eligible_candidate"),
        ({"policy": {"round_width": 0}}, "rejected_output"),
        ({"policy": {"choice_option_limit": 1}}, "rejected_output"),
        ({"agents": ["mira", "none"], "away": ["none"]}, "rejected_output"),
        ({"agents": ["mira", "mira"]}, "rejected_output"),
        ({"agents": ["mira", ""]}, "rejected_output"),
    ],
)
def test_requests_that_reach_no_router(fields, reason):
    made = plan(evaluation(), **fields)
    assert (made.reason, made.responder_id, made.attempts) == (reason, "lead", ())


def test_an_explicit_responder_wins_and_no_router_is_unavailable():
    made = r.route_message(None, None, routing_request(), "pia", "lead")
    assert (made.responder_id, made.reason) == ("pia", "explicit_mention")
    assert (
        r.route_message(None, None, routing_request(), None, "x").reason == "provider_unavailable"
    )


def test_width_one_invites_nobody():
    assert (
        brief(plan(evaluation(650_000, 250_000, 100_000), policy={"round_width": 1})) == "one mira"
    )


def test_invitations_go_by_probability_and_then_desk_order():
    shares = entries(a=210_000, b=210_000, c=220_000, mira=360_000, none=0)
    wide = evaluation(primary_probabilities=shares, contributions=shares[:-1])
    made = plan(wide, agents=["mira", "b", "a", "c", "off"], away=["off"])
    assert (made.primary_id, made.invited_ids) == ("mira", ("c", "b"))


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"source": BROADCAST}, "one mira"),
        ({}, "invalid_broadcast"),
        ({"source": r.AgentBroadcast(author_id=" ")}, "invalid_broadcast"),
        ({"source": r.AgentBroadcast(author_id="otto"), "away": ["otto"]}, "invalid_broadcast"),
        (
            {"source": BROADCAST, "conversation": r.Surface(id="x", kind="direct")},
            "invalid_broadcast",
        ),
    ],
)
def test_broadcasts(fields, expected):
    made = r.route_broadcast(Answers(evaluation()), None, routing_request(**fields), "lead")
    assert brief(made) == expected


def test_the_invite_threshold_is_in_json_only_when_changed():
    assert "invite_threshold" not in r.RoutingPolicy().model_dump()
    assert r.RoutingPolicy(invite_threshold=0).model_dump()["invite_threshold"] == 0
