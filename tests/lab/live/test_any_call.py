"""Free answers, arms that talk, limits and previews on live members."""

import math
import re

import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.host.models import Reply
from hivekit.lab.arms import Hive, Mean, Runoff, SelfConsistency, Sequential, Solo, Vote
from hivekit.lab.studies.previews import preview
from hivekit.lab.verdicts.caveats import IncompleteWarning, SeenRoomsWarning, UnparsedWarning
from tests.support.mock_openai import MockOpenAI, says
from tests.support.recorded import ballots

SUMS = [{"question": f"{n} thousands?", "gold": f"{n},000"} for n in range(1, 7)]


def counter(off_by=0, price=(1, 2)):
    def reply(messages):
        number = int(re.search(r"(\d+) thousands", str(messages))[1]) + off_by
        return f"<think>Answer: 0</think>Add three zeros.\nAnswer: ${number}000.00"

    return hk.ScriptedModel(reply, price=price)


def team(price=(1, 2)):
    return {"ana": counter(0, price), "bo": counter(0, price), "cy": counter(1, price)}


def paid(models):
    return sum(len(model.requests) for model in models.values())


def test_free_answers_score_alike_live_and_recorded():
    arms, store, models = [Vote(), Mean(), Solo("cy"), Sequential()], hk.Store(), team()
    live = hk.compare(hk.live_rooms(SUMS, models, store=store), arms).to_frame()
    recorded = hk.compare(hk.record_answers(SUMS, models, store=store), arms).to_frame()
    assert live.groupby("arm", sort=False).correct.mean().tolist() == [1, 1, 0, 1]
    columns = ["decision", "truth", "calls", "tokens"]
    assert live[columns].values.tolist() == recorded[columns].values.tolist()
    assert (live.cost.tolist(), paid(models)) == (pytest.approx(recorded.cost.tolist()), 18)


def test_tasks_and_models_go_in_either_order():
    for make in (hk.record_answers, hk.live_rooms):
        assert make(SUMS, team()).fingerprint == make(team(), SUMS).fingerprint


def test_a_live_room_does_not_hold_the_gold():
    def snoop(room):
        assert "1000" not in repr(vars(room)).replace(",", "")
        assert (room.options, room.gold) == ((), None)

    hk.compare(hk.live_rooms(SUMS[:1], team()), snoop)


def test_a_runoff_lists_the_tied_free_answers():
    def waverer(messages):
        listed = re.search(r"(\w)\. 1000\n", messages[-1]["content"])
        return f"Answer: {listed[1] if listed else 2000}"

    models = {"ana": hk.ScriptedModel("Answer: 1000"), "bo": hk.ScriptedModel(waverer)}
    row = hk.compare(hk.live_rooms(SUMS[:1], models), Runoff()).to_frame().iloc[0]
    assert (row.decision, row.calls) == ("1000", 4)


def test_extract_and_score_replace_the_reader_and_the_gold():
    def near(answer, gold):
        return 1 / (1 + abs(int(answer) - int(gold.replace(",", ""))) / 1000)

    given = {"extract": r"\$(\d+)", "score": near}
    for rooms in (hk.live_rooms(SUMS, team(), **given), hk.record_answers(SUMS, team(), **given)):
        results = hk.compare(rooms, {"vote": Vote(), "cy": Solo("cy"), "own": lambda room: "0"})
        assert results.summary().accuracy.tolist()[:2] == [1, 0.5]
        assert results.correct("own")[0] == 0.5
    with pytest.raises(InputError, match="from 0 to 1"):
        hk.compare(hk.live_rooms(SUMS, team(), score=lambda answer, gold: "yes"), Vote())


def test_working_that_was_cut_off_is_no_answer_and_the_warning_names_max_tokens():
    model = hk.ScriptedModel(Reply(text="First, 10 times 100 is 1000", finish_reason="length"))
    with pytest.warns(UnparsedWarning, match="max_tokens"):
        results = hk.compare(hk.live_rooms(SUMS, [model]), Vote())
    with pytest.warns(UnparsedWarning, match="max_tokens"):
        recorded = hk.compare(hk.record_answers(SUMS, [model]), Vote())
    assert set(results.to_frame().outcome) == set(recorded.to_frame().outcome) == {"unparsed"}
    assert "max_tokens cut off 1" in results.episode("Vote", 0).reason


def test_recorded_samples_are_the_ones_that_self_consistency_would_buy():
    store, model = hk.Store(), hk.ScriptedModel([f"Answer: {n}000" for n in (1, 2, 2, 1, 2)])
    arm = SelfConsistency(samples=3)
    recorded = hk.compare(hk.record_answers(SUMS, [model], samples=3, store=store), arm)
    live = hk.compare(hk.live_rooms(SUMS, [model], store=store), arm)
    assert recorded.to_frame().decision.tolist() == live.to_frame().decision.tolist()
    assert len(model.requests) == 18


def test_an_arm_fitted_on_a_table_has_seen_live_rooms_with_its_texts():
    arm = hk.arms.BestSolo().fit(ballots("A", "A", tasks=["1  Thousands?", "2 thousands?"]))
    tasks = [task | {"options": [task["gold"], "0"]} for task in SUMS[:4]]
    with pytest.warns(SeenRoomsWarning, match="50%"):
        hk.compare(hk.live_rooms(tasks, {"m0": hk.ScriptedModel("Answer: A")}), arm)


def second_opinion(room):
    first = room.ask("cy")
    return room.say("ana", f"{room.task}\nA colleague says: {first.text}\nCheck it.").favourite


def test_what_an_arm_says_is_cached_and_counted():
    models, store = team(), hk.Store()
    for _ in range(2):
        results = hk.compare(hk.live_rooms(SUMS, models, store=store), second_opinion)
    assert results.summary()[["accuracy", "calls", "rounds"]].values.tolist() == [[1, 2, 2]]
    assert paid(models) == 12
    assert "says: Add three zeros." in models["ana"].requests[0]["messages"][0]["content"]
    with pytest.raises(InputError, match=r"room\.say needs new calls.*live_rooms"):
        hk.compare(hk.record_answers(SUMS, models), second_opinion)


def test_a_conversation_goes_on_from_the_reply_that_a_vote_bought():
    def again(room):
        first = room.say_all({member: room.messages_for(member) for member in room.members})
        return first[0].favourite

    models = team()
    hk.compare(hk.live_rooms(SUMS, models), [Vote(), again])
    assert paid(models) == 18


@pytest.mark.parametrize("live", [True, False])
def test_a_model_that_an_arm_calls_itself_is_cached_limited_and_counted(live):
    judge, store = counter(), hk.Store()
    rooms = hk.live_rooms(SUMS, team()) if live else hk.record_answers(SUMS, team())

    def own(room):
        return hk.find_answer(judge(room.task))

    with pytest.warns(IncompleteWarning, match="limit on calls"):
        stopped = hk.compare(rooms, own, store=store, limits=hk.Limits(calls=4))
    assert (len(judge.requests), stopped.outcomes().loc["own", "pending"]) == (4, 2)
    summary = hk.compare(rooms, own, store=store).summary().loc["own"]
    assert (len(judge.requests), summary.accuracy, summary.calls) == (6, 1, 1)
    assert summary.cost > 0
    assert hk.compare(rooms, own).summary().calls["own"] == 1


def test_a_limit_leaves_the_same_rooms_decided_by_every_arm():
    rooms = hk.live_rooms(SUMS, team(), limits=hk.Limits(calls=8))
    with pytest.warns(IncompleteWarning):
        frame = hk.compare(rooms, {"ana": Solo("ana"), "cy": Solo("cy")}).to_frame()
    decided = frame[frame.outcome == "decided"].groupby("arm").room.agg(list)
    assert decided.tolist() == [["0", "1", "2", "3"]] * 2


@pytest.mark.parametrize("limit", [{"calls": 50}, {"tokens": 2000}])
def test_near_a_limit_as_many_rooms_end_at_any_concurrency(limit):
    tasks, ended = [{"question": f"{n} thousands?", "gold": "1"} for n in range(20)], []
    for concurrency in (1, 40):
        rooms = hk.live_rooms(tasks, team(), limits=hk.Limits(concurrency=concurrency, **limit))
        with pytest.warns(IncompleteWarning):
            results = hk.compare(rooms, Sequential(max_calls=6, confidence=0.999))
        ended.append((results.to_frame().outcome == "decided").sum())
    assert 0 < ended[0] == ended[1] < 20


def test_a_corrected_price_reprices_every_arm(tmp_path):
    def costs(price):
        models = team(price)
        results = hk.compare(hk.live_rooms(SUMS, models), [Vote(), Hive()], store=tmp_path / "s.db")
        return results.summary().get("cost"), paid(models)

    assert costs(None)[0] is None
    (cheap, bought), (dear, _) = costs((1, 2)), costs((10, 20))
    assert ((dear / cheap).tolist(), bought) == (pytest.approx([10, 10]), 0)


def test_a_preview_brackets_what_is_bought_and_spends_nothing():
    models = team()
    rooms, arms = hk.live_rooms(SUMS, models), [Vote(), Hive(), Sequential(max_calls=9)]
    assert preview(rooms, Vote()).calls == (18, 18)
    ahead = preview(rooms, arms)
    assert (paid(models), rooms.meter.spent.calls, rooms.meter.store.runs()) == (0, 0, [])
    hk.compare(rooms, arms)
    spent = rooms.meter.spent
    for name in ("calls", "tokens", "cost"):
        assert getattr(ahead, name)[0] <= getattr(spent, name) <= getattr(ahead, name)[1]
    assert ahead.to_frame().calls_high.sum() == ahead.calls[1]
    assert "Nothing is left" in str(preview(rooms, arms))


def test_a_models_token_probabilities_reach_mean_and_calibration():
    def stating(label, shares):
        tops = [
            {"token": f" {o}", "logprob": math.log(p)} for o, p in zip("AB", shares, strict=True)
        ]
        tokens = [{"token": "Answer:", "logprob": 0, "top_logprobs": []}]
        tokens.append({"token": f" {label}", "logprob": -0.1, "top_logprobs": tops})
        return says(f"Answer: {label}", logprobs={"content": tokens})

    store = hk.Store()
    sure, unsure = stating("A", (0.99, 0.01)), stating("B", (0.45, 0.55))
    task = [{"question": "Which?", "options": ["x", "y"], "gold": "x"}]
    with MockOpenAI(sure) as one, MockOpenAI(unsure, unsure) as other:
        models = [
            hk.ChatModel("m", base_url=s.url, probabilities=True) for s in (one, other, other)
        ]
        live = hk.compare(
            hk.live_rooms(task, models, store=store), [Mean(), Vote()], progress=False
        )
        recorded = hk.record_answers(task, models, store=store, progress=False)
    assert live.summary().accuracy.tolist() == [1, 0]
    assert recorded.calibration().confidence.tolist() == pytest.approx([0.55, 0.99])
