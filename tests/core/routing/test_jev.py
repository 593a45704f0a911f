import math

import pytest

from hivekit.core import routing as r
from tests.core.routing.fixture import entries, routing_request

THIRDS = dict.fromkeys(["mira", "otto", "none"], 1 / 3)


class Service:
    """Answers the choice as told, and each noul with 0.1 unless told otherwise."""

    def __init__(self, choice="mira", probabilities=THIRDS, **answers):
        answer = {"choice": choice, "probabilities": probabilities, "confidence": 0.9}
        self.answers = {"primary_responder": {"type": "choice", **answer}, **answers}
        self.requests = []

    def reply(self, questions):
        given = {name: self.answers.get(name, noul(0.1)) for name in questions}
        answers = {name: answer for name, answer in given.items() if answer}
        return {
            "model": "jev-1",
            "answers": answers,
            "usage": {"input_tokens": 9, "output_tokens": 1},
        }

    def evaluate(self, request):
        self.requests.append(request)
        return r.SystemOneResponse(**self.reply(request.questions))


def noul(value):
    return {"type": "noul", "noul": value}


def test_one_request_asks_about_the_eligible_candidates():
    service = Service("otto", high_impact=noul(0.0000025), contributes_otto=noul(1))
    request = routing_request(["otto", "pia", "mira"], away=["pia"], roster_version=7)
    evaluation = r.JevRouter(service).evaluate(request)

    (sent,) = service.requests
    assert (sent.model, len(sent.questions)) == ("jev-latest", 2 + 4)
    assert sent.state.keys() == {*r.RoutingRequest.model_fields, "routing_policy"} - {
        "policy",
        "thread_agent",
    }
    assert [candidate["id"] for candidate in sent.state["candidates"]] == ["otto", "mira"]
    criteria = sent.questions["primary_responder"].criteria
    assert list(criteria) == ["otto", "mira", "none"]
    assert list(criteria["otto"]) == [
        "label",
        "role",
        "description",
        "capabilities",
        "learned_topics",
    ]
    assert evaluation == r.RoutingEvaluation(
        primary_responder="otto",
        primary_probabilities=entries(mira=333_333, none=333_333, otto=333_334),
        confidence=900_000,
        needs_collaboration=100_000,
        needs_clarification=100_000,
        high_impact=3,
        contributions=entries(otto=1_000_000, mira=100_000),
        model_identity="jev-1",
        question_schema_version=2,
        roster_version=7,
        disposition="unchecked",
    )


@pytest.mark.parametrize(("limit", "requests"), [(5, 1), (4, 2)])
def test_the_option_limit_counts_none(limit, requests):
    service = Service("a", {"a": 1})
    r.JevRouter(service).evaluate(routing_request("abcd", policy={"choice_option_limit": limit}))
    assert len(service.requests) == requests


def test_too_many_candidates_are_shortlisted_by_contribution():
    service = Service("d", {"d": 0.9, "none": 0.1}, contributes_d=noul(0.8))
    request = routing_request("cabd", policy={"choice_option_limit": 3})
    plan = r.route_message(r.JevRouter(service), None, request, None, "c")
    nouls, choice = (sent.questions for sent in service.requests)
    assert (len(nouls), list(choice)) == (7, ["primary_responder"])
    assert choice["primary_responder"].criteria.keys() == {"d", "c", "none"}
    assert plan.responder_ids == ("d",)


def test_a_broadcast_names_its_author():
    service = Service()
    r.JevRouter(service).evaluate(routing_request(source=r.AgentBroadcast(author_id="pia")))
    assert "pia" in service.requests[0].questions["primary_responder"].instructions


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({"agents": ["none"], "away": ["none"]}, r.InvalidCandidateIds),
        ({"agents": [], "policy": {"choice_option_limit": 1}}, r.NoEligibleCandidates),
        ({"policy": {"choice_option_limit": 1}}, r.InvalidChoiceOptionLimit),
    ],
)
def test_a_bad_request_is_refused_before_any_call(fields, fault):
    service = Service()
    with pytest.raises(fault):
        r.JevRouter(service).evaluate(routing_request(**fields))
    assert service.requests == []


@pytest.mark.parametrize(
    "service",
    [
        Service(probabilities={"mira": 0.6, "otto": 0.3}),
        Service(probabilities={"mira": 0.6, "otto": 0.399997}),
        Service(probabilities={"mira": 0.6, "pia": 0.4}),
        Service(probabilities={"otto": 1}),
        Service(probabilities={"mira": 0, "otto": 1, "none": 0.000001}),
        Service(probabilities={"mira": 1.5, "otto": -0.5}),
        Service(high_impact=noul(math.nan)),
        Service(contributes_otto=None),
        Service(primary_responder=noul(1)),
        Service(high_impact=Service().answers["primary_responder"]),
    ],
)
def test_unusable_responses(service):
    with pytest.raises(r.InvalidProviderResponse):
        r.JevRouter(service).evaluate(routing_request())
