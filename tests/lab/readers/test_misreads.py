"""Tables that could be read as something that their authors did not mean."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.lab.readers.doubts import DoubtfulAnswersWarning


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
    ("change", "doubt"),
    [
        (lambda t: t.assign(year=2020), "Never right: 'year'"),
        (lambda t: t.assign(key=t["gold"]), "Always right: 'key'"),
        (lambda t: t.assign(id=[*range(59), "Total"]), "Took 'Total' .* for a question"),
        (lambda t: t.assign(Ana=t["bo"]), "'ana' and 'Ana' for two models"),
        (lambda t: t.assign(subject=["law", "Law."] * 30), "'law' and 'Law.' for two subjects"),
        (lambda t: t.assign(bo=t["bo"].replace(3, "NA")), "such as 'NA' .* can win a vote"),
        (
            lambda t: t.melt(["id", "gold"], None, "model", "answer").assign(id=range(120)),
            "Sharing no question with another model: 'ana', 'bo'",
        ),
    ],
)
def test_a_likely_mistake_warns_and_stays_in_the_notes(wide, change, doubt):
    with pytest.warns(DoubtfulAnswersWarning, match=doubt) as caught:
        rooms = hk.read_answers(change(wide))
    assert [warning.filename for warning in caught] == [__file__]
    assert str(caught[0].message) in rooms.notes


def test_a_stray_column_that_was_blanked_warns():
    with pytest.warns(DoubtfulAnswersWarning, match="Never right: 'author'"):
        hk.read_answers(table("id,gold,ana,author", "1,A,A,Ann", "2,B,A,Bo"), invalid="blank")


def test_sound_tables_raise_no_doubt(wide):
    with warnings.catch_warnings(action="error"):
        assert len(hk.read_answers(wide)) == 60
        assert len(hk.read_answers(table("id,gold,ana,bo", "1,None,None,up", "2,up,None,up"))) == 2


def test_one_answer_in_words_leaves_numbers_compared_by_value():
    rooms = hk.read_answers(table("id,gold,ana", "1,4,4.0", "2,0.5,1/2", "3,7,seven"))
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


def test_a_subject_written_once_for_a_block_of_rows_warns(wide):
    with pytest.warns(DoubtfulAnswersWarning, match="Only 2 of 60 questions have a subject"):
        hk.read_answers(wide.assign(subject=["law", *[""] * 29, "art", *[""] * 29]))


def test_confidence_below_chance_warns():
    sure = {"ana": 0.9, "bo": 0.18}
    rows = [f"q{n},{name},A,{'AB'[n % 2]},{p}" for n in range(20) for name, p in sure.items()]
    with pytest.warns(DoubtfulAnswersWarning, match="likeliest option: 'bo'. Mean"):
        hk.read_answers(table("question_id,model,gold,answer,confidence", *rows))


def test_a_comma_that_could_be_decimal_is_doubted_and_spaces_mark_thousands():
    table = pd.DataFrame({"id": [1, 2, 3], "gold": ["3,142", "0,5", "1250"]})
    with pytest.warns(UserWarning, match="Took '3,142' for 3142, though '0,5' has a decimal comma"):
        rooms = hk.read_answers(table.assign(ana=["3142", "1/2", "1\xa0250"], bo="7"))
    assert hk.compare(rooms, {"ana": hk.arms.Solo("ana")}).accuracy("ana").value == 1
