"""Plots of results, as plain functions on matplotlib axes."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from matplotlib.transforms import ScaledTranslation

from hivekit.core.errors import InputError, suggest
from hivekit.lab.studies.results import Results
from hivekit.lab.studies.results.results import pareto
from hivekit.lab.studies.tuning import Tuned
from hivekit.views.common import palette
from hivekit.views.common.figures import axes, literal
from hivekit.views.experiments.heat import COLOURS, HeatMap

_MOST_NAMED = 12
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

    A sweep's cells, or a search's trials, are dots under their frontier, and those in ``marked``
    are ringed. A ceiling is a dashed line. A frame is taken to be a summary.

    >>> hk.plots.tradeoff(results, cost="calls").figure.savefig("tradeoff.pdf")
    """
    ax = axes(ax)
    named, many, ceilings = _sort_rows(results)
    if cost not in named:
        raise InputError(f"There is no cost called {cost!r}. {suggest(cost, named.columns)}")
    if len(many):
        dots = "trials" if isinstance(results, Tuned) else "settings"
        ax.scatter(
            many[cost],
            many["accuracy"],
            s=14,
            color=palette.GREY,
            alpha=0.8,
            linewidth=0,
            label=dots,
        )
        edge = pareto(many.dropna(subset=["accuracy", cost]), cost)
        ax.step(
            edge[cost], edge["accuracy"], ".-", where="post", color=palette.GREY, label="frontier"
        )
    _draw_arms(ax, named, cost)
    for name, accuracy in ceilings.items():
        ax.axhline(accuracy, ls="--", lw=1, color=palette.GREY, label=f"{_label(name)} (ceiling)")
    if isinstance(results, Tuned) and (winner := results.winner) is not None:
        spot = many[cost][winner], many["accuracy"][winner]
        ax.scatter(*spot, s=110, marker="*", color=palette.BLUE, label="winner", zorder=3)
    ringed = pd.concat([named, many]).filter(list(marked), axis="index")
    ax.scatter(ringed[cost], ringed["accuracy"], s=170, facecolor="none", edgecolor=palette.RED)
    ax.set(xlabel=f"{cost} a room", ylabel="accuracy")
    ax.set_title(_caption(results), loc="left", fontsize=9)
    ax.margins(0.06, 0.08)
    ax.set_xlim(0, 1.03 * ax.get_xlim()[1])
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(axis="y", color=palette.GREY, alpha=0.18)
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize=9)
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
    scale = PercentFormatter(1) if heat.is_share else None
    ax.figure.colorbar(image, ax=ax, label=metric, format=scale)
    ax.set_xticks(*_ticks(heat.columns))
    ax.set_yticks(*_ticks(heat.rows))
    ax.set_title(f"{_caption(results)}\n{literal(heat.choice)}".strip(), loc="left", fontsize=9)
    ax.set(xlabel=literal(heat.x), ylabel=literal(heat.y or ""))
    return ax


def price_of(summary: pd.DataFrame) -> str:
    """The column to plot accuracy against: money if every arm has a price, and else calls."""
    priced = "cost" in summary and summary["cost"].notna().all() and summary["cost"].any()
    return "cost" if priced else "calls"


def _draw_arms(ax: Axes, arms: pd.DataFrame, cost: str) -> None:
    """Arms of equal cost stand a few points apart, or they would hide each other's intervals."""
    peers = arms.groupby(arms[cost].round(2), dropna=False)[cost]
    inches = (peers.cumcount() - (peers.transform("size") - 1) / 2) * _INCHES_APART
    for place, (name, row) in enumerate(arms.iterrows()):
        reach = [[row["accuracy"] - row["low"]], [row["high"] - row["accuracy"]]]
        aside = ScaledTranslation(inches.iloc[place], 0, ax.figure.dpi_scale_trans)
        style: dict[str, Any] = {"color": palette.colour(place), "marker": palette.marker(place)}
        style |= {"linestyle": "", "capsize": 2.5, "transform": ax.transData + aside}
        ax.errorbar(row[cost], row["accuracy"], reach, label=_label(name), **style)
        # What is drawn aside does not count towards the limits by itself.
        ax.update_datalim([(row[cost], row[end]) for end in ("accuracy", "low", "high")])


def _caption(results: Results | Tuned | pd.DataFrame) -> str:
    if isinstance(results, Tuned):
        rooms = results.search_rooms
        return f"{len(rooms):,} {rooms.kind} search rooms, which flatter the winner"
    return f"{len(results.rooms):,} {results.kind} rooms" if isinstance(results, Results) else ""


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


def _ticks(values: Sequence[Any]) -> tuple[list[int], list[str]]:
    places = list(range(0, len(values), -(-len(values) // _MOST_TICKS)))
    return places, [_label(values[place]) for place in places]


def _label(name: object) -> str:
    text = str(name)
    return literal(text if len(text) <= 28 else f"{text[:27]}…")
