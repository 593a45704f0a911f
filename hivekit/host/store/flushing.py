"""When commits move from the write-ahead log into the store's own file.

A copy of the file must hold every finished run, but a flush waits for the disk three times, which
is longer than a scripted episode takes. So a run that ends is flushed at once only if nothing was
flushed just before. In a burst, the runs share a flush: a moment later, or as soon as this process
opens the file or starts another program, which is how it would make a copy.
"""

import math
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any, NamedTuple, Protocol

_DELAY_SECONDS = 0.5
_BURST_SECONDS = 1.0
_STARTS_A_PROGRAM = frozenset({"subprocess.Popen", "os.system", "os.posix_spawn", "os.exec"})


class Writer(Protocol):
    def checkpoint(self) -> bool:
        """Copy the whole log into the file. False if that must be tried again."""


class _Lag(NamedTuple):
    writer: Writer
    has_finished_work: bool


class Flusher:
    """The files that lag behind their logs, and a thread that lives while there are any."""

    def __init__(self) -> None:
        self._is_listening = False
        self.reset()

    def reset(self) -> None:
        self._lock = threading.RLock()
        self._lags: dict[Path, _Lag] = {}
        self._flushed_at: dict[Path, float] = {}
        self._is_running = False

    def note_write(self, path: Path, writer: Writer) -> None:
        with self._lock:
            lag = self._lags.get(path)
            self._lags[path] = _Lag(writer, lag is not None and lag.has_finished_work)
            if not self._is_running and threading.main_thread().is_alive():
                threading.Thread(target=self._serve, name="hivekit-flusher", daemon=False).start()
                self._is_running = True

    def note_finish(self, path: Path, writer: Writer) -> None:
        since = time.monotonic() - self._flushed_at.get(path, -math.inf)
        if since > _BURST_SECONDS or not threading.main_thread().is_alive():
            self.flush(path, writer)
        with self._lock:
            if lag := self._lags.get(path):
                self._lags[path] = _Lag(lag.writer, True)
                if not self._is_listening:
                    self._is_listening = True
                    sys.addaudithook(self._before_a_copy)

    def flush(self, path: Path, writer: Writer) -> None:
        if lag := self._lags.get(path):
            self._flushed_at[path] = time.monotonic()
            if writer.checkpoint():
                with self._lock:
                    if self._lags.get(path) is lag:  # Otherwise there was a write meanwhile.
                        del self._lags[path]

    def _serve(self) -> None:
        main = threading.main_thread()
        while True:
            main.join(_DELAY_SECONDS)  # An exit cuts the wait short.
            is_exiting = not main.is_alive()
            for path, lag in self._lags.copy().items():
                self.flush(path, lag.writer)
            with self._lock:
                if is_exiting or not self._lags:
                    self._is_running = False
                    return

    def _before_a_copy(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            if self._lags and not isinstance(arguments[0], int):
                name = os.fsdecode(arguments[0])
                for path, lag in self._lags.copy().items():
                    if name.endswith(path.name) and Path(os.path.realpath(name)) == path:
                        self.flush(path, lag.writer)
        elif event in _STARTS_A_PROGRAM:
            for path, lag in self._lags.copy().items():
                if lag.has_finished_work:
                    self.flush(path, lag.writer)


flusher = Flusher()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=flusher.reset)
