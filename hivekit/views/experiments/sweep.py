"""Reading a sweep, and picking a cell of it."""

from functools import partial
from typing import Any

import ipywidgets as widgets
from markupsafe import Markup

from hivekit.lab.arms import Arm
from hivekit.lab.studies.results import Results
from hivekit.lab.studies.sweep import cell_name, is_of_rooms
from hivekit.views.common import controls, html
from hivekit.views.common.clickable import Clickable
from hivekit.views.experiments import plots
from hivekit.views.experiments.code import as_code, is_fitted, variable_of
from hivekit.views.experiments.explorer import Explorer
from hivekit.views.experiments.heat import HeatMap, heat_html
from hivekit.views.experiments.static import summary_html

_METRICS = ("accuracy", "calls", "rounds", "decided", "error_rate", "cost", "tokens")


class SweepExplorer(Explorer[Results]):
    """A sweep as a heat map over two axes, and as accuracy against cost.

    >>> hk.view(hk.sweep(rooms, hk.arms.Hive(), {"quorum.threshold": [2, 3, 4]})).picked
    """

    def __init__(self, results: Results) -> None:
        axes, summary = list(results.axes), results.summary()
        subtitle = f"{len(results.swept):,} settings on {len(results.rooms):,} {results.kind} rooms"
        points = summary.filter(list(results.swept), axis="index").dropna(subset=["accuracy"])
        super().__init__(results, "Sweep", subtitle, points, plots.price_of(points))
        self._across = controls.dropdown("Across", axes)
        self._up = controls.dropdown("Up", axes, value=axes[min(1, len(axes) - 1)])
        self._metric = controls.dropdown("Colour", [name for name in _METRICS if name in summary])
        self._across.observe(partial(_swap_if_taken, self._up), names="value")
        self._up.observe(partial(_swap_if_taken, self._across), names="value")
        self._heat = Clickable(self, self._click)
        menus = [self._across, self._up, self._metric] if len(axes) > 1 else [self._metric]
        for menu in menus:
            self.on_change(menu, self._draw_heat)
        self._open(controls.row(*menus), self._heat)

    def _refresh(self) -> None:
        self._draw_heat()
        super()._refresh()

    def _draw_heat(self) -> None:
        shape = self._across.value, self._up.value, self._metric.value, self.picked
        self.later(lambda: heat_html(HeatMap(self._study, *shape)), self._heat.show, lane="heat")

    def _arm(self, key: Any) -> Arm:
        return self._study.arms[key].having_seen(self._study.rooms)

    def _code(self, key: Any) -> str:
        arm = self._study.arms[key]
        if not is_fitted(arm):
            return as_code(arm)
        swept = variable_of({"{}": self._study, "{}.subject": self}) or "swept"
        return f"{swept}.arms[{key!r}]"

    def _settings(self, key: Any) -> str:
        return str(key)

    def _describe(self, key: Any) -> Markup:
        results = self._study
        others = [name for name in results.swept if name != key]
        of_rooms = {
            name.removeprefix("rooms."): value
            for name, value in results.swept[key].items()
            if is_of_rooms(name, results.arms[key], results.rooms)
        }
        scored_on = html.note(f"It was scored on rooms.replace({cell_name(of_rooms)}).")
        return html.join(
            summary_html(results.summary().drop(index=others), marked=[key]),
            html.heading("The picked arm"),
            scored_on if of_rooms else None,
        )


def _swap_if_taken(other: widgets.Dropdown, change: Any) -> None:
    if other.value == change.new:
        other.value = change.old
