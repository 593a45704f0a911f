import json
import math

import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.host.routers import ChatRouter
from tests.lab.ladder.scripted import Reads

LABELLED = {
    "ana 90 0 0": "ana",
    "bo 90 0 0": "ana",
    "@bo please": "bo",
    "bo 10 0 0": "bo",
    "bo 90 80 0": "bo",
    "none 90 0 0": None,
    "ana 90 50 0": None,
    "garbled": "ana",
}


@pytest.fixture
def router():
    return Reads()


@pytest.fixture
def results(router):
    ladder = hk.Ladder(["ana", "bo"], router=router, reasoning=router)
    return ladder.evaluate(list(LABELLED), LABELLED.values())


def test_the_frame_has_a_row_for_each_message(results):
    frame = results.to_frame()
    assert list(frame)[:6] == ["text", "expected", "responder", "rung", "confidence", "correct"]
    assert frame["responder"].tolist() == ["ana", "bo", "bo", "ana", None, None, "ana", "ana"]
    assert frame["correct"].tolist() == [1, 0, 1, 0, 0, 1, 0, 0]
    assert frame["outage"].tolist() == [0] * 7 + [1]
    assert frame["fallback"].dropna().to_dict() == {
        3: "escalation_failed",
        7: "provider_unavailable",
    }
    assert frame["confidence"].isna().tolist() == [0, 0, 1, 0, 0, 0, 0, 1]
    assert "ValueError" in frame["problem"][7]


def test_summary_rungs_and_confusion(results):
    summary = results.summary()
    assert summary["value"].to_dict() == {
        "accuracy": 3 / 7,
        "in_scope_accuracy": 2 / 5,
        "in_scope_declined": 1 / 5,
        "out_of_scope_declined": 1 / 2,
        "answered_accuracy": 2 / 5,
        "decline_rate": 2 / 7,
        "outage_rate": 1 / 8,
        "fallback_rate": 2 / 8,
        "calls": 7 / 8,
    }
    wilson = pytest.approx([0.1582, 0.7495, 7], abs=1e-4)
    assert summary.loc["accuracy", ["low", "high", "messages"]].tolist() == wilson
    assert results.rungs()["messages"].tolist() == [1, 5, 2, 0, 0]
    assert results.confusion().to_numpy().tolist() == [[1, 1, 0], [1, 1, 1], [1, 0, 1]]


def test_a_share_of_no_messages_is_missing_and_repeats_add_no_certainty(router):
    ladder = hk.Ladder(["ana", "bo"], router=router)
    once, often = (
        ladder.evaluate(["ana 90 0 0", "bo 90 0 0"] * n, ["ana"] * 2 * n) for n in (1, 50)
    )
    assert math.isnan(once.out_of_scope_declined)
    assert often.estimate("accuracy").low <= once.estimate("accuracy").low
    assert len(router.asked) == 2


def test_a_new_threshold_asks_no_router(results, router):
    asked = list(router.asked)
    stricter = results.at(clarification_threshold=500_000, minimum_confidence=0)
    assert (stricter.out_of_scope_declined, stricter.fallback_rate) == (1, 1 / 8)
    assert stricter.ladder.respond("ana 90 50 0").declined
    curve = results.tradeoff()["out_of_scope_declined"]
    assert (curve[500_000], curve[510_000]) == (1, 0.5)
    assert router.asked == asked


def test_evaluating_again_retries_only_what_failed(results, router):
    router.asked.clear()
    results.ladder.evaluate(list(LABELLED), LABELLED.values())
    assert router.asked == ["garbled"]


def test_the_reasoning_router_sees_each_message_once_and_only_when_needed():
    second = Reads(part=1)
    texts = [f"ana {confidence} 0 0|bo 90 0 0" for confidence in (50, 70, 90)]
    results = hk.Ladder(["ana", "bo"], router=Reads(), reasoning=second).evaluate(texts, ["bo"] * 3)
    assert results.tradeoff("minimum_confidence").index.max() == 700_000
    assert second.asked == texts[:1]
    for _ in range(2):
        assert results.at(minimum_confidence=800_000).accuracy == 2 / 3
    assert second.asked == texts[:2]


def test_a_change_that_needs_new_evaluations_is_refused(results):
    with pytest.raises(InputError, match="choice_option_limit"):
        results.at(choice_option_limit=2)


def test_a_selector_that_fails_shows_in_the_fallback_rate():
    def selector(request):
        return {"a": "bo", "b": "It is bo, I think"}[request.message]

    results = hk.Ladder(["ana", "bo"], router=selector).evaluate(["a", "b", "c"], ["bo"] * 3)
    assert results.fallback_rate == 2 / 3
    assert results.to_frame()["fallback"].tolist() == [None, "invalid_output", "unavailable"]


def down(request):
    raise ConnectionError("the server is down")


@pytest.mark.parametrize("routers", [{"router": down}, {"router": Reads(), "reasoning": down}])
def test_outages_are_no_score_and_give_their_cause(routers):
    results = hk.Ladder(["ana", "bo"], **routers).evaluate(["bo 10 0 0", "bo 20 0 0"], ["ana"] * 2)
    assert math.isnan(results.accuracy)
    assert results.outage_rate == 1
    assert not results.to_frame()["correct"].any()
    for told in (repr(results), results.notes[0], *results.to_frame()["problem"]):
        assert "ConnectionError: the server is down" in told


def test_an_outage_counts_only_under_thresholds_that_need_that_router():
    ladder = hk.Ladder(["ana", "bo"], router=Reads(), reasoning=down)
    texts, agents = ["bo 50 0 0", "bo 70 0 0"], ["bo"] * 2
    results = ladder.evaluate(texts, agents)
    assert [results.at(minimum_confidence=c).outage_rate for c in (0, 0.6, 0.8)] == [0, 0.5, 1]
    with pytest.raises(InputError, match=r"failed on 2 of 2.*server is down"):
        ladder.tune(texts, agents)


def test_calls_are_the_requests_that_were_made():
    requests = []

    def model(messages):
        requests.append(json.loads(messages[-1]["content"]))
        return json.dumps({"responder": requests[-1]["agents"][0]["id"], "confidence": 1})

    router = ChatRouter(hk.versioned(model, version=1))
    ladder = hk.Ladder([f"a{n}" for n in range(77)], router=router)
    for _ in range(2):
        assert ladder.evaluate(["x", "y"], ["a0"] * 2).to_frame()["calls"].tolist() == [4, 4]
    assert len(requests) == 8


def test_two_ladders_are_paired_by_message_in_any_order():
    texts = [f"bo 90 0 0 {n}|{'ana' if n % 2 else 'bo'} 90 0 0" for n in range(40)]
    good, poor, failing = (
        hk.Ladder(agents, router=router).evaluate(texts[::step], ["bo"] * 40)
        for agents, router, step in (
            (["ana", "bo"], Reads(), 1),
            (["bo", "ana"], Reads(part=1), -1),
            (["ana", "bo"], lambda r: down(r) if " 0|" not in r.message else "ana", 1),
        )
    )
    gain = good.versus(poor).loc["accuracy"]
    assert (gain.difference, gain.messages, gain.verdict) == (0.5, 40, "better")
    assert good.versus(failing).loc["accuracy", "verdict"] != "better"
    with pytest.raises(InputError, match="share only 1 of"):
        good.versus(good.ladder.evaluate(texts[:1], ["bo"]))
    with pytest.raises(InputError, match="expect different agents"):
        good.versus(good.ladder.evaluate(texts, ["ana"] * 40))


levels = st.sampled_from([0, 13, 50, 70, 100])
answers = st.builds(
    "{} {} {} {}".format, st.sampled_from(["ana", "bo", "none", "x"]), *[levels] * 3
)
messages = st.builds("{}|{}{}".format, answers, answers, st.sampled_from(["", "", "", " @bo"]))
names = ["minimum_confidence", "clarification_threshold", "high_impact_threshold"]
thresholds = st.fixed_dictionaries(
    dict.fromkeys([*names, "high_impact_minimum_confidence"], levels.map(lambda n: n * 10_000))
)


@pytest.mark.parametrize("reasoning", ["none", "own", "other"])
@settings(max_examples=8, phases=[Phase.generate])  # Shrinking whole ladders takes minutes.
@given(st.lists(messages, min_size=8, max_size=12), thresholds, thresholds)
def test_judging_kept_evaluations_equals_walking_the_ladder(reasoning, texts, before, after):
    def build(policy):
        router = Reads()
        second = {"none": None, "own": router, "other": Reads(part=1)}[reasoning]
        return hk.Ladder(["ana", "bo"], router=router, reasoning=second, policy=policy)

    frame = build(before).evaluate(texts, ["ana"] * len(texts)).at(after).to_frame()
    for row, walked in zip(frame.itertuples(), map(build(after).respond, texts), strict=True):
        assert (row.responder, row.rung) == (walked.responder_id, walked.rung)
        assert row.outage == bool(walked.outage)
        assert (row.fallback, row.calls) == (walked.fallback, walked.calls)
        assert (None if pd.isna(row.confidence) else row.confidence) == walked.confidence
