"""Reading a sweep or a search, and picking a point of it."""

import math
from functools import partial
from typing import Any

import ipywidgets as widgets
import pandas as pd
from markupsafe import Markup
from matplotlib import colormaps
from matplotlib.colors import Normalize, to_hex

from hivekit.core.errors import InputError, suggest
from hivekit.lab.arms import Arm
from hivekit.lab.studies.results import Results
from hivekit.lab.studies.results.results import pareto
from hivekit.lab.studies.sweep import cell_name, is_of_rooms
from hivekit.lab.studies.tuning import Tuned
from hivekit.views.common import controls, html, palette
from hivekit.views.common.figures import picture
from hivekit.views.common.widget import View, discard
from hivekit.views.experiments import plots
from hivekit.views.experiments.code import as_code, is_fitted, variable_of
from hivekit.views.experiments.static import notes_html, summary_html

_MOST_POINTS = 300
_POINTS_IN_SIGHT = 5
_MOST_COLUMNS = 12
_METRICS = ("accuracy", "calls", "rounds", "decided", "error_rate", "cost", "tokens")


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
        self._pick = widgets.Select(
            description="Point",
            options=list(zip(labels, listed, strict=True)),
            rows=min(len(listed), _POINTS_IN_SIGHT),
            style=controls.WHOLE_LABEL,
            layout={"width": "auto"},
        )
        self._board, self._figures = widgets.VBox(), widgets.HTML()
        for control in (self._pick, *menus):
            self.on_change(control, self._refresh)
        self.lay_out(self._pick, controls.row(*menus), self._board, self._figures)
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
        return self._code(self.picked)

    def _describe(self, key: Any) -> str:
        row = self._points.loc[key]
        return f"{row['accuracy']:.1%} in {row['calls']:.2f} calls: {self._settings(key)}"

    def _refresh(self) -> None:
        key = self.picked

        def draw() -> Markup:
            return html.join(self._draw(key), html.code(self._code(key)))

        if key is not None:
            self.later(draw, lambda drawn: setattr(self._figures, "value", drawn))

    def _arm(self, key: Any) -> Arm:
        raise NotImplementedError

    def _code(self, key: Any) -> str:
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
        self.squares: dict[tuple[int, int], widgets.Button] = {}
        """The heat map's buttons, by row and column. A large sweep is a picture instead."""
        self._laid_out: tuple[str, str | None] | None = None
        self._cost = plots.price_of(points)
        super().__init__(results, "Sweep", subtitle, points, *menus, self._metric, cost=self._cost)

    def close(self) -> None:
        super().close()
        self.__dict__.pop("_results", None)

    def _refresh(self) -> None:
        x, y, results = self._across.value, self._up.value, self._results
        y = None if x == y else y
        if (x, y) != self._laid_out:
            self._lay_out_squares(x, y)
        if self.squares:
            self._colour_squares(plots.squares(results, x, y, self.picked))
        super()._refresh()

    def _lay_out_squares(self, x: str, y: str | None) -> None:
        outgoing, self._laid_out, self.squares = self._board.children, (x, y), {}
        columns, rows = self._results.axes[x], self._results.axes[y] if y else [None]
        self._board.children = ()
        discard(*outgoing)
        if len(columns) > _MOST_COLUMNS or len(columns) * len(rows) > plots.MOST_LABELLED_SQUARES:
            return
        grid = []
        for row in reversed(range(len(rows))):
            grid.append(_axis_label({y: rows[row]} if y else {}))
            for column in range(len(columns)):
                self.squares[row, column] = self.button("", partial(self._pick_square, row, column))
                grid.append(self.squares[row, column])
        grid += [widgets.HTML(html.muted(x)), *(_axis_label({"": value}) for value in columns)]
        template = f"max-content repeat({len(columns)}, minmax(0, 76px))"
        hidden = ", ".join(axis for axis in self._results.axes if axis not in (x, y))
        others = f" All but the outlined one are at their most accurate {hidden}." * bool(hidden)
        self._board.children = (
            widgets.GridBox(grid, layout={"grid_template_columns": template}),
            widgets.HTML(html.muted(f"Click a square to pick it.{others}")),
        )

    def _colour_squares(self, shown: dict[tuple[int, int], str]) -> None:
        self._shown, metric = shown, self._metric.value
        values = self._results.summary()[metric][list(shown.values())]
        scale = Normalize(values.min(), values.max())
        for square, button in self.squares.items():
            name = shown.get(square, "")
            value = values.get(name, math.nan)
            shade = 0.0 if math.isnan(value) else float(scale(value))
            button.description, button.tooltip = plots.square_label(value, metric), name
            button.disabled = name not in self._points.index
            button.style.button_color = to_hex(colormaps["viridis"](shade))
            button.style.text_color = "white" if shade < 0.55 else "black"
            button.layout.border = (
                f"3px solid {palette.RED if name == self.picked else 'transparent'}"
            )
            button.layout.padding, button.layout.height = "0", "34px"

    def _pick_square(self, row: int, column: int) -> None:
        self.picked = self._shown[row, column]

    def _code(self, key: Any) -> str:
        arm = self._results.arms[key]
        if not is_fitted(arm):
            return as_code(arm)
        swept = variable_of({"{}": self._results, "{}.subject": self}) or "swept"
        return f"{swept}.arms[{key!r}]"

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
        heat = partial(plots.heatmap, results, x, y, metric=metric, marked=key)
        frontier = partial(plots.tradeoff, results, cost=self._cost, marked=[key])
        return html.join(
            None if self.squares else picture(lambda ax: heat(ax=ax), f"{metric} by {x} and {y}"),
            picture(lambda ax: frontier(ax=ax), f"Accuracy against {self._cost}", (6.4, 3)),
            summary_html(results.summary().drop(index=others), marked=[key]),
            notes_html(results.notes),
            html.heading("The picked arm"),
            html.note(f"It was scored on rooms.replace({cell_name(of_rooms)}).")
            if of_rooms
            else None,
        )


def _axis_label(setting: dict[str, Any]) -> widgets.HTML:
    text = html.shorten(cell_name(setting).removeprefix("="), 32)
    return widgets.HTML(Markup('<div style="text-align:center;padding:5px">{}</div>').format(text))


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

    def _code(self, key: Any) -> str:
        tuned = variable_of({"{}": self._tuned, "{}.subject": self}) or "tuned"
        return as_code(self._arm(key), f"{tuned}.search_rooms")

    def close(self) -> None:
        super().close()
        self.__dict__.pop("_tuned", None)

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
