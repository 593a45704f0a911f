"""What the hook interface costs an episode that has none, and how fast the helpers import."""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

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


def seconds(work, clock=time.process_time):
    start = clock()
    work()
    return clock() - start


def episodes(hooks=None):
    for _ in range(EPISODES):
        room(hooks).run()


def episodes_without_the_interface():
    with patch("hivekit.host.episode.episode.Events", NoEvents):
        episodes()


def python(code):
    subprocess.run([sys.executable, "-c", code], check=True)


def medians(*works, clock=time.process_time):
    """Each in turn, so that a busy spell slows them all alike."""
    times = [[seconds(work, clock) for work in works] for _ in range(ROUNDS + 1)][1:]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def main():
    bare, unhooked, hooked = medians(
        episodes_without_the_interface, episodes, lambda: episodes(lambda event: None)
    )
    print(f"| Episode with no hooks, against no hook interface | {unhooked / bare:.2f}x | 1x |")
    print(f"| Episode with one Python function, against no hooks | {hooked / unhooked:.2f}x | |")

    with tempfile.TemporaryDirectory() as folder, patch.dict("os.environ", HIVEKIT_HOME=folder):
        driver = Driver(hook_package(Path(folder), "after_tool", "import hivekit.hooks"))
        start, helpers, hook = medians(
            lambda: python("import json"),
            lambda: python("import json, hivekit.hooks"),
            driver.tool,
            clock=time.perf_counter,
        )
    print(
        f"| Importing hivekit.hooks | {1000 * (helpers - start):.0f} ms, "
        f"after {1000 * start:.0f} ms to start Python and json | |"
    )
    print(f"| One Python plugin hook, from event to result | {1000 * hook:.0f} ms | |")


if __name__ == "__main__":
    main()
