"""Holding a user's own code to the limits of the study or run that calls it.

To call a model it may start an episode, which has a meter of its own, or a thread, which starts
with no context.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache, partial, wraps
from typing import Any

from hivekit.host.spending.charges import Sponsor, current_charge, current_sponsor

Start = Callable[[threading.Thread], None]

_Thread: Any = threading.Thread
_unwrapped: dict[Start, Start] = {}
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def needs_sponsor() -> bool:
    """Whether a limit is in force that a thread started from here would escape."""
    charge = current_charge.get()
    return charge is not None and charge.is_capped and current_sponsor.get() is None


@contextmanager
def sponsoring() -> Iterator[None]:
    """Let the current charge pay for every call in this block, and raise any limit met."""
    sponsor = Sponsor(current_charge.get())
    token = current_sponsor.set(sponsor)  # This runs for every room, and `setting` costs more.
    try:
        with _lock:
            if not Sponsor.active:
                _Thread.start = _passing_context(_Thread.start)
            Sponsor.active.add(sponsor)
        yield
    finally:
        current_sponsor.reset(token)
        with _lock:
            Sponsor.active.discard(sponsor)
            if not Sponsor.active:
                _Thread.start = _unwrapped.get(_Thread.start, _Thread.start)
    # An episode makes an outcome of a limit, on which the code may have gone on to decide.
    if sponsor.limit is not None:
        raise sponsor.limit


@cache
def _passing_context(start: Start) -> Start:
    """``Thread.start`` while a sponsor is active: a thread that its code starts shares its context.

    A thread keeps no trace of who started it, so before Python 3.14 there is no other way.
    """

    @wraps(start)
    def start_in_context(thread: Any) -> None:
        if current_sponsor.get() is not None and not thread.name.startswith("hivekit"):
            thread.run = partial(copy_context().run, thread.run)
        start(thread)

    _unwrapped[start_in_context] = start
    return start_in_context
