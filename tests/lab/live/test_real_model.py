"""On a real llama.cpp server. The model answers at chance, so only structure is asserted."""

import json

import pytest

import hivekit as hk
from hivekit.core.deliberation import parse
from hivekit.host.models import ModelError
from tests.support.model_server import live_url  # noqa: F401

pytestmark = pytest.mark.slow

SEATS = ("ana", "bo", "cy")


@pytest.fixture
def model(live_url):  # noqa: F811
    return hk.ChatModel("smollm2", base_url=live_url, max_tokens=120, temperature=1, timeout=600)


def test_a_live_episode_is_attributed_stored_and_replayed(model, tmp_path):
    def episode(id):
        seats = dict.fromkeys(SEATS, hk.ChatSeat(model, structured=True))
        policy = {"turn_budget": 5, "quorum.threshold": 4}
        options = {"policy": policy, "options": ["stage", "ship"], "store": tmp_path / "runs.db"}
        return hk.Episode("Stage the rollout or ship it?", seats, id=id, **options)

    live = episode("live")
    assert live.run().step == "exhausted"
    turns, calls = live.turns(), live.calls()
    assert turns.seat[:3].tolist() == list(SEATS)
    assert calls[["turn", "seat"]].values.tolist() == turns[["turn", "seat"]].values.tolist()
    assert (calls.input_tokens > 30).all()
    said = live.transcript()[1:]
    assert [row.author.id for row in said] == turns[turns.status == "replied"].seat.tolist()
    assert len(said) >= 2
    for row in said:
        (trace,) = parse(row.content, row.author, row.sequence)
        assert trace.topic in live.options

    higher = live.replay({"quorum.threshold": 5, "turn_budget": 9})
    assert (higher.status, higher.turns) == ("censored", 5)
    assert live.replay({"quorum.threshold": 2}).turns >= 3

    rerun = episode("rerun")
    rerun.run()
    assert rerun.transcript() == live.transcript()
    assert rerun.calls().cached.all()


def test_a_recording_gives_rooms_to_tune_on(model):
    tasks = [
        {"question": f"What is {n} plus one?", "options": [n, n + 1, n + 2], "gold": "B"}
        for n in (4, 7)
    ]
    members = {"json": hk.ChatSeat(model, structured=True), "prose": model}
    rooms = hk.record_answers(members, tasks)
    answers = rooms.to_frame()
    assert answers.model.tolist() == ["json", "prose"] * 2
    assert answers[answers.model == "json"].answer.isin(["A", "B", "C"]).all()
    assert hk.compare(rooms, {"vote": hk.arms.Vote()}).summary().decided["vote"] == 1


def test_a_hiddenbench_task_gives_each_seat_its_own_facts(model, shared):
    tasks = hk.read_tasks(shared / "data/hidden_profile/hiddenbench.json")
    task = min((t for t in tasks if len(t.hidden_facts) == 4), key=lambda t: len(str(t)))
    seats = dict.fromkeys([*SEATS, "di"], hk.ChatSeat(model, structured=True))
    rooms = hk.live_rooms([task], seats)
    arms = {"hive": hk.arms.Hive(hk.EpisodePolicy(turn_budget=4)), "all": hk.arms.InformedSolo()}
    results = hk.compare(rooms, arms)
    assert results.to_frame().outcome.tolist() == ["exhausted", "decided"]
    assert all(
        row.content.startswith("!evidence")
        for row in results.episode("hive", task.question_id).transcript()[1:]
    )
    sent = rooms.meter.store.query(
        "SELECT role, full_text(request) FROM calls JOIN responses ON key = request_key"
        " WHERE NOT cached"
    )
    facts = [json.dumps(fact)[1:-1] for fact in task.hidden_facts]
    held = [(role, sum(fact in request for fact in facts)) for role, request in sent]
    assert sorted(held) == [("poll", 4)] + [("seat", 1)] * 4


def test_a_prompt_past_the_context_is_named_as_such(model):
    with pytest.raises(ModelError) as caught:
        model("word " * 6000)
    assert caught.value.kind == "context_overflow"
