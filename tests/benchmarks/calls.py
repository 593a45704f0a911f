"""Live studies of 12 members against a loopback server: rate, threads, memory and CPU.

Run it as ``python -m tests.benchmarks.calls [cpu] [wide] [waiting]``. ``cpu`` needs ``inspect-ai``.
"""

import subprocess
import sys
import tempfile
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil

import hivekit as hk
from tests.benchmarks.timing import report, seconds

MEMBERS = 12
DELAY = 2
WAVES = 24
"""A wide run makes this many times its concurrency in calls, so it has twice as many rooms."""


@contextmanager
def server(delay):
    command = [sys.executable, "-m", "tests.benchmarks.calls_server", str(delay)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        yield f"http://127.0.0.1:{int(child.stdout.readline())}/v1"


def study(model, rooms, concurrency, arm=None):
    """Stored and metered, under a limit. Gives the number of calls."""
    tasks = [{"question": f"Item {n}?", "options": ["x", "y"], "gold": "x"} for n in range(rooms)]
    members = {f"m{number}": model for number in range(MEMBERS)}
    limits = hk.Limits(concurrency=concurrency, calls=10**6)
    with tempfile.TemporaryDirectory() as folder, hk.Store(Path(folder, "s.db")) as store:
        live = hk.live_rooms(tasks, members, store=store, limits=limits)
        hk.compare(live, {"arm": arm or hk.arms.Vote()}, progress=False)
        return live.meter.spent.calls


@contextmanager
def watched(every):
    """Samples of (clock, CPU seconds, threads, megabytes)."""
    samples, done, process = [], threading.Event(), psutil.Process()

    def watch():
        while not done.wait(every):
            now = time.perf_counter(), time.process_time()
            samples.append((*now, process.num_threads(), process.memory_info().rss / 1e6))

    threading.Thread(target=watch, daemon=True).start()
    yield samples
    done.set()


def wide():
    with server(DELAY) as url:
        study(model := hk.ChatModel("m", base_url=url), 1, MEMBERS)
        for concurrency, target in ((128, 90), (256, 80)):
            started = time.perf_counter()
            with watched(0.25) as samples:
                calls = study(model, concurrency * WAVES // MEMBERS, concurrency)
            share = calls * DELAY / concurrency / (time.perf_counter() - started)
            _, _, threads, memory = map(max, zip(*samples, strict=True))
            at = f"at a concurrency of {concurrency}"
            report(f"Share of the ideal rate {at}", f"{share:.0%}", f"at least {target}%")
            report(f"Threads {at}", threads, f"under {2 * concurrency + 50}")
            report(f"Memory {at}", f"{memory:.0f} MB", "under 500 MB")


def waiting():
    """The server never answers. When it goes, the calls fail and the study ends."""
    warnings.simplefilter("ignore")
    for arm in (hk.arms.Vote(), hk.arms.Hive()):
        with ThreadPoolExecutor(1) as pool, server(600) as url, watched(1) as samples:
            pool.submit(study, hk.ChatModel("m", base_url=url, retries=0), 256, 256, arm)
            time.sleep(25)
            (began, cpu_before, *_), (ended, cpu_after, threads, memory) = samples[-8], samples[-1]
        idle = (cpu_after - cpu_before) / (ended - began)
        report(
            f"256 rooms of {type(arm).__name__} that only wait",
            f"{idle:.1%} of a core, {threads} threads, {memory:.0f} MB",
            "under 3%, 562 threads and 500 MB",
        )


def bare_openai(url, concurrency):
    import openai

    client = openai.OpenAI(base_url=url, api_key="none")

    def ask(number):
        messages = [{"role": "user", "content": f"Item {number}?"}]
        return client.chat.completions.create(model="m", messages=messages).choices[0].message

    def play(rooms):
        with ThreadPoolExecutor(concurrency) as pool:
            list(pool.map(ask, range(rooms * MEMBERS)))

    return play


def inspect_ai(url, concurrency):
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.model import get_model
    from inspect_ai.scorer import includes
    from inspect_ai.solver import solver

    @solver
    def poll():
        async def solve(state, generate):
            for _ in range(MEMBERS):
                state.output = await get_model().generate(state.input_text)
            return state

        return solve

    def play(rooms):
        samples = [Sample(input=f"Item {n}?", target="A") for n in range(rooms)]
        with tempfile.TemporaryDirectory() as folder:
            (log,) = inspect_ai.eval(
                inspect_ai.Task(samples, solver=poll(), scorer=includes()),
                model=get_model("openai-api/local/m", base_url=url, api_key="none", memoize=False),
                max_connections=concurrency,
                log_dir=folder,
                display="none",
            )
            assert log.status == "success", log.error

    return play


def cpu(rooms=50, concurrency=8):
    with server(0) as url:
        model = hk.ChatModel("m", base_url=url)
        players = [
            lambda rooms: study(model, rooms, concurrency),
            bare_openai(url, concurrency),
            inspect_ai(url, concurrency),
        ]
        ours, bare, inspect = (
            seconds(lambda play=play: play(rooms), repeats=3, clock=time.process_time)
            * (1000 / rooms / MEMBERS)
            for play in players
        )
    measured = f"{ours:.2f} ms, {ours / bare:.2f}x openai's {bare:.2f}; Inspect AI {inspect:.2f}"
    report("CPU for a stored, metered call", measured, "at most 1.5x, and below Inspect AI")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("cpu", "wide", "waiting"):
        {"cpu": cpu, "wide": wide, "waiting": waiting}[name]()
