"""Appends numbered records, and acknowledges each on standard output.

Arguments: the file, a task id, a count, and perhaps a step of rotation at which to kill itself.
"""

import os
import shutil
import signal
import sys
from pathlib import Path

from hivekit.host.tasks import HistoryStore

STEPS = {"touch": Path, "copyfileobj": shutil, "replace": Path, "unlink": Path}

if __name__ == "__main__":
    path, task_id, count, *fatal = sys.argv[1:]
    history = HistoryStore(path, max_bytes=50_000)
    for number in range(int(count)):
        history.append({"type": "progress", "task_id": task_id, "ts": number, "message": "x" * 80})
        print(number, flush=True)
        for step in fatal:
            setattr(STEPS[step], step, lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL))
