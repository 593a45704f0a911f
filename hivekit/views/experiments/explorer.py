"""What the views of a sweep and of a search share: points, one of which is picked."""

from typing import Any, Generic, TypeVar

import ipywidgets as widgets
import pandas as pd
from markupsafe import Markup

from hivekit.core.errors import InputError, suggest
from hivekit.lab.arms import Arm
from hivekit.lab.studies.results import Results
from hivekit.lab.studies.results.results import pareto
from hivekit.lab.studies.tuning import Tuned
from hivekit.views.common import controls, html
from hivekit.views.common.clickable import Clickable
from hivekit.views.common.widget import View
from hivekit.views.experiments.static import price_label, share_html, tradeoff_html

Study = TypeVar("Study", Results, Tuned)

_POINTS_A_PAGE = 8


class Explorer(View, Generic[Study]):
    """A table of points, with the frontier first, above the picked point's figures and code.

    >>> explorer = hk.view(swept)
    >>> explorer.picked = "quorum.threshold=4"
    >>> explorer.arm, explorer.code
    """

    _dropped_on_closing = ("_study",)

    def __init__(
        self, study: Study, title: str, subtitle: str, points: pd.DataFrame, cost: str
    ) -> None:
        super().__init__(study, title, subtitle)
        self._study: Study = study
        self._points: pd.DataFrame = points
        self._cost: str = cost
        self._frontier: list[Any] = pareto(points, cost).index.tolist()
        ranked: pd.DataFrame = points.sort_values(
            ["accuracy", cost], ascending=[False, True], kind="stable"
        )
        self._listed = list(dict.fromkeys([*self._frontier[::-1], *ranked.index]))
        self._picked = next(iter(self._listed), None)
        self._table = Clickable(self, self._click)
        self._plot, self._details = widgets.HTML(), widgets.HTML()
        self._pager = controls.Pager(self, self._list, _POINTS_A_PAGE)

    @property
    def picked(self) -> Any:
        """The picked cell's name, or trial's number. It can be set."""
        return self._picked

    @picked.setter
    def picked(self, key: Any) -> None:
        if key not in self._listed:
            raise InputError(f"There is no point {key!r}. {suggest(key, map(str, self._listed))}")
        self._picked = key
        self._refresh()

    @property
    def arm(self) -> Arm:
        """The picked point's arm."""
        return self._arm(self.picked)

    @property
    def code(self) -> str:
        """The Python that builds :attr:`arm`."""
        return self._code(self.picked)

    def _open(self, *above: widgets.Widget) -> None:
        listing = controls.pane(self._table, self._pager, width=440)
        both = controls.panes(listing, controls.pane(self._plot, width=480))
        self.lay_out(*above, both, self._details)
        self._refresh()

    def _click(self, key: str) -> None:
        self.picked = next(each for each in self._listed if str(each) == key)

    def _refresh(self) -> None:
        key = self.picked

        def draw() -> tuple[Markup, Markup]:
            notes = html.footnotes(self._study.notes)
            plot = tradeoff_html(self._study, self._cost, marked=[key])
            return plot, html.join(self._describe(key), html.code(self._code(key)), notes)

        def show(drawn: tuple[Markup, Markup]) -> None:
            self._plot.value, self._details.value = drawn

        if key is None:
            self._details.value = html.note("No point has a score yet.", "warn")
        else:
            self._list(showing=self._listed.index(key))
            self.later(draw, show)

    def _list(self, showing: int | None = None) -> None:
        keys = self._listed[self._pager.window(len(self._listed), showing=showing)]
        rows = [
            {
                "click to pick": self._settings(key),
                "accuracy": share_html(self._points["accuracy"][key]),
                **{name: float(self._points[name][key]) for name in ("calls", self._cost)},
                "": html.badge("frontier", "info") if key in self._frontier else "",
            }
            for key in keys
        ]
        marked = [place for place, key in enumerate(keys) if key == self.picked]
        self._table.show(html.table(rows, formats={"cost": price_label}, marked=marked, keys=keys))

    def _arm(self, key: Any) -> Arm:
        raise NotImplementedError

    def _code(self, key: Any) -> str:
        raise NotImplementedError

    def _settings(self, key: Any) -> str:
        raise NotImplementedError

    def _describe(self, key: Any) -> Markup:
        raise NotImplementedError
