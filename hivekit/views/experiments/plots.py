"""Plots of results, as plain functions on matplotlib axes."""

from collections.abc import Collection, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation

from hivekit.core.errors import InputError, suggest
from hivekit.lab.rooms import Rooms
from hivekit.lab.studies.results import Results
from hivekit.lab.studies.results.results import pareto
from hivekit.lab.studies.tuning import Tuned
from hivekit.views.common import palette
from hivekit.views.common.figures import as_percent, axes, error_bars, legend_beside, literal
from hivekit.views.common.html import shorten
from hivekit.views.experiments.heat import COLOURS, HeatMap

_MOST_NAMED = 12
_MOST_LINES = 4
_MOST_LABELLED_SQUARES = 120
_MOST_TICKS = 16
_INCHES_APART = 0.08


def tradeoff(
    results: Results | Tuned | pd.DataFrame,
    *,
    cost: str = "calls",
    marked: Collection[Any] = (),
    ax: Axes | None = None,
) -> Axes:
    """Accuracy against cost, with 95% intervals.

    A sweep's cells, or a search's trials, are dots under their frontier. The best is a star with
    its interval, and those in ``marked`` are ringed. A ceiling is a dashed line. A frame is taken
    to be a summary.

    >>> hk.plots.tradeoff(results, cost="calls").figure.savefig("tradeoff.pdf")
    """
    ax = axes(ax)
    named, many, ceilings = _sort_rows(results)
    if cost not in named:
        raise InputError(f"There is no cost called {cost!r}. {suggest(cost, named.columns)}")
    if len(many):
        _draw_points(ax, many, cost, "trials" if isinstance(results, Tuned) else "settings")
    _draw_arms(ax, named, cost)
    for name, accuracy in ceilings.items():
        ax.axhline(accuracy, ls="--", lw=1, color=palette.GREY, label=f"{_label(name)} (ceiling)")
    if isinstance(results, Tuned):
        _draw_star(ax, many.loc[[results.winner]], cost, "winner")
    elif isinstance(results, Results) and results.axes:
        best = many.filter(list(results.swept), axis="index").sort_values(cost, kind="stable")
        best = best.dropna(subset="accuracy").nlargest(1, "accuracy")
        settings = [_label(part) for name in best.index for part in name.split(", ")]
        _draw_star(ax, best, cost, "\n".join(["most accurate:", *settings[:_MOST_LINES]]))
    ringed = pd.concat([named, many]).filter(list(marked), axis="index")
    ax.scatter(ringed[cost], ringed["accuracy"], s=170, facecolor="none", edgecolor=palette.RED)
    ax.set(xlabel=f"{cost} per question", ylabel="accuracy (95% interval)")
    ax.set_title(_caption(results), loc="left", fontsize=9)
    ax.margins(0.06, 0.08)
    ax.set_xlim(0, 1.03 * ax.get_xlim()[1])
    as_percent(ax.yaxis)
    legend_beside(ax)
    return ax


def heatmap(
    results: Results,
    x: str | None = None,
    y: str | None = None,
    *,
    metric: str = "accuracy",
    marked: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A sweep over two of its axes, by default the first two.

    Where the sweep has more axes, each square shows its most accurate cell. The cell named
    ``marked`` is outlined, and its square shows that cell.

    >>> hk.plots.heatmap(swept, "quorum.threshold", "turn_budget", metric="calls")
    """
    heat, ax = HeatMap(results, x, y, metric, marked), axes(ax)
    image = ax.imshow(heat.values, cmap=COLOURS, aspect="auto", origin="lower")
    for (row, column), name in heat.names.items():
        if name == marked:
            outline = np.array([[-1, 1, 1, -1, -1], [-1, -1, 1, 1, -1]]) * 0.47
            ax.plot(column + outline[0], row + outline[1], color=palette.RED, lw=2.5)
        if heat.values.size <= _MOST_LABELLED_SQUARES:
            value = heat.values[row, column]
            ink = heat.colours(value)[1]
            ax.text(column, row, heat.label(value), ha="center", va="center", color=ink, size=8.5)
    scale = ax.figure.colorbar(image, ax=ax, label=metric).ax.yaxis
    if heat.is_share:
        as_percent(scale)
    ax.set_xticks(*_ticks(heat.columns))
    ax.set_yticks(*_ticks(heat.rows))
    ax.set_title(f"{_caption(results)}\n{literal(heat.choice)}".strip(), loc="left", fontsize=9)
    ax.set(xlabel=literal(heat.x), ylabel=literal(heat.y or ""))
    return ax


def price_of(summary: pd.DataFrame) -> str:
    """The column to plot accuracy against: money if every arm has a price, and else calls."""
    priced = "cost" in summary and summary["cost"].notna().all() and summary["cost"].any()
    return "cost" if priced else "calls"


def _draw_points(ax: Axes, points: pd.DataFrame, cost: str, name: str) -> None:
    ax.scatter(points[cost], points["accuracy"], s=14, color=palette.GREY, linewidth=0, label=name)
    if len(edge := pareto(points, cost)) > 1:
        ax.step(edge[cost], edge["accuracy"], where="post", color=palette.GREY, label="frontier")


def _draw_star(ax: Axes, best: pd.DataFrame, cost: str, name: str) -> None:
    """Its interval sets the scale, without which a gap of one room could fill the plot."""
    if len(best):
        style: dict[str, Any] = {"color": mpl.rcParams["text.color"], "capsize": 2.5, "lw": 1}
        reach = error_bars(best, "accuracy")
        ax.errorbar(best[cost], best["accuracy"], reach, fmt="*", ms=10, label=name, **style)


def _draw_arms(ax: Axes, arms: pd.DataFrame, cost: str) -> None:
    """Arms of equal cost stand a few points apart, or they would hide each other's intervals."""
    peers = arms.groupby(arms[cost].round(2), dropna=False)[cost]
    inches = (peers.cumcount() - (peers.transform("size") - 1) / 2) * _INCHES_APART
    for place, (name, row) in enumerate(arms.iterrows()):
        reach = error_bars(arms.iloc[[place]], "accuracy")
        aside = ScaledTranslation(inches.iloc[place], 0, ax.figure.dpi_scale_trans)
        style: dict[str, Any] = {"color": palette.colour(place), "marker": palette.marker(place)}
        style |= {"linestyle": "", "capsize": 2.5, "transform": ax.transData + aside}
        ax.errorbar(row[cost], row["accuracy"], reach, label=_label(name), **style)
        # What is drawn aside does not count towards the limits by itself.
        ax.update_datalim([(row[cost], row[end]) for end in ("accuracy", "low", "high")])


def _rooms_in_words(rooms: Rooms, use: str = "") -> str:
    """Repeats of a question widen an interval, so it says where there are some."""
    repeats = "" if rooms.clusters is None else f" of {len(np.unique(rooms.clusters)):,} questions"
    return f"{len(rooms):,} {rooms.kind} {use}rooms{repeats}"


def _caption(results: Results | Tuned | pd.DataFrame) -> str:
    if isinstance(results, Tuned):
        return f"{_rooms_in_words(results.search_rooms, 'search ')},\nwhich flatter the winner"
    return _rooms_in_words(results.rooms) if isinstance(results, Results) else ""


def _sort_rows(
    results: Results | Tuned | pd.DataFrame,
) -> tuple[pd.DataFrame, pd.DataFrame, "pd.Series[float]"]:
    """The rows that get a name, those that are only dots, and the ceilings' accuracies."""
    if isinstance(results, Tuned):
        return results.trials[:0], results.trials, results.trials["accuracy"][:0]
    summary = results if isinstance(results, pd.DataFrame) else results.summary()
    ceilings = [] if isinstance(results, pd.DataFrame) else results.ceilings
    rows = summary.drop(index=ceilings)
    swept = rows.index.isin([] if isinstance(results, pd.DataFrame) else list(results.swept))
    many = swept | (np.cumsum(~swept) > _MOST_NAMED)
    return rows[~many], rows[many], summary["accuracy"][ceilings]


def _ticks(names: Sequence[str]) -> tuple[list[int], list[str]]:
    places = list(range(0, len(names), -(-len(names) // _MOST_TICKS)))
    return places, [literal(names[place]) for place in places]


def _label(name: object) -> str:
    return literal(shorten(str(name), 28))
