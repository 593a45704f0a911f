import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.lab.arms.routing import features
from hivekit.lab.verdicts.caveats import SeenRoomsWarning
from tests.lab.arms.routing.tables import PRICES, scores


@pytest.fixture(scope="module")
def halves():
    return hk.read_scores(scores(800), prices=PRICES).split()


@pytest.fixture(scope="module")
def router(halves):
    return hk.arms.Router(max_cost=8).fit(halves[0])


def test_it_spends_its_budget_on_the_questions_that_need_it(router, halves):
    results = hk.compare(halves[1], {"router": router})
    hard = np.char.startswith(halves[1].texts.astype(str), "prove")
    dear = results.to_frame()["cost"].to_numpy() == 20
    assert dear[hard].mean() > 0.95
    assert dear[~hard].mean() < 0.2
    assert results.summary().loc["router", "calls"] == 1
    assert "go to big" in router.describe()
    assert "chance of being right" in results.episode("router", room=halves[1].ids[0]).reason


@pytest.mark.parametrize("budget", [1, 2.5, 5, 12])
def test_one_fit_keeps_every_budget_in_both_engines(router, halves, budget):
    arm = {"router": router.replace(max_cost=budget)}
    fast, readable = (hk.compare(halves[1], arm, engine=name) for name in ("auto", "readable"))
    pd.testing.assert_frame_equal(fast.to_frame(), readable.to_frame())
    cost = fast.estimate("router", "cost")
    assert cost.value <= budget or cost.low <= budget


def test_texts_that_tell_nothing_are_mixed_by_lot():
    table = scores(600).assign(question="", subject="any")
    train, test = hk.read_scores(table.drop(columns="question"), prices=PRICES).split()
    results = hk.compare(test, {"router": hk.arms.Router(max_cost=8).fit(train)})
    assert 5 < results.summary().loc["router", "cost"] < 9.5
    assert any("subject alone" in note for note in results.notes)


def test_the_curve_lies_between_chance_and_the_ceiling(router, halves):
    curve = router.curve(halves[1])
    assert curve.budget.iloc[[0, -1]].tolist() == [1, 20]
    middle = curve[curve.budget.between(3, 12)]
    assert ((middle.chance < middle.accuracy) & (middle.accuracy < middle.ceiling)).all()
    assert curve.gap_recovered.mean() > 0.65
    (row,) = router.curve(halves[1], [8]).itertuples()
    summary = hk.compare(halves[1], {"router": router}).summary().loc["router"]
    assert (row.accuracy, row.cost) == pytest.approx((summary.accuracy, summary.cost))
    with pytest.warns(SeenRoomsWarning):
        (seen,) = router.curve(halves[0], [8]).itertuples()
    assert 7 < seen.cost < 8.2


def test_chance_and_the_ceiling_on_a_table_small_enough_to_count(router):
    table = pd.DataFrame({"question": list("abcd"), "small": [1, 0, 0, 0], "big": [0, 1, 1, 1]})
    rooms = hk.read_scores(table.assign(twin=0), prices=PRICES)
    curve = router.curve(rooms, [1, 10.5, 20])
    assert curve.chance.tolist() == [0.25, 0.5, 0.75]
    assert curve.ceiling.tolist() == [0.25, 0.75, 1]


def test_a_budget_is_refused_under_other_prices(router):
    dearer = hk.read_scores(scores(20, seed=1), prices=PRICES | {"big": 30})
    with pytest.raises(InputError, match="big costs 30 here, and Router was fitted at 20"):
        hk.compare(dearer, router)


def test_a_member_that_was_not_asked_is_neither_blamed_nor_picked():
    table = scores(500)
    table = table.drop(table[table.model == "big"].index[::2])
    train, test = hk.read_scores(table, prices=PRICES).split()
    router = hk.arms.Router().fit(train)
    frame = hk.compare(test, {"router": router}).to_frame()
    assert set(frame.outcome) == {"decided"}
    assert (frame.cost == 20).mean() > 0.3


@pytest.mark.parametrize(
    "estimator", [make_pipeline(CountVectorizer(), LogisticRegression()), Ridge(), GaussianNB()]
)
def test_an_estimator_of_ones_own_runs_and_is_not_saved(estimator, halves, tmp_path):
    router = hk.arms.Router(max_cost=8, estimator=estimator).fit(halves[0])
    results = hk.compare(halves[1], {"own": router, "small": hk.arms.Solo("small")})
    assert results.versus("small").loc["own", "difference"] > 0.03
    with pytest.raises(InputError, match="estimator"):
        hk.save(router, tmp_path / "router.json")


def test_embeddings_join_the_words(monkeypatch, halves):
    asked = []

    def embed(texts, model):
        asked.extend(texts)
        return np.array([[text.startswith("prove"), 1.0] for text in texts])

    monkeypatch.setattr(features, "embed", embed)
    router = hk.arms.Router(features="embedding").fit(halves[0])
    assert router.curve(halves[1]).gap_recovered.mean() > 0.65
    assert len(asked) == 800


def test_it_is_saved_and_swept(router, halves, tmp_path):
    test = halves[1]
    loaded = hk.load(hk.save(router, tmp_path / "router.json"))
    assert loaded == router
    swept = hk.sweep(test, loaded, {"max_cost": [2, 8]}).summary()
    assert swept.accuracy.tolist() == router.curve(test, [2, 8]).accuracy.tolist()
    assert loaded == router == pickle.loads(pickle.dumps(router))


@pytest.mark.slow
def test_it_is_tuned(halves):
    tuned = hk.tune(halves[0], hk.arms.Router(), max_cost=8, trials=8, progress=False)
    assert tuned.holdout.summary().cost.iloc[0] < 10


def test_it_decides_a_new_question_with_one_call(router):
    models = {name: hk.ScriptedModel([str(price)]) for name, price in PRICES.items()}
    made = hk.decide(router, "prove bal dem fin", models)
    assert (made.answer, made.calls) == ("20", 1)
    assert "big has a" in str(made)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda arm, rooms: hk.compare(rooms, arm.replace(max_cost=0.5)), "cheapest member alone"),
        (lambda arm, rooms: hk.compare(rooms, hk.arms.Router()), "not been fitted"),
        (lambda arm, rooms: hk.compare(rooms, arm.replace(by_subject=False)), "fit again"),
        (lambda arm, rooms: hk.compare(rooms.select(members=["small"]), arm), "'big'"),
        (lambda arm, rooms: arm.fit(rooms.take(slice(5))), "at least 10"),
        (lambda arm, rooms: arm.fit(hk.simulate(50)), "text of the questions"),
        (lambda arm, rooms: arm.replace(estimator="ridge").fit(rooms), "scikit-learn"),
        (lambda arm, rooms: hk.arms.Cascade().fit(rooms), "answers that can be compared"),
    ],
)
def test_what_is_refused(router, halves, attempt, message):
    with pytest.raises(InputError, match=message):
        attempt(router, halves[1])
