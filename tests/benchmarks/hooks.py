"""What the hook interface costs an episode that has none, and how fast the helpers import."""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

from tests.benchmarks.timing import report, seconds
from tests.support.plugins import Driver, hook_package, room

ROUNDS = 30
EPISODES = 20


class NoEvents:
    """Stands for the whole interface, to give the time of an episode without it."""

    cancelled = False
    listeners = ()

    def __init__(self, *arguments, **options):
        self.hooks = self

    def lifecycle(self, *arguments, **options):
        return self

    def emit(self, *arguments, **options):
        return ()

    stop = emit
    guard = nullcontext


def episodes(hooks=None):
    for _ in range(EPISODES):
        room(hooks).run()


def episodes_without_the_interface():
    with patch("hivekit.host.runs.Events", NoEvents):
        episodes()


def python(code):
    subprocess.run([sys.executable, "-c", code], check=True)


def medians(*works, clock=time.process_time):
    """Each in turn, so that a busy spell slows them all alike."""
    times = [[seconds(work, repeats=1, clock=clock) for work in works] for _ in range(ROUNDS + 1)][
        1:
    ]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def main():
    bare, unhooked, hooked = medians(
        episodes_without_the_interface, episodes, lambda: episodes(lambda event: None)
    )
    report("Episode with no hooks, against no hook interface", f"{unhooked / bare:.2f}x", "1x")
    report("Episode with one Python function, against no hooks", f"{hooked / unhooked:.2f}x")

    with tempfile.TemporaryDirectory() as folder, patch.dict("os.environ", HIVEKIT_HOME=folder):
        driver = Driver(hook_package(Path(folder), "after_tool", "import hivekit.hooks"))
        start, helpers, hook = medians(
            lambda: python("import json"),
            lambda: python("import json, hivekit.hooks"),
            driver.tool,
            clock=time.perf_counter,
        )
    report("Starting Python and importing json", f"{1000 * start:.0f} ms")
    report("Importing hivekit.hooks as well", f"{1000 * (helpers - start):+.0f} ms")
    report("One Python plugin hook, from event to result", f"{1000 * hook:.0f} ms")


if __name__ == "__main__":
    main()
