"""Reading a sweep or a search, and picking a point of it."""

from functools import partial
from typing import Any

import ipywidgets as widgets
import pandas as pd
from markupsafe import Markup

from hivekit.core.errors import InputError, suggest
from hivekit.lab.arms import Arm
from hivekit.lab.results import Results
from hivekit.lab.results.results import pareto
from hivekit.lab.sweep import cell_name, is_of_rooms
from hivekit.lab.tuning import Tuned
from hivekit.views.common import controls, html
from hivekit.views.common.figures import picture
from hivekit.views.common.widget import View
from hivekit.views.experiments import plots
from hivekit.views.experiments.code import as_code
from hivekit.views.experiments.static import notes_html, summary_html

_MOST_POINTS = 300
_METRICS = ("accuracy", "calls", "rounds", "decided", "cost", "tokens")


class _Explorer(View):
    """Points of accuracy and cost, one of which is picked."""

    def __init__(
        self,
        subject: object,
        title: str,
        subtitle: str,
        points: pd.DataFrame,
        *menus: Any,
        cost: str = "calls",
        first: Any = None,
    ) -> None:
        super().__init__(subject, title, subtitle)
        self._points = points
        edge = pareto(points, cost).index
        ranked = points.sort_values(["accuracy", "calls"], ascending=[False, True], kind="stable")
        ahead = [] if first is None else [first]
        listed = list(dict.fromkeys([*ahead, *edge[::-1], *ranked.index]))[:_MOST_POINTS]
        labels = [self._describe(key) + " (frontier)" * (key in edge) for key in listed]
        self._pick = controls.dropdown("Point", list(zip(labels, listed, strict=True)))
        self._figures = widgets.HTML()
        for control in (self._pick, *menus):
            self.on_change(control, self._refresh)
        self.lay_out(controls.row(self._pick, *menus), self._figures)
        self._refresh()

    @property
    def picked(self) -> Any:
        """The picked cell's name, or trial's number. It can be set."""
        return self._pick.value

    @picked.setter
    def picked(self, key: Any) -> None:
        if key not in self._points.index:
            raise InputError(
                f"There is no point {key!r}. {suggest(key, map(str, self._points.index))}"
            )
        if key not in [listed for _, listed in self._pick.options]:
            self._pick.options = [*self._pick.options, (self._describe(key), key)]
        self._pick.value = key

    @property
    def arm(self) -> Arm:
        """The picked point's arm."""
        return self._arm(self.picked)

    @property
    def code(self) -> str:
        """The Python that builds :attr:`arm`."""
        return as_code(self.arm)

    def _describe(self, key: Any) -> str:
        row = self._points.loc[key]
        return f"{row['accuracy']:.1%} in {row['calls']:.2f} calls: {self._settings(key)}"

    def _refresh(self) -> None:
        key = self.picked

        def draw() -> Markup:
            return html.join(self._draw(key), html.code(as_code(self._arm(key))))

        if key is not None:
            self.later(draw, lambda drawn: setattr(self._figures, "value", drawn))

    def _arm(self, key: Any) -> Arm:
        raise NotImplementedError

    def _settings(self, key: Any) -> str:
        raise NotImplementedError

    def _draw(self, key: Any) -> Markup:
        raise NotImplementedError


class SweepExplorer(_Explorer):
    """A sweep as a heat map over two axes, and as accuracy against calls."""

    def __init__(self, results: Results) -> None:
        self._results, axes, summary = results, list(results.axes), results.summary()
        self._across = controls.dropdown("Across", axes)
        self._up = controls.dropdown("Up", axes, value=axes[min(1, len(axes) - 1)])
        self._metric = controls.dropdown("Colour", [name for name in _METRICS if name in summary])
        menus = [self._across, self._up] if len(axes) > 1 else []
        self._across.observe(partial(_swap_if_taken, self._up), names="value")
        self._up.observe(partial(_swap_if_taken, self._across), names="value")
        subtitle = f"{len(results.swept)} settings on {len(results.rooms):,} {results.kind} rooms"
        points = summary.filter(list(results.swept), axis="index").dropna(subset=["accuracy"])
        super().__init__(results, "Sweep", subtitle, points, *menus, self._metric)

    def _arm(self, key: Any) -> Arm:
        return self._results.arms[key].having_seen(self._results.rooms)

    def _settings(self, key: Any) -> str:
        return str(key)

    def _draw(self, key: Any) -> Markup:
        results, metric = self._results, self._metric.value
        x, y = self._across.value, self._up.value
        others = [name for name in results.swept if name != key]
        of_rooms = {
            name.removeprefix("rooms."): value
            for name, value in results.swept[key].items()
            if is_of_rooms(name, results.arms[key], results.rooms)
        }
        return html.join(
            html.columns(
                picture(
                    lambda ax: plots.heatmap(results, x, y, metric=metric, marked=key, ax=ax),
                    f"{metric} by {x} and {y}",
                    (5, 3.3),
                ),
                picture(
                    lambda ax: plots.tradeoff(results, marked=[key], ax=ax),
                    "Accuracy against calls",
                    (5.2, 3.3),
                ),
            ),
            summary_html(results.summary().drop(index=others), marked=[key]),
            notes_html(results.notes),
            html.heading("The picked arm"),
            html.note(f"It was scored on rooms.replace({cell_name(of_rooms)}).")
            if of_rooms
            else None,
        )


def _swap_if_taken(other: widgets.Dropdown, change: Any) -> None:
    if other.value == change.new:
        other.value = change.old


class SearchExplorer(_Explorer):
    """The trials of ``hk.tune`` and their frontier, above the winner's held-out score."""

    def __init__(self, tuned: Tuned) -> None:
        self._tuned = tuned
        points = tuned.trials.dropna(subset=["accuracy"])
        title = f"Tuned {type(tuned.best).__name__}"
        subtitle, winner = f"{len(tuned.trials)} trials", plots.winning_trial(tuned)
        super().__init__(tuned, title, subtitle, points, cost=tuned.cost, first=winner)

    def _arm(self, key: Any) -> Arm:
        return self._tuned.arm(key)

    def _settings(self, key: Any) -> str:
        tried = {name: self._tuned.trials[name].tolist()[key] for name in self._tuned.settings}
        return f"trial {key}, {cell_name(tried)}"

    def _draw(self, key: Any) -> Markup:
        tuned = self._tuned
        search = picture(
            lambda ax: plots.tradeoff(tuned, cost=tuned.cost, marked=[key], ax=ax),
            "The trials, by accuracy and cost",
            (6.4, 3),
        )
        return html.join(
            search,
            html.heading(f"The winner, on {len(tuned.holdout.rooms):,} held-out rooms"),
            html.note(tuned.verdict),
            summary_html(tuned.holdout.summary(), marked=["tuned"]),
            notes_html(tuned.notes),
            html.heading("The picked trial"),
        )
