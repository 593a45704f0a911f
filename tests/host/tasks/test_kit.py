"""The kit's long calls as tasks."""

import inspect
import os

import pytest

import hivekit as hk
from tests.host.completion.fixture import finishes, hands_on
from tests.host.episode.rooms import five, follower, rows
from tests.host.tasks.work import PATIENCE, Gate
from tests.host.workspace.office import REFERRALS, office, said
from tests.support.notebooks import hivekit, write_notebook

GRID = {"quorum.threshold": [2, 3]}
HIVE = hk.arms.Hive()


def behind(gate, seat):
    def held(turn):
        gate()
        return seat(turn)

    return held


@pytest.fixture(scope="module")
def rooms():
    return hk.simulate(20, seed=1)


@pytest.mark.parametrize("call", [hk.compare, hk.sweep, hk.tune, hk.Episode.run, hk.Completion.run])
def test_help_shows_mode_and_label(call):
    assert [*inspect.signature(call).parameters][-2:] == ["mode", "label"]
    assert "returns a task" in call.__doc__


def test_a_plain_call_is_no_task_whatever_the_policy(rooms):
    tasks = hk.tasks.configure(policy={"default_mode_by_agent_type": {"sweep": "bg"}})
    assert isinstance(hk.compare(rooms, hk.arms.Vote()), hk.Results)
    assert five().run().step == "converged"
    assert (tasks.registry.size(), tasks.history.path.parent.exists()) == (0, False)
    for label, name in ((None, "compare"), ("votes", "votes")):
        task = hk.compare(rooms, hk.arms.Vote(), mode="policy", label=label)
        assert isinstance(task.wait(), hk.Results)
        assert (task.state.agent, task.state.meta["strategy_used"]) == (name, "native")
    with pytest.raises(hk.HivekitError, match="Give mode="):
        hk.compare(rooms, hk.arms.Vote(), label="votes")
    with pytest.raises(TypeError, match="arms"):
        hk.compare(rooms, mode="background")


def test_a_killed_sweep_resumes_to_the_same_results(rooms, tmp_path):
    gate = Gate()
    options = {"engine": "readable", "baselines": {"held": behind(gate, lambda r: r.options[0])}}
    task = hk.sweep(rooms, HIVE, GRID, store=tmp_path / "s.db", mode="background", **options)
    gate.await_arrival()
    assert (task.progress.done, task.progress.total, len(task.partial().arms)) == (40, 60, 2)
    with pytest.raises(hk.HivekitError, match="kill it first"):
        task.resume()
    task.kill()
    resumed, heard = task.resume(), []
    task.registry.on_progress(resumed.id, lambda event: heard.append(event.message))
    gate.opened.set()
    assert resumed.wait().to_frame().equals(hk.sweep(rooms, HIVE, GRID, **options).to_frame())
    assert "Found quorum.threshold=3 in the store" in heard


def test_a_killed_comparison_with_no_store_keeps_its_finished_arms(rooms):
    gate, asked = Gate(), []

    def first(room):
        asked.append(room.id)
        return room.options[0]

    arms = {"first": first, "held": behind(gate, lambda room: room.options[1])}
    task = hk.compare(rooms, arms, mode="background")
    gate.await_arrival()
    task.kill()
    gate.opened.set()
    resumed = task.resume().wait()
    assert len(asked) == len(rooms)
    assert resumed.to_frame().equals(hk.compare(rooms, arms).to_frame())


def test_a_search_in_the_background_finds_the_same(rooms):
    options = {"trials": 2, "engine": "readable", "baselines": {}}
    task = hk.tune(rooms, HIVE, GRID, mode="background", **options)
    assert task.wait().trials.equals(hk.tune(rooms, HIVE, GRID, **options).trials)
    assert task.progress.done == task.progress.total == 2


def test_a_killed_episode_stops_between_turns_and_goes_on():
    gate, unbroken = Gate(at=6), five()
    unbroken.run()
    episode = five(behind(gate, follower), id="trees")
    task = episode.run(mode="background")
    gate.await_arrival()
    assert task.state.agent == "trees" and task.progress.done
    assert len(task.partial().to_frame()) > 1
    task.kill()
    gate.opened.set()
    assert task.registry.wait_all(PATIENCE)
    assert episode.status == "open"
    assert task.resume().wait() == unbroken.outcome
    assert rows(episode) == rows(unbroken)
    assert gate.calls == len(unbroken.turns())


def test_a_killed_completion_goes_on():
    gate = Gate()
    completion = hk.Completion("Count.", {"ada": behind(gate, hands_on), "bo": finishes})
    task = completion.run(mode="background")
    gate.await_arrival()
    task.kill()
    gate.opened.set()
    assert task.registry.wait_all(PATIENCE)
    assert completion.report.turns == 1
    assert task.resume().wait() == hk.Completion("Count.", {"ada": hands_on, "bo": finishes}).run()


def test_a_completion_declares_its_tools():
    hk.tasks.configure(policy={"security": {"blocked_tools_in_bg": ["wipe"]}})
    tool = hk.Tool(lambda: None, name="wipe", effect="mutating")
    with pytest.raises(hk.tasks.BgToolBlockedError):
        hk.Completion("Count.", {"bo": finishes}, tools=[tool]).run(mode="background")


def asking_office(gate, **options):
    asks = iter(["@quin when?", "thanks"])
    quin = hk.Agent(behind(gate, lambda turn: "Friday"), type="shipper")
    seats = {"mira": lambda turn: next(asks), "quin": quin}
    return office(seats, policy={"referrals": REFERRALS}, **options)


@pytest.mark.parametrize("killed", [False, True])
def test_a_childs_result_reaches_its_desk_once(killed):
    tasks = hk.tasks.configure(policy={"default_mode_by_agent_type": {"shipper": "bg"}})
    gate, never_shut = Gate(), Gate(at=9)
    inline, workspace = asking_office(never_shut), asking_office(gate, child_mode="policy")
    inline.post("lab", "go")
    assert len(workspace.post("lab", "go").turns) == 1
    gate.await_arrival()
    (state,) = tasks.registry.list("running")
    assert f"{state.id}    [RUN]" in workspace.post("lab", "/task list --agent=quin").output
    workspace.resume()
    if killed:
        assert workspace.post("lab", f"/task kill {state.id}").output.startswith("Killed")
    gate.opened.set()
    assert tasks.wait_all(PATIENCE)
    assert len(workspace.resume()) == killed
    tasks.registry.task(state.id).resume().wait()
    assert (said(workspace), gate.calls) == (said(inline), 1)
    assert tasks.registry.is_delivered(state.id) != killed


def test_a_refused_child_turn_waits_for_resume():
    hk.tasks.configure(policy={"security": {"blocked_tools_in_bg": ["wipe"]}})
    tool = hk.Tool(lambda: None, name="wipe", effect="mutating")
    workspace = asking_office(Gate(at=9), child_mode="background", tools=[tool])
    with pytest.warns(hk.tasks.TaskWarning, match="resume"):
        workspace.post("lab", "go")
        while workspace.resume():
            pass
    assert said(workspace)[-1] == ("lab", "mira", "thanks")


@pytest.mark.slow
def test_under_papermill_nothing_waits_for_a_person(tmp_path):
    notebook = write_notebook(
        tmp_path / "asks.ipynb",
        "import os, sys, hivekit as hk\nos.environ.pop('HIVEKIT_HEADLESS', None)",
        "assert 'hivekit.host.tasks' not in sys.modules",
        "tasks = hk.tasks.configure(policy={'timeout_ms': 0})\n"
        "task = tasks.run(lambda: 7, mode='ask')\n"
        "assert task.status == 'completed'",
        "assert await tasks.run(lambda: 8, mode='background') == 8\nhk.view(tasks)",
        "%task list",
        "hk.expect(task.wait(), equals=7)",
    )
    ran = hivekit("run", notebook, "--out", tmp_path / "out", env=os.environ | {"CI": ""})
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert any("[OK]" in path.read_text() for path in (tmp_path / "out").rglob("*.ipynb"))
