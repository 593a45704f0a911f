"""Accuracy against cost for a router or cascade, on any matplotlib axes."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hivekit.core.errors import InputError
from hivekit.views.common import figures, palette
from hivekit.views.common.html import shorten

_COLUMNS = {"budget", "cost", "accuracy", "low", "high", "chance", "ceiling", "gap_recovered"}


def cost_curve(
    curve: pd.DataFrame, *, budget: float | None = None, label: str = "arm", ax: Axes | None = None
) -> Axes:
    """An arm's ``curve(rooms)`` with its 95% band, between chance mixing and the ceiling.

    Crosses are the members alone, and a dot marks ``budget``.

    >>> hk.plots.cost_curve(router.curve(test), budget=5, label="router")
    """
    if not (isinstance(curve, pd.DataFrame) and _COLUMNS.issubset(curve) and len(curve)):
        raise InputError("curve is no frame of a curve. Give a Router's or Cascade's curve(rooms).")
    ax, curve = figures.axes(ax), curve.sort_values("budget")
    budgets, gap = curve["budget"], curve["gap_recovered"].mean()
    name = figures.literal(label) + ("" if np.isnan(gap) else f": {gap:.0%} of the gap on average")
    ax.fill_between(budgets, curve["low"], curve["high"], color=palette.BLUE, alpha=0.15, lw=0)
    ax.plot(budgets, curve["accuracy"], color=palette.BLUE, label=name)
    ax.plot(budgets, curve["chance"], "--", color=palette.ORANGE, label="chance mixing")
    ax.plot(budgets, curve["ceiling"], ":", color=palette.GREY, label="ceiling")
    _mark_members(ax, curve)
    if budget is not None:
        at = float(np.clip(budget, budgets.min(), budgets.max()))
        ax.axvline(at, color=palette.GREY, linewidth=0.8)
        ax.plot(at, np.interp(at, budgets, curve["accuracy"]), "o", color=palette.BLUE)
    unit = "cost" if curve.attrs.get("priced", True) else "calls"
    flattered = " (on rooms seen in fitting)" if "caveat" in curve.attrs else ""
    ax.set(xlabel=f"budget: mean {unit} per question", ylabel=f"accuracy{flattered}")
    figures.as_percent(ax.yaxis)
    figures.legend_above(ax)
    return ax


def _mark_members(ax: Axes, curve: pd.DataFrame) -> None:
    """Name only those who beat every cheaper member, so that the names do not collide."""
    members = sorted(curve.attrs.get("members", {}).items(), key=lambda one: one[1]["cost"])
    dearest, best = curve["budget"].max(), -1.0
    for name, alone in members:
        point = alone["cost"], alone["accuracy"]
        if point[0] > dearest * 1.001:
            continue
        ax.plot(*point, "x", color=palette.GREY, ms=5)
        chance = np.interp(point[0], curve["budget"], curve["chance"])
        if point[1] > best and point[1] >= chance - 1e-3:
            side, offset = ("right", (-4, -22)) if point[0] > dearest / 2 else ("left", (4, -11))
            text = figures.literal(shorten(name, 24))
            ax.annotate(text, point, offset, textcoords="offset points", ha=side, size=8)
        best = max(best, point[1])
    ax.margins(y=0.1)
