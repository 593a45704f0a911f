"""Controls generated from a policy's fields."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import ipywidgets as widgets

from hivekit.core.settings import Setting
from hivekit.core.values import Policy
from hivekit.views.common import html
from hivekit.views.common.slider import NumberSlider, stops_between
from hivekit.views.common.widget import View, discard

_FIRST = (
    *("quorum.threshold", "turn_budget", "blind_round", "round_width", "revealed_width"),
    *("quorum.window", "participant.evidence_first", "margin", "max_calls"),
)
_AT_MOST_THE_ROOM = ("quorum.threshold", "round_width", "revealed_width", "max_calls")
_MOST_SHOWN_AT_ONCE = 8


class PolicyForm(widgets.VBox):  # type: ignore[misc]
    """A control for each setting that is a number, a switch or a choice.

    ``policy`` always holds the latest valid policy. While the controls describe none, the form says
    which of them are not applied.

    >>> form = PolicyForm(view, redraw, members=["ana", "bo", "cy"])
    >>> form.show(hk.EpisodePolicy.for_room(3))
    >>> form.controls["turn_budget"].value = 7
    """

    def __init__(self, view: View, changed: Callable[[], object], members: Sequence[str]) -> None:
        super().__init__()
        self.add_class("hk-form")
        self.policy: Any = None
        self.controls: dict[str, widgets.Widget] = {}
        self._view, self._changed, self._members = view, changed, members
        self._unapplied: dict[str, Any] = {}
        self._refusal = widgets.HTML()
        self._more = widgets.Accordion([widgets.VBox()], titles=["More settings"])

    def show(self, policy: Policy) -> None:
        """Start from ``policy``, with new controls."""
        outgoing = list(self.controls.values())
        self.policy, self.controls, self._unapplied, self._refusal.value = policy, {}, {}, ""
        for setting in _offered(policy):
            name = setting.path.removeprefix("policy.")
            if control := self._control(name, setting):
                self._view.on_change(control, partial(self._set, setting, control))
                self.controls[name] = control
        first = list(self.controls)[:_MOST_SHOWN_AT_ONCE]
        if len(first) < len(self.controls):
            first = [name for name in _FIRST if name in self.controls] or first
        rest = [control for name, control in self.controls.items() if name not in first]
        self._more.children[0].children = rest
        more = [self._more] if rest else []
        self.children = [*(self.controls[name] for name in first), *more, self._refusal]
        discard(*outgoing)

    def close(self) -> None:
        discard(self._more)
        super().close()

    def _set(self, setting: Setting, control: widgets.Widget) -> None:
        switched: dict[str, Any] | None = {} if control.value else None
        # A refused move stays on its control, so it is tried again with the next one.
        self._unapplied[setting.path] = switched if setting.is_part else control.value
        try:
            self.policy, self._unapplied = self.policy.replace(self._unapplied), {}
        finally:
            names = ", ".join(path.removeprefix("policy.") for path in self._unapplied)
            refusal = f"Not applied: {names}. What is on show is for the last valid settings."
            self._refusal.value = html.note(refusal, "bad") if names else ""
        if setting.is_part:
            self.show(self.policy)
        self._changed()

    def _control(self, name: str, setting: Setting) -> widgets.Widget | None:
        if setting.choices == [True, False] or setting.is_part:
            return widgets.Checkbox(bool(setting.value), **_look(name, setting))
        if setting.choices:
            options = self._choices(setting)
            return widgets.Dropdown(options=options, value=setting.value, **_look(name, setting))
        if not (span := setting.span):
            return None
        high = max(len(self._members), span[0]) if name in _AT_MOST_THE_ROOM else span[1]
        stops = stops_between(span[0], high)
        if setting.optional:
            return self._slider(name, setting, [None, *stops], {None: "off"})
        return self._slider(name, setting, stops)

    def _choices(self, setting: Setting) -> list[Any]:
        return setting.choices or []

    def _slider(
        self, name: str, setting: Setting, stops: list[Any], labels: Mapping[Any, str] | None = None
    ) -> NumberSlider:
        """The value that it starts on is a stop too, so that one can go back there."""
        numbers = sorted({*stops, setting.value} - {None})
        before, after = ([None] if stops[end] is None else [] for end in (0, -1))
        stops = [*before, *numbers, *after]
        return NumberSlider(self._view, setting.value, stops, labels=labels, **_look(name, setting))


def _look(name: str, setting: Setting) -> dict[str, Any]:
    label = name.removeprefix("participant.")
    return {"description": label, "tooltip": f"{name}: {setting.description}"}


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
