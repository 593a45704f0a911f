"""Episodes of the first release open whole, keep their ids, and buy nothing again.

``v1/episodes.db`` is what :func:`write` gave under that release. Never write it again.
"""

import json
import shutil
from pathlib import Path

import pytest

import hivekit as hk

ROCKS = {"A": "shale", "B": "granite"}
TASKS = [
    {"question": "Which rock is igneous?", "options": ["shale", "granite"], "gold": "granite"},
    {"question": "Which road?", "options": ["east", "west"], "gold": "B", "hidden_facts": ["Mud."]},
]
BACKS_B = "!propose #B It fits.\n!commit #B"
UNSIZED = hk.EpisodePolicy(turn_budget=7)


def scripted():
    return {name: hk.ScriptedModel(BACKS_B) for name in ("ana", "bo", "cy")}


def served(url):
    model = hk.ChatModel("m", base_url=url, temperature=0.5, max_tokens=40, retries=0)
    return {"ana": hk.ChatSeat(model, persona="A geologist."), "bo": model, "cy": model}


def study(store, members, calls=None):
    rooms = hk.live_rooms(TASKS, members, store=store, limits=hk.Limits(calls=calls))
    arms = {
        "sized": hk.arms.Hive(),
        "directory": hk.arms.Hive({"directory": {}, "defer_cap": 2}),
        "unsized": hk.arms.Hive(UNSIZED),
    }
    return hk.compare(rooms, arms, progress=False)


def episode(store, id, seats, **settings):
    return hk.Episode(
        "Which rock is igneous?", seats, options=ROCKS, store=store, id=id, **settings
    )


def write(path, url):
    with hk.Store(path) as store:
        episode(store, "ended", scripted(), policy=UNSIZED, labels={"url": url}).run()
        episode(store, "ended", scripted(), policy=UNSIZED).fork({"quorum.threshold": 3})
        episode(store, "halfway", scripted(), repeat=1, limits=hk.Limits(calls=2)).run()
        study(store, scripted())
        study(store, served(url))


@pytest.fixture
def store(tmp_path):
    with hk.Store(shutil.copy(Path(__file__).parent / "v1/episodes.db", tmp_path)) as opened:
        yield opened


def asked(models):
    return sum(len(model.requests) for model in models.values())


def test_an_ended_episode_buys_nothing_and_replays_under_new_wording(store):
    models = scripted()
    ended = episode(store, "ended", models, policy=UNSIZED)
    assert ended.run().topic == "B"
    assert "drinks" in ended.why(1).prompt
    assert ended.turns().understood.all()
    for policy in (None, {"turn_budget": 4}, {"quorum.threshold": 3}):
        replayed = ended.replay(policy)
        assert (replayed.status, replayed.topic, replayed.turns) == ("decided", "B", 4)
    runs = len(store.runs())
    assert ended.fork({"quorum.threshold": 3}).outcome.topic == "B"
    assert (len(store.runs()), asked(models)) == (runs, 0)


def test_an_ended_episode_is_refused_with_another_seat(store):
    with pytest.raises(hk.HivekitError, match="change to a seat"):
        episode(store, "ended", scripted() | {"cy": hk.ScriptedModel("Hm.")}, policy=UNSIZED)


def test_an_episode_goes_on_from_the_replies_of_an_unfinished_round(store):
    models = scripted()
    assert episode(store, "halfway", models, repeat=1).run().topic == "B"
    assert asked(models) == 2


@pytest.mark.parametrize("kind", ["scripted", "served"])
def test_a_finished_live_study_buys_nothing_again(store, kind):
    before = {run.id for run in store.runs()}
    members = scripted() if kind == "scripted" else served(store.run("ended").labels["url"])
    results = study(store, members, calls=0)
    assert results.to_frame().outcome.tolist() == ["converged"] * 6
    assert results.summary().calls.tolist() == [4, 4, 4]
    for arm in ("sized", "directory"):
        assert {results.episode(arm, room).id for room in (0, 1)} <= before


def test_a_set_up_that_lacks_a_field_with_a_default_is_the_same(store):
    episode(store, "new", scripted()).step()
    stored = store.run("new").setup
    assert stored["format"] == 2
    del stored["ask_again"], stored["policy"]["quorum"]["require_evidential"]
    with store.transaction() as db:
        db.execute("UPDATE runs SET setup = ? WHERE id = 'new'", (json.dumps(stored),))
    assert episode(store, "new", scripted()).run().topic == "B"
