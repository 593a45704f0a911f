import io

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.lab.history import HistoryWarning
from tests.lab.history.samples import rows

TEAMS = pd.DataFrame(
    [
        (team, "q1", "A", seat, round, f"Answer: {answers[round - 1]}")
        for team, answers in {"big": "BA", "small": "AB"}.items()
        for round in (1, 2)
        for seat in "ab"
    ],
    columns=["team", "question_id", "gold", "model", "round", "reply"],
)


def read(text, **options):
    return hk.read_history(pd.read_csv(io.StringIO(text), dtype=str), **options)


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.permutations(range(len(TEAMS))))
def test_the_order_of_the_rows_changes_no_figure(order):
    votes = hk.read_history(TEAMS.iloc[order]).votes().sort_values("episode")
    assert rows(votes, "episode", "vote", "final") == [("big/q1", "B", "A"), ("small/q1", "A", "B")]


def test_newest_first_by_round_or_by_time():
    by_round = read("speaker,round,text\njudge,,End\na,2,Last\na,1,First\nuser,,Task\n")
    assert by_round.messages()["text"].tolist() == ["Task", "First", "Last", "End"]
    by_time = read("speaker,text,time\na,Last,2025-03-01 10:05\na,First,2025-03-01T11:00+02:00\n")
    assert rows(by_time.messages(), "text", "time") == [
        ("First", pd.Timestamp("2025-03-01 09:00Z")),
        ("Last", pd.Timestamp("2025-03-01 10:05Z")),
    ]


@pytest.mark.parametrize(
    ("last", "first", "time"),
    [
        ("2025/03/02", "2025/03/01", "2025-03-01"),
        ("13.03.2025", "01.03.2025", "2025-03-01"),
        ("03/13/2025", "03/01/2025", "2025-03-01"),
        ("2 March 2025", "1 March 2025", "2025-03-01"),
        ("1740873600", "1740787200", "2025-03-01"),
        ("01/03/2025 10:05", "01/03/2025 10:00", None),
    ],
)
def test_times_as_people_write_them(last, first, time):
    messages = read(f"speaker,text,time\na,Last,{last}\na,First,{first}\n").messages()
    assert rows(messages, "text", "time")[0] == ("First", time and pd.Timestamp(time, tz="UTC"))
    assert time or messages["time_as_written"][0] == first


def test_durations_order_nothing_and_an_unclear_order_is_refused():
    timed = read("speaker,text,time\na,First,1250.5\na,Last,3.25\n").messages()
    assert rows(timed, "text", "time_as_written") == [("First", 1250.5), ("Last", 3.25)]
    with pytest.raises(InputError, match="the day or the month"):
        read("speaker,text,time\na,One,01/02/2025\na,Two,02/01/2025\n")


def test_other_columns_are_kept_to_group_and_select_by(tmp_path):
    history = read(
        "episode,speaker,text,truth,heat,code,mood\n"
        "1,a,(A),A,0.5,007,calm\n1,a,(B),A,0.5,007,cross\n"
        "2,a,(A),A,1,008,calm\n2,a,(A),A,1,008,calm\n"
    )
    assert rows(history.messages(), "heat", "code", "mood")[1] == (0.5, "007", "cross")
    assert history.accuracy(by="heat")["rate"].to_dict() == {0.5: 0, 1: 1}
    assert history.flip_rates(by="mood")["count"].xs("changed", level=1).to_dict() == {
        "calm": 0,
        "cross": 1,
    }
    assert rows(history.select(mood="cross").episodes(), "messages", "turns") == [(1, 1)]
    with pytest.raises(InputError, match="'mood' differs within the episode '1'"):
        history.accuracy(by="mood")
    for name in ("m.csv", "m.jsonl"):
        again = hk.read_history(history.export(tmp_path / name))
        pd.testing.assert_frame_equal(again.messages(), history.messages())


@pytest.mark.parametrize("name", ["team", "Condition", "policy", "trial"])
@pytest.mark.parametrize("key", ["question_id", "question", "episode"])
def test_teams_on_one_question_are_kept_apart(name, key):
    history = hk.read_history(TEAMS.rename(columns={"team": name, "question_id": key}))
    assert history.accuracy(by=name)["rate"].to_dict() == {"big": 1, "small": 0}
    assert key == "episode" or history.accuracy(by=None)["low"].isna().all(), "One question."


def test_teams_that_cannot_be_told_apart_name_the_column_that_is_needed():
    hidden = TEAMS.rename(columns={"team": "crew"})
    with pytest.raises(InputError, match=r"columns=\{'team': 'crew'\}"):
        hk.read_history(hidden)
    assert len(hk.read_history(hidden, columns={"team": "crew"})) == 2
    with pytest.raises(InputError, match="add a team column"):
        hk.read_history(TEAMS.drop(columns="team"))


def test_two_teams_in_one_episode_are_sides_or_debates_as_the_user_says():
    table = TEAMS.assign(model=TEAMS["team"] + TEAMS["model"], run=TEAMS["question_id"])
    table = table.drop(columns="question_id")
    with pytest.raises(InputError, match="several values of team"):
        hk.read_history(table)
    assert len(hk.read_history(table, columns={"team": None})) == 1
    assert len(hk.read_history(table, columns={"question_id": "run", "episode": None})) == 2


def test_a_seed_for_each_seat_splits_no_debate():
    table = TEAMS[:4].assign(seed=[1, 2, 1, 2])
    assert len(hk.read_history(table)) == 1


def test_two_spellings_of_a_speaker_are_one_seat():
    said = [("ana", "(A)"), ("bo", "(A)"), ("ANA", "(B)")]
    chat = [{"role": "assistant", "name": name, "content": text} for name, text in said]
    for source in (pd.DataFrame(said, columns=["speaker", "text"]), chat):
        with pytest.warns(HistoryWarning, match="'ANA' for"):
            history = hk.read_history(source)
        assert rows(history.flips(), "seat") == [("ana",)]


def test_a_tables_own_answers_and_verdicts_stand():
    stated = read("speaker,text,answer,truth\na,Surely the first.,A,B\na,No: the other.,B,B\n")
    assert rows(stated.flips(), "before", "answer", "correct") == [("A", "B", True)]
    gold = read("speaker,text,answer\na,Answer: 3,4\na,Answer: 4,4\n")
    assert gold.answers()["answer"].tolist() == ["3", "4"]
    judged = read("episode,speaker,text,truth,correct\n1,a,Answer: Bombay,Mumbai,TRUE\n")
    assert judged.episodes()["correct"].tolist() == [True]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:No answer was found")
def test_the_public_teams_are_380_debates_on_40_questions(shared):
    history = hk.read_history(shared / "data/debates/teams.csv.gz")
    rounds = history.by_round()
    assert (len(history), history.episodes()["task"].nunique()) == (380, 40)
    assert rounds["accuracy"].tolist()[::2] == pytest.approx([0.742, 0.758], abs=0.02)
    assert rounds["accuracy"].iloc[-1] == history.accuracy(by=None)["rate"].iloc[0]
    members = history.rooms().by_round()["member_accuracy"]
    assert members.tolist() == pytest.approx(rounds["member_accuracy"].tolist())
    assert len(history.losses()) == (~history.episodes()["correct"]).sum()


@pytest.mark.parametrize(
    ("heading", "cells", "texts"),
    [
        ("round", ["Round 10", "Round 9", "Round 8"], "cba"),
        ("Turn", [2, 1, 0], "cba"),
        ("time", ["10:05", "9:55", "9:54:30"], "cba"),
        ("turn", [1, 2, 1], "abc"),
        ("time", ["23:58", "23:59", "0:01"], "abc"),
    ],
)
def test_other_signs_that_the_newest_row_is_first(heading, cells, texts):
    table = pd.DataFrame({"speaker": "ana", "text": list("abc"), heading: cells})
    assert "".join(hk.read_history(table).messages()["text"]) == texts


@pytest.mark.parametrize("verdicts", [("0.0", "1.0"), ("FALSCH", "WAHR"), ("wrong", "Correct")])
def test_a_tables_verdicts_stand_however_they_are_written(verdicts):
    table = pd.DataFrame({"episode": ["a", "b"], "speaker": "ana", "text": "Answer: 1"})
    history = hk.read_history(table.assign(truth=["1", "3"], correct=verdicts))
    assert history.episodes()["correct"].tolist() == [False, True]


def test_a_truth_may_be_spelt_two_ways_in_an_episode():
    table = pd.DataFrame({"speaker": ["ana", "bo"], "text": "Answer: blue"})
    history = hk.read_history(table.assign(truth=["BLUE", "blue."]))
    assert history.episodes()["score"].tolist() == [1]


def test_options_are_read_as_pandas_writes_a_list():
    table = pd.DataFrame([{"speaker": "ana", "text": "Answer: B", "truth": "blue"}])
    history = hk.read_history(table.assign(options="['red', 'blue']"))
    assert history.episodes()["score"].tolist() == [1]


@pytest.mark.parametrize("heading", ["session_id", "Chat ID", "qid"])
def test_conversations_under_another_heading_stay_apart(heading):
    history = read(f"{heading},speaker,text,correct_answer\n1,a,Answer: A,A\n2,a,Answer: B,A")
    assert history.episodes()["correct"].tolist() == [True, False]


def test_agents_that_share_a_role_or_a_model_are_told_apart_by_name():
    history = read("agent_name,role,model,text\n,user,,Which?\nx,assistant,m,A\ny,assistant,m,B")
    assert history.messages()["speaker"].tolist() == ["user", "x", "y"]


@pytest.mark.parametrize("heading", ["turn", "round_number"])
def test_numbered_turns_are_put_in_order(heading):
    history = read(f"{heading},speaker,text\n1,a,first\n10,a,last\n2,a,second")
    assert history.messages()["text"].tolist() == ["first", "second", "last"]


def test_two_data_sets_may_use_one_question_id():
    lines = [f"{name},1,{seat},Answer: A,A" for name in ("arc", "mmlu") for seat in "ab"]
    assert len(read("\n".join(["dataset,question_id,speaker,text,gold", *lines])).episodes()) == 2


def test_a_list_of_records_is_a_table_whose_options_may_have_bars():
    record = {"agent": "a", "content": "Answer: B", "gold": "elm", "options": "oak|elm"}
    assert hk.read_history([record]).episodes()["correct"].tolist() == [True]
