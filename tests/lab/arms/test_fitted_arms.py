import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.lab.arms import BestSolo, Sequential, Vote, Weighted
from hivekit.lab.studies.results import SeenRoomsWarning
from tests.benchmarks.sequential import measure
from tests.support.recorded import PEERS, ballots, decide, drawn

TRAIN, TEST = drawn(900, seed=1), drawn(900, seed=2)


@pytest.fixture(scope="module")
def sequential():
    return Sequential().fit(TRAIN)


def in_seat_order(said):
    """One room whose members answer these letters in the order that they sit."""
    seats = ballots("A" * len(said)).room(0).members
    return ballots("".join(said[seats.index(f"m{number}")] for number in range(len(said))))


@pytest.mark.parametrize(
    ("said", "calls"),
    [("AAAAAAAAA", 4), ("BAAAAAAAA", 7), ("AAABAAAAA", 7), ("A-A-A-AAA", 7), ("ABABABABA", 9)],
)
def test_unfitted_it_stops_by_the_beta_rule(said, calls):
    row = decide(in_seat_order(said), Sequential()).iloc[0]
    assert (row["decision"], row["calls"], row["rounds"]) == ("A", calls, calls)


@settings(max_examples=15)
@given(
    seed=st.integers(2, 999),
    margin=st.sampled_from([0, 0.5, 1, 3]),
    confidence=st.sampled_from([0.5, 0.8, 0.95]),
    max_calls=st.sampled_from([None, 1, 3, 9]),
    thrift=st.sampled_from([0, 1]),
    by_subject=st.booleans(),
)
def test_both_engines_give_the_same_rows(sequential, seed, thrift, **fields):
    arms = {
        "fitted": sequential.replace(fields, thrift=thrift),
        "unfitted": Sequential(**fields),
        "weighted": Weighted(fitted=sequential.fitted, by_subject=fields["by_subject"]),
        "solo": BestSolo(by_subject=fields["by_subject"]).fit(TRAIN),
    }
    rows = decide(drawn(25, 6, seed, blank=0.3).select(members=["m4", *TRAIN.members]), arms)
    assert rows.query("arm.str.endswith('fitted')")["calls"].max() <= (fields["max_calls"] or 5)


def test_both_engines_give_the_same_rows_on_simulated_rooms():
    train, test = hk.simulate(200).split()
    fitted = [arm().fit(train) for arm in (Sequential, Weighted, BestSolo)]
    decide(test, {"unfitted": Sequential(confidence=0.8), **dict(enumerate(fitted))})


def test_the_expert_of_a_subject_is_asked_first_and_weighs_most(sequential):
    experts = {"art": "m0", "law": "m1", "maths": "m2"}
    solo = BestSolo(by_subject=True).fit(TRAIN)
    for subject, expert in experts.items():
        assert sequential.order(subject)[0] == solo.member_for(subject) == expert
        assert sequential.weights()[subject].idxmax() == expert
    with pytest.raises(InputError, match="not fitted on the subject 'new'"):
        sequential.order("new")
    assert solo.member_for("new") == solo.member_for()


def test_a_wide_margin_decides_as_weighted_does_for_fewer_calls(sequential):
    arms = {"seq": sequential.replace(margin=100), "weighted": Weighted().fit(TRAIN), "v": Vote()}
    results = hk.compare(TEST, arms)
    assert results.to_frame("seq")["decision"].equals(results.to_frame("weighted")["decision"])
    assert results.summary().loc["seq", "calls"] < 4
    assert results.difference("weighted", "v").low > 0.02


def test_calls_rise_with_the_margin_and_cost_falls_with_thrift(sequential):
    calls = hk.sweep(TEST, sequential, {"margin": [0, 1, 2]}).summary()["calls"]
    assert calls.diff().dropna().gt(0).all()
    plain, thrifty = hk.sweep(TEST, sequential.replace(margin=0), {"thrift": [0, 2]}).summary().cost
    assert thrifty < plain / 2


def test_copies_of_one_model_share_a_weight():
    rng = np.random.default_rng(0)
    said = rng.choice(list("ABCD"), size=(600, 3), p=[0.55, 0.15, 0.15, 0.15])
    weights = Weighted().fit(ballots(*(a * 3 + b + c for a, b, c in said))).weights()["overall"]
    assert weights.iloc[:3].sum() == pytest.approx(weights["m3"], rel=0.3)


def test_strong_shrinkage_leaves_the_overall_weights():
    weights = Weighted(shrinkage=1e6).fit(TRAIN).weights()
    assert weights.sub(weights["overall"], axis=0).abs().max(axis=None) <= 0.001


def test_the_fit_does_not_depend_on_the_order_of_members(sequential):
    assert Sequential().fit(TRAIN.select(members=TRAIN.members[::-1])) == sequential


def test_scoring_on_seen_rooms_warns_and_on_others_does_not(sequential):
    with pytest.warns(SeenRoomsWarning, match="100% of these rooms"):
        results = hk.compare(TRAIN.take(slice(9)), sequential.replace(margin=2))
    assert any("already seen" in note for note in results.notes)
    train, test = hk.simulate(60_000).split()
    with pytest.warns(SeenRoomsWarning, match="(49|50|51)% of these rooms"):
        hk.compare(hk.simulate(60_000), BestSolo().fit(train))
    with warnings.catch_warnings(action="error"):
        hk.compare(TEST, sequential)
        hk.compare(test, BestSolo().fit(train))


def test_seen_questions_are_known_in_another_reading_but_not_by_their_ids_alone():
    def numbered(rooms):
        return rooms.to_frame().assign(question_id=lambda rows: rows.index // 5)

    arm = BestSolo().fit(hk.read_answers(numbered(TRAIN), models=["m1", "m2"]))
    with pytest.warns(SeenRoomsWarning):
        hk.compare(hk.read_answers(numbered(TRAIN)), arm)
    with warnings.catch_warnings(action="error"):
        hk.compare(hk.read_answers(numbered(TEST)), arm)


@pytest.mark.parametrize(
    ("arm", "message"),
    [
        (lambda: Weighted(), "not been fitted"),
        (lambda: BestSolo(), "not been fitted"),
        (lambda: Sequential(thrift=1), "no prices"),
        (lambda: Weighted().fit(TRAIN).replace(shrinkage=1), "Call fit again"),
        (lambda: Weighted().fit(drawn(members=6)), "asks 'm5'"),
        (lambda: Sequential().replace(margn=1), "Did you mean 'margin'"),
        (lambda: Sequential().fit([1]), "rooms is of type list"),
    ],
)
def test_misuse_is_named(arm, message):
    with pytest.raises(InputError, match=message):
        hk.compare(TEST, arm())


def test_routing_by_subject_agrees_with_the_published_baseline(shared):
    table = pd.read_csv(shared / "data/answers/mmlu_pro.csv.gz")
    rooms = hk.read_answers(table)
    folds = [rooms.select(questions=rows["question_id"]) for _, rows in table.groupby("fold")]
    right = sum(
        hk.compare(test, BestSolo(by_subject=True).fit(train)).outcomes()["right"].item()
        for train, test in (folds, folds[::-1])
    )
    assert right / len(rooms) == pytest.approx(0.726, abs=0.003)


@pytest.mark.slow
def test_sequential_meets_its_targets_on_unseen_questions(shared):
    rooms = hk.read_answers(shared / "data/answers/mmlu_pro.csv.gz")
    twelve, five = measure(rooms, splits=5), measure(rooms.select(members=PEERS), splits=5)
    assert twelve.gain("vote").value >= 0.06
    assert twelve.gain("best by subject").value >= -0.005
    assert twelve.calls["Sequential"] <= 2
    assert five.gain("vote").value >= -0.005
    assert five.calls["Sequential"] <= 3.2
