"""Whole replies, samples, judges and prices in tables of answers."""

import pandas as pd
import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.lab.verdicts.caveats import UnparsedWarning
from tests.lab.readers.saved import column, frame, is_clean, notes, save


def replies(gold, *texts, heading="reply", **about):
    models = [f"m{number}" for number in range(len(texts))]
    return pd.DataFrame({"id": "q", "model": models, "gold": gold, heading: texts, **about})


def summary(rooms, **arms):
    return hk.compare(rooms, arms, progress=False).summary()


@pytest.mark.parametrize("heading", ["reply", "response", "answer"])
def test_answers_are_found_in_whole_replies_under_any_heading(heading):
    steps = "She sells what is left of the eggs at the market, every day of the week."
    table = replies(
        "9 * 2\n#### 18", f"{steps}\n#### $18.00", f"{steps}\nA: 1,800", heading=heading
    )
    rooms = hk.read_answers(table)
    assert (column(rooms, "gold"), column(rooms, "answer")) == (["18", "18"], ["18", "1800"])
    assert rooms.room(0).ask("m0").text == table[heading][0]
    assert hk.read_answers(rooms.to_frame()).fingerprint == rooms.fingerprint


def test_replies_name_options_by_letter_or_text():
    table = replies("elm", "Answer: (B)", "It must be the ash.", options="oak|elm|ash")
    assert column(hk.read_answers(table), "answer") == ["B", "C"]


def test_lettered_and_free_questions_may_share_a_table():
    table = frame("id,subject,model,gold,reply\n1,law,a,C,Answer: C\n2,sums,a,7,Answer: 7\n")
    rooms = hk.read_answers(table)
    assert [rooms.room(at).free for at in range(2)] == [False, True]
    assert summary(rooms, a=hk.arms.Solo("a"))["accuracy"].item() == 1


def test_a_stated_answer_beats_the_reply_and_extract_beats_both():
    table = replies("2", "Answer: 1 <2>", answer="3")
    assert column(hk.read_answers(table), "answer") == ["3"]
    assert column(hk.read_answers(table, extract=r"<(\d)>"), "answer") == ["2"]
    assert column(hk.read_answers(replies("B", "A"), extract=lambda _: "b"), "answer") == ["B"]


def test_many_unparsed_replies_warn_with_samples_and_count_as_wrong():
    with pytest.warns(UnparsedWarning, match=r"1 of 2 replies.*I cannot tell") as caught:
        rooms = hk.read_answers(replies("4", "Answer: 4", "I cannot tell."))
    assert caught[0].filename == __file__
    assert column(rooms, "answer") == ["4", None]


def test_a_judge_scores_each_answer_and_what_an_arm_makes_up():
    rooms = hk.read_answers(
        replies("100", "Answer: 99", "Answer: 50"),
        score=lambda answer, gold: abs(float(answer) - float(gold)) < 2,
    )
    arms = {"near": hk.arms.Solo("m0"), "far": hk.arms.Solo("m1"), "own": lambda room: "101"}
    assert summary(rooms, **arms)["accuracy"].tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("judge", "cause"), [(lambda a, g: 7, "gave 7"), (lambda a, g: 1 / 0, "raised")]
)
def test_a_judge_that_fails_is_named(judge, cause):
    with pytest.raises(InputError, match=f"score= {cause}.* for the answer '4' and the gold '5'"):
        hk.read_answers(replies("5", "Answer: 4"), score=judge)


def test_a_confidence_in_free_answers_stays_one_column():
    rooms = hk.read_answers(replies("4", "4", "5", heading="answer", confidence=[0.9, 0.3]))
    assert column(rooms, "confidence") == [0.9, 0.3]
    assert rooms.to_frame().filter(like="p_").empty


def test_named_classes_keep_all_their_probabilities():
    rows = "q,a,up,down,0.4,0.5,0.1\nq,b,up,flat,0.4,0.1,0.5\n"
    rooms = hk.read_answers(frame("id,model,gold,answer,p_up,p_down,p_flat\n" + rows))
    assert summary(rooms, mean=hk.arms.Mean())["accuracy"].item() == 1
    assert hk.read_answers(rooms.to_frame()).fingerprint == rooms.fingerprint


def test_samples_share_a_room_in_their_numbers_order_and_members_may_differ():
    rows = "q,a,10,7,7\nq,a,2,7,7\nq,a,1,7,6\nq,b,0,7,8\n"
    rooms = hk.read_answers(frame("id,model,sample,gold,answer\n" + rows))
    assert (len(rooms), column(rooms, "answer")) == (1, ["6", "7", "7", "8"])
    arms = {"first": hk.arms.Solo("a"), "three": hk.arms.SelfConsistency("a", samples=3)}
    assert summary(rooms, **arms)["accuracy"].tolist() == [0, 1]
    with pytest.raises(InputError, match=r"row 5: .* again, .*row 4.*sample column"):
        hk.read_answers(frame("id,model,sample,gold,answer\n" + rows + "q,b,0,7,7\n"))


def test_prices_come_from_a_dict_or_a_table_and_beat_the_cost_column(tmp_path):
    path = save(tmp_path, "Model;Cost\nANA;0,5\nbo;20\ncy;3\n", "prices.csv")
    for prices in (path, {"ana": 0.5, "bo": 20}, pd.Series({"ana": 0.5, "bo": 20})):
        assert column(hk.read_answers(frame(), prices=prices), "cost") == [0.5, 20] * 2


@pytest.mark.parametrize(
    ("prices", "cause"),
    [({"ana": 1}, "has none for 'bo'"), ({"ana": (1, 2)}, "one number"), ({"bo": -1}, "0 or more")],
)
def test_a_missing_or_bad_price_is_refused(prices, cause):
    with pytest.raises(InputError, match=cause):
        hk.read_answers(frame().drop(columns="cost"), prices=prices)


def test_unusable_questions_are_skipped_and_counted_on_request():
    faults = frame(
        "question_id,n_options,model,gold,answer\n"
        "a,2,ana,A,A\na,2,bo,B,A\nb,2,ana,C,A\nc,2,ana,A,E\nd,2,bo,A,A\nd,2,bo,A,B\n"
    )
    table = pd.concat([frame(), faults])
    with pytest.raises(InputError, match="skip_unusable=True"):
        hk.read_answers(table)
    rooms = hk.read_answers(table, skip_unusable=True)
    assert is_clean(rooms)
    assert "Skipped 4 unusable questions. First: the DataFrame, row 6" in notes(rooms)


@pytest.mark.slow
def test_gsm8k_replies_are_graded_as_their_publishers_graded_them(shared):
    path = shared / "data/replies/gsm8k.csv.gz"
    read = hk.read_answers(path).to_frame().merge(pd.read_csv(path), on=["question_id", "model"])
    assert len(read) == 4008
    assert ((read["answer"] == read["gold_x"]) == read["published_correct"]).mean() >= 0.99


def test_recorded_samples_of_dates_score_as_published(shared):
    rooms = hk.read_answers(shared / "data/replies/dates.csv.gz")
    table = rooms.to_frame()
    shares = (table["answer"] == table["gold"]).groupby(table["model"]).mean().round(3)
    assert shares.to_dict() == {"gpt-3.5-program": 0.776, "gpt-3.5-steps": 0.655, "gpt-4": 0.891}
    first = summary(rooms, first=hk.arms.Solo("gpt-4")).iloc[0]
    assert (len(rooms), round(first["accuracy"], 3), first["cost"]) == (369, 0.894, 22)


@pytest.mark.parametrize("gold", ["18", "B"])
def test_short_cells_that_announce_their_answers_are_replies(gold):
    table = replies(gold, f"The answer is {gold}.", f"Answer: {gold}", gold, heading="answer")
    assert column(hk.read_answers(table), "answer") == [gold] * 3
