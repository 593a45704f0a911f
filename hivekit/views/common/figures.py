"""Matplotlib for views: axes for plot functions, and pictures for the page."""

import base64
import io
import threading
from collections.abc import Callable
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from hivekit.views.common.palette import GREY

_CSS_PIXELS_PER_INCH = 96
_SHARPNESS = 1.5
_INCHES_FOR_A_LEGEND_BESIDE = 3.3
_drawing = threading.Lock()  # Views draw on worker threads, and matplotlib is not thread-safe.


def axes(ax: Axes | None, size: tuple[float, float] = (6.4, 3.8)) -> Axes:
    """The axes that a plot function was given, or new ones from pyplot."""
    # Conferences refuse matplotlib's Type 3 fonts, and only this global setting reaches savefig.
    mpl.rcParams.update({"pdf.fonttype": 42, "ps.fonttype": 42})
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def as_percent(axis: Axis, whole: float = 1) -> None:
    """Write an axis's ticks as percentages of ``whole``. A vertical one gets faint rules."""
    axis.set_major_formatter(lambda value, _: f"{round(100 * value / whole, 6):g}%")
    if axis is axis.axes.yaxis:
        axis.grid(color=GREY, alpha=0.18)


def error_bars(rows: pd.DataFrame, column: str) -> Any:
    """How far ``low`` and ``high`` lie from a column, as ``errorbar`` takes it."""
    value, low, high = rows[[column, "low", "high"]].to_numpy(float).T
    return np.clip([value - low, high - value], 0, None)


def legend_above(ax: Axes) -> None:
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, fontsize=9)


def legend_beside(ax: Axes) -> None:
    """On the right, or below where the axes are as narrow as a paper's column."""
    if ax.bbox.width / ax.figure.dpi >= _INCHES_FOR_A_LEGEND_BESIDE:
        ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize=9)
    else:
        under_the_label = ax.transAxes + ScaledTranslation(0, -0.42, ax.figure.dpi_scale_trans)
        place: dict[str, Any] = {"bbox_to_anchor": (0.45, 0), "bbox_transform": under_the_label}
        ax.legend(loc="upper center", ncols=2, columnspacing=1, frameon=False, fontsize=8, **place)


def literal(label: object) -> str:
    """A name from a user or model, kept from being read as a formula."""
    return str(label).replace("$", r"\$")


def picture(
    draw: Callable[[Axes], object], alt: str, size: tuple[float, float] = (5.6, 3.2)
) -> Markup:
    """An inline image of what ``draw`` puts on fresh axes. ``size`` is in inches.

    It is opaque, so that it reads on any page, and the stylesheet darkens it in a dark theme.
    Wider than the default, it shrinks on a narrow page, and its labels with it.
    """
    png = io.BytesIO()
    with _drawing:
        figure = Figure(figsize=size, dpi=_CSS_PIXELS_PER_INCH * _SHARPNESS, layout="constrained")
        draw(figure.add_subplot())
        figure.savefig(png, format="png", transparent=False, pil_kwargs={"compress_level": 3})
    return Markup(
        '<img class="hk-picture" alt="{}" width="{}" src="data:image/png;base64,{}">'
    ).format(alt, round(size[0] * _CSS_PIXELS_PER_INCH), base64.b64encode(png.getvalue()).decode())
