"""Progress for whoever is watching: a background task's board, or else a bar."""

import time
from collections.abc import Callable
from typing import Any, Self

from hivekit.host.frontend import forced_headless, in_live_notebook
from hivekit.host.progress import is_watched, report_progress

QUIET_SECONDS = 2.0
"""Work that ends sooner than this shows no bar."""


class ProgressBar:
    """Counts finished work. Advancing it may raise :class:`Aborted`."""

    def __init__(
        self, total: int, unit: str, *, show: bool, partial: Callable[[], object] | None = None
    ) -> None:
        self._total, self._unit, self._partial = total, unit, partial
        self._done = 0
        self._show = show and not is_watched() and not forced_headless()
        self._started = time.monotonic()
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def advance(self, amount: int, message: str) -> None:
        self._done += amount
        if self._bar is not None:
            self._bar.update(amount)
        elif time.monotonic() - self._started > QUIET_SECONDS:
            self.show()
        report_progress(message, self._done, self._total, self._partial)

    def show(self) -> None:
        """Open the bar now, if one is wanted. On a server, the first room may take minutes."""
        if self._show and self._bar is None:
            from tqdm import auto, std

            # A widget that papermill saves would say "Loading widget..." for ever.
            is_live = in_live_notebook()
            tqdm = auto.tqdm if is_live else std.tqdm
            self._bar = tqdm(
                total=self._total,
                initial=self._done,
                unit=f" {self._unit}",
                unit_scale=self._total >= 10_000,
                leave=False,
                disable=False if is_live else None,  # None: in a terminal, but not in a log file.
            )
