"""The shipped notebooks. The suite beside them runs each one; this checks that they can fail."""

import json
import os
import shutil
from pathlib import Path

import pytest

import hivekit as hk
from hivekit.host.files import shipped
from hivekit.scenarios.suite import read_suite
from tests.support.notebooks import hivekit

COURSE = shipped("notebooks")
SMALL_REFERENCE = ["reference_benchmark.ipynb", "-p", "large_rooms", "20000"]
FAULTS = {
    "a quorum off by one": (
        "core/deliberation/quorum.py",
        ("len(self.supporters) < quorum.threshold", "len(self.supporters) <= quorum.threshold"),
        SMALL_REFERENCE,
    ),
    "a blind round that leaks": (
        "core/deliberation/visibility.py",
        ('turn.watermark if turn.visibility == "blind" else turn.round_start', "turn.round_start"),
        SMALL_REFERENCE,
    ),
    "a ladder that ignores mentions": (
        "core/routing/responder.py",
        ("direct_responder(request.mentions, roster)", "direct_responder((), roster)"),
        ["tune_responder.ipynb"],
    ),
}


def test_the_suite_runs_every_notebook_and_none_holds_outputs():
    notebooks = sorted(COURSE.glob("*.ipynb"))
    assert sorted({case.notebook for case in read_suite(COURSE)}) == notebooks
    books = [json.loads(path.read_bytes())["cells"] for path in notebooks]
    assert not any(cell.get("outputs") for cells in books for cell in cells)
    numbers = sorted(int("".join(cells[0]["source"]).split(".")[0][2:]) for cells in books)
    assert numbers == list(range(1, len(notebooks) + 1))


def test_init_copies_the_course_and_overwrites_no_work(tmp_path):
    assert hivekit("init", tmp_path).returncode == 0
    assert len(read_suite(tmp_path)) == len(read_suite(COURSE))
    assert list((tmp_path / "baselines").glob("*.json"))
    (tmp_path / "tune_quorum.ipynb").write_text("my work")
    again = hivekit("init", tmp_path)
    assert again.returncode == 2
    assert "tune_quorum.ipynb exists and differs" in again.stderr
    assert (tmp_path / "tune_quorum.ipynb").read_text() == "my work"


@pytest.mark.parametrize(
    ("rows", "message"),
    [("1,m,A,A\n1,m,A,B\n", "bad.csv"), ("1,m,A,A\n", "1 question"), ("1,é,A,A\n", "--encoding")],
)
def test_the_demo_refuses_a_bad_file_before_it_runs(tmp_path, rows, message):
    (tmp_path / "bad.csv").write_text(f"question_id,model,gold,answer\n{rows}", encoding="cp1252")
    done = hivekit("demo", "--answers", "bad.csv", cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.startswith("Error: ")
    assert message in done.stderr


@pytest.mark.slow
def test_the_demo_says_what_to_pick_on_mmlu_pro(shared, tmp_path):
    done = hivekit("demo", "--answers", shared / "data/answers/mmlu_pro.csv.gz", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    for text in (done.stdout, (tmp_path / "report.html").read_text(encoding="utf-8")):
        for phrase in ("12 models", "Pick ", "it wins by", "calls a room", "loses by"):
            assert phrase in text


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_fails_a_shipped_scenario(fault, tmp_path):
    file, (right, wrong), (notebook, *parameters) = FAULTS[fault]
    package = shutil.copytree(Path(hk.__file__).parent, tmp_path / "hivekit")
    shutil.copytree(shipped("data"), tmp_path / "data")
    source = (package / file).read_text(encoding="utf-8")
    assert source.count(right) == 1
    (package / file).write_text(source.replace(right, wrong), encoding="utf-8")

    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    done = hivekit(
        "run", COURSE / notebook, *parameters, "--no-report", cwd=tmp_path, env=environment
    )
    assert done.returncode == 1
    assert "FAIL  " in done.stdout
