"""What a killed task still does, and what is said of it meanwhile."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import hivekit as hk
from tests.host.tasks.work import PATIENCE, Gate

AT_ONCE = 3
QUESTIONS = [{"question": f"Is it {n}?", "options": ["yes", "no"], "gold": "yes"} for n in range(6)]


class HeldModel:
    """Each call waits for a permit of its own."""

    def __init__(self):
        self.arrivals, self.permits = threading.Semaphore(0), threading.Semaphore(0)
        self.model = hk.ScriptedModel(hk.versioned(lambda messages: self._reply(), version=0))

    def _reply(self):
        self.arrivals.release()
        assert self.permits.acquire(timeout=PATIENCE)
        return "Answer: A"

    def await_calls(self, count):
        assert all(self.arrivals.acquire(timeout=PATIENCE) for _ in range(count))


def test_a_killed_live_sweep_buys_only_the_calls_under_way_and_keeps_them():
    held, limits = HeldModel(), hk.Limits(concurrency=AT_ONCE)
    seats = dict.fromkeys(["ana", "bo", "cy"], held.model)
    rooms = hk.live_rooms(QUESTIONS, seats, limits=limits)
    task = hk.sweep(rooms, hk.arms.Debate(quorum=None), {"rounds": [3]}, mode="background")
    held.await_calls(AT_ONCE)
    task.kill()
    held.permits.release(AT_ONCE - 1)
    assert not task.registry.wait_all(0.3) and task.is_stopping
    held.permits.release(1000)
    assert task.registry.wait_all(PATIENCE) and not task.is_stopping
    assert len(held.model.requests) == rooms.meter.spent.calls == AT_ONCE

    assert task.resume().wait().complete
    assert len(held.model.requests) == len(QUESTIONS) * len(seats) * 3


def test_an_arm_that_swallows_errors_makes_no_call_after_a_kill():
    held = HeldModel()

    def persistent(room):
        for _ in range(5):
            try:
                held.model("Which?")
            except Exception:
                continue
        return room.options[0]

    task = hk.compare(hk.simulate(20), {"persistent": persistent}, mode="background")
    held.await_calls(1)
    task.kill()
    held.permits.release(1000)
    assert task.registry.wait_all(PATIENCE)
    assert (len(held.model.requests), task.status) == (1, "killed")


def test_a_killed_comparison_begins_no_further_room():
    gate = Gate(at=3)
    task = hk.compare(hk.simulate(200), {"own": lambda room: gate()}, mode="background")
    gate.await_arrival()
    task.kill()
    assert task.registry.gc(0) == 0
    assert "still stopping" in repr(task) and "still stopping" in hk.tasks.current().command(
        f"show {task.id}"
    )
    gate.opened.set()
    assert task.registry.wait_all(PATIENCE) and gate.calls == 3


@pytest.mark.slow
def test_a_task_is_stopping_while_an_executor_works_for_it():
    gate, arm = Gate(), {"own": lambda room: gate()}
    with ThreadPoolExecutor(1) as executor:
        task = hk.compare(hk.simulate(5000), arm, executor=executor, mode="background")
        gate.await_arrival()
        task.kill()
        assert not task.registry.wait_all(2.5)
        gate.opened.set()
        assert task.registry.wait_all(PATIENCE)
        calls = gate.calls
    assert calls == gate.calls < 5000
