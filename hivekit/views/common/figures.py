"""Matplotlib for views: axes for plot functions, and pictures for the page."""

import base64
import io
import threading
from collections.abc import Callable

import matplotlib as mpl
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_CSS_PIXELS_PER_INCH = 96
_SHARPNESS = 1.5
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
