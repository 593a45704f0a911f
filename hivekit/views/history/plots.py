"""Plots of a history's analyses, on any matplotlib axes. Bars and bands are 95% intervals."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from hivekit.core.errors import InputError, suggest
from hivekit.lab.history import GroupComparison, History, read_history
from hivekit.lab.rooms.debates import DebateRooms
from hivekit.views.common import figures, palette
from hivekit.views.common.html import shorten

_SHARES = {
    "accuracy": "vote's accuracy",
    "member_accuracy": "members' accuracy",
    "agreement": "agreement",
    "unanimous": "unanimous",
}
_AMOUNTS = ("replies", "tokens", "cost")
_MOST_SEATS = 12


def by_round(
    history: History | DebateRooms,
    measures: str | Sequence[str] = ("accuracy", "agreement"),
    *,
    by: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Some columns of ``history.by_round(by)``: shares, or one of replies, tokens and cost.

    Recorded debates may stand for the history.

    >>> hk.plots.by_round(history, "accuracy", by="subject")
    """
    names = [measures] if isinstance(measures, str) else list(measures)
    for name in (name for name in names if name not in (*_SHARES, *_AMOUNTS)):
        raise InputError(f"measures has {name!r}. {suggest(name, (*_SHARES, *_AMOUNTS))}")
    are_shares = set(names) <= set(_SHARES)
    if not are_shares and len(names) > 1:
        raise InputError(f"measures is {names}, which have no common scale. Plot them apart.")
    if isinstance(history, DebateRooms) and by is None and are_shares:
        table = history.by_round()
    else:
        table = (history if isinstance(history, History) else read_history(history)).by_round(by)
    table = _filled(table.dropna(subset=names, how="all"), " or ".join(names))
    ax = figures.axes(ax)
    lines = [(group, name, rows) for group, rows in _groups(table) for name in names]
    for place, (group, name, rows) in enumerate(lines):
        label = ", ".join(filter(None, [group, _SHARES[name] if len(names) > 1 else ""]))
        colour, spread = palette.colour(place), (rows[f"{name}_low"], rows[f"{name}_high"])
        ax.plot(rows[name], marker=palette.marker(place), color=colour, label=label, ms=5)
        ax.fill_between(rows.index, *spread, color=colour, alpha=0.14, linewidth=0)
    single = _SHARES[names[0]] if are_shares else f"mean {names[0]} so far"
    ax.set(xlabel="round", ylabel=f"{single if len(names) == 1 else 'share'} (95% interval)")
    ax.set_ylim(0, 1.03 if are_shares else None)
    if are_shares:
        figures.as_percent(ax.yaxis)
    return _with_legend(ax)


def peer_pressure(history: History, *, by: str | None = None, ax: Axes | None = None) -> Axes:
    """How often a right answer is given up, against the number of peers who disagree.

    >>> hk.plots.peer_pressure(history)
    """
    table = _filled(history.peer_pressure(by), "right answer that was tested by its peers")
    ax, groups = figures.axes(ax), list(_groups(table))
    for place, (group, rows) in enumerate(groups):
        at = rows.index.to_numpy(float) + 0.08 * (place - (len(groups) - 1) / 2)
        style: dict[str, Any] = {"color": palette.colour(place), "marker": palette.marker(place)}
        ax.errorbar(
            at, rows["rate"], figures.error_bars(rows, "rate"), label=group, capsize=3, **style
        )
        tops = rows["high"].fillna(rows["rate"]) + 0.02
        for x, top, count, of in zip(at, tops, rows["count"], rows["of"], strict=True):
            if len(groups) == 1:
                ax.text(x, top, f"{count:,}/{of:,}", ha="center", size=8)
    ax.set(xlabel="peers against it", ylabel="right answers given up", ylim=(-0.03, 1.1))
    ax.margins(x=0.12)
    figures.as_percent(ax.yaxis)
    return _with_legend(ax)


def influence(history: History, *, ax: Axes | None = None) -> Axes:
    """Who moves whom, as the times that a seat came over out of those that it disagreed.

    With more than 12 seats, it shows those who disagreed most.

    >>> hk.plots.influence(history)
    """
    table = _filled(history.influence(), "disagreement that another answer followed")
    busiest = pd.concat([table["of"].droplevel(side) for side in (0, 1)]).groupby(level=0).sum()
    seats = sorted(busiest.nlargest(_MOST_SEATS).index)
    rates = table["rate"].unstack().reindex(index=seats, columns=seats)
    ax = figures.axes(ax, size=(5.2, 4.2))
    tints = LinearSegmentedColormap.from_list("", ["#eef5fa", palette.SKY])
    ax.pcolormesh(np.ma.masked_invalid(rates.to_numpy(float)), cmap=tints, vmin=0, vmax=1)
    for row in table.reset_index().to_dict("records"):
        if row["mover"] in seats and row["seat"] in seats:
            centre = seats.index(row["seat"]) + 0.5, seats.index(row["mover"]) + 0.5
            text, size = f"{row['rate']:.0%}\n{row['count']}/{row['of']}", 9 - len(seats) // 3
            ax.text(*centre, text, ha="center", va="center", size=size)
    places, names = np.arange(len(seats)) + 0.5, [_name(seat) for seat in seats]
    ax.set_xticks(places, names, rotation=30, ha="right")
    ax.set_yticks(places, names)
    ax.set(xlabel="came over", ylabel="to the answer of", ylim=(len(seats), 0))
    return ax


def losses(history: History, *, ax: Axes | None = None) -> Axes:
    """The wrong episodes, by what became of the right answer.

    >>> hk.plots.losses(history)
    """
    table = _filled(history.loss_rates(), "wrong episode")
    ax = figures.axes(ax, size=(6.4, 1.0 + 0.45 * len(table)))
    names = [f"{cause} ({count:,})" for cause, count in table["count"].items()]
    ax.barh(
        names,
        table["rate"],
        0.6,
        xerr=figures.error_bars(table, "rate"),
        color=palette.SKY,
        ecolor="grey",
    )
    ax.set(xlabel=f"share of the {table['of'].iloc[0]:,} wrong episodes", xlim=(0, 1))
    figures.as_percent(ax.xaxis)
    ax.invert_yaxis()
    return ax


def group_comparison(comparison: GroupComparison, *, ax: Axes | None = None) -> Axes:
    """Both groups' means. The title has their paired difference, on which the verdict rests.

    >>> hk.plots.group_comparison(history.compare(on="tokens"))
    """
    ax, table = figures.axes(ax, size=(6.4, 1.9)), comparison.to_frame()
    for place in range(len(table)):
        row = table.iloc[[place]]
        style: dict[str, Any] = {"color": palette.colour(place), "marker": palette.marker(place)}
        errors = figures.error_bars(row, comparison.on)
        ax.errorbar(row[comparison.on], [place], xerr=errors, capsize=3, **style)
    ax.set_yticks(range(len(table)), [_name(name, 36) for name in table.index])
    ax.set(xlabel=comparison.on, ylim=(len(table) - 0.4, -0.6))
    ax.set_title(comparison.gap, size=9, loc="right")
    if comparison.on == "accuracy":
        figures.as_percent(ax.xaxis)
    return ax


def _filled(table: pd.DataFrame, what: str) -> pd.DataFrame:
    if table.empty:
        raise InputError(f"This history has no {what} to plot. See history.answers().")
    return table


def _groups(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    if table.index.nlevels == 1:
        yield "", table
        return
    for group, rows in table.groupby(level=0, dropna=False):
        yield _name(group), rows.droplevel(0)


def _name(value: object, limit: int = 28) -> str:
    return figures.literal(shorten(str(value), limit))


def _with_legend(ax: Axes) -> Axes:
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figures.legend_above(ax)
    return ax
