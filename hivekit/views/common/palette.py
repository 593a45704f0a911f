"""Colours that stay apart for colour-blind readers, on light and dark pages (Okabe and Ito)."""

BLUE = "#0072b2"
ORANGE = "#e69f00"
GREEN = "#009e73"
RED = "#d55e00"
SKY = "#56b4e9"
PINK = "#cc79a7"
GREY = "#8a8a8a"

SERIES = (BLUE, ORANGE, GREEN, RED, SKY, PINK, GREY)
MARKERS = "osD^vPX*"


def colour(index: int) -> str:
    """The colour of the ``index``-th seat, topic or arm."""
    return SERIES[index % len(SERIES)]


def marker(index: int) -> str:
    """A matplotlib marker to go with :func:`colour`, so that series also differ in print."""
    return MARKERS[index % len(MARKERS)]
