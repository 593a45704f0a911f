"""Views of completion episodes."""

from hivekit.views.common.catalogue import Shown

_STATIC = "hivekit.views.completion.static"

VIEWS = (
    Shown(
        "hivekit.host.completion.completion:Completion",
        static=f"{_STATIC}:completion_html",
        widget="hivekit.views.completion.timeline:CompletionTimeline",
    ),
    Shown("hivekit.host.completion.position:Outcome", static=f"{_STATIC}:outcome_html"),
    Shown("hivekit.host.completion.driver:PlayedWave", static=f"{_STATIC}:wave_html"),
    Shown("hivekit.core.completion.steps:Report", static=f"{_STATIC}:report_html"),
    Shown("hivekit.host.tools.tool:Tool", static=f"{_STATIC}:tool_html"),
    Shown("hivekit.lab.completion.results:CompletionResults", static=f"{_STATIC}:results_html"),
)
