import json

import pandas as pd
import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.lab.live.polling import find_choice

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


@pytest.mark.parametrize("golds", [("oak", "ASH"), ("A", "(c)"), (0, 2), (1, 3)])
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
        ([{"question": "Q?", "gold": "oak"}], "no column 'options'"),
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


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("Answer: B", "B"),
        ("A is tempting.\n**Answer:** (c).", "C"),
        ("The answer is A. No, the final answer is B because it is old.", "B"),
        ("So \\boxed{\\text{C}}", "C"),
        ('{"answer": "B"}', "B"),
        ("B. Mr. X's son", "B"),
        ("b", "B"),
        ("The answer is a tall ash.", "C"),
        ("It was Mr. X's son.", "B"),
        ("Answer: Mr. X", "A"),
        ("A bridge is out.", None),
        ("Answer: A or B", None),
        ("Answer: A, B", None),
        ("Answer: B, I think", "B"),
        ("Answer: C\nA common wrong answer is B.", "C"),
        ("Answer: B\nIf x were negative, the answer would be C.", "B"),
        ("The answer would be C.", "C"),
        ("Answer: D", None),
        ("A. Mr. X had no time.\nB. His son had.", None),
        ("Mr. X, or the ash.", None),
        ("It is not ash.", None),
        ("", None),
        pytest.param("answer " * 100_000 + "answer: " * 100_000, None, id="long"),
    ],
)
def test_the_choice_in_a_reply(reply, label):
    assert find_choice(reply, {"A": "Mr. X", "B": "Mr. X's son", "C": "ash"}) == label


def test_golds_that_could_be_texts_or_places_are_doubted_and_unused_columns_named():
    task = {"question": "1+1", "choices": ["1", "2", "3"], "answer": 1, "context": "Sums"}
    with pytest.warns(UserWarning, match="could number the options from 0"):
        assert hk.read_tasks([task]).notes[-1] == "Columns not used: context."
