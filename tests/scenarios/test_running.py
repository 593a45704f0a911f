import hashlib
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from xml.etree import ElementTree

import nbformat
import pandas as pd
import psutil
import pytest
from jupyter_client.session import Session
from nbformat.v4 import new_code_cell, new_markdown_cell

import hivekit as hk
from hivekit.scenarios.inputs import input_hashes
from hivekit.scenarios.kernel import kill_kernels
from hivekit.scenarios.notebooks import Notebook
from tests.support.browser import HOSTILE, chromium
from tests.support.notebooks import hivekit, write_notebook

PIXEL = "R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="
STUDY = """
import hivekit as hk
results = hk.compare(hk.simulate(3000, seed=seed, noise=noise), {"mean": hk.arms.Mean()})
hk.record("results", results)
hk.expect(results, "mean", baseline="mean", tolerance=0.02)
"""


@pytest.fixture(scope="module")
def mixed_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a {folder} with spaces")
    (folder / "input.txt").write_text("data")
    notebook = write_notebook(
        folder / "mixed.ipynb",
        "import hivekit as hk, pandas as pd\nopen('input.txt').read()",
        "hk.expect(seed, equals=0, name='seed')",
        "hk.expect(said, equals=said, name=said)",
        "hk.record('seed', seed); hk.record('text', '12'); hk.record('gap', float('nan'))",
        "hk.record('frame', pd.DataFrame({'x': [1.5], 'mixed': [(1, 'a')]}, index=['r']))",
        "hk.record('policy', hk.QuorumPolicy(threshold=3)); print(said)",
        "%%capture\nhk.record('typed', repr([span, prices, data, policy.threshold, late]))",
        "store = hk.fresh_store(); hk.record('fresh', not store.exists())",
        "seats = dict.fromkeys(['ana', 'bo'], lambda turn: said)",
        "episode = hk.Episode('Oak?', seats, store=store)",
        "episode.run(); hk.view(episode)",
        parameters="seed = 0\nsaid = ''\nspan = [0.0]\nprices = {}\ndata = policy = None",
    )
    document = nbformat.read(notebook, as_version=4)
    pasted = {"my plan.png": {"image/png": PIXEL}}
    document.cells[1:1] = [
        new_code_cell("late = 0\nseed = 1", metadata={"tags": ["parameters"]}),
        new_markdown_cell("![](attachment:my%20plan.png) ![](attachment:gone)", attachments=pasted),
        new_markdown_cell("![](my%20plot.svg) ![To do]()"),
    ]
    (folder / "my plot.svg").write_text("<svg/>")
    nbformat.write(document, notebook)
    stale = folder / "out" / "fresh-stores" / "1" / "store.db"
    stale.parent.mkdir(parents=True)
    stale.write_text("The last run's.")
    given = {"seed": 7, "said": HOSTILE, "span": (0.0, 2.0), "prices": {1: 5.0}, "late": 3}
    given |= {"data": folder / "input.txt", "policy": hk.QuorumPolicy(threshold=4)}
    return hk.run_scenario(notebook, given, out=folder / "out")


def test_parameters_of_any_cell_keep_their_types_and_a_captured_record_is_kept(mixed_run):
    data = mixed_run.folder.parent / "input.txt"
    assert mixed_run.recorded["typed"] == repr([(0.0, 2.0), {1: 5.0}, data, 4, 3])


def test_a_fresh_store_replaces_the_last_runs(mixed_run):
    assert mixed_run.recorded["fresh"]
    [store] = (mixed_run.folder / "fresh-stores").glob("*/store.db")
    assert len(hk.read_history(store).episodes()) == 1


def test_a_run_overwrites_no_notebook_of_the_same_name(tmp_path):
    original = write_notebook(tmp_path / "course" / "study.ipynb", "1")
    edited = write_notebook(tmp_path / "mine" / "study.ipynb", "my_work = 2")
    with pytest.raises(hk.HivekitError, match="would be overwritten"):
        hk.run_scenario(original, out=edited.parent)
    assert "my_work" in edited.read_text()


def test_a_pasted_image_is_in_the_report(mixed_run):
    assert f'src="data:image/png;base64,{PIXEL}"' in mixed_run.report.read_text()


def test_a_picture_beside_the_notebook_is_in_the_report_whatever_its_name(mixed_run):
    assert 'src="data:image/svg+xml;base64,PHN2Zy8+"' in mixed_run.report.read_text()


def test_hashing_a_store_that_a_notebook_names_loses_no_later_episode(tmp_path):
    def write(count):
        for _ in range(count):
            hk.Episode("Oak?", {"ana": lambda turn: "!propose #oak"}, store=store).run()

    def count_elsewhere():
        code = (
            "import sqlite3; print(len([*sqlite3.connect('s.db').execute('SELECT 1 FROM runs')]))"
        )
        return int(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path))

    store = hk.Store(tmp_path / "s.db")
    write(2)
    notebook = Notebook.read(write_notebook(tmp_path / "reads.ipynb", "'s.db'"))
    assert "s.db" in input_hashes(notebook, {})
    assert count_elsewhere() == 2
    write(3)
    assert count_elsewhere() == 5


def test_every_claim_is_judged_though_an_earlier_one_fails(mixed_run):
    assert mixed_run.error is None
    assert [claim.verdict for claim in mixed_run.claims] == ["fail", "pass"]
    assert mixed_run.verdict == "fail"


def test_recorded_values_come_back_from_the_executed_notebook(mixed_run):
    values = mixed_run.values()
    assert (values["seed"], values["text"], values["gap"]) == (7, "12", None)
    assert values["frame"].loc["r", "x"] == 1.5
    assert hk.QuorumPolicy(**values["policy"]).threshold == 3


def test_the_result_says_what_the_run_depended_on(mixed_run):
    result = json.loads((mixed_run.folder / "result.json").read_text())
    assert (result["version"], result["seed"], result["parameters"]["said"]) == (1, 7, HOSTILE)
    assert result["versions"]["pandas"] == pd.__version__
    assert result["inputs"]["input.txt"] == hashlib.sha256(b"data").hexdigest()
    assert hk.read_runs(mixed_run.folder).loc[0, "recorded.frame.r.x"] == 1.5


def test_nothing_saved_needs_a_kernel_or_a_network(mixed_run):
    assert "widget-view" not in mixed_run.executed.read_text()
    assert not re.search(r'<script|<link|src="http', mixed_run.report.read_text())


@pytest.mark.slow
def test_the_report_shows_hostile_text_as_its_characters(mixed_run):
    with chromium() as browser:
        page = browser.new_page()
        page.goto(mixed_run.report.as_uri())
        assert HOSTILE in page.locator(".hk-message").last.inner_text()
        assert page.locator("img[onerror], script").count() == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("1 / 0", "Cell 3 (`1 / 0`) raised ZeroDivisionError"),
        ("while True: time.sleep(0.1)", "Cell 3 (`while True: time.sleep(0.1)`) ran past"),
        ("raise SystemExit(0)", "Cell 3 (`raise SystemExit(0)`) raised SystemExit"),
        ("os._exit(1)", "Cell 3 (`os._exit(1)`) ended the kernel"),
    ],
)
def test_a_broken_cell_is_named_and_no_kernel_is_left(tmp_path, source, message):
    first = "import os, time; print(os.getpid())"
    notebook = write_notebook(tmp_path / "broken.ipynb", first, source, "3", parameters="x = 1")
    run = hk.run_scenario(notebook, {"x": 2}, out=tmp_path / "out", timeout=3)
    assert run.verdict == "error"
    assert run.error.startswith(message)
    cells = json.loads(run.executed.read_text())["cells"]
    printed = next(cell["outputs"][0]["text"] for cell in cells if cell.get("outputs"))
    assert not psutil.pid_exists(int(printed[0]))


AWKWARD_FRAMES = """
for name, frame in {
    "empty": pd.DataFrame(),
    "twins": pd.DataFrame([[1, 2]], columns=["a", "a"]),
    "grouped": pd.DataFrame({"a": [1], "b": [2], "c": [3]}).groupby(["a", "b"]).agg(["sum"]),
    "mixed": pd.DataFrame({"a": [object(), 1j]}, index=[1, "a"]),
    "repeats": pd.DataFrame({"a": [1, 2]}, index=pd.Index([1, 1], name="a")),
    "binned": pd.cut(pd.Series([1, 2, 3]), 2).value_counts(),
    "monthly": pd.Series([1], pd.period_range("2020", periods=1, freq="M")),
}.items():
    hk.record(name, frame)
"""


@pytest.mark.slow
def test_no_claim_is_lost_with_its_output_and_any_frame_is_kept(tmp_path):
    notebook = write_notebook(
        tmp_path / "odd.ipynb",
        "import hivekit as hk, ipywidgets, pandas as pd, threading, IPython",
        "claim = hk.expect(1, equals=1, name='last'); claim",
        "claim",
        "%%capture\nhk.expect(1, equals=2, name='captured')",
        "hk.expect(1, equals=2, name='cleared'); IPython.display.clear_output()",
        "with ipywidgets.Output(): hk.expect(1, equals=2, name='boxed')",
        "t = threading.Thread(target=lambda: hk.expect(1, equals=2)); t.start(); t.join()",
        AWKWARD_FRAMES,
    )
    run = hk.run_scenario(notebook, out=tmp_path / "out")
    assert run.error is None
    assert [claim.verdict for claim in run.claims] == ["pass"] + ["fail"] * 4
    assert "captured is 2" in run._repr_html_()
    cells = json.loads(run.executed.read_text())["cells"]
    assert [len(cell["outputs"]) for cell in cells[1:3]] == [1, 1]
    assert run.recorded["twins"] == {"0": {"a": 1, "a.1": 2}}
    assert [len(frame) for frame in run.values().values()] == [0, 1, 1, 2, 2, 2, 1]


@pytest.mark.slow
def test_bare_papermill_saves_no_widget_of_a_view_or_a_progress_bar(tmp_path, monkeypatch):
    import papermill

    monkeypatch.delenv("HIVEKIT_HEADLESS", raising=False)
    notebook = write_notebook(
        tmp_path / "bare.ipynb",
        "import hivekit as hk; from hivekit.lab.running import progress as p; p.QUIET_SECONDS = -1",
        "hk.view(hk.sweep(hk.simulate(20), hk.arms.Vote(), {'noise': [50, 90]}))",
    )
    executed = tmp_path / "executed.ipynb"
    papermill.execute_notebook(notebook, executed, kernel_name="python3", language="python")
    saved = executed.read_text(encoding="utf-8")
    assert "rooms/s" not in saved
    assert "hk-card" in saved
    assert "widget-view" not in saved


def kernels_of(process):
    with suppress(psutil.NoSuchProcess):
        return [child for child in process.children() if "ipykernel_launcher" in child.cmdline()]
    return []


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl+C is sent as a POSIX signal.")
@pytest.mark.parametrize("command", [("run", "slow.ipynb"), ("check", ".", "--workers", "2")])
@pytest.mark.parametrize("moment", ["starting", "running"])
def test_ctrl_c_leaves_no_kernel_verdict_or_traceback(tmp_path, command, moment):
    source = "import time; open('began', 'w').close(); time.sleep(600)"
    write_notebook(tmp_path / "slow.ipynb", source, parameters="n = 0")
    (tmp_path / "suite.toml").write_text('[[scenario]]\nnotebook="slow.ipynb"\ngrid.n=[1,2,3]')
    child = psutil.Popen(
        [sys.executable, "-m", "hivekit", *command],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background inherits SIGINT as ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        while not (kernels_of(child) if moment == "starting" else (tmp_path / "began").exists()):
            assert child.poll() is None
            time.sleep(0.02)
        kernels = kernels_of(child)
        child.send_signal(signal.SIGINT)
        assert "Traceback" not in child.communicate(timeout=60)[1]
    finally:
        if child.poll() is None:
            child.kill()
    assert child.returncode == 130
    left = psutil.wait_procs(kernels, timeout=1)[1]
    assert all(kernel.status() == psutil.STATUS_ZOMBIE for kernel in left)
    assert not list(tmp_path.rglob("result.json"))


@pytest.mark.slow
def test_a_suite_from_missing_baselines_to_a_caught_regression(tmp_path):
    notebook = write_notebook(tmp_path / "study.ipynb", STUDY, parameters="seed = 1\nnoise = 90")
    suite = tmp_path / "suite.toml"
    suite.write_text('[[scenario]]\nnotebook = "study.ipynb"\ngrid.seed = [1, 2]\n')

    missing = hivekit("check", suite, "--workers", 1, "--out", "one", cwd=tmp_path)
    assert missing.returncode == 3, missing.stderr
    assert not (tmp_path / "baselines").exists()

    updated = hivekit("check", suite, "--workers", 2, "--out", "two", "--update", cwd=tmp_path)
    assert updated.returncode == 0, updated.stdout
    assert re.search(r"mean--seed=2.json: was missing; now \d\d\.\d\d% of 3,000", updated.stdout)
    assert "mean.json: was missing" in updated.stdout  # Seed 1 is the notebook's default.
    one, two = (hk.read_runs(tmp_path / out).filter(like="recorded.") for out in ("one", "two"))
    pd.testing.assert_frame_equal(one, two)
    assert one["recorded.results.mean.accuracy"].nunique() == 2

    write_notebook(notebook, STUDY, parameters="seed = 1\nnoise = 130")
    write_notebook(tmp_path / "silent.ipynb", "pass")
    suite.write_text(
        '[[scenario]]\nnotebook = "study.ipynb"\nparameters.seed = 1\n'
        '[[scenario]]\nnotebook = "silent.ipynb"\n'
    )
    stored = {path: path.read_text() for path in (tmp_path / "baselines").iterdir()}
    assert hivekit("check", tmp_path, cwd=tmp_path).returncode == 1
    junit = ElementTree.parse(tmp_path / "hivekit-runs" / "junit.xml")
    assert [failure.get("type") for failure in junit.iter("failure")] == ["fail", "no claims"]
    assert stored == {path: path.read_text() for path in stored}

    write_notebook(notebook, STUDY, "hk.expect(noise, at_most=90)", parameters="seed=1\nnoise=130")
    suite.write_text('[[scenario]]\nnotebook = "study.ipynb"')
    held = hivekit("check", suite, "--update", cwd=tmp_path)
    assert "kept, since another claim of this run fails" in held.stdout
    assert stored == {path: path.read_text() for path in stored}
    assert hivekit("check", suite, "--update", "--force", cwd=tmp_path).returncode == 1
    assert stored != {path: path.read_text() for path in stored}


def run_pytest(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *arguments]
    environment = {name: value for name, value in os.environ.items() if name != "PYTEST_ADDOPTS"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    return done.stdout


@pytest.mark.slow
def test_another_projects_pytest_collects_a_suite(tmp_path):
    claim = "import hivekit as hk; hk.expect(size, at_most=2)"
    write_notebook(tmp_path / "study.ipynb", claim, parameters="size = 1")
    (tmp_path / "suite.toml").write_text('[[scenario]]\nnotebook="study.ipynb"\ngrid.size=[1,2,3]')
    printed = run_pytest(tmp_path, "-n", "2", "-k", "not 2")
    assert "1 failed, 1 passed" in printed
    assert "FAIL  the value is at most 2: got 3." in printed


@pytest.mark.slow
@pytest.mark.parametrize("table", ["[[scenarios]]", "[scenario]"])
def test_a_mistyped_suite_is_an_error_in_pytest_and_does_not_vanish(tmp_path, table):
    write_notebook(tmp_path / "study.ipynb", "pass")
    (tmp_path / "findings.toml").write_text(f'{table}\nnotebook="study.ipynb"')
    assert "1 error" in run_pytest(tmp_path)


def test_the_plugin_leaves_a_project_without_a_suite_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    (tmp_path / "pyproject.toml").write_text('[tool.ruff]\nexclude = ["*.ipynb"]')
    (tmp_path / "test_light.py").write_text(
        "import sys\n"
        "def test_light():\n"
        "    assert 'hivekit.scenarios.pytest_plugin' in sys.modules\n"
        "    assert not {'pandas', 'pydantic', 'numpy', 'papermill'} & {*sys.modules}\n"
    )
    assert "1 passed" in run_pytest(tmp_path, "-p", "hivekit")


@pytest.mark.slow
def test_a_cell_that_ends_while_its_widget_is_answered_is_not_waited_for(tmp_path, monkeypatch):
    send = Session.send

    def send_once_the_cell_has_ended(session, stream, message, *rest, **options):
        if isinstance(message, dict) and message["msg_type"] == "comm_msg":
            time.sleep(0.5)
        return send(session, stream, message, *rest, **options)

    monkeypatch.setattr(Session, "send", send_once_the_cell_has_ended)
    boxed = "with ipywidgets.Output(): print(1, flush=True); time.sleep(0.2)"
    notebook = write_notebook(tmp_path / "boxed.ipynb", "import ipywidgets, time", boxed)
    # A time-out would hide the hang: the reply is noticed when it runs out.
    rescue = threading.Timer(60, kill_kernels)
    rescue.start()
    try:
        assert hk.run_scenario(notebook, out=tmp_path / "out", report=False).error is None
    finally:
        rescue.cancel()
