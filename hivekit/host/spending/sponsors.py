"""Counting the model calls of a user's own code in the study or run that calls it.

To call a model it may start an episode, which has a meter of its own, or use a thread, which does
not share its context.
"""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import Context, copy_context
from functools import cache, partial, wraps
from typing import Any

from hivekit.host.spending.charges import Sponsor, current_charge, current_sponsor, thread_sponsor

Method = Callable[..., Any]

_Thread: Any = threading.Thread
_Pool: Any = ThreadPoolExecutor
_unwrapped: dict[Method, Method] = {}
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


@contextmanager
def sponsoring(*, strict: bool = True) -> Iterator[None]:
    """Let the current charge pay for the calls in this block, and raise any limit met."""
    sponsor = Sponsor(current_charge.get(), strict)
    token = current_sponsor.set(sponsor)  # This runs for every room, and `setting` costs more.
    try:
        with _lock:
            if not Sponsor.active:
                _Thread.start, _Pool.submit = _starting(_Thread.start), _submitting(_Pool.submit)
            Sponsor.active.add(sponsor)
        yield
    except Exception:
        if sponsor.limit is None:
            raise
    finally:
        current_sponsor.reset(token)
        with _lock:
            Sponsor.active.discard(sponsor)
            if not Sponsor.active:
                _Thread.start = _unwrapped.get(_Thread.start, _Thread.start)
                _Pool.submit = _unwrapped.get(_Pool.submit, _Pool.submit)
    # A thread, an episode or an `except` may have hidden the limit from code that then went on.
    if sponsor.limit is not None:
        raise sponsor.limit


@cache
def _starting(start: Method) -> Method:
    """``Thread.start`` while a sponsor is active: a thread that its code starts shares its context.

    A thread keeps no trace of who started it, so before Python 3.14 there is no other way.
    """

    @wraps(start)
    def start_in_context(thread: Any) -> None:
        if (sponsor := current_sponsor.get()) and not thread.name.startswith("hivekit"):
            context = copy_context()
            context.run(thread_sponsor.set, sponsor)
            thread.run = partial(context.run, thread.run)
        start(thread)

    _unwrapped[start_in_context] = start
    return start_in_context


@cache
def _submitting(submit: Method) -> Method:
    """A pool's threads serve many turns, so the context goes with each piece of work instead."""

    @wraps(submit)
    def submit_in_context(pool: Any, work: Method, /, *args: Any, **keywords: Any) -> Any:
        if current_sponsor.get() is None:
            return submit(pool, work, *args, **keywords)
        return Context().run(submit, pool, copy_context().run, work, *args, **keywords)

    _unwrapped[submit_in_context] = submit
    return submit_in_context
