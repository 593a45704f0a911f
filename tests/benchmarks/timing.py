"""What the benchmarks share: timing a call, and printing a row of the table."""

import time


def seconds(work, *, repeats=5, clock=time.perf_counter):
    """The quickest of some runs, which is the one least disturbed by the rest of the machine."""
    times = []
    for _ in range(repeats):
        started = clock()
        work()
        times.append(clock() - started)
    return min(times)


def report(what, measured, target=""):
    print(f"| {what} | {measured} | {target} |", flush=True)
