"""How long work says how far it is, and learns that it should stop.

Work calls :func:`report_progress` wherever it could be resumed from. It need not know whether it
runs in the foreground or as a background task.
"""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass

from hivekit.core.errors import HivekitError
from hivekit.host.context import setting


class Aborted(HivekitError):
    """The work was told to stop. What it had finished is kept."""


class Stopped(BaseException):
    """The work was told to stop, between two reports. A user's ``except Exception`` misses it."""


@dataclass(frozen=True)
class Progress:
    """One report from running work."""

    message: str
    done: int | None = None
    total: int | None = None
    partial: Callable[[], object] | None = None
    """Builds the result so far. It is called only on request, and from another thread."""


_watcher: ContextVar[Callable[[Progress], None] | None] = ContextVar("watcher", default=None)
_last_attempt: ContextVar[Callable[[], object] | None] = ContextVar("last_attempt", default=None)
_order: ContextVar["StopOrder | None"] = ContextVar("stop_order", default=None)


def report_progress(
    message: str,
    done: int | None = None,
    total: int | None = None,
    partial: Callable[[], object] | None = None,
) -> None:
    """Tell the watcher, if there is one. It may answer by raising :class:`Aborted`.

    >>> report_progress("Reading files", done=3, total=10)
    """
    if watcher := _watcher.get():
        watcher(Progress(message, done, total, partial))


def is_watched() -> bool:
    """Whether progress is shown elsewhere, so that the work needs no bar of its own."""
    return _watcher.get() is not None


def watching(watcher: Callable[[Progress], None]) -> AbstractContextManager[object]:
    """Send the reports of the work done inside this block to ``watcher``."""
    return setting(_watcher, watcher)


def resuming(partial: Callable[[], object] | None) -> AbstractContextManager[object]:
    """Offer the work inside this block the partial result of its last attempt."""
    return setting(_last_attempt, partial)


def last_attempt() -> object:
    """What this work had finished when it was stopped, or None if it is not being resumed."""
    partial = _last_attempt.get()
    return partial() if partial else None


class StopOrder:
    """Winds work down once ``signal`` is set: what is under way may end, and nothing new begins.

    ``quiet`` is set whenever no part of the work is under way.
    """

    def __init__(self) -> None:
        self.signal, self.quiet = threading.Event(), threading.Event()
        self.quiet.set()
        self._parts = 0
        self._lock = threading.Lock()

    def obeyed(self) -> AbstractContextManager[object]:
        """Put the work done inside this block under this order."""
        return setting(_order, self)

    def count(self, parts: int) -> None:
        """This many parts of the work have begun or, if negative, ended."""
        with self._lock:
            self._parts += parts
            (self.quiet.clear if self._parts else self.quiet.set)()


def check_not_stopped() -> None:
    """Call it before anything that costs. It raises :class:`Stopped` once told to stop."""
    if (order := _order.get()) and order.signal.is_set():
        raise Stopped


def under_way() -> Callable[..., None]:
    """Count a part that may outlive its caller, until the function that this gives is called."""
    if (order := _order.get()) is None:
        return lambda *_: None
    order.count(+1)
    return lambda *_: order.count(-1)
