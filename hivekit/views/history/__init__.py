"""Views of histories."""

from hivekit.views.dispatch import Shown

VIEWS = (
    Shown(
        "hivekit.lab.history.history:History",
        static="hivekit.views.history.static:history_html",
        widget="hivekit.views.history.browser:HistoryBrowser",
    ),
)
