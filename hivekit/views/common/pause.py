"""Keeping a click from landing on a button that has only just come under the pointer."""

import threading
from collections.abc import Callable

_SECONDS = 0.8
"""Longer than any double click."""


class Pause:
    """A short spell in which buttons that act for good are off. ``redraw`` switches them."""

    def __init__(self, redraw: Callable[[], object], *, live: bool) -> None:
        self._redraw = redraw
        self._live = live
        self._timer: threading.Timer | None = None

    @property
    def is_on(self) -> bool:
        return self._timer is not None

    def begin(self) -> None:
        """Call it before the page changes. Where nobody is watching, there is no pointer."""
        if not self._live:
            return
        self.cancel()
        self._timer = timer = threading.Timer(_SECONDS, self._end)
        timer.daemon = True
        timer.start()
        self._redraw()

    def cancel(self) -> None:
        timer, self._timer = self._timer, None
        if timer:
            timer.cancel()

    def _end(self) -> None:
        if self._timer is threading.current_thread():
            self._timer = None
            self._redraw()
