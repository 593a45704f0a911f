import json

import pandas as pd
import pytest

import hivekit as hk
from hivekit.core.errors import InputError

TREES = ["oak", "elm", "ash"]


def tasks_with(*golds, options=TREES):
    return [{"question": f"Q{n}?", "options": options, "gold": g} for n, g in enumerate(golds)]


def test_json_lines_a_frame_and_a_saved_frame_give_the_same_tasks(tmp_path):
    records = [
        {"id": "007", "question": "Q?", "choices": ["None", "NA"], "answer": "None"},
        {
            "id": "8",
            "question": "R?",
            "choices": TREES,
            "answer": "elm",
            "hidden_facts": ["It's wet."],
        },
    ]
    (tmp_path / "tasks.jsonl").write_text("\n".join(map(json.dumps, records)))
    tasks = hk.read_tasks(tmp_path / "tasks.jsonl")
    assert [(t.question_id, t.gold, t.hidden_facts) for t in tasks] == [
        ("007", "None", ()),
        ("8", "elm", ("It's wet.",)),
    ]
    tasks.to_frame().to_csv(tmp_path / "tasks.csv", index=False, sep=";")
    assert hk.read_tasks(pd.DataFrame(records)) == hk.read_tasks(tmp_path / "tasks.csv") == tasks
    assert hk.read_tasks(list(tasks)) == tasks


def test_options_may_be_lettered_columns():
    frame = pd.DataFrame(
        {"Question": "Q?", "A": "oak", "B": "elm", "C": ["ash", ""], "Answer": "b"}
    )
    assert [task.options for task in hk.read_tasks(frame)] == [tuple(TREES), ("oak", "elm")]


@pytest.mark.parametrize("golds", [("oak", "ASH"), ("A", "(c)"), (0, 2), (1, 3), ("(1)", "(3)")])
def test_the_gold_is_a_text_a_letter_or_a_number(golds):
    assert [task.gold for task in hk.read_tasks(tasks_with(*golds))] == ["oak", "ash"]


def test_numbers_are_read_one_way_for_the_whole_file():
    tasks = hk.read_tasks(tasks_with(0, 2, options=["2", "4", "6"]))
    assert [task.gold for task in tasks] == ["2", "6"]


@pytest.mark.parametrize(
    ("records", "message"),
    [
        (tasks_with("oak", "fir"), "gold is 'fir', which names none"),
        (tasks_with(1, 2), "from 0 or from 1"),
        (tasks_with("oak", options=["oak"]), "row .*two or more"),
        (tasks_with("oak", options=["oak", "oak"]), "among the options once"),
        ([{**task, "id": "x"} for task in tasks_with("A", "B")], "'x' is used twice"),
        ([{"question": "Q?", "endings": TREES, "gold": g} for g in "AB"], "no column 'options'"),
        ([], "at least one"),
    ],
)
def test_a_bad_task_is_named(records, message):
    with pytest.raises(InputError, match=message):
        hk.read_tasks(records)


def test_hiddenbench_loads_without_its_rationales(shared):
    path = shared / "data/hidden_profile/hiddenbench.json"
    published, tasks = json.loads(path.read_text(encoding="utf-8")), hk.read_tasks(path)
    assert [task.gold for task in tasks] == [task["correct_answer"] for task in published]
    assert sorted(len(task.hidden_facts) for task in tasks) == [3] * 7 + [4] * 58
    assert "rationale" not in tasks.to_frame()
    truths = hk.live_rooms(tasks, [hk.ScriptedModel("x")], repeats=4).to_frame().truth
    assert truths.isin(["C", "3"]).mean() < 0.42  # In the file, the third option has 60%.


def test_golds_that_could_be_texts_or_places_are_refused():
    task = {"question": "1+1", "choices": ["1", "2", "3"], "answer": 1}
    with pytest.raises(InputError, match="texts or their places"):
        hk.read_tasks([task])
    assert hk.read_tasks(tasks_with("1", options=["1", "2", "3"]))[0].gold == "1"


def test_options_and_gold_may_be_left_out_task_by_task(tmp_path):
    tasks = hk.read_tasks(
        [
            {"question": "Six sevens?", "gold": "6 * 7 = 42\n#### 42", "source": "Sums"},
            {"question": "Half of one?", "gold": r"It is $\boxed{0.5}$."},
            {"question": "Which tree?", "options": TREES},
            {"question": "Why?", "gold": "NA"},
        ]
    )
    read = [(task.options, task.gold) for task in tasks]
    assert read == [((), "42"), ((), "0.5"), (tuple(TREES), None), ((), None)]
    assert tasks.notes == ("Columns not used: source.",)
    tasks.to_frame().to_csv(tmp_path / "tasks.csv")
    assert hk.read_tasks(tmp_path / "tasks.csv") == hk.read_tasks(list(tasks)) == tasks
    assert hk.read_tasks([{"question": "Why?"}])[0].gold is None


def test_unusable_tasks_are_skipped_and_counted_on_request():
    records = tasks_with("oak", "fir", "elm") + tasks_with("oak", options=["oak", "oak"])
    with pytest.raises(InputError, match=r"row 2: .*skip_unusable=True"):
        hk.read_tasks(records)
    tasks = hk.read_tasks(records, skip_unusable=True)
    assert [task.question_id for task in tasks] == ["0", "2"]
    assert tasks.notes[0].startswith("Skipped 2 unusable questions. First: the DataFrame, row 2")


def test_options_may_be_numbered_columns():
    rows = [
        {"question": f"Tree {n}?", "Option 2": "elm", "option1": "oak", "answer": n} for n in "12"
    ]
    tasks = hk.read_tasks(rows)
    assert [(task.options, task.gold) for task in tasks] == [
        (("oak", "elm"), "oak"),
        (("oak", "elm"), "elm"),
    ]


def test_a_passage_that_no_model_would_see_is_refused():
    task = {"question": "Is it red?", "Passage": "The barn is red.", "gold": "yes"}
    with pytest.raises(InputError, match="'Passage', which no model would see"):
        hk.read_tasks([task])
    assert len(hk.read_tasks([task | {"Passage": ""}])) == 1
