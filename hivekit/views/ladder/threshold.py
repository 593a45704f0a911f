"""A slider and a box for one threshold, which change it only when a person does."""

from collections.abc import Callable

import ipywidgets as widgets

from hivekit.core.errors import InputError
from hivekit.core.routing import CERTAIN, RoutingPolicy
from hivekit.core.routing.probability import PartsPerMillion
from hivekit.views.common import controls
from hivekit.views.common.widget import View

_STEPS = 100
_PARTS_A_STEP = CERTAIN // _STEPS


class ThresholdControl(widgets.HBox):  # type: ignore[misc]
    """The box shows the exact threshold, and the slider stands at the nearest whole percent.

    A browser's slider snaps to its steps and writes that back, so it never holds the value itself.
    """

    def __init__(
        self, view: View, name: str, parts: int, move: Callable[[int], object], *, live: bool
    ) -> None:
        self._name, self._parts, self._move = name, parts, move
        self.slider = widgets.FloatSlider(
            self._step / _STEPS,
            min=0,
            max=1,
            step=1 / _STEPS,
            description=name,
            tooltip=RoutingPolicy.model_fields[name].description,
            readout=False,
            continuous_update=live,
            style=controls.WHOLE_LABEL,
            layout={"flex": "1 1 auto", "width": "auto"},
        )
        self.box = widgets.Text(
            self._text, continuous_update=False, layout={"flex": "0 0 84px", "width": "84px"}
        )
        view.on_change(self.slider, self._slid)
        view.on_change(self.box, self._typed)
        super().__init__([self.slider, self.box], layout={"flex": "1 1 400px"})

    @property
    def _step(self) -> int:
        return round(self._parts / _PARTS_A_STEP)

    @property
    def _text(self) -> str:
        return f"{self._parts / _PARTS_A_STEP:g}%"

    def _slid(self) -> None:
        if (step := round(self.slider.value * _STEPS)) != self._step:
            self._set(step * _PARTS_A_STEP)

    def _typed(self) -> None:
        typed = self.box.value
        if typed == self._text:
            return
        share = _share_in(typed)
        self._set(self._parts if share is None else round(share * CERTAIN))
        if share is None:
            raise InputError(f"{self._name} cannot be {typed!r:.40}. Type 0 to 100, such as 45%.")

    def _set(self, parts: int) -> None:
        changed, self._parts = parts != self._parts, parts
        self.slider.value, self.box.value = self._step / _STEPS, self._text
        if changed:
            self._move(PartsPerMillion(parts))


def _share_in(typed: str) -> float | None:
    """``45``, ``45%`` and ``0.45`` are all 45 in 100."""
    text = typed.strip().replace(",", ".")
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        return None
    share = number if number < 1 and not text.endswith("%") else number / 100
    return share if 0 <= share <= 1 else None
