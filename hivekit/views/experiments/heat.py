"""A sweep over two of its axes: what each square shows, and the squares as HTML."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib import colormaps
from matplotlib.colors import Normalize, to_hex

from hivekit.core.errors import InputError, suggest
from hivekit.lab.studies.results import Results
from hivekit.lab.studies.sweep import cell_name
from hivekit.views.common import html

COLOURS = colormaps["viridis"]
_SHARES = ("accuracy", "decided", "error_rate")
_MOST_LABELLED_COLUMNS = 12
_TICKS_WHEN_DENSE = 8


class HeatMap:
    """By default it is over the first two axes, and each square shows its most accurate cell.

    The cell named ``marked`` is shown in its square, however accurate.

    >>> HeatMap(swept, "quorum.threshold", "turn_budget", "calls").values
    """

    def __init__(
        self,
        results: Results,
        x: str | None = None,
        y: str | None = None,
        metric: str = "accuracy",
        marked: str | None = None,
    ) -> None:
        self.x, self.y = _two_axes(results, x, y)
        summary = results.summary()
        if metric not in summary:
            hint = suggest(metric, summary.columns)
            raise InputError(f"There is no metric called {metric!r}. {hint}")
        self.metric, self.marked, self.is_share = metric, marked, metric in _SHARES
        across, up = list(results.axes[self.x]), list(results.axes[self.y]) if self.y else [""]
        self.columns, self.rows = _names(across), _names(up)
        self.hidden = [axis for axis in results.axes if axis not in (self.x, self.y)]

        settings = results.swept
        accuracy = summary["accuracy"].filter(list(settings)).dropna().sort_values(kind="stable")
        self.names: dict[tuple[int, int], str] = {}
        """By row and column, the cell on show."""
        last = [marked] if marked is not None and marked in accuracy else []
        for name in [*accuracy.index, *last]:
            row = up.index(settings[name][self.y]) if self.y else 0
            self.names[row, across.index(settings[name][self.x])] = name
        self.values = np.full((len(self.rows), len(self.columns)), np.nan)
        for square, name in self.names.items():
            self.values[square] = summary[metric][name]
        self._scale = Normalize()
        self._scale.autoscale(np.ma.masked_invalid(self.values))

    @property
    def choice(self) -> str:
        """Which cell a square shows, in words, where the sweep has more than two axes."""
        each = "each" if self.marked is None else "each other square"
        return f"{each} at its most accurate {', '.join(self.hidden)}" if self.hidden else ""

    def label(self, value: float) -> str:
        if math.isnan(value):
            return ""
        return f"{100 * value:.1f}" if self.is_share else f"{float(f'{value:.3g}'):g}"

    def colours(self, value: float) -> tuple[str, str]:
        """The colour of a square with this value, and one in which to write on it."""
        shade = 0.0 if math.isnan(value) else float(self._scale(value))
        return to_hex(COLOURS(shade)), "white" if shade < 0.55 else "black"


def heat_html(heat: HeatMap) -> Markup:
    """A table of coloured squares. With many columns, their figures show under the pointer."""
    is_dense = len(heat.columns) > _MOST_LABELLED_COLUMNS
    span = math.ceil(len(heat.columns) / _TICKS_WHEN_DENSE) if is_dense else 1
    lines = [
        html.join(
            _tick(heat.rows[row]),
            *(_square(heat, row, column, is_dense) for column in range(len(heat.columns))),
        )
        for row in reversed(range(len(heat.rows)))
    ]
    lines.append(html.join(_tick(""), *_ticks(heat.columns, span)))
    table = Markup('<table class="hk-table hk-heat{}" style="--hk-ticks:{}ch">{}</table>').format(
        " hk-dense" * is_dense,
        max(map(len, heat.rows)) + 1,
        html.join(*map(Markup("<tr>{}</tr>").format, lines)),
    )
    return html.join(_key(heat), html.block("hk-scroll", table))


def _key(heat: HeatMap) -> Markup:
    axes = f"{heat.x} across" + f", {heat.y} up" * bool(heat.y)
    known = heat.values[~np.isnan(heat.values)]
    swatch = Markup('<span class="hk-badge" style="background:{};color:{}">{}</span>')
    ends = [
        swatch.format(*heat.colours(end), heat.label(end) + "%" * heat.is_share)
        for end in ((known.min(), known.max()) if known.size else ())
    ]
    words = html.muted("; ".join(filter(None, [axes, heat.choice])))
    return html.block("", f"{heat.metric} ", Markup(" to ").join(ends), " ", words)


def _square(heat: HeatMap, row: int, column: int, is_dense: bool) -> Markup:
    if (name := heat.names.get((row, column))) is None:
        return Markup("<td></td>")
    value = heat.values[row, column]
    return Markup('<td class="{}" title="{}" style="background:{};color:{}"{}>{}</td>').format(
        "hk-chosen" * (name == heat.marked),
        f"{name}: {heat.label(value)}",
        *heat.colours(value),
        html.pickable(name),
        "" if is_dense else heat.label(value),
    )


def _ticks(names: Sequence[str], span: int) -> list[Markup]:
    places = range(0, len(names), span)
    return [_tick(names[place], min(span, len(names) - place)) for place in places]


def _tick(name: str, span: int = 1) -> Markup:
    return Markup('<th colspan="{}">{}</th>').format(span, name)


def _names(values: Sequence[Any]) -> list[str]:
    """Short names for an axis's values. Numbers are rounded only if they still differ then."""
    exact = [cell_name({"": value}).removeprefix("=") for value in values]
    pairs = zip(values, exact, strict=True)
    rounded = [f"{value:.4g}" if isinstance(value, float) else name for value, name in pairs]
    return [
        html.shorten(name, 28) for name in (rounded if len({*rounded}) == len(exact) else exact)
    ]


def _two_axes(results: Results, x: str | None, y: str | None) -> tuple[str, str | None]:
    if not results.axes:
        raise InputError("A heat map needs the results of hk.sweep. For these, use tradeoff.")
    for axis in filter(None, (x, y)):
        if axis not in results.axes:
            raise InputError(f"The sweep has no axis {axis!r}. {suggest(axis, results.axes)}")
    free = iter([axis for axis in results.axes if axis not in (x, y)])
    x = x or next(free, str(y))
    return x, (y if y != x else None) or next(free, None)
