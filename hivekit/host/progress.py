"""How long work says how far it is, and learns that it should stop.

Work calls :func:`report_progress` wherever it could be resumed from. It need not know whether it
runs in the foreground or as a background task.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from hivekit.core.errors import HivekitError


class Aborted(HivekitError):
    """The work was told to stop. What it had finished is kept."""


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


@contextmanager
def watching(watcher: Callable[[Progress], None]) -> Iterator[None]:
    """Send the reports of the work done inside this block to ``watcher``."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


@contextmanager
def resuming(partial: Callable[[], object] | None) -> Iterator[None]:
    """Offer the work inside this block the partial result of its last attempt."""
    token = _last_attempt.set(partial)
    try:
        yield
    finally:
        _last_attempt.reset(token)


def last_attempt() -> object:
    """What this work had finished when it was stopped, or None if it is not being resumed."""
    partial = _last_attempt.get()
    return partial() if partial else None
