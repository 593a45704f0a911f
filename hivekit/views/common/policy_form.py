"""Controls generated from a policy's fields."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import ipywidgets as widgets

from hivekit.core.settings import Setting, settings_of
from hivekit.core.values import Policy
from hivekit.views.common.widget import View

_FIRST = (
    *("quorum.threshold", "turn_budget", "blind_round", "round_width", "revealed_width"),
    *("quorum.window", "participant.evidence_first", "margin", "max_calls"),
)
_AT_MOST_THE_ROOM = ("quorum.threshold", "round_width", "revealed_width", "max_calls")
_MOST_SHOWN_AT_ONCE = 8
_OFF = "off"
_LOOK = {"style": {"description_width": "128px"}, "layout": {"width": "310px"}}


class PolicyForm(widgets.VBox):  # type: ignore[misc]
    """A control for each setting that is a number, a switch or a choice.

    ``policy`` always holds the latest valid policy. An invalid move shows its error in the view.
    """

    def __init__(self, view: View, changed: Callable[[], object], members: Sequence[str]) -> None:
        super().__init__()
        self.policy: Any = None
        self.controls: dict[str, widgets.Widget] = {}
        self._view, self._changed, self._members = view, changed, members

    def show(self, policy: Policy) -> None:
        """Start from ``policy``, with new controls."""
        self.policy = policy
        self.controls = {}
        for setting in settings_of(policy):
            name = setting.path.removeprefix("policy.")
            if control := self._control(name, setting):
                control.tooltip = f"{name}: {setting.description}"
                self._view.on_change(control, partial(self._set, setting, control))
                self.controls[name] = control
        few = len(self.controls) <= _MOST_SHOWN_AT_ONCE
        first = list(self.controls) if few else [name for name in _FIRST if name in self.controls]
        rest = [control for name, control in self.controls.items() if name not in first]
        more = [widgets.Accordion([widgets.VBox(rest)], titles=["More settings"])] if rest else []
        self.children = [*(self.controls[name] for name in first), *more]

    def _set(self, setting: Setting, control: widgets.Widget) -> None:
        value: Any = None if control.value == _OFF else control.value
        if _is_part(setting):
            value = {} if value else None
        self.policy = self.policy.replace({setting.path: value})
        self._changed()

    def _control(self, name: str, setting: Setting) -> widgets.Widget | None:
        look = {"description": name.removeprefix("participant."), **_LOOK}
        if setting.choices == [True, False] or _is_part(setting):
            return widgets.Checkbox(bool(setting.value), **look)
        if setting.choices:
            return widgets.Dropdown(options=setting.choices, value=setting.value, **look)
        if not setting.span:
            return None
        low, high = setting.span
        if name in _AT_MOST_THE_ROOM:
            high = len(self._members)
        if setting.value is not None:
            low, high = min(low, setting.value), max(high, setting.value)
        if isinstance(low, float):
            step = 0.01 if high - low <= 1 else 0.05
            return widgets.FloatSlider(setting.value, min=low, max=high, step=step, **look)
        if setting.optional:
            value = _OFF if setting.value is None else setting.value
            return widgets.SelectionSlider(
                options=[_OFF, *range(low, high + 1)], value=value, **look
            )
        return widgets.IntSlider(setting.value, min=low, max=high, **look)


def _is_part(setting: Setting) -> bool:
    """Whether this is an optional policy, which one switch turns on with its defaults."""
    return any(isinstance(kind, type) and issubclass(kind, Policy) for kind in setting.kinds)
