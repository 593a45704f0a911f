import asyncio
import contextvars
import threading
import time

import pytest

from hivekit.host.bridge import acall, call, check_abandoned, gather, run_blocking


async def double(number):
    await asyncio.sleep(0)
    return 2 * number


async def current_loop():
    return asyncio.get_running_loop()


def test_blocking_calls_work_inside_a_running_loop():
    async def cell():
        return call(double, 1), run_blocking(double(2)), call(lambda: asyncio.run(double(3)))

    assert asyncio.run(cell()) == (2, 4, 6)


def test_async_work_under_an_awaited_driver_runs_on_the_callers_loop():
    async def cell():
        return await acall(lambda: call(current_loop)) is asyncio.get_running_loop()

    assert asyncio.run(cell())


def test_blocking_from_async_work_does_not_deadlock_at_any_depth():
    async def nest(depth):
        return call(nest, depth - 1, timeout=20) + 1 if depth else 0

    assert call(nest, 3) == 3
    assert asyncio.run(acall(nest, 3)) == 3


def test_context_variables_reach_threads_and_coroutines():
    who = contextvars.ContextVar("who")
    who.set("ana")

    async def read():
        return who.get()

    assert [value for _, value, _ in gather([who.get, read])] == ["ana", "ana"]


def test_a_time_out_cancels_a_coroutine():
    cancelled = threading.Event()

    async def hang():
        try:
            await asyncio.sleep(60)
        finally:
            cancelled.set()

    with pytest.raises(TimeoutError, match=r"0\.05 s"):
        call(hang, timeout=0.05)
    assert cancelled.wait(20)


def test_cancelling_the_await_abandons_the_thread():
    stopped = threading.Event()

    def work():
        try:
            while True:
                check_abandoned()
                time.sleep(0.005)
        finally:
            stopped.set()

    with pytest.raises(TimeoutError):
        asyncio.run(acall(work, timeout=0.05))
    assert stopped.wait(20)


def test_an_interrupt_inside_a_coroutine_leaves_the_loop_usable():
    async def interrupted():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        call(interrupted)
    assert call(double, 4, timeout=20) == 8


def test_gather_runs_together_and_reports_each_ending():
    everyone = threading.Barrier(40, timeout=20)
    endings = {index: error for index, _, error in gather([everyone.wait] * 40 + [lambda: 1 / 0])}
    assert isinstance(endings.pop(40), ZeroDivisionError)
    assert endings == dict.fromkeys(range(40))


def test_gather_keeps_to_its_limit():
    running, peaks = set(), []

    def work():
        running.add(threading.get_ident())
        time.sleep(0.005)
        peaks.append(len(running))
        running.remove(threading.get_ident())

    assert len(list(gather([work] * 12, limit=3))) == 12
    assert max(peaks) <= 3
