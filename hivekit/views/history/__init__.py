"""Views of histories."""

from hivekit.views.common.catalogue import Shown

VIEWS = (
    Shown(
        "hivekit.lab.history.history:History",
        static="hivekit.views.history.static:history_html",
        widget="hivekit.views.history.browser:HistoryBrowser",
    ),
    Shown(
        "hivekit.lab.history.comparison:GroupComparison",
        static="hivekit.views.history.findings:comparison_html",
    ),
    Shown(
        "hivekit.lab.history.labelling:ModelLabels",
        static="hivekit.views.history.findings:labels_html",
    ),
)
