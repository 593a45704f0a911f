import numpy as np
import pandas as pd
import pytest

import hivekit as hk
from tests.lab.arms.routing.tables import PRICES, answers


@pytest.fixture(scope="module")
def halves():
    return hk.read_answers(answers(600, samples=2), prices=PRICES).split()


@pytest.fixture(scope="module")
def cascade(halves):
    return hk.arms.Cascade(max_cost=9).fit(halves[0])


def same_in_both_engines(rooms, arm):
    fast, readable = (hk.compare(rooms, {"arm": arm}, engine=one) for one in ("auto", "readable"))
    pd.testing.assert_frame_equal(fast.to_frame(), readable.to_frame())
    return fast


def test_it_matches_the_dear_member_for_under_half_its_cost(cascade, halves):
    results = hk.compare(halves[1], {"cascade": cascade, "big": hk.arms.Solo("big")})
    assert results.versus("big").loc["cascade", "difference"] > -0.02
    assert results.estimate("cascade", "cost").low <= 9
    assert "big, at 20" in cascade.describe()
    assert len(cascade.describe().splitlines()) < 16


@pytest.mark.parametrize("budget", [1, 2, 5, None])
def test_every_budget_holds_and_the_engines_agree(cascade, halves, budget):
    cost = same_in_both_engines(halves[1], cascade.replace(max_cost=budget)).estimate("arm", "cost")
    assert budget is None or cost.value <= budget or cost.low <= budget


def test_blanks_and_missing_samples_are_passed_over():
    table = answers(150, samples=2).sample(frac=0.6, random_state=0)
    table.loc[table.index[::9], "answer"] = None
    train, test = hk.read_answers(table, prices=PRICES).split()
    cascade = hk.arms.Cascade().fit(train)
    for budget in (1.5, 6, None):
        assert same_in_both_engines(test, cascade.replace(max_cost=budget)).to_frame().calls.any()


def test_it_learns_from_stated_confidence_alone():
    table = answers(400).query("model != 'twin'").drop(columns="question")
    noise = np.random.default_rng(0).uniform(0, 0.2, len(table))
    table["confidence"] = np.where(table.answer == table.gold, 0.75, 0.4) + noise
    train, test = hk.read_answers(table, prices={"small": 1, "big": 20}).split()
    summary = same_in_both_engines(test, hk.arms.Cascade(max_cost=9).fit(train)).summary()
    assert summary.accuracy.item() > 0.93


def test_with_no_costs_the_budget_is_in_calls():
    train, test = hk.simulate(1_000, members=5, seed=1).split()
    cascade = hk.arms.Cascade(max_cost=2).fit(train)
    results = same_in_both_engines(test, cascade)
    assert results.estimate("arm", "calls").low <= 2
    assert results.summary().accuracy.item() > cascade.curve(test, [1]).accuracy.item()


def test_saved_and_loaded_it_decides_new_questions_and_says_why(cascade, tmp_path):
    loaded = hk.load(hk.save(cascade, tmp_path / "cascade.json"))
    assert loaded == cascade

    def decide(question, **replies):
        return hk.decide(loaded, question, {k: hk.ScriptedModel(v) for k, v in replies.items()})

    agreed = decide("recall bal dem", small=["7"] * 2, twin=["7"] * 2, big=["9"] * 2)
    split = decide("prove bal dem", small=["1", "2"], twin=["3", "4"], big=["9"] * 2)
    assert (agreed.answer, split.answer) == ("7", "9")
    assert "big said" not in str(agreed)
    assert "big said 9" in str(split)


@pytest.mark.slow
def test_it_is_swept_and_tuned(cascade, halves):
    swept = hk.sweep(halves[1], cascade, {"max_cost": [1, 9]}).summary()
    assert swept.accuracy.tolist() == cascade.curve(halves[1], [1, 9]).accuracy.tolist()
    tuned = hk.tune(
        halves[0],
        hk.arms.Cascade(max_calls=3),
        match=hk.arms.Solo("big"),
        tolerance=0.05,
        trials=8,
        progress=False,
    )
    assert tuned.best.max_cost < 15


def test_it_does_not_pay_for_a_member_who_never_answers():
    table = answers(60, seed=6).query("model != 'twin'")
    table = table.assign(answer=table.answer.where(table.model == "big"))
    rooms = hk.read_answers(table, prices={"small": 1, "big": 10})
    assert "small" not in hk.arms.Cascade().fit(rooms).describe()
