"""Layout and small controls for widget views."""

import math
from collections.abc import Callable
from typing import Any

import ipywidgets as widgets

from hivekit.views.common import html
from hivekit.views.common.widget import View

WHOLE_LABEL = {"description_width": "initial"}
"""A control's ``style`` that keeps its label from being cut."""


def row(*children: widgets.Widget) -> widgets.HBox:
    """Controls on one line, which wraps."""
    return widgets.HBox(children).add_class("hk-row")


def pane(*children: widgets.Widget, width: int = 320, grow: int = 1) -> widgets.VBox:
    """A column for :func:`panes`, which wraps when it cannot have ``width`` pixels."""
    return widgets.VBox(children, layout={"flex": f"{grow} 1 {width}px", "min_width": "0"})


def panes(*children: widgets.Widget) -> widgets.HBox:
    return widgets.HBox(children).add_class("hk-panes")


def dropdown(label: str, options: Any, **settings: Any) -> widgets.Dropdown:
    """A menu as wide as it needs to be."""
    layout = {"width": "auto", "max_width": "100%"}
    return widgets.Dropdown(
        description=label, options=options, style=WHOLE_LABEL, layout=layout, **settings
    )


def extend(slider: widgets.IntSlider, last: int) -> None:
    """Move a slider's end to ``last``. One that stood at the end stays there."""
    was_at_the_end = slider.value == slider.max
    slider.max = last  # In one message with the value, the browser might clamp that to the old end.
    if was_at_the_end:
        slider.value = last


class Pager(widgets.HBox):  # type: ignore[misc]
    """Previous and next buttons over a long list. It hides itself when one page holds it all."""

    def __init__(self, view: View, redraw: Callable[[], object], size: int = 25) -> None:
        self.size, self.total, self.page = size, 0, 0
        self._redraw = redraw
        self._previous = view.button("Previous page", lambda: self._turn(-1))
        self._next = view.button("Next page", lambda: self._turn(+1))
        self._where = widgets.HTML()
        super().__init__([self._previous, self._next, self._where])
        self.add_class("hk-row")

    def window(self, total: int, *, showing: int | None = None) -> slice:
        """Which of ``total`` items to draw: this page, or the one with item ``showing``."""
        last_page = max(math.ceil(total / self.size) - 1, 0)
        wanted = self.page if showing is None else showing // self.size
        self.total, self.page = total, min(max(wanted, 0), last_page)
        start, stop = self.page * self.size, min((self.page + 1) * self.size, total)
        self._previous.disabled, self._next.disabled = self.page == 0, self.page == last_page
        self._where.value = html.muted(f"{start + 1:,} to {stop:,} of {total:,}")
        self.layout.display = "flex" if last_page else "none"
        return slice(start, stop)

    def _turn(self, pages: int) -> None:
        self.page += pages
        self._redraw()
