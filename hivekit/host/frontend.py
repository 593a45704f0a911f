"""Whether a person is there to look and click."""

import os
import sys
from collections.abc import Callable
from typing import Any

make_widget_picker: Callable[[], Any] | None = None
"""Makes the task picker for an open notebook. The views hand it down."""


def forced_headless() -> bool:
    """Whether ``HIVEKIT_HEADLESS=1`` says that nobody is watching."""
    return os.environ.get("HIVEKIT_HEADLESS") == "1"


def in_live_notebook() -> bool:
    """Whether this code runs for a notebook that somebody has open.

    A kernel alone proves nothing, since papermill runs one too, but only a person's front end lets
    a cell ask for input. ``HIVEKIT_HEADLESS`` set to 1 or 0 overrides the guess.
    """
    if os.environ.get("HIVEKIT_HEADLESS") == "0":
        return True
    if forced_headless() or "ipykernel" not in sys.modules:
        return False
    kernel = getattr(sys.modules["IPython"].get_ipython(), "kernel", None)
    # The flag outlives the cell, so widget callbacks and threads get the same answer.
    return bool(getattr(kernel, "_allow_stdin", False))
