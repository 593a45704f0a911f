"""A slider and a box for one number, which change it only when a person does."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import ipywidgets as widgets

from hivekit.core.errors import InputError
from hivekit.views.common.widget import View

_FEWEST_STOPS = 30


class NumberSlider(widgets.HBox, widgets.ValueWidget):  # type: ignore[misc]
    """The box shows ``value`` exactly and takes any number. The slider stands at the nearest stop.

    A browser's slider snaps to its steps and writes that back, so this one holds only a place among
    the ``stops``. ``labels`` gives words for some of them, and must for a stop of None. ``look``
    goes to the slider.

    >>> NumberSlider(view, 0.564, stops_between(0.0, 1.0), description="margin")
    """

    value: Any

    def __init__(
        self,
        view: View,
        value: float | None,
        stops: Iterable[Any],
        *,
        labels: Mapping[Any, str] | None = None,
        **look: Any,
    ) -> None:
        self._view, self.stops, self._labels = view, list(stops), labels or {}
        self.slider = widgets.IntSlider(max=len(self.stops) - 1, readout=False, **look)
        self.box = widgets.Text(continuous_update=False)
        super().__init__([self.slider, self.box], value=value)
        self.add_class("hk-slider")
        self._show(value)
        self.observe(lambda change: self._show(change.new), names="value")
        view.on_change(self.slider, self._slid)
        view.on_change(self.box, self._typed)

    def write(self, value: Any) -> str:
        """A value as the box shows it."""
        return self._labels.get(value) or f"{value:.12g}"

    def read(self, typed: str) -> Any:
        """The value that some words stand for. It raises ``ValueError`` if there is none."""
        for stop, label in self._labels.items():
            if typed.casefold() == label.casefold():
                return stop
        number = float(typed.removesuffix("%")) / (100 if typed.endswith("%") else 1)
        if not math.isfinite(number):
            raise ValueError(typed)
        return int(number) if number.is_integer() else number

    def _show(self, value: Any) -> None:
        place, words = self._place_of(value), self.write(value)
        with self._view.quietly():
            self.slider.value, self.box.value = place, words

    def _place_of(self, value: Any) -> int:
        if value is None:
            return self.stops.index(None)
        gaps = [math.inf if stop is None else abs(stop - value) for stop in self.stops]
        return gaps.index(min(gaps))

    def _slid(self) -> None:
        self.value = self.stops[self.slider.value]

    def _typed(self) -> None:
        typed = self.box.value.strip()
        try:
            value = self.read(typed)
        except ValueError:
            self._show(self.value)
            some = [self.write(self.stops[n]) for n in (0, len(self.stops) // 2, -1)]
            raise InputError(
                f"{self.slider.description} cannot be {typed!r:.40}. "
                f"Type a value such as {', '.join(some[:2])} or {some[2]}."
            ) from None
        self._show(value)
        self.value = value


def stops_between(low: float, high: float) -> list[Any]:
    """Round numbers of ``low``'s type from ``low`` to ``high``, at most a few hundred of them.

    >>> stops_between(1, 4), stops_between(0.0, 1.0)[:3]
    ([1, 2, 3, 4], [0.0, 0.01, 0.02])
    """
    digits = -math.floor(math.log10((high - low) / _FEWEST_STOPS or 1))
    step = 10 ** -(min(digits, 0) if isinstance(low, int) else digits)
    within = range(math.ceil(low / step), math.floor(high / step) + 1)
    return sorted({low, high, *(type(low)(round(n * step, digits + 9)) for n in within)})
