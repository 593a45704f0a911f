"""What read_answers makes of a table's contents."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.lab.arms import Oracle, Vote
from hivekit.lab.readers.spellings import folded_name
from tests.lab.readers.saved import CLEAN, column, frame, is_clean, notes, save


def one_question(gold, answers, **about):
    models = [f"m{number}" for number in range(len(answers))]
    cells = {name: [value] * len(answers) for name, value in about.items()}
    return pd.DataFrame({"id": "q", "model": models, "gold": gold, "answer": answers, **cells})


@pytest.mark.parametrize(
    ("name", "shape", "mean", "oracle"),
    [("mmlu_pro", (3945, 12), 50.6, 91.3), ("stated_confidence", (2353, 11), 80.3, 96.6)],
)
def test_public_tables_give_their_known_accuracies(shared, name, shape, mean, oracle):
    rooms = hk.read_answers(shared / f"data/answers/{name}.csv.gz")
    table = rooms.to_frame()
    right = table["answer"] == table["gold"]
    assert (len(rooms), len(rooms.members)) == shape
    assert round(100 * right.mean(), 1) == mean
    assert round(100 * right.groupby(table["question_id"]).any().mean(), 1) == oracle
    assert ("probabilities" in rooms.offers) == (name == "stated_confidence")
    assert hk.read_answers(table).fingerprint == rooms.fingerprint


def test_letters_come_in_any_dress():
    rooms = hk.read_answers(one_question("(b)", ["b", "(B)", "B.", "b)", "**B**", "[B]"]))
    assert set(column(rooms, "answer")) == set(column(rooms, "gold")) == {"B"}


@pytest.mark.parametrize("options", ['["None", "NA", 0]', "['None', 'NA', '0']", "None | NA | 0"])
def test_answers_may_be_option_texts_even_ones_that_look_missing(tmp_path, options):
    table = one_question("NA", ["None", "na", "0", "c", "B) NA", ""], options=options)
    rooms = hk.read_answers(save(tmp_path, table.to_csv(index=False)))
    assert column(rooms, "answer") == ["A", "B", "C", "C", "B", None]
    assert rooms.room(0).option_texts == {"A": "None", "B": "NA", "C": "0"}


def test_options_may_be_lists_or_have_a_column_each():
    listed = one_question("blue", ["red", "B"], options=["red", "blue"])
    spread = one_question("blue", ["red", "B"], option_a="red", option_b="blue", option_c="")
    assert hk.read_answers(listed).fingerprint == hk.read_answers(spread).fingerprint


def test_a_text_that_is_also_a_letter_follows_its_column():
    def read(answers):
        return column(hk.read_answers(one_question("O", answers, options="O|A|B")), "answer")

    assert read(["A", "B", "C"]) == ["A", "B", "C"]
    assert read(["A", "B", "O"]) == ["B", "C", "A"]
    with pytest.raises(InputError, match="row 1: the answer 'A' is one option's letter and"):
        read(["A", "C", "O"])


def test_the_numeric_normaliser_makes_one_option_of_equal_numbers():
    answers = ["0.5", "1/2", "0.50", "0,5", "50%", r"$\frac{1}{2}$", "0", "1,000", "unsure"]
    rooms = hk.read_answers(one_question(".5", answers), normalise="numeric")
    assert column(rooms, "answer") == ["0.5"] * 6 + ["0", "1000", None]
    assert "Blanked 1 unusable answer, first 'unsure' (the DataFrame, row 9)" in notes(rooms)


@pytest.mark.parametrize(
    ("gold", "answers", "normalise", "read"),
    [
        ("Paris", ["paris.", '"PARIS"', "None", "NA"], None, ["paris", "paris", None, None]),
        ("Na", ["na", "N/A"], None, ["na", None]),
        ("None", ["none", "NaN"], None, ["none", None]),
        ("NA", ["NA", "None"], "exact", ["NA", "None"]),
        ("3", ["(3)", "3 eggs", r"\$3", r"2\frac{1}{2}"], None, ["3", "3", "3", "2.5"]),
        ("Paris", ["paris", "Paris"], "exact", ["paris", "Paris"]),
        ("Paris", ["Paris, France", "?"], lambda a: a[:5].strip("?"), ["Paris", None]),
        ("Y", ["y", "N"], None, ["Y", "N"]),
        ("2", ["2.0", "0"], None, ["2", "0"]),
        ("0", ["None", "0"], None, [None, "0"]),
    ],
)
def test_free_answers(gold, answers, normalise, read):
    rooms = hk.read_answers(one_question(gold, answers), normalise=normalise)
    assert column(rooms, "answer") == read


def test_a_gold_that_nobody_gave_wins_no_vote():
    table = frame("id,gold,ana,bo\n1,4,4,4\n2,5,6,7\n3,8,,\n")
    results = hk.compare(hk.read_answers(table), {"vote": Vote(), "any": Oracle()}, progress=False)
    assert list(results.summary()["accuracy"]) == pytest.approx([1 / 3, 1 / 3])


def test_a_wide_table_gives_the_same_rooms_as_the_long_one():
    wide = frame("ID,Subject,fold,n_options,Key,ana,bo\n007,café,0,3,B,B,A\n7,law,1,2,A,,A\n")
    rooms = hk.read_answers(wide, columns={"gold": "key"})
    assert rooms.fingerprint == hk.read_answers(frame().iloc[:, :6]).fingerprint
    assert "not used: fold" in notes(rooms)
    assert hk.read_answers(wide, columns={"gold": "key"}, models=["bo"]).members == ("bo",)


def test_columns_can_move_a_name_or_hide_a_column():
    table = frame().rename(columns={"gold": "answer", "answer": "said"}).assign(confidence="high")
    columns = {"gold": "answer", "answer": "said", "confidence": None}
    assert is_clean(hk.read_answers(table, columns=columns))


def test_a_folder_may_hold_a_file_for_each_model(tmp_path):
    for model, rows in frame().groupby("model"):
        rows.drop(columns="model").to_csv(tmp_path / f"{model}.csv.gz", index=False)
    save(tmp_path, "Not a table.", "README.md")
    save(tmp_path, "Excel's lock", "~$ana.xlsx")
    assert is_clean(hk.read_answers(tmp_path))
    assert is_clean(hk.read_answers(sorted(tmp_path.glob("*.gz"))))


def test_what_is_lacking_blanked_and_dropped_is_reported(tmp_path):
    path = save(tmp_path, CLEAN + "8,law,2,bo,A,maybe\n9,law,2,bo,,A\n")
    rooms = hk.read_answers(path, invalid="blank")
    assert column(rooms, "answer")[-2:] == ["A", None]
    assert rooms.notes == (
        "Read 5 answers of 2 models to 3 questions. Blank, and so abstaining: 1.",
        f"Blanked 1 unusable answer, first 'maybe' ({path}, row 6).",
        "ana lacks 1 question, and is absent there.",
        f"Dropped 1 question with no gold, first '9' ({path}, row 7).",
    )


def test_options_that_nothing_states_run_to_the_last_letter_in_use():
    rooms = hk.read_answers(one_question("A", ["B", "D"]))
    assert sorted(rooms.room(0).options) == ["A", "B", "C", "D"]
    assert "options to be A to D" in notes(rooms)


def test_probabilities_are_scaled_and_a_lone_confidence_is_spread():
    table = one_question("A", ["A", "B"], n_options=3, p_value="low")
    rooms = hk.read_answers(table.assign(p_a=[0.3, None], p_b=[0.1, None], confidence=[0.9, 0.6]))
    read = rooms.to_frame()[["p_A", "p_B", "p_C"]]
    assert np.allclose(read, [[0.75, 0.25, 0], [0.2, 0.6, 0.2]])
    assert "Scaled the probabilities of 1 answer" in notes(rooms)


def test_repeats_of_a_question_are_rooms_in_one_cluster():
    rooms = hk.read_answers(frame("id,repeat,gold,ana\nq,1,A,A\nq,2,A,B\nr,1,B,B\n"))
    assert list(rooms.ids) == ["q", "q#2", "r"]
    assert list(rooms.clusters) == [0, 0, 1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("gold", "key", " has no column 'gold'; its header has 'question_id', .*columns="),
        ("model", "llm", " has no column 'model'"),
        ("model,gold,answer", "llm,gold,said", ", row 3: .* no column 'model' or 'answer'"),
        ("bo,A,A", "bo,A,C", ", row 5: the answer 'C' of 'bo' is no option .* A to B"),
        ("bo,A,A", "bo,A,dunno", ", row 5: the answer 'dunno' .*invalid='blank'"),
        ("bo,A,A", "ana,A,A", ", row 5: the model 'ana' answers question '7' again, .*row 4"),
        ("bo,A,A", "bo,B,A", ", row 5: question '7' has the gold 'B', but 'A' in .*row 4"),
        ("bo,A,A", "bo,first,A", ", row 5: the gold 'first' is neither a letter nor"),
        ("bo,A,A", ",A,A", ", row 5: model is empty"),
        (",B,", ",D,", ", row 2: the gold 'D' is not in A to C"),
        ("law,2,bo", "law,3,bo", ", row 5: question '7' has the n_options 3, but 2"),
        ("law,2,bo", "law,2.5,bo", ", row 5: n_options is 2.5"),
        ("law,2,bo", "art,2,bo", ", row 5: question '7' has the subject 'art'"),
        ("0.9", "90", ", row 5: p_A is 90. Write a probability"),
        ("0.125", "-1", ", row 5: cost is -1"),
    ],
)
def test_bad_input_names_the_file_row_and_cause(tmp_path, old, new, message):
    with pytest.raises(InputError, match="answers.csv" + message):
        hk.read_answers(save(tmp_path, CLEAN.replace(old, new)))


def test_a_clash_between_files_names_both(tmp_path):
    paths = [save(tmp_path, CLEAN, "a.csv"), save(tmp_path, "Title\n" + CLEAN, "b.csv")]
    with pytest.raises(InputError, match=r"b.csv, row 3: .* after .*a.csv, row 2"):
        hk.read_answers(paths)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"columns": {"glod": "x"}}, "Did you mean 'gold'"),
        ({"columns": {"Key": "gold"}}, "Did you mean {'gold': 'Key'}"),
        ({"columns": {"gold": "gld"}}, "no column 'gld'.*Did you mean 'gold'"),
        ({"models": ["anna"]}, "Did you mean 'ana'"),
        ({"normalise": "numerical"}, "Did you mean 'numeric'"),
        ({"invalid": "skip"}, "'error' or 'blank'"),
        ({"source": 3}, "Pass a path"),
        ({"source": []}, "Pass a path"),
    ],
)
def test_a_bad_argument_says_what_to_pass(arguments, message):
    with pytest.raises(InputError, match=message):
        hk.read_answers(**{"source": frame(), **arguments})


NAMES = st.text("ab07 ,;\"'|\té=", min_size=1, max_size=5).filter(lambda s: s == folded_name(s))


@settings(max_examples=25)
@given(
    st.dictionaries(st.tuples(NAMES, NAMES), st.sampled_from(["A", "B", "C", ""]), min_size=1),
    st.sampled_from(",;\t"),
)
def test_every_answer_lands_on_its_own_question_and_model(tmp_path_factory, answers, separator):
    answers |= {("shared", model): "A" for _, model in answers}
    rows = [(question, model, "A", answer) for (question, model), answer in answers.items()]
    path = tmp_path_factory.mktemp("table") / "a.csv"
    table = pd.DataFrame(rows, columns=["question_id", "model", "gold", "answer"])
    table.to_csv(path, sep=separator, index=False)
    read = hk.read_answers(path).to_frame().set_index(["question_id", "model"])["answer"]
    assert read.dropna().to_dict() == {cell: answer for cell, answer in answers.items() if answer}
