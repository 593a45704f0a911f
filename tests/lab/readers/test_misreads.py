"""Tables that could be read as something that their authors did not mean."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest

import hivekit as hk
from hivekit.core.errors import InputError


def table(*lines):
    return pd.read_csv(io.StringIO("\n".join(lines)), dtype=str, keep_default_na=False)


def right(rooms):
    return rooms.to_frame().eval("answer == gold").tolist()


@pytest.fixture
def wide():
    rng = np.random.default_rng(0)
    return pd.DataFrame({name: rng.integers(4, size=60) for name in ("gold", "ana", "bo")}).assign(
        id=range(60)
    )


@pytest.mark.parametrize(
    "stray", ["label", "Ground truth", "explanation", "prompt", "majority", "ana_correct", "tokens"]
)
def test_a_usual_stray_column_is_no_model(wide, stray):
    rooms = hk.read_answers(wide.assign(**{stray: 1}))
    assert rooms.members == ("ana", "bo")
    assert f"Columns not used: {stray}." in rooms.notes


def test_a_model_may_have_a_name_like_a_stray_column(wide):
    assert "self_correct" in hk.read_answers(wide.assign(self_correct=1)).members
    assert hk.read_answers(wide.assign(tokens=1), models=["ana", "tokens"]).members[1] == "tokens"


def test_a_column_that_lost_its_name_to_another_is_no_model(wide):
    rooms = hk.read_answers(wide.assign(key=wide["gold"]), columns={"gold": "key"})
    assert rooms.members == ("ana", "bo")


@pytest.mark.parametrize(
    "slip",
    [
        lambda t: pd.concat([t, pd.DataFrame([{"id": "Total", "gold": 90, "ana": 88, "bo": 1}])]),
        lambda t: pd.concat([t, pd.DataFrame({"id": ["Mean:", "Accuracy (%)"], "ana": 0.25})]),
        lambda t: pd.concat([t[:9], pd.DataFrame([{"id": "Subtotal", "gold": 9}]), t[9:]]),
        lambda t: pd.concat([t, pd.DataFrame([{"id": 60, "gold": "NA", "ana": 1, "bo": 2}])]),
        lambda t: t.assign(key=t["gold"], Average=1.5),
    ],
)
def test_what_is_no_question_or_model_is_left_out_with_a_note(wide, slip):
    rooms, clean = hk.read_answers(slip(wide)), hk.read_answers(wide)
    assert rooms.to_frame().equals(clean.to_frame())
    assert set(rooms.notes) - set(clean.notes)


def test_two_spellings_of_a_model_subject_or_question_are_one():
    rooms = hk.read_answers(
        table(
            "question,subject,model,gold,answer",
            *("Who is it?,law,gpt,A,A", "Who\xa0is it?,Law.,bo,A,B"),
            *("Why?,LAW,GPT,B,B", "Why?,law,bo,B,B"),
        )
    )
    assert (rooms.members, rooms.subjects, len(rooms)) == (("gpt", "bo"), ("law",), 2)
    assert "Took the model 'GPT' for 'gpt'." in rooms.notes
    slip_first = table("id,model,gold,answer", "1,Bo.,A,A", "2,bo,B,B", "3,bo,A,B")
    assert hk.read_answers(slip_first).members == ("bo",)


def test_a_question_that_a_model_was_never_asked_does_not_count_against_it():
    rooms = hk.read_answers(table("id,model,gold,answer", "1,a,A,A", "1,b,A,A", "2,a,B,B"))
    assert hk.compare(rooms, {"b": hk.arms.Solo("b")}).accuracy("b").value == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: t.assign(printed=2020), "the column 'printed' holds '2020'.*models="),
        (lambda t: t.assign(Ana=t["bo"]), "'Ana' answers .* If 'ana' is another model"),
        (lambda t: t.assign(gold="Paris", ana="A", bo="B"), "answers are letters.*options column"),
        (
            lambda t: t.melt(["id", "gold"], None, "model", "answer").assign(id=range(120)),
            "No two of the models 'ana' and 'bo' share a question",
        ),
    ],
)
def test_a_table_that_would_give_a_wrong_figure_is_refused(wide, change, cause):
    with pytest.raises(InputError, match=cause):
        hk.read_answers(change(wide))


def test_a_stray_column_is_refused_even_if_blanked_but_can_be_named(wide):
    with pytest.raises(InputError, match="the column 'author' holds 'Ann'"):
        hk.read_answers(table("id,gold,ana,author", "1,A,A,Ann", "2,B,A,Bo"), invalid="blank")
    assert len(hk.read_answers(wide.assign(gold="A", ana="A", bo="B")).members) == 2
    named = hk.read_answers(wide.assign(year=2020), models=["ana", "year"])
    assert "Never right: 'year'." in named.notes


def test_sound_tables_raise_no_warning(wide):
    with warnings.catch_warnings(action="error"):
        assert len(hk.read_answers(wide)) == 60
        assert len(hk.read_answers(table("id,gold,ana,bo", "1,None,None,up", "2,up,None,up"))) == 2


def test_one_answer_in_words_leaves_numbers_compared_by_value():
    rooms = hk.read_answers(table("id,gold,ana", "1,4,4.0", "2,0.5,1/2", "3,7,lots"))
    assert right(rooms) == [True, True, False]


def test_a_narrow_float_is_the_number_that_it_shows():
    narrow = pd.DataFrame({"id": [1], "gold": [0.3], "ana": np.array([0.3], dtype=np.float32)})
    assert right(hk.read_answers(narrow)) == [True]


@pytest.mark.parametrize(
    "lines", [("id,gold,ana", "1,0,A", "2,1,B"), ("id,gold,ana,choices", "1,0,0,x|y", "2,1,0,x|y")]
)
def test_golds_that_number_the_options_are_refused(lines):
    with pytest.raises(InputError, match=r"row 1: the gold .* numbered from 0 or from 1"):
        hk.read_answers(table(*lines))


@pytest.mark.parametrize(
    "text",
    [
        "```csv\nid,gold,ana\n1,4,4\n2,6,5\n```\n\n",
        "Here it is:\n```\nid,gold,ana\n1,4,4\n2,6,5\n```\nI hope that helps.\n",
        "| id | gold | ana |\n|---|:--|--:|\n| 1 | 4 | 4 |\n| 2 | 6 | 5 |\n",
    ],
)
def test_markdown_around_a_table_is_no_row(tmp_path, text):
    (tmp_path / "chat.csv").write_text(text)
    rooms = hk.read_answers(tmp_path / "chat.csv")
    assert (rooms.ids.tolist(), right(rooms)) == (["1", "2"], [True, False])


@pytest.mark.parametrize("indent", [None, 2])
def test_json_by_columns_is_not_taken_for_one_row(tmp_path, wide, indent):
    wide.to_json(tmp_path / "frame.json", indent=indent)
    with pytest.raises(InputError, match="orient='records'"):
        hk.read_answers(tmp_path / "frame.json")


def test_an_empty_path_is_not_the_current_folder():
    with pytest.raises(InputError, match="Cannot read answers from ''"):
        hk.read_answers("")


def test_an_export_keeps_repeats_and_texts(tmp_path):
    rooms = hk.read_answers(
        table(
            "id,repeat,question,options,gold,ana,bo",
            "q,1,Sky?,red|blü,blü,red,blü",
            "q,2,Sky?,red|blü,blü,blü,",
            "r,1,Grass?,green|red|grey,green,green,grey",
        )
    )
    rooms.to_frame().to_csv(tmp_path / "again.csv", index=False)
    again = hk.read_answers(tmp_path / "again.csv")
    assert again.clusters.tolist() == [0, 0, 1]
    assert again.fingerprint == rooms.fingerprint


def test_cells_that_pandas_merges_in_excel_stand_for_each_row(tmp_path):
    long = table(
        "subject,question_id,model,gold,answer",
        *(f"{'law' if n < 3 else 'art'},q{n},{name},A,B" for n in range(5) for name in ("x", "y")),
    )
    long.set_index(["subject", "question_id", "model"]).to_excel(tmp_path / "merged.xlsx")
    merged = hk.read_answers(tmp_path / "merged.xlsx")
    assert merged.to_frame().equals(hk.read_answers(long).to_frame())
    with pytest.raises(InputError, match="Give the name of one sheet"):
        hk.read_answers(tmp_path / "merged.xlsx", sheet=["a", "b"])


def test_a_subject_written_once_stands_for_its_block(wide):
    rooms = hk.read_answers(wide.assign(subject=["law", *[""] * 29, "art", *[""] * 29]))
    assert list(rooms.room_subjects) == ["law"] * 30 + ["art"] * 30


def test_confidence_below_chance_is_refused():
    sure = {"ana": 0.9, "bo": 0.18}
    rows = [f"q{n},{name},A,{'AB'[n % 2]},{p}" for n in range(20) for name, p in sure.items()]
    with pytest.raises(InputError, match="Most answers of 'bo' are not its likeliest option"):
        hk.read_answers(table("question_id,model,gold,answer,confidence", *rows))


@pytest.mark.parametrize(
    ("cells", "read"),
    [
        (",0.1,0.1", [0.8, 0.1, 0.1]),
        ("0.6,,", [0.6, 0.2, 0.2]),
        ("0.4,0.6,", [0.4, 0.6, 0]),
        (",,0.1", [np.nan] * 3),
        (",0.9,0.1", [np.nan] * 3),
        ("0.2,0.1,", [np.nan] * 3),
    ],
)
def test_an_empty_probability_never_speaks_against_the_answer(cells, read):
    lines = ("id,model,gold,answer,p_A,p_B,p_C", f"1,a,A,A,{cells}", "2,a,B,B,0,1,0")
    stated = hk.read_answers(table(*lines)).to_frame().filter(like="p_")
    np.testing.assert_allclose(stated.iloc[0], read)


def test_a_file_that_shows_its_decimal_commas_is_graded_by_them():
    golds = pd.DataFrame({"id": range(4), "gold": ["3,142", "0,5", "1.250", "1250"]})
    rooms = hk.read_answers(golds.assign(ana=["3142", "1/2", "1250", "1\xa0250"]))
    assert right(rooms) == [False, True, True, True]
    costed = pd.DataFrame({"id": [1], "model": "a", "gold": "1.250", "answer": 1250, "cost": "0,5"})
    assert right(hk.read_answers(costed)) == [True]


def test_a_file_that_shows_both_marks_must_be_told_which_it_means():
    both = pd.DataFrame({"id": range(3), "gold": ["1,250", "0,5", "0.25"], "ana": "1250"})
    with pytest.raises(InputError, match=r"row 1: '1,250' may be in the thousands.*decimal="):
        hk.read_answers(both)
    assert [right(hk.read_answers(both, decimal=mark))[0] for mark in ".,"] == [True, False]


@pytest.mark.parametrize("name", ["Total maths", "maths Total", "Gesamtergebnis"])
def test_a_subtotal_is_no_question(name):
    table = pd.DataFrame({"id": ["1", "2", name], "gold": [4, 5, 9], "ana": [4, 5, 9]})
    assert len(hk.read_answers(table)) == 2


def accuracy(rooms):
    arms = {member: hk.arms.Solo(member) for member in rooms.members}
    return hk.compare(rooms, arms).summary()["accuracy"].to_dict()


@pytest.mark.parametrize(("yes", "no"), [("True", "False"), ("T", "F"), ("Y", "N"), ("1", "0")])
def test_yes_and_no_are_the_same_however_they_are_written(yes, no):
    rooms = hk.read_answers(table("id,gold,a,b,c", f"1,{yes},Yes,1,F", f"2,{no},no,0,F"))
    assert accuracy(rooms) == {"a": 1, "b": 1, "c": 0.5}


@pytest.mark.parametrize("headings", ["a_pred,a_correct,a_cost", "pred_a,correct_a,time_a"])
def test_the_details_of_a_models_answers_are_no_models(headings):
    rooms = hk.read_answers(table(f"id,gold,{headings}", "1,1,1,1,0.5", "2,7,7,1,0.5"))
    assert rooms.members == (headings.partition(",")[0],)


def test_a_cost_that_is_named_first_is_no_score():
    rooms = hk.read_scores(table("id,a,b,cost_a,cost_b,b_time", "1,1,0,0.1,0.5,0.3"))
    assert rooms.members == ("a", "b")
    assert rooms.to_frame()["cost"].tolist() == [0.1, 0.5]


def test_a_score_column_of_true_and_false_is_a_verdict():
    frame = table("id,model,gold,answer", "1,a,NYC,New York", "2,a,Rome,Oslo")
    assert accuracy(hk.read_answers(frame.assign(score=[True, False]))) == {"a": 0.5}


def test_a_gold_may_list_the_accepted_answers_unless_answers_are_lists():
    golds = pd.DataFrame({"id": [1, 2], "gold": [["Mumbai", "Bombay"], ["Oslo", "Christiania"]]})
    assert accuracy(hk.read_answers(golds.assign(a=["Bombay", "Bergen"]))) == {"a": 0.5}
    assert accuracy(hk.read_answers(golds.assign(a=[["Mumbai", "Bombay"], "Oslo"]))) == {"a": 0.5}


@pytest.mark.parametrize(
    "options", [{"A": "oak", "B": "elm"}, {"text": ["oak", "elm"], "label": ["A", "B"]}]
)
def test_options_may_be_an_object(options):
    (task,) = hk.read_tasks([{"question": "Which?", "choices": options, "answerKey": "B"}])
    assert (task.options, task.gold) == (("oak", "elm"), "elm")


def test_a_column_of_numbers_is_no_model_though_one_is_some_gold():
    golds = [2001, *range(1, 40)]
    wide = pd.DataFrame({"id": range(40), "gold": golds, "ana": golds})
    years = list(range(1980, 2020))
    assert hk.read_answers(wide.assign(Year=years)).members == ("ana",)
    with pytest.raises(InputError, match=r"the column 'printed'.*models="):
        hk.read_answers(wide.assign(printed=years))
    always_wrong = wide.assign(bo=[gold + 1 for gold in golds])
    assert hk.read_answers(always_wrong).members == ("ana", "bo")


def test_a_list_of_letters_keeps_its_order_but_not_its_spacing():
    answers = {"tight": "A,C", "loose": "a , c", "reversed": "C, A"}
    rooms = hk.read_answers(pd.DataFrame({"id": [1], "gold": "A, C", **answers}))
    assert rooms.member_accuracy().to_dict() == {"tight": 1, "loose": 1, "reversed": 0}
