import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.lab.rooms import RoomError
from hivekit.lab.statistics import paired_difference, proportion
from hivekit.lab.verdicts import Entry, NoVerdict, ScoreTable, advice


def scores(right, wrong=0, missing=0):
    return np.repeat([1, 0, np.nan], [right, wrong, missing])


def test_an_arm_that_mostly_failed_is_not_picked():
    def flaky(room):
        if room.id > 1:
            raise RoomError("The server is down.")
        return room.ask(room.members[0]).favourite

    results = hk.compare(hk.simulate(100, noise=1), [flaky, hk.arms.Vote()])
    [line] = results.advice()
    assert "No arm can be picked" in line
    assert "98 of the 100 rooms of 'flaky' have no score" in line
    assert "The server is down." in line
    with pytest.raises(NoVerdict, match="98 of the 100"):
        results.best()
    assert results.cheapest_name("Vote", tolerance=0.9) == "Vote"
    assert results.versus("Vote")["verdict"].to_dict() == {"flaky": "in doubt"}
    assert [caveat.arms for caveat in results.caveats if caveat.kind == "missing"] == [("flaky",)]


def test_a_failure_that_can_overturn_nothing_blocks_nothing():
    table = ScoreTable({"good": scores(900, 99, 1), "poor": scores(500, 498, 2)})
    assert table.best() == "good"
    assert advice(table)[0].startswith("Pick 'good'")
    assert table.difference("good", "poor").standing == "better"


@given(
    st.lists(st.lists(st.sampled_from([0, 0.5, 1, 1, None]), min_size=6, max_size=6), min_size=2),
    st.randoms(),
)
def test_a_pick_holds_whatever_the_missing_rooms_score(columns, random):
    def table(fill):
        filled = ([fill() if score is None else score for score in one] for one in columns)
        return ScoreTable({str(at): Entry(one, {"calls": at}) for at, one in enumerate(filled)})

    partial, whole = table(lambda: None), table(lambda: random.choice([0, 1]))
    if (line := advice(partial)[0]).startswith("Pick"):
        assert advice(whole)[0].split(",")[0] == line.split(",")[0]
    try:
        assert whole.mean(partial.best()) == whole.mean(whole.best())
    except NoVerdict:
        assert partial.caveats


def test_advice_goes_by_money_and_by_calls_only_without_it():
    def pick(**spends):
        entries = {name: Entry(scores(900, 100), spend) for name, spend in spends.items()}
        return advice(ScoreTable(entries))[0]

    dear, cheap = {"calls": 1, "cost": 100}, {"calls": 2, "cost": 2}
    assert pick(dear=dear, cheap=cheap).startswith("Pick 'cheap'")
    assert "at a cost of 2" in pick(dear=dear, cheap=cheap)
    assert pick(dear=dear, cheap=cheap, unpriced={"calls": 3}).startswith("Pick 'cheap'")
    assert pick(two={"calls": 2}, one={"calls": 1}).startswith("Pick 'one'")


@pytest.mark.filterwarnings("ignore::hivekit.lab.studies.results.SeenRoomsWarning")
def test_seen_rooms_are_no_ground_for_a_pick_or_a_win():
    rooms = hk.simulate(400)
    results = hk.compare(rooms, {"mean": hk.arms.Mean().having_seen(rooms), "solo": hk.arms.Solo()})
    assert results.advice()[0].startswith("No arm can be picked")
    gain = results.difference("mean", "solo")
    assert gain.low > 0
    assert gain.standing == results.difference("solo", "mean").standing == "in doubt"
    assert "already seen" in gain.caveat
    with pytest.raises(NoVerdict, match="already seen"):
        results.best()


def test_an_arm_may_beat_one_that_seen_rooms_flatter():
    table = ScoreTable({"fitted": Entry(scores(50, 50), seen=1), "plain": scores(90, 10)})
    assert table.difference("plain", "fitted").standing == "better"
    assert advice(table)[0].startswith("Pick 'plain'")


def test_a_picked_name_carries_its_search():
    results = hk.compare(hk.simulate(300), [hk.arms.Vote(), hk.arms.Mean(), hk.arms.Solo()])
    name = pickle.loads(pickle.dumps(results.best_name()))
    picked, planned = results.difference(name, "Solo"), results.difference(str(name), "Solo")
    assert picked.low < planned.low
    assert (picked.level, planned.level) == ("corrected 95% interval", "95% interval")


def test_an_arm_that_abstains_shows_its_error_among_answers():
    def shy(room):
        return room.ask(room.members[0]).favourite if room.id % 2 else None

    results = hk.compare(hk.simulate(400), [shy, hk.arms.Vote()])
    rows, row = results.to_frame("shy").dropna(subset="decision"), results.summary().loc["shy"]
    assert row["decided"] == 0.5
    assert row["error_rate"] == pytest.approx(1 - rows["correct"].mean())
    assert row["error_high"] == pytest.approx(proportion(~rows["correct"]).high)


def test_calls_are_certain_only_where_they_cannot_vary():
    arms = {"solo": hk.arms.Solo(), "own": lambda room: room.ask(room.members[0]).favourite}
    results = hk.compare(hk.simulate(10), arms)
    assert results.estimate("solo", "calls").high == 1
    assert results.estimate("own", "calls").high > 2


def test_a_frame_is_paired_by_room():
    frame = pd.DataFrame({"arm": [*"aaabb"], "room": [1, 2, 3, 3, 1], "score": [1, 0, 0.5, 0.5, 0]})
    table = ScoreTable.from_frame(frame)
    np.testing.assert_array_equal(table.scores("b"), [0, np.nan, 0.5])
    with pytest.raises(InputError, match="two scores"):
        ScoreTable.from_frame(frame.assign(room=1))


def test_numbers_that_are_no_scores_get_students_interval():
    from scipy.stats import ttest_rel

    first, second = [0.002, 0.003] * 50, [0.001] * 100
    gain, expected = paired_difference(first, second), ttest_rel(first, second)
    assert (gain.low, gain.high) == pytest.approx(tuple(expected.confidence_interval()))
    assert gain.p_value == pytest.approx(expected.pvalue)
    assert np.isnan(paired_difference([3, 4], [1, 2]).low)
    with pytest.raises(InputError, match="3 is not from 0 to 1"):
        proportion([1, 3])


def test_series_are_paired_by_their_index():
    first = pd.Series([1, 0, 1, 1, None], [*"abcde"], dtype="boolean")
    questions = pd.Series([*"xxyyz"], first.index)
    same = paired_difference(first, first[::-1], questions[::-1])
    assert same == paired_difference(first, first, questions)
    assert same.deviation == 0
    with pytest.raises(InputError, match="other labels"):
        paired_difference(first, first.reset_index(drop=True))


def test_a_pick_is_set_against_a_runner_up_and_a_tie_is_called_one():
    spend = {"calls": 6, "tokens": 724}
    tied = advice(ScoreTable({name: Entry(scores(2, 1), spend) for name in "ab"}))
    assert "joint most accurate arm here: 66.7% right in 6 calls and 724 tokens a room" in tied[0]
    assert tied[1].startswith("Against 'b', the runner-up") and "no clear gap" in tied[1]
    repeats = ScoreTable({"a": scores(30, 10), "b": scores(29, 11)}, np.arange(40) // 4)
    assert advice(repeats)[1].endswith("on 10 questions).")
