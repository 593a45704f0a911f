import numpy as np
import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.lab.arms.routing.calibration import Calibration, certified
from tests.lab.arms.routing.tables import PRICES, answers, scores


@pytest.fixture(scope="module")
def halves():
    return hk.read_answers(answers(1_000), prices=PRICES).select(members=["small", "twin"]).split()


@pytest.fixture(scope="module")
def careful(halves):
    return hk.arms.Selective(hk.arms.Vote(), max_error=0.1).fit(halves[0])


def test_it_answers_where_the_arm_is_right_at_no_extra_call(careful, halves):
    results = hk.compare(halves[1], {"careful": careful, "vote": hk.arms.Vote()})
    summary = results.summary()
    assert summary.loc["vote", "error_rate"] > 0.25
    assert summary.loc["careful", "error_rate"] < 0.1
    assert summary.loc["careful", "decided"] > 0.45
    assert summary.calls.tolist() == [2, 2]
    assert set(results.to_frame().query("arm == 'careful'").outcome) == {"decided", "abstained"}


def test_a_looser_bound_answers_more_from_the_same_saved_fit(careful, halves, tmp_path):
    loaded = hk.load(hk.save(careful, tmp_path / "careful.json"))
    swept = hk.sweep(halves[1], loaded, {"max_error": [0.001, 0.1, 0.5]}).summary()
    assert swept.decided.iloc[[0, 2]].tolist() == [0, 1]
    assert hk.compare(halves[1], loaded.replace(max_error=0.5)).summary().error_rate.item() > 0.25
    assert "answers nothing" in loaded.replace(max_error=0.001).describe()


@pytest.mark.parametrize(
    ("least", "slope", "answers"), [(0, 0.4, 0.25), (0.101, 0, 0), (0.05, 0.1, 0.4)]
)
def test_the_bound_is_broken_no_more_often_than_stated(least, slope, answers):
    # An answer is wrong least + slope * doubt of the time, though the model says doubt / 3.
    rng, broken, answered = np.random.default_rng(0), [], []
    for _ in range(300):
        doubt = rng.random(1_000)
        wrong = rng.random(1_000) < least + slope * doubt
        calibration = Calibration.of(1 - rng.random(300) / 3, 1 - doubt / 3, wrong, 1_000)
        level = certified(calibration, 0.1, 0.9)
        share = 0 if level is None else min(1, 3 * (1 - calibration.levels[level]))
        broken.append(share > 0 and least + slope * share / 2 > 0.1)
        answered.append(share)
    assert np.mean(broken) <= 0.1
    assert np.mean(answered) > answers


def test_a_held_arm_is_fitted_apart_from_the_rooms_that_show_the_bound(halves):
    train = halves[0]
    fresh, seen = (
        hk.arms.Selective(arm).fit(train)
        for arm in (hk.arms.Weighted(), hk.arms.Weighted().fit(train))
    )
    assert fresh == seen
    assert fresh.arm.share_seen(train) == pytest.approx(0.25, abs=0.01)
    with pytest.raises(InputError, match="other rooms"):
        hk.arms.Selective(hk.arms.Vote().having_seen(train)).fit(train)


@pytest.mark.slow
def test_it_wraps_a_router_on_scores_and_is_tuned():
    rooms = hk.read_scores(scores(900), prices=PRICES)
    train, test = rooms.split(test=0.3)
    careful = hk.arms.Selective(hk.arms.Router(max_cost=1), max_error=0.25).fit(train)
    summary = hk.compare(test, careful).summary()
    assert summary.decided.item() > 0.5
    assert summary.error_low.item() < 0.25
    tuned = hk.tune(train, hk.arms.Selective(hk.arms.Solo(), max_error=0.25), progress=False)
    assert (tuned.best.arm.member, tuned.best.max_error) == ("big", 0.25)


def test_a_new_question_is_answered_or_held_back_with_the_reason(careful):
    def decide(question, *replies):
        models = zip(("small", "twin"), replies, strict=True)
        return hk.decide(careful, question, {name: hk.ScriptedModel([r]) for name, r in models})

    assert decide("recall bal", "7", "7").answer == "7"
    doubted = decide("prove bal", "7", "8")
    assert doubted.answer is None
    assert "under 10%" in str(doubted)
