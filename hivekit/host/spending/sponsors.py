"""Holding a user's own code to the limits of the study that runs it, however it calls a model.

It may start an episode, which has a meter of its own, or a thread, which starts with no context.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache, partial, wraps

from hivekit.host.spending.charges import Sponsor, current_charge, current_sponsor, setting


@contextmanager
def sponsoring() -> Iterator[None]:
    """Let the current charge pay for every call in this block, and raise any limit met."""
    _pass_context_to_threads()
    sponsor = Sponsor(current_charge.get())
    Sponsor.active.add(sponsor)
    try:
        with setting(current_sponsor, sponsor):
            yield
    finally:
        Sponsor.active.discard(sponsor)
    # An episode makes an outcome of a limit, on which the code may have gone on to decide.
    if sponsor.limit is not None:
        raise sponsor.limit


@cache
def _pass_context_to_threads() -> None:
    """Before 3.14 Python has no way to do this but to wrap ``start``, as tracing libraries do."""
    start = threading.Thread.start

    @wraps(start)
    def start_in_context(thread: threading.Thread) -> None:
        if current_sponsor.get() is not None and not thread.name.startswith("hivekit"):
            thread.run = partial(copy_context().run, thread.run)  # type: ignore[method-assign]
        start(thread)

    threading.Thread.start = start_in_context  # type: ignore[method-assign, assignment]
