"""Controls generated from a policy's fields."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import ipywidgets as widgets

from hivekit.core.settings import Setting
from hivekit.core.values import Policy
from hivekit.views.common.widget import View, discard

_FIRST = (
    *("quorum.threshold", "turn_budget", "blind_round", "round_width", "revealed_width"),
    *("quorum.window", "participant.evidence_first", "margin", "max_calls"),
)
_AT_MOST_THE_ROOM = ("quorum.threshold", "round_width", "revealed_width", "max_calls")
_MOST_SHOWN_AT_ONCE = 8
_MOST_STEPS = 100
_LOOK = {"style": {"description_width": "128px"}, "layout": {"width": "310px"}}


class PolicyForm(widgets.VBox):  # type: ignore[misc]
    """A control for each setting that is a number, a switch or a choice.

    ``policy`` always holds the latest valid policy. While the controls describe none, the view
    shows the error.
    """

    def __init__(self, view: View, changed: Callable[[], object], members: Sequence[str]) -> None:
        super().__init__()
        self.policy: Any = None
        self.controls: dict[str, widgets.Widget] = {}
        self._view, self._changed, self._members = view, changed, members
        self._unapplied: dict[str, Any] = {}
        self._spans: Mapping[str, tuple[Any, Any]] = {}
        self._more = widgets.Accordion([widgets.VBox()], titles=["More settings"])

    def show(self, policy: Policy, spans: Mapping[str, tuple[Any, Any]] | None = None) -> None:
        """Start from ``policy``, with new controls. ``spans`` gives some sliders their ranges."""
        self._spans = spans or {}
        outgoing = list(self.controls.values())
        self.policy, self.controls, self._unapplied = policy, {}, {}
        for setting in _offered(policy):
            name = setting.path.removeprefix("policy.")
            if control := self._control(name, setting):
                control.tooltip = f"{name}: {setting.description}"
                self._view.on_change(control, partial(self._set, setting, control))
                self.controls[name] = control
        first = list(self.controls)[:_MOST_SHOWN_AT_ONCE]
        if len(first) < len(self.controls):
            first = [name for name in _FIRST if name in self.controls] or first
        rest = [control for name, control in self.controls.items() if name not in first]
        self._more.children[0].children = rest
        self.children = [self.controls[name] for name in first] + ([self._more] if rest else [])
        discard(*outgoing)

    def close(self) -> None:
        discard(self._more)
        super().close()

    def _set(self, setting: Setting, control: widgets.Widget) -> None:
        switched: dict[str, Any] | None = {} if control.value else None
        # The browser snaps a slider to its steps in floating point, where 10 is 9.999999999999998.
        value = round(control.value, 9) if isinstance(control.value, float) else control.value
        # A refused move stays on its control, so it is tried again with the next one.
        self._unapplied[setting.path] = switched if setting.is_part else value
        self.policy, self._unapplied = self.policy.replace(self._unapplied), {}
        if setting.is_part:
            self.show(self.policy, self._spans)
        self._changed()

    def _control(self, name: str, setting: Setting) -> widgets.Widget | None:
        look = {"description": name.removeprefix("participant."), **_LOOK}
        if setting.choices == [True, False] or setting.is_part:
            return widgets.Checkbox(bool(setting.value), **look)
        if setting.choices:
            return widgets.Dropdown(options=setting.choices, value=setting.value, **look)
        if not (span := self._spans.get(setting.path) or setting.span):
            return None
        low, high = span
        if name in _AT_MOST_THE_ROOM:
            high = len(self._members)
        if setting.value is not None:
            low, high = min(low, setting.value), max(high, setting.value)
        if setting.optional:
            stops = [(f"{stop:g}", stop) for stop in _stops(low, high, setting.value)]
            options = [("off", None), *stops]
            place = [stop for _, stop in options].index(setting.value)
            return widgets.SelectionSlider(options=options, index=place, **look)
        if isinstance(low, float):
            step = 0.01 if high - low <= 1 else 0.05
            return widgets.FloatSlider(setting.value, min=low, max=high, step=step, **look)
        return widgets.IntSlider(setting.value, min=low, max=high, **look)


def _offered(policy: Policy, prefix: str = "") -> Iterator[Setting]:
    """The settings, each optional policy's after its switch."""
    for name, field in type(policy).model_fields.items():
        setting = Setting(prefix + name, getattr(policy, name), field)
        is_nested = isinstance(setting.value, Policy)
        # A Hive with no policy takes the room's own, so that is nothing to switch off.
        if field.repr and (not is_nested or (setting.is_part and setting.path != "policy")):
            yield setting
        if field.repr and is_nested:
            yield from _offered(setting.value, f"{setting.path}.")


def _stops(low: Any, high: Any, value: Any) -> list[Any]:
    """Evenly spaced values of ``low``'s type, with ``value`` among them."""
    spaced = (low + (high - low) * n / _MOST_STEPS for n in range(_MOST_STEPS + 1))
    return sorted({type(low)(round(stop, 9)) for stop in spaced} | ({value} - {None}))
