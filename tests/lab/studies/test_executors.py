import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pandas as pd
import pytest

import hivekit as hk
from hivekit.host.progress import watching
from hivekit.lab.arms import Hive, Sequential, Vote
from hivekit.lab.studies.results import IncompleteWarning
from tests.support.recorded import drawn

GRID = {"quorum.threshold": [2, 3, 4], "blind_round": [True, False]}


def assert_same(spread, here):
    assert spread.complete
    pd.testing.assert_frame_equal(spread.to_frame(), here.to_frame())
    pd.testing.assert_frame_equal(spread.summary(), here.summary())


def test_threads_give_the_same_rows():
    rooms, arms = drawn(600), {"vote": Vote(), "own": lambda room: room.ask("m1").favourite}
    with ThreadPoolExecutor(3) as pool:
        assert_same(hk.compare(rooms, arms, executor=pool), hk.compare(rooms, arms))


@pytest.mark.slow
def test_processes_give_the_same_rows_and_a_broken_pool_keeps_finished_cells():
    rooms = hk.simulate(120_000)
    before = set(multiprocessing.active_children())
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        arms = [Hive(), Sequential()]
        assert_same(hk.compare(rooms, arms, executor=pool), hk.compare(rooms, arms))
        workers = set(multiprocessing.active_children()) - before

        def kill_a_worker(progress):
            if progress.partial().arms:
                next(iter(workers)).kill()

        grid = {"confidence": [0.5 + step / 500 for step in range(200)]}
        with watching(kill_a_worker), pytest.warns(IncompleteWarning, match="BrokenProcessPool"):
            results = hk.sweep(rooms, Sequential(), grid, executor=pool)
    assert 0 < len(results.summary()) < 200


@pytest.mark.slow
def test_a_dask_cluster_that_loses_a_worker_gives_the_same_rows():
    from distributed import Client, LocalCluster

    rooms, killed = hk.simulate(150_000), []
    grid = GRID | {"turn_budget": [10, 15]}
    options = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs=options,
        ) as cluster,
        Client(cluster) as client,
    ):

        def kill_a_busy_worker(progress):
            busy = {worker for worker, tasks in client.processing().items() if tasks}
            for nanny in cluster.workers.values():
                if not killed and nanny.worker_address in busy:
                    killed.append(nanny.worker_address)
                    [child] = [c for c in multiprocessing.active_children() if c.pid == nanny.pid]
                    child.kill()

        with watching(kill_a_busy_worker):
            spread = hk.sweep(rooms, Hive(), grid, executor=client)
        assert killed
        assert killed[0] not in client.nthreads()
    assert_same(spread, hk.sweep(rooms, Hive(), grid))


@pytest.mark.slow
@pytest.mark.parametrize("trouble", ["KilledWorker", "closed"])
def test_a_dask_cluster_that_fails_leaves_the_finished_cells(trouble):
    import dask
    from distributed import Client, LocalCluster

    class Fatal(hk.arms.Arm):
        step: int = 0

        def decide(self, room):
            if self.step == 2:
                time.sleep(3)
                os._exit(1) if trouble == "KilledWorker" else None
            return room.options[0]

    local = {"host": "127.0.0.1", "dashboard_address": None}
    options = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(
            n_workers=1, threads_per_worker=3, scheduler_kwargs=options, **local
        ) as cluster,
        Client(cluster) as client,
    ):

        def close_after_two(progress):
            if trouble == "closed" and progress.done == 2:
                client.close()

        with watching(close_after_two), pytest.warns(IncompleteWarning, match=trouble):
            swept = hk.sweep(hk.simulate(1), Fatal(), {"step": [0, 1, 2]}, executor=client)
    assert list(swept.arms) == ["step=0", "step=1"]
