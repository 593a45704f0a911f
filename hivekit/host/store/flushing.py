"""When commits move from the write-ahead log into the store's own file.

A copy of the file must hold every finished run, but a flush waits for the disk three times, which
is longer than a scripted episode takes. So a run that ends is flushed at once only if nothing was
flushed just before. In a burst, the runs share a flush: a moment later, or as soon as this process
opens the file or starts another program, which is how it would make a copy.
"""

import os
import sys
import threading
from pathlib import Path
from typing import Any, Protocol

DELAY_SECONDS = 0.5
_STARTS_A_PROGRAM = frozenset({"subprocess.Popen", "os.system", "os.posix_spawn", "os.exec"})


class Flushable(Protocol):
    @property
    def path(self) -> Path | None: ...

    def flush(self) -> None: ...


class Flusher:
    """The stores whose files lag behind their logs, and a thread that lives while there are any."""

    def __init__(self) -> None:
        self._is_listening = False
        self.reset()

    def reset(self) -> None:
        self._lock = threading.RLock()
        self._lagging: dict[Flushable, bool] = {}
        """For each, whether the file lacks a finished run."""
        self._is_running = False

    def later(self, store: Flushable, *, finished: bool = False) -> None:
        with self._lock:
            self._lagging[store] = finished or self._lagging.get(store, False)
            if finished and not self._is_listening:
                self._is_listening = True
                sys.addaudithook(self._before_a_copy)
            if not self._is_running and threading.main_thread().is_alive():
                threading.Thread(target=self._serve, name="hivekit-flusher", daemon=False).start()
                self._is_running = True

    def done(self, store: Flushable) -> None:
        with self._lock:
            self._lagging.pop(store, None)

    def _serve(self) -> None:
        while True:
            threading.main_thread().join(DELAY_SECONDS)  # An exit cuts the wait short.
            self._flush(only_finished=False)
            with self._lock:
                if not (self._lagging and threading.main_thread().is_alive()):
                    self._is_running = False
                    return

    def _before_a_copy(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            if self._lagging and not isinstance(arguments[0], int):
                self._flush(only_finished=False, named=os.fsdecode(arguments[0]))
        elif event in _STARTS_A_PROGRAM:
            self._flush(only_finished=True)

    def _flush(self, *, only_finished: bool, named: str | None = None) -> None:
        with self._lock:
            lagging = list(self._lagging.items())
        for store, finished in lagging:
            is_meant = named is None or (store.path and named.endswith(store.path.name))
            if is_meant and (finished or not only_finished):
                store.flush()


flusher = Flusher()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=flusher.reset)
