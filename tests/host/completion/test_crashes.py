"""Whatever stops a completion on a store, resuming it leaves the journal of an unbroken run."""

import itertools
import random
import subprocess
import sys
import time
from pathlib import Path

import pytest

import hivekit as hk
from hivekit.host.completion import StoreJournal
from tests.host.completion.fixture import Crash
from tests.host.completion.worker import journal_of, run_one


def unbroken(seed):
    store = hk.Store()
    run_one(store, seed)
    return journal_of(store, seed)


@pytest.mark.parametrize("seed", [pytest.param(s, marks=pytest.mark.slow) for s in (0, 5, 7)] + [4])
def test_a_crash_after_any_append_or_checkpoint_in_the_store(seed, monkeypatch):
    expected, writes_left = unbroken(seed), [0]

    def crashing(write):
        def write_then_crash(*arguments):
            written = write(*arguments)
            writes_left[0] -= 1
            if writes_left[0] == 0:
                raise Crash
            return written

        return write_then_crash

    for name in ("task", "commit", "note", "checkpoint", "released"):
        monkeypatch.setattr(StoreJournal, name, crashing(getattr(StoreJournal, name)))
    for writes in itertools.count(1):
        store, writes_left[0] = hk.Store(), writes
        try:
            run_one(store, seed)
        except Crash:
            run_one(store, seed)
            assert journal_of(store, seed) == expected
        else:
            break
    assert writes > 5


@pytest.mark.slow
def test_a_worker_that_is_killed_again_and_again(tmp_path):
    episodes, kills, draw = 30, 0, random.Random(1)
    command = [sys.executable, "-m", "tests.host.completion.worker", tmp_path / "runs.db"]
    root = Path(__file__).parents[3]
    while True:
        with subprocess.Popen(
            [*command, str(episodes)], stdout=subprocess.PIPE, cwd=root
        ) as worker:
            waves = [worker.stdout.readline() for _ in range(draw.randint(1, 10))]
            if not waves[-1]:
                assert worker.wait() == 0
                break
            time.sleep(draw.uniform(0, 0.005))
            worker.kill()
            kills += 1
    assert kills >= 10
    print(f"{kills} kills over {episodes} episodes")
    with hk.Store(tmp_path / "runs.db") as store:
        for seed in range(episodes):
            assert journal_of(store, seed) == unbroken(seed)
