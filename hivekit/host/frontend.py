"""Whether a person is there to look and click."""

import os
import sys
from collections.abc import Callable
from typing import Any

make_widget_picker: Callable[[], Any] | None = None
"""Makes the task picker for an open notebook. The views hand it down."""
_was_live = False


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
    global _was_live
    kernel = getattr(sys.modules["IPython"].get_ipython(), "kernel", None)
    request = kernel.get_parent("shell") if kernel else {}
    kind = request.get("header", {}).get("msg_type")
    if kind == "execute_request":
        _was_live = bool(request["content"].get("allow_stdin"))
    # Only a front end sends a widget's events. Any other request tells nothing new.
    return kind == "comm_msg" or _was_live
