"""Start-up times, and what `hivekit run` adds to papermill."""

import subprocess
import sys
import tempfile
from pathlib import Path

from hivekit.host.files import shipped
from tests.benchmarks.timing import report, seconds


def command_seconds(*arguments, repeats, cwd=None):
    command = [sys.executable, *map(str, arguments)]
    return seconds(
        lambda: subprocess.run(command, cwd=cwd, check=True, capture_output=True), repeats=repeats
    )


def start_up():
    pandas = command_seconds("-c", "import pandas", repeats=7)
    commands = {
        "import hivekit": ["-c", "import hivekit"],
        "hivekit --help": ["-m", "hivekit", "--help"],
    }
    for name, arguments in commands.items():
        took = command_seconds(*arguments, repeats=7)
        measured = f"{1000 * took:.0f} ms: {took / pandas:.2f}x `import pandas`"
        report(f"`{name}`", measured, "at most 1.5x")


def against_papermill():
    notebook = shipped("notebooks") / "tune_quorum.ipynb"
    with tempfile.TemporaryDirectory() as out:
        bare = ["-m", "papermill", notebook, Path(out) / "bare.ipynb", "--no-progress-bar"]
        ours = ["-m", "hivekit", "run", notebook, "--out", out, "--no-report"]
        theirs, took = (command_seconds(*c, repeats=3, cwd=notebook.parent) for c in (bare, ours))
    measured = f"{took:.1f} s: {took / theirs:.2f}x bare papermill"
    report("`hivekit run` on `tune_quorum`, with no HTML export", measured, "at most 1.5x")


if __name__ == "__main__":
    start_up()
    against_papermill()
