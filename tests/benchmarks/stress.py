"""Time, memory and disk at the usual size of a job, and at ten times that.

Run it as ``python -m tests.benchmarks.stress [WORD]``, where a word picks the rows that contain it.
Each measurement has a forked process of its own, so it needs Linux.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import hivekit as hk
from tests.benchmarks.stored_episodes import hivekit_player
from tests.benchmarks.timing import report

ARMS = {"vote": hk.arms.Vote(), "hive": hk.arms.Hive()}


def rooms(size, path):
    hk.compare(hk.simulate(size), ARMS, progress=False).summary()


def simulated_members(size, path):
    hk.compare(hk.simulate(20_000, members=size), ARMS, progress=False).summary()


def episodes(size, path):
    with hk.Store(path) as store:
        play = hivekit_player(store)
        for number in range(size):
            play(str(number))
        assert set(hk.replay(store, {"turn_budget": 20}).topic) == {"a"}


def seats(size, path):
    def seat(turn):
        return f"!commit #{turn.carried}" if turn.carried else "!propose #oak It suits the soil."

    with hk.Store(path) as store:
        episode = hk.Episode("Which?", {f"seat{n}": seat for n in range(size)}, store=store)
        assert episode.run().topic == "oak"
        assert episode.replay().turns == size + 1


def rows(size, path):
    def model(messages):
        return f"!evidence #oak The soil of plot {len(messages)} is deep, damp and a little acid."

    with hk.Store(path) as store:
        members = dict.fromkeys("abcde", hk.ChatSeat(model))
        episode = hk.Episode("Which?", members, policy={"turn_budget": size}, store=store)
        episode.run()
        assert episode.replay().turns == size


def live_tasks(size, path):
    tasks = [{"question": f"Is {n} even?", "options": "yes|no", "gold": "yes"} for n in range(size)]
    with hk.Store(path) as store:
        live = hk.live_rooms(tasks, [hk.ScriptedModel("Answer: A")] * 3, store=store)
        assert hk.compare(live, {"vote": ARMS["vote"]}, progress=False).accuracy("vote").value == 1


def background_tasks(size, path):
    tasks = hk.tasks.configure(history=path.with_suffix(".jsonl"))
    for number in range(size):
        assert tasks.run(lambda number=number: number, mode="background").wait() == number


JOBS = [
    ("Simulated rooms, Vote and Hive", rooms, 50_000, "10x"),
    (
        "Members of 20,000 simulated rooms, Vote and Hive",
        simulated_members,
        5,
        "up to 100x in time",
    ),
    ("Episodes in a store, run and replayed", episodes, 300, "10x"),
    ("Seats of an episode, run and replayed", seats, 100, "up to 100x in time, 10x on disk"),
    ("Rows of an episode, run and replayed", rows, 100, "up to 100x in time, 10x on disk"),
    ("Live tasks, 3 scripted models", live_tasks, 200, "10x"),
    ("Background tasks, with their history", background_tasks, 200, "10x"),
]


def measure(job, size):
    """CPU seconds, the rise in peak memory, and the store's size, both in megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "runs.db")
        job(3, Path(folder, "warm.db"))
        peak, started = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
        job(size, path)
        seconds = time.process_time() - started
        rise = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak
        return seconds, rise / 1e3, path.stat().st_size / 1e6 if path.exists() else 0


def in_a_child(job, size):
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("fork")) as pool:
        return pool.submit(measure, job, size).result()


def main(word=""):
    rooms(3, None)  # Compiles the episode once, for every child.
    for what, job, usual, need in JOBS:
        if word.lower() not in what.lower():
            continue
        small, large = in_a_child(job, usual), in_a_child(job, 10 * usual)
        cpu, memory, disk = zip(small, large, strict=True)
        measured = f"{cpu[0]:.2f} s to {cpu[1]:.2f} s of CPU ({cpu[1] / cpu[0]:.0f}x)"
        measured += f"; memory +{memory[0]:.0f} to +{memory[1]:.0f} MB"
        if disk[0]:
            measured += f"; store {disk[0]:.1f} to {disk[1]:.1f} MB ({disk[1] / disk[0]:.0f}x)"
        report(f"{what}: {usual:,} to {10 * usual:,}", measured, f"the job needs {need}")


if __name__ == "__main__":
    main(*sys.argv[1:])
