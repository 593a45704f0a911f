import pytest

import hivekit as hk
from hivekit.views.common.catalogue import static_html
from tests.host.tasks.work import PATIENCE, Gate, until_killed
from tests.support.browser import HOSTILE, NARROW
from tests.views.test_workspace_views import press_twice

SETUP = f"""
import threading, time, hivekit as hk
tasks = hk.tasks.configure(policy={{"timeout_ms": 0}}, history=False)
def fails():
    raise ValueError({HOSTILE!r})
def work():
    while True:
        hk.tasks.report_progress("A long report. " * 9, 1, 3); time.sleep(0.2)
failed = tasks.run(fails, mode="background")
meant = tasks.run(work, mode="background", label="meant")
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
def test_the_board_and_the_picker_in_a_browser(open_notebook):
    from playwright.sync_api import expect

    nb = open_notebook(SETUP, "hk.view(tasks)")
    nb.page.set_viewport_size(NARROW)
    board = nb.page.locator(".hk-view").first
    nb.assert_shows_hostile_text(board)
    kill = board.get_by_role("button", name="Kill")
    expect(kill).to_be_enabled()
    text, button = board.get_by_text("A long report.").bounding_box(), kill.bounding_box()
    assert text["x"] + text["width"] <= button["x"]

    kill.hover()
    nb.value("[tasks.run(work, mode='background', label=name).id for name in ('new', 'newer')]")
    expect(board).to_contain_text("newer")
    expect(kill.first).to_be_enabled()
    press_twice(nb.page)
    expect(board).to_contain_text("killed")
    statuses = nb.value("[state.status for state in tasks.registry.list()]")
    assert statuses == ["error", "killed", "running", "running"]
    nb.screenshot("task-board", board)
    nb.value("tasks.registry.shutdown()")
    nb.until("not any(thread.name == 'hivekit-board' for thread in threading.enumerate())")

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
