import json
from pathlib import Path

import pytest

import hivekit as hk
from hivekit.scenarios.notebooks import Notebook
from hivekit.scenarios.parameters import anchor_paths, declared_parameters, parse_parameters
from hivekit.scenarios.suite import read_suite
from tests.support.notebooks import hivekit, write_notebook

PARAMETERS = """
quorum = 3
noise = 0.5
blind = True
label = "a=b"
answers = None
members: list[str] | None = None
sizes = [1, 2]
api_key = ""
"""


@pytest.fixture
def notebook(tmp_path):
    return write_notebook(tmp_path / "study.ipynb", "pass", parameters=PARAMETERS)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"qourum": 3}, "no parameter 'qourum'. Did you mean 'quorum'"),
        ({"quorum": "three"}, "'quorum' of study.ipynb takes int, and got 'three'"),
        ({"quorum": True}, "takes int"),
        ({"quorum": 2.5}, "takes int"),
        ({"members": "ana"}, r"takes list\[str\] \| None"),
        ({"api_key": "sk-1"}, "environment variable"),
        ({"answers": object()}, "must be a number"),
    ],
)
def test_a_bad_parameter_is_refused_before_anything_is_written(notebook, given, message):
    with pytest.raises(hk.HivekitError, match=message):
        hk.run_scenario(notebook, given, out=notebook.parent / "out")
    assert not (notebook.parent / "out").exists()


def test_parameters_need_a_parameters_cell(tmp_path):
    with pytest.raises(hk.HivekitError, match="no parameters cell"):
        hk.run_scenario(write_notebook(tmp_path / "bare.ipynb", "quorum = 3"), {"quorum": 4})


def test_parameters_are_found_among_magics_and_in_any_plain_assignment(tmp_path):
    cell = "if True:\n    %env A=1\nfiles = !ls\nlow, high = 1, 2\na = b = 0.5"
    notebook = Notebook.read(write_notebook(tmp_path / "odd.ipynb", parameters=cell))
    assert parse_parameters(notebook, {"high": "3", "b": "1.5"}) == {"high": 3, "b": 1.5}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cells": [1]}, "not a Jupyter notebook"),
        ({"cells": [{"cell_type": "code", "source": "1"}]}, "not a Jupyter notebook"),
        ({"nbformat": 3}, "format 4"),
        ({"metadata": {"kernelspec": {"language": "R"}}}, "written in R"),
    ],
)
def test_an_unusable_notebook_is_refused(notebook, change, message):
    notebook.write_text(json.dumps(json.loads(notebook.read_text()) | change))
    with pytest.raises(hk.HivekitError, match=message):
        hk.run_scenario(notebook, out=notebook.parent / "out")


def test_a_broken_parameters_cell_or_timeout_is_named(tmp_path):
    notebook = write_notebook(tmp_path / "odd.ipynb", parameters="seed = = 1")
    with pytest.raises(hk.HivekitError, match="syntax error"):
        hk.run_scenario(notebook, {"seed": 2})
    with pytest.raises(hk.HivekitError, match="timeout is '5'"):
        hk.run_scenario(notebook, timeout="5")


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("quorum", "4", 4),
        ("noise", "1", 1),
        ("blind", "False", False),
        ("label", "007", "007"),
        ("label", "none", "none"),
        ("answers", "a.csv", "a.csv"),
        ("answers", "None", None),
        ("members", "gpt-4o, o3", ["gpt-4o", "o3"]),
        ("members", '["o3"]', ["o3"]),
        ("members", "null", None),
        ("sizes", "3,4", [3, 4]),
    ],
)
def test_command_line_text_takes_the_declared_type(notebook, name, text, value):
    assert parse_parameters(Notebook.read(notebook), {name: text}) == {name: value}


@pytest.mark.parametrize(
    ("cell", "written", "value"),
    [
        ("x = (0.0, 1.0)", [0.0, 2.0], (0.0, 2.0)),
        ("x = (0.0, 1.0)", [0, 2], (0.0, 2.0)),
        ("x = (0.5, 3)", [1, 2], (1.0, 2)),
        ("x = {1: 2.0}", {"3": 5.0}, {3: 5.0}),
        ("x = {'margin': (0, 1)}", {"margin": [0, 2], "b": [1]}, {"margin": (0, 2), "b": [1]}),
        ("x = Path('a') / 'b'", "c.csv", Path("c.csv")),
        ("x: Path | None = None", "c.csv", Path("c.csv")),
        ("x: tuple[int, int] | None = None", [1, 2], (1, 2)),
        ("x: dict[int, float] = {}", {"1": 5.0}, {1: 5.0}),
    ],
)
def test_a_suites_value_takes_the_type_of_its_default(tmp_path, cell, written, value):
    notebook = Notebook.read(write_notebook(tmp_path / "typed.ipynb", parameters=cell))
    assert repr(declared_parameters(notebook)["x"].typed(written, from_text=True)) == repr(value)


def test_only_what_looks_like_an_existing_path_is_made_absolute(notebook):
    folder = notebook.parent
    (folder / "docs").mkdir()
    given = {"a": "study.ipynb", "b": "docs", "c": "./docs", "d": "gpt-4.1", "e": "."}
    anchored = {**given, "a": str(notebook), "c": str(folder / "docs")}
    assert anchor_paths(given, folder) == anchored


def test_misuse_exits_2_with_no_traceback(notebook):
    done = hivekit("run", notebook, "-p", "qourum", "3")
    assert done.returncode == 2
    assert done.stderr == "Error: study.ipynb has no parameter 'qourum'. Did you mean 'quorum'?\n"


def suite_of(notebook, text):
    path = notebook.with_name("suite.toml")
    path.write_text(text.replace("STUDY", '[[scenario]]\nnotebook = "study.ipynb"'))
    return read_suite(path)


def test_a_grid_gives_a_case_for_each_combination(notebook):
    cases = suite_of(
        notebook, "STUDY\nSTUDY\nparameters.noise = 1\ngrid = {quorum = [2, 3], label = ['a', 'A']}"
    )
    assert [case.name for case in cases[:2]] == ["study", "study-label=a-noise=1-quorum=2"]
    assert len({case.name.lower() for case in cases}) == 5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("STUDY\ngird = {}", "Did you mean 'grid'"),
        ("STUDY\ngrid.qourum = [1]", "Did you mean 'quorum'"),
        ("STUDY\ngrid.quorum = 1", "grid.quorum is 1"),
        ("STUDY\nSTUDY", "lists study 2 times"),
        ("version = 2\nSTUDY", "version is 2"),
        ("[[scenario]]\nnotebook = 'stduy.ipynb'", "Did you mean 'study.ipynb'"),
        ("[[scenario", "not valid TOML"),
        ("", "scenario is missing"),
        (f"STUDY\ngrid.quorum = {list(range(200))}\ngrid.noise = {list(range(200))}", "limit"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_suite_names_the_cause(notebook, text, message):
    with pytest.raises(hk.HivekitError, match=message):
        suite_of(notebook, text)
