"""Views of debates."""

from hivekit.views.common.catalogue import Shown

VIEWS = (
    Shown(
        "hivekit.lab.arms.debate.record:DebateRecord",
        "hivekit.views.debate.static:debate_html",
        "hivekit.views.debate.grid:DebateGrid",
    ),
    Shown(
        "hivekit.lab.rooms.debates:DebateRooms",
        "hivekit.views.debate.static:debates_html",
        "hivekit.views.experiments.opening:view_rooms",
    ),
)
