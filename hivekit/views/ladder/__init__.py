"""Views of the responder ladder."""

from hivekit.views.common.catalogue import Shown

_STATIC = "hivekit.views.ladder.static"
_EXPLORER = "hivekit.views.ladder.explorer:LadderExplorer"

VIEWS = (
    Shown("hivekit.lab.ladder.ladder:Ladder", f"{_STATIC}:ladder_html", _EXPLORER),
    Shown("hivekit.lab.ladder.results:LadderResults", f"{_STATIC}:results_html", _EXPLORER),
    Shown("hivekit.host.routers.response:Response", f"{_STATIC}:response_html"),
)
