"""Reading and operating a view with no browser."""

import json
import re
import time

import ipywidgets as widgets
from markupsafe import escape

from hivekit.views.common.clickable import Clickable


def descendants(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from descendants(child)


def page(widget):
    """All the HTML that it shows, without styles and pictures."""
    shown = "".join(each.value for each in descendants(widget) if isinstance(each, widgets.HTML))
    return re.sub(r'<style>.*?</style>|src="[^"]*"', "", shown, flags=re.DOTALL)


def control(view, label):
    """The first control with this label."""
    return next(each for each in descendants(view) if getattr(each, "description", "") == label)


def pick(view, key):
    """Report a click on the row or square with this key, as the browser would."""
    clickables = (each for each in descendants(view) if isinstance(each, Clickable))
    found = next(each for each in clickables if f'data-pick="{escape(key)}"' in page(each))
    found.children[1].value = json.dumps([str(key), time.perf_counter()])
    assert view.error is None
