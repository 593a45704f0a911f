import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.lab.arms import Bayes, Borda, Mean, Oracle, RandomResponder, Runoff, Solo, Vote
from tests.support.recorded import PEERS, ballots, decide, drawn

SIMPLE = [Solo(), RandomResponder(), Vote(), Runoff(), Borda(), Mean(), Oracle()]


def test_the_reference_figures_on_5000_rooms():
    results = hk.compare(hk.simulate(5000), [*SIMPLE, Bayes()])
    right = results.outcomes()["right"]
    assert (right["RandomResponder"], right["Vote"]) == (2880, 3926)
    percent = (right[["Runoff", "Borda", "Mean", "Bayes"]] / 50).round(1)
    assert percent.tolist() == [82.1, 85.0, 91.6, 97.5]
    assert results.summary().loc["Vote", ["calls", "rounds"]].tolist() == [5, 1]


@pytest.mark.slow
def test_the_reference_figures_on_a_million_rooms():
    rows = hk.compare(hk.simulate(10**6), [Vote(), Runoff(), Borda(), Mean(), Bayes()]).summary()
    assert (rows["accuracy"] * 100).round(1).tolist() == [78.4, 81.8, 84.1, 91.5, 97.6]
    assert rows.loc["Runoff", ["calls", "rounds"]].round(2).tolist() == [5.96, 1.19]


@settings(max_examples=12)
@given(st.integers(0, 999), st.integers(1, 6), st.booleans(), st.sampled_from([0.1, 0.7]))
def test_both_engines_give_the_same_rows_on_recorded_rooms(seed, members, probabilities, blank):
    rooms = drawn(25, members, seed, probabilities=probabilities, blank=blank)
    decide(rooms, {str(at): arm for at, arm in enumerate([*SIMPLE, Vote(members=["m0"])])})


@settings(max_examples=12)
@given(
    st.integers(2, 6),
    st.integers(2, 5),
    st.sampled_from([0, 31, 40, 90, 300]),
    st.sampled_from(["uniform", "hidden", "specialists"]),
)
def test_both_engines_give_the_same_rows_on_simulated_rooms(members, options, noise, shape):
    rooms = hk.simulate(40, members=members, options=options, noise=noise, shape=shape)
    decide(rooms, [*SIMPLE, Bayes()] if shape == "uniform" else SIMPLE)


@pytest.mark.parametrize("arm", SIMPLE, ids=lambda arm: type(arm).__name__)
def test_a_room_where_nobody_answers_has_no_decision(arm):
    row = decide(ballots("---"), arm).iloc[0]
    assert pd.isna(row["decision"])
    assert (row["outcome"], row["correct"]) == ("abstained", False)


def test_a_blank_costs_a_call_and_casts_no_ballot():
    row = decide(ballots("--B"), Vote()).iloc[0]
    assert (row["decision"], row["calls"]) == ("B", 3)


def test_a_runoff_goes_by_second_choices():
    stated = [[[1, 0, 0], [0, 1, 0], [0.1, 0.3, 0.6], [1, 0, 0], [0, 1, 0]]] * 8
    rows = decide(ballots(*["ABCAB"] * 8, options=3, probabilities=stated), Runoff())
    assert rows[["decision", "calls", "rounds"]].drop_duplicates().values.tolist() == [["B", 10, 2]]


def test_without_probabilities_the_pooling_arms_repeat_the_vote_and_results_say_so():
    results = hk.compare(drawn(300), [Vote(), Mean(), Borda(), Runoff()])
    decisions = results.to_frame().pivot(index="room", columns="arm", values="decision")
    assert (decisions.nunique(axis=1, dropna=False) == 1).all()
    assert any("'Mean', 'Borda' and 'Runoff' can only repeat Vote" in n for n in results.notes)
    assert "repeat Vote" not in str(hk.compare(drawn(probabilities=True), Mean()).notes)


@pytest.mark.parametrize(
    ("rooms", "arm", "message"),
    [
        (ballots("AB"), Bayes(), "Use Oracle"),
        (hk.simulate(5, shape="hidden"), Bayes(), "uniform"),
        (ballots("AB"), Solo("M1"), "Did you mean 'm1'"),
        (ballots("AB"), Vote(members=["m7"]), "asks 'm7'"),
    ],
)
def test_an_arm_refuses_rooms_that_it_cannot_decide(rooms, arm, message):
    with pytest.raises(InputError, match=message):
        hk.compare(rooms, arm)


def test_the_published_baselines_of_mmlu_pro(shared):
    rooms = hk.read_answers(shared / "data/answers/mmlu_pro.csv.gz")
    assert (len(rooms), len(rooms.members)) == (3945, 12)
    for some, vote, solo, oracle in (
        (rooms, 66.0, 71.9, 91.3),
        (rooms.select(members=PEERS), 52.5, 44.8, 73.4),
    ):
        best = Solo(some.member_accuracy().idxmax())
        percent = hk.compare(some, [Vote(), best, Oracle()]).summary()["accuracy"] * 100
        assert percent["Vote"] == pytest.approx(vote, abs=0.7)
        assert percent[["Solo", "Oracle"]].round(1).tolist() == [solo, oracle]


def test_the_published_baselines_of_stated_confidence(shared):
    rooms = hk.read_answers(shared / "data/answers/stated_confidence.csv.gz")
    percent = hk.compare(rooms, [Vote(), Mean(), Oracle()]).summary()["accuracy"] * 100
    assert percent.tolist() == pytest.approx([85.8, 86.5, 96.6], abs=0.3)
