"""Every kind of result goes through the one score table, with one text as one question."""

import numpy as np
import pandas as pd
import pytest

import hivekit as hk
from hivekit.lab.verdicts import NoVerdict, ScoreTable
from hivekit.scenarios.baselines import Baseline

TEXTS = [f"Is card {n} blocked?" for n in range(40)] * 3
ROWS = pd.DataFrame({"question_id": range(120), "question": TEXTS, "gold": "A"})


def of_arms():
    return hk.compare(hk.read_answers(ROWS.assign(ana="A", bo="A")), hk.arms.Solo("ana"))


def of_a_ladder():
    ladder = hk.Ladder.from_examples(["card blocked", "a new loan"], ["cards", "loans"])
    return ladder.evaluate(TEXTS, ["cards"] * 120)


def of_a_history():
    said = ROWS.assign(episode=range(120), speaker="ana", round=1, content="Answer: A")
    return hk.read_history(said.drop(columns="question_id"))


def of_completions():
    tasks = {f"t{n}": text for n, text in enumerate(TEXTS)}
    policy = hk.CompletionPolicy(turn_wall=1)
    seats = {"ana": lambda turn: "Done."}
    return hk.compare_completions(tasks, seats, {"p": policy}, score=lambda done: 1, progress=False)


@pytest.fixture(scope="module", params=[of_arms, of_a_ladder, of_a_history, of_completions])
def results(request):
    return request.param()


def test_a_text_under_three_ids_keeps_the_error_rates(results):
    questions, rng = results.score_table().questions, np.random.default_rng(1)
    assert sorted(np.bincount(questions).tolist())[-40:] == [3] * 40
    chance = rng.beta(0.35, 0.15, (500, 2, questions.max() + 1))[:, :, questions]
    covered, rejected = [], []
    for first, second in (rng.random(chance.shape) < chance).astype(float):
        table = ScoreTable({"a": first, "b": second}, questions)
        score = table.score("a")
        covered.append(score.low <= 0.7 <= score.high)
        rejected.append(table.difference("a", "b").p_value < 0.05)
    assert np.mean(covered) >= 0.93
    assert np.mean(rejected) <= 0.06


def test_it_takes_bounds_and_a_baseline(results, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert hk.expect(results, at_least=0.85)
    assert hk.expect(results, at_least=0.95).verdict == "inconclusive"
    assert "is missing" in hk.expect(results, baseline="b").evidence
    [arm] = results.score_table().entries
    Baseline.of(results, arm, "b").write(tmp_path)
    assert hk.expect(results, baseline="b", tolerance=0.1)


def test_a_model_that_was_asked_only_the_easy_questions_is_not_picked():
    every = pd.DataFrame({"id": range(100), "model": "all", "answer": [*"A" * 80, *"B" * 20]})
    rooms = hk.read_answers(pd.concat([every, every[:10].assign(model="few")]).assign(gold="A"))
    results = hk.compare(rooms, {name: hk.arms.Solo(name) for name in rooms.members})
    assert results.summary().loc["few", ["accuracy", "absent"]].tolist() == [1, 90]
    assert "The record lacks an answer" in results.advice()[0]
    with pytest.raises(NoVerdict):
        results.best()


def test_a_room_with_no_gold_stands_in_the_way_of_nothing():
    tasks = [{"question": f"Q{n}?", "gold": "42" if n < 30 else None} for n in range(60)]
    models = {"good": hk.ScriptedModel("Answer: 42"), "poor": hk.ScriptedModel("Answer: 1")}
    live = hk.live_rooms(tasks, models)
    for rooms in (live, hk.record_answers(tasks, models)):
        results = hk.compare(rooms, {name: hk.arms.Solo(name) for name in models})
        assert (results.best_name(), results.accuracy("good").n) == ("good", 30)
        assert hk.expect(results, "good", beats="poor", by=0.5)
    assert "not settled" not in hk.tune(rooms, hk.arms.Solo()).verdict


def test_graded_scores_and_a_missing_decision_reach_the_rows():
    grades = pd.DataFrame({"id": range(40), "model": "m", "score": np.arange(40) % 5 / 4})
    results = hk.compare(hk.read_scores(grades), {"m": hk.arms.Solo(), "mute": lambda room: None})
    assert results.accuracy("m").value == results.to_frame("m")["score"].mean() == 0.5
    assert results.to_frame()["decision"].iloc[-1] is None


def test_no_completion_policy_is_picked_on_the_failures_of_a_seat():
    def seat(turn):
        raise ConnectionError("Down.")

    policies = {"short": hk.CompletionPolicy(turn_wall=1), "long": hk.CompletionPolicy(turn_wall=2)}
    seats = {"ana": seat, "bo": lambda turn: "Done."}
    results = hk.compare_completions(["A job."], seats, policies, score=lambda done: 1)
    assert results.advice()[0].startswith("No arm")
    assert results.versus("short")["verdict"].tolist() == ["in doubt"]
