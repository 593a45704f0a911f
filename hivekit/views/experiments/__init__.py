"""Views of rooms, policies, results, sweeps and searches."""

from hivekit.views.common.catalogue import Shown

_STATIC = "hivekit.views.experiments.static"
_OPEN = "hivekit.views.experiments.opening"

VIEWS = (
    Shown("hivekit.core.values:Policy", f"{_STATIC}:policy_html"),
    Shown("hivekit.lab.arms.base:Poll", "hivekit.views.experiments.poll:poll_html"),
    Shown("hivekit.lab.statistics:Estimate", f"{_STATIC}:estimate_html"),
    Shown("hivekit.lab.rooms.base:Rooms", f"{_STATIC}:rooms_html", f"{_OPEN}:view_rooms"),
    Shown(
        "hivekit.lab.studies.results.results:Results",
        f"{_STATIC}:results_html",
        f"{_OPEN}:view_results",
    ),
    Shown(
        "hivekit.lab.studies.tuning.tuned:Tuned",
        f"{_STATIC}:tuned_html",
        "hivekit.views.experiments.search:SearchExplorer",
    ),
)
