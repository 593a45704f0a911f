import pytest

import hivekit as hk
from hivekit.views.common.catalogue import static_html
from tests.host.tasks.work import PATIENCE, Gate, until_killed
from tests.support.browser import HOSTILE
from tests.views.test_workspace_views import press_twice

SETUP = f"""
import threading, hivekit as hk
tasks = hk.tasks.configure(policy={{"timeout_ms": 0}}, history=False)
permits = threading.Semaphore(0)
def paced(room):
    permits.acquire()
    return room.options[0]
def fails():
    raise ValueError({HOSTILE!r})
tasks.run(lambda: 1, mode="foreground", label="warm up")
tasks.run(fails, mode="background")
rooms = hk.simulate(10, seed=1)
grid, paced_arms = {{"quorum.threshold": [2, 3]}}, dict.fromkeys("ab", paced)
sweep = hk.sweep(rooms, hk.arms.Hive(), grid, baselines=paced_arms, engine="readable",
                 mode="background", label="thresholds")
"""


def test_static_views_show_progress_and_keep_text_as_text():
    tasks, gate = hk.tasks.Dispatcher(history=False), Gate()
    assert "No tasks yet" in static_html(tasks)

    def work():
        hk.tasks.report_progress(HOSTILE, 1, 4)
        gate()

    task = tasks.run(work, mode="background", label="<b>mine")
    gate.await_arrival()
    for subject in (tasks, tasks.registry, task):
        shown = static_html(subject)
        assert "25%" in shown and "&lt;b&gt;mine" in shown and "<script" not in shown
    gate.opened.set()


def test_the_board_keeps_an_old_task_in_sight_while_it_runs():
    registry = hk.tasks.TaskRegistry()
    oldest = registry.spawn(until_killed)
    for _ in range(25):
        registry.spawn(lambda signal, progress: 1).wait()
    board = hk.view(registry)
    assert (len(board.shown), board.shown[-1].id) == (21, oldest.id)
    oldest.kill()
    board.refresh()
    assert len(board.shown) == 20


@pytest.mark.slow
def test_the_board_and_the_picker_in_a_browser(open_notebook):
    from playwright.sync_api import expect

    nb = open_notebook(SETUP, "hk.view(tasks.registry)")
    board = nb.page.locator(".hk-view").first
    expect(board).to_contain_text("50%")
    nb.run("permits.release(10)")
    expect(board).to_contain_text("75%")
    nb.assert_shows_hostile_text(board)
    nb.screenshot("task-board", board)
    nb.click("Kill")
    expect(board).to_contain_text("1 stopping")
    assert nb.value("(sweep.status, len(sweep.partial().arms))") == ["killed", 3]
    nb.run("permits.release(10)")
    expect(board).to_contain_text("killed")

    nb.run("clicked = tasks.run(lambda: 7, label='clicked')")
    expect(nb.view).to_contain_text("How should clicked (function) run?")
    assert nb.value("clicked.status") == "pending"
    nb.screenshot("task-picker")
    nb.click("Background")
    expect(board).to_contain_text("clicked")
    assert nb.value("(clicked.wait(), clicked.state.meta['mode'])") == [7, "background"]

    nb.run("dropped = tasks.run(lambda: 8, label='dropped')")
    expect(nb.view).to_contain_text("dropped")
    nb.click("Cancel")
    nb.until("dropped.status == 'cancelled'")

    nb.run("late = hk.tasks.configure(policy={}, history=False).run(lambda: 9, label='late')")
    expect(nb.view).to_contain_text("Nobody answered")
    assert nb.value("(late.wait(), late.state.meta['policy_default_applied'])") == [9, True]
    nb.run("%task list")
    expect(nb.page.locator(".jp-OutputArea-output").last).to_contain_text("[KIL]")
    nb.run("sweep")
    nb.screenshot("task-page", nb.page.locator(".jp-Notebook").last)


def test_the_board_says_what_a_task_is_really_doing():
    tasks, gate = hk.tasks.Dispatcher(history=False), Gate()

    def waits(turn):
        raise hk.Park("For a person.")

    tasks.run(hk.Completion("Buy.", {"ada": waits}).run, mode="foreground")
    tasks.run(lambda: {}["x"], mode="background")
    killed = tasks.run(gate, mode="background")
    gate.await_arrival()
    killed.kill()
    assert not tasks.wait_all(0.2)
    shown = static_html(tasks)
    assert "0 running, 1 stopping, 2 ended" in shown and "KeyError: " in shown
    assert "ada is parked" in shown and " 100%" not in shown
    gate.opened.set()
    assert tasks.wait_all(PATIENCE) and "stopping" not in static_html(tasks)


@pytest.mark.slow
def test_a_new_task_never_takes_anothers_kill(open_notebook):
    from playwright.sync_api import expect

    nb = open_notebook(
        "import threading, time, hivekit as hk\n"
        "tasks = hk.tasks.configure(policy={}, history=False)\n"
        "def work():\n"
        "    while True:\n"
        "        hk.tasks.report_progress('A long report. ' * 9); time.sleep(0.2)\n"
        "meant = tasks.run(work, mode='background', label='meant')",
        "board = hk.view(tasks); board",
    )
    nb.page.set_viewport_size({"width": 620, "height": 1400})
    kill = nb.view.get_by_role("button", name="Kill")
    kill.hover()
    nb.value("[tasks.run(work, mode='background', label=name).id for name in ('new', 'newer')]")
    expect(nb.view).to_contain_text("newer")
    press_twice(nb.page)
    expect(nb.view).to_contain_text("killed")
    assert nb.value("[s.status for s in tasks.registry.list()]") == ["killed", "running", "running"]
    nb.screenshot("task-board-narrow")
    nb.value("tasks.registry.shutdown()")
    nb.until("not any(t.name == 'hivekit-board' for t in threading.enumerate())")
