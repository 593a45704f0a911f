import pytest

import hivekit as hk
from hivekit.views.dispatch import static_html
from tests.host.tasks.work import Gate, until_killed
from tests.support.browser import HOSTILE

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
    expect(board).to_contain_text("killed")
    assert nb.value("(sweep.status, len(sweep.partial().arms))") == ["killed", 3]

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
