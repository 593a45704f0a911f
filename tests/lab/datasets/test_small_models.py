"""The answers that ship with hivekit."""

import re
import runpy
from pathlib import Path

import pytest

import hivekit as hk
from hivekit.host.files import shipped
from hivekit.lab.readers.files import read_json_lines

FOLDER = shipped("data") / "small_models"


@pytest.fixture(scope="module")
def rooms():
    return hk.datasets.small_models()


def test_the_questions_are_what_their_script_writes():
    written = list(runpy.run_path(FOLDER / "make_questions.py")["questions"]())
    assert written == [question for _, question in read_json_lines(FOLDER / "questions.jsonl.gz")]
    assert len({question["question"] for question in written}) == 2000
    assert {len(set(question["options"])) for question in written} == {4}


def test_the_set_is_whole_and_even(rooms):
    table = rooms.to_frame()
    assert (len(rooms), len(rooms.members), len(rooms.subjects)) == (2000, 5, 8)
    assert table.notna().all(axis=None)
    assert set(table["gold"].value_counts()) == {500 * 5}
    assert "model-written" in " ".join(rooms.notes)
    assert rooms.room(0).task == "Eight plus five equals"


def test_the_documented_accuracies_are_the_real_ones(rooms):
    table = rooms.to_frame()
    accuracy = (table["answer"] == table["gold"]).groupby(table["model"]).mean()
    assert accuracy.between(0.35, 0.9).all()
    page = (Path(__file__).parents[3] / "docs/reference/data-sets.md").read_text(encoding="utf-8")
    for model, share in accuracy.items():
        [documented] = re.findall(rf"^\| {model} \| ([\d.]+) \|", page, re.MULTILINE)
        assert float(documented) == pytest.approx(100 * share)
