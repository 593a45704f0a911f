"""Views of the parts that episodes are built from: stores, models, seats, tasks and plugins."""

from hivekit.views.common.catalogue import Shown

_STATIC = "hivekit.views.parts.static"

VIEWS = (
    Shown("hivekit.host.store.store:Store", f"{_STATIC}:store_html"),
    Shown("hivekit.host.models.model:Model", f"{_STATIC}:model_html"),
    Shown("hivekit.host.seats.chat:ChatSeat", f"{_STATIC}:seat_html"),
    Shown("hivekit.host.seats.turn:Turn", f"{_STATIC}:turn_html"),
    Shown("hivekit.host.workspace.declaration:Agent", f"{_STATIC}:agent_html"),
    Shown("hivekit.host.plugins.plugin:Plugin", f"{_STATIC}:plugin_html"),
    Shown("hivekit.host.plugins.manifest:Validation", f"{_STATIC}:report_html"),
    Shown("hivekit.lab.readers.tasks:Tasks", f"{_STATIC}:tasks_html"),
    Shown("hivekit.lab.rooms.room:Room", f"{_STATIC}:room_html"),
)
