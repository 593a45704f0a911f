"""A stored debate, a stored live Hive and a saved Debate stay usable. Run this to make samples."""

import shutil
from pathlib import Path

import hivekit as hk

FOLDER = Path(__file__).parent / "v2" / "debate"
TASKS = [{"question": "Six sevens?", "gold": "42"}]


def study(store):
    members = {"ana": hk.ScriptedModel("Answer: 42"), "bo": hk.ScriptedModel("Answer: 42")}
    arms = {"debate": hk.arms.Debate(rounds=2), "hive": hk.arms.Hive({"turn_budget": 4})}
    results = hk.compare(hk.live_rooms(TASKS, members, store=store), arms)
    return results, sum(len(model.requests) for model in members.values())


def test_a_stored_study_opens_and_buys_nothing_again(tmp_path):
    store = shutil.copy(FOLDER / "store.db", tmp_path)
    results, bought = study(store)
    assert bought == 0 and results.summary()["accuracy"].tolist() == [1, 1]
    episodes = hk.read_history(store).episodes()
    assert sorted(episodes["kind"]) == ["debate", "episode"] and episodes["correct"].all()


def test_a_saved_debate_keeps_its_model_of_members():
    arm = hk.load(FOLDER / "debate.json")
    assert (arm.rounds, arm.quorum, arm.topology) == (4, 1.0, {"ana": ("bo",)})
    assert arm.participant.weights()["own answer"] > 0


if __name__ == "__main__":
    FOLDER.mkdir()
    with hk.Store(FOLDER / "store.db") as made:
        study(made)
    minds = hk.participants.Learned().fit(hk.datasets.small_debates())
    saved = hk.arms.Debate(rounds=4, quorum=1.0, topology={"ana": ["bo"]}, participant=minds)
    hk.save(saved, FOLDER / "debate.json")
