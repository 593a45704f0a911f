import asyncio
import itertools
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from hivekit import tasks
from hivekit.core.errors import InputError
from hivekit.host.tasks.commands import list_command
from hivekit.host.tasks.states import TAGS
from tests.host.tasks.work import ID, PATIENCE, Gate, until_killed


def test_work_runs_off_this_thread_and_is_waited_for_or_awaited(registry):
    async def answer(signal, progress):
        await asyncio.sleep(0)
        return threading.get_ident()

    async def await_both(task):
        return await task, await task.done

    for run in (answer, lambda signal, progress: threading.get_ident()):
        task = registry.spawn(run)
        assert re.fullmatch("tsk_[A-Za-z0-9]{12}", task.id)
        assert asyncio.run(await_both(task)) == (task.wait(), task.done.result())
        assert registry.get(task.id).result == task.wait() != threading.get_ident()


def test_ending_a_wait_leaves_the_task_running(registry):
    task = registry.spawn(until_killed)
    with pytest.raises(TimeoutError, match="still running"):
        task.wait(0.01)
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(task, 0.01))
    assert not registry.wait_all(0.01)
    assert (task.status, task.done.done()) == ("running", False)


def test_an_error_is_kept_and_raised(registry, history):
    task = registry.spawn(lambda signal, progress: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        task.wait()
    assert (task.status, task.state.error.message) == ("error", "division by zero")
    assert "ZeroDivisionError" in history.read()[-1]["error"]["stack"]


def test_spawn_progress_and_abort_write_four_lines_and_one_event(registry, history):
    events, reports, start, gate = [], [], Gate(), Gate()

    def run(signal, progress):
        start()
        progress("half")
        gate()
        reports.append(signal.is_set())
        progress("late")
        return "late"

    registry.on_complete(events.append)
    task = registry.spawn(run)
    registry.on_progress(task.id, lambda event: reports.append(event.message))
    registry.on_progress(ID, reports.append)
    start.opened.set()
    gate.await_arrival()
    task.cancel()
    assert task.status == "killed"
    with pytest.raises(tasks.TaskStopped, match="killed"):
        task.wait()
    gate.opened.set()
    assert registry.wait_all(PATIENCE)
    assert tasks.task_command(f"kill {task.id}", registry, history, sys.stdout).exit_code == 0
    registry.kill("tsk_unknown12")
    assert [r["type"] for r in history.read()] == ["spawn", "progress", "transition", "complete"]
    assert [(e.task_id, e.status, e.result) for e in events] == [(task.id, "killed", None)]
    assert (reports, task.state.result) == (["half", True], None)


def test_listing_ids_and_meta(registry):
    meta = {"tags": ["a"]}
    first, second = registry.spawn(until_killed, meta, ID), registry.spawn(until_killed)
    before = registry.get(ID)
    meta["tags"].append("b")
    first.kill()
    assert (before.status, before.meta) == ("running", {"tags": ["a"]})
    assert [state.id for state in registry.list()] == [ID, second.id]
    assert [state.id for state in registry.list("running")] == [second.id]
    assert (registry.size(), registry.get("tsk_unknown12"), registry.task(ID)) == (2, None, first)
    for id in (ID, "mine"):
        with pytest.raises(InputError, match=id):
            registry.spawn(until_killed, id=id)


def test_which_status_may_follow_which():
    allowed = {
        "running": {"completed", "error", "killed", "killed_on_disconnect", "cancelled"},
        "passthrough": {"completed", "error"},
    }
    for before, after in itertools.product(TAGS, repeat=2):
        state = tasks.TaskState(id=ID, status=before, started_at=0, updated_at=0)
        if after in allowed.get(before, ()):
            assert state.moved(after).is_final
            continue
        with pytest.raises(tasks.InvalidTransitionError, match=f"{ID}.*{before} to {after}") as bad:
            state.moved(after)
        assert bad.value.code == "TASK_INVALID_TRANSITION"


def test_a_raising_listener_harms_nothing(registry):
    heard = []
    registry.on_complete(lambda event: 1 / 0)
    registry.on_complete(heard.append)()
    registry.on_complete(lambda event: heard.append(registry.task(event.task_id).wait()))
    with pytest.warns(tasks.TaskWarning, match="ZeroDivisionError"):
        registry.spawn(lambda signal, progress: 7)
        assert registry.wait_all(PATIENCE)
    assert heard == [7]


def test_delivery_is_marked_once_under_races_and_after_gc(registry):
    ended, running = registry.spawn(lambda signal, progress: 1), registry.spawn(until_killed)
    ended.wait()
    assert not registry.is_delivered(ended.id)
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(registry.mark_delivered, [ended.id, ID] * 50)) == 2
    assert (registry.gc(600_000), registry.gc(0)) == (0, 1)
    assert [state.id for state in registry.list()] == [running.id]
    assert registry.is_delivered(ended.id) and not registry.mark_delivered(ended.id)
    assert ended.wait() == 1


def test_racing_spawns_stay_within_the_limit(registry, history):
    def attempt(_):
        try:
            registry.spawn(until_killed)
        except tasks.BgLimitError as error:
            return error.code, error.limit, error.running

    registry.security = tasks.SecurityPolicy(max_concurrent_bg_tasks=3)
    heard = []
    registry.on_complete(heard.append)
    with ThreadPoolExecutor(8) as pool:
        assert [*filter(None, pool.map(attempt, range(20)))] == [("BG_LIMIT_REACHED", 3, 3)] * 17
    refused = registry.list("rejected_limit")
    assert (len(refused), heard) == (17, [])
    assert [record["type"] for record in history.read(refused[0].id)] == ["spawn", "complete"]


def test_a_task_past_its_timeout_is_killed(registry):
    registry.security = tasks.SecurityPolicy(timeout_per_task_ms=10)
    task = registry.spawn(until_killed)
    with pytest.raises(tasks.TaskStopped, match="timeout"):
        task.wait()
    assert (task.status, task.state.error.message) == ("killed", "timeout")


def test_a_history_that_cannot_be_written_warns_once(tmp_path):
    (tmp_path / "file").touch()
    registry = tasks.TaskRegistry(tasks.HistoryStore(tmp_path / "file" / "history.jsonl"))
    with pytest.warns(tasks.TaskWarning, match="cannot be written") as caught:
        assert [registry.spawn(lambda signal, progress: 5).wait() for _ in "ab"] == [5, 5]
    assert len(caught) == 1


@pytest.mark.parametrize("ending", ["", "os._exit(0)"])
def test_the_parts_load_alone_and_an_exit_disconnects_running_tasks(history, ending, capsys):
    program = f"""if True:
        import os, sys, time
        from hivekit.host.tasks import HistoryStore, TaskRegistry
        TaskRegistry(HistoryStore(sys.argv[1])).spawn(lambda signal, progress: time.sleep(60))
        assert not {{"pandas", "numpy", "sqlite3", "hivekit.host.episode"}} & sys.modules.keys()
        {ending}"""
    subprocess.run([sys.executable, "-c", program, history.path], check=True)
    assert len(history.read(status="killed_on_disconnect")) == (0 if ending else 1)
    list_command(None, history, sys.stdout)
    assert "[DIS]" in capsys.readouterr().out


def test_awaiting_work_that_ran_out_of_an_iterator_does_not_hang(registry):
    task = registry.spawn(lambda signal, progress: next(iter(())))

    async def wait():
        await asyncio.wait_for(task, PATIENCE)

    with pytest.raises(RuntimeError, match="StopIteration"):
        asyncio.run(wait())
