"""Matplotlib for views: axes for plot functions, and pictures that suit both themes."""

import base64
import io
import threading
from collections.abc import Callable

import matplotlib as mpl
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from hivekit.views.common.palette import INK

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
    draw: Callable[[Axes], object], alt: str, size: tuple[float, float] = (6.4, 3.4)
) -> Markup:
    """An inline image of what ``draw`` puts on fresh axes. ``size`` is in inches."""
    png = io.BytesIO()
    with _drawing:
        figure = Figure(figsize=size, dpi=_CSS_PIXELS_PER_INCH * _SHARPNESS, layout="constrained")
        draw(figure.add_subplot())
        _suit_both_themes(figure)
        figure.savefig(png, format="png", transparent=True, pil_kwargs={"compress_level": 3})
    return Markup(
        '<img class="hk-picture" alt="{}" width="{}" src="data:image/png;base64,{}">'
    ).format(alt, round(size[0] * _CSS_PIXELS_PER_INCH), base64.b64encode(png.getvalue()).decode())


def _suit_both_themes(figure: Figure) -> None:
    for ax in figure.axes:
        ax.tick_params(which="both", colors=INK, labelsize=9)
        ax.spines[:].set_color(INK)
        if legend := ax.get_legend():
            legend.set_frame_on(False)
    for label in figure.findobj(Text):
        if label.get_color() == mpl.rcParams["text.color"]:
            label.set_color(INK)
