"""The readable and compiled engines, against each other and against LangGraph.

Run it as ``python -m tests.benchmarks.engines``. It needs the ``benchmark`` dependency group, and
a POSIX system for the memory figure.
"""

import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import hivekit as hk
from tests.benchmarks.ring import langgraph_player
from tests.benchmarks.timing import report, seconds
from tests.support.reference import variant


def cpu_seconds(work):
    return seconds(work, repeats=3, clock=time.process_time)


def hive_plus_seconds(count, engine):
    """Making the rooms and summarising the results are timed too."""

    def work():
        hk.compare(hk.simulate(count), [variant()], engine=engine, progress=False).summary()

    return cpu_seconds(work)


def langgraph_rate(episodes=300):
    play = langgraph_player()
    return episodes / cpu_seconds(lambda: [play(number) for number in range(episodes)])


def sweep_peak_bytes():
    import resource

    grid = {
        "quorum.threshold": [1, 2, 3, 4, 5],
        "turn_budget": [6, 8, 10, 12, 15],
        "blind_round": [True, False],
        "round_width": [1, 5],
    }
    summary = hk.sweep(hk.simulate(1_000_000), variant(), grid, progress=False).summary()
    assert len(summary) == 100
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def in_a_fresh_process(work):
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(work).result()


def sharer(**rooms):
    arms = {"sharer": hk.arms.Hive(participant="sharer")}
    return hk.compare(hk.simulate(5000, **rooms), arms, progress=False).summary().loc["sharer"]


def main():
    peak = in_a_fresh_process(sweep_peak_bytes)
    os.environ |= {"NUMBA_NUM_THREADS": "1", "LANGSMITH_TRACING": "false"}
    readable = 2000 / hive_plus_seconds(2000, "readable")
    few, many = (hive_plus_seconds(count, "compiled") for count in (100_000, 1_000_000))
    compiled, peer = 100_000 / few, langgraph_rate()
    report(
        "hive+ through `hk.compare`, warm, one core: compiled against readable",
        f"{compiled / readable:,.0f}x ({compiled:,.0f} against {readable:,.0f} episodes/s)",
        "at least 300x",
    )
    report(
        "Readable hive+ against LangGraph's 5-agent, 7-turn episode, no checkpointer",
        f"{readable / peer:.1f}x ({readable:,.0f} against {peer:,.0f} episodes/s)",
        "at least 4x",
    )
    report("1,000,000 rooms against 100,000", f"{many / few:.1f}x the time", "at most 12x")
    report(
        "100 policies on 1,000,000 simulated rooms", f"{peak / 1e6:,.0f} MB at peak", "under 1 GB"
    )
    plain = sharer()
    report(
        "`Hive` with `Sharer`, 5,000 default rooms",
        f"{plain.accuracy:.1%} correct in {plain.calls:.1f} calls",
        "at least 90% in at most 10",
    )
    small, large = (sharer(shape="hidden", members=size).accuracy for size in (5, 32))
    report(
        "The same on hidden profiles of 5 and 32 members",
        f"{small:.1%} and {large:.1%}",
        "at least 88% and 80%",
    )


if __name__ == "__main__":
    main()
