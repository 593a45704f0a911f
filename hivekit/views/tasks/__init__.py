"""The board of background tasks, and the picker that asks how work should run."""

from hivekit.views.common.catalogue import Shown

_HOST = "hivekit.host.tasks"
_STATIC = "hivekit.views.tasks.static"
_BOARD = "hivekit.views.tasks.board:TaskBoard"

VIEWS = (
    Shown(f"{_HOST}.dispatcher:Dispatcher", f"{_STATIC}:tasks_html", _BOARD),
    Shown(f"{_HOST}.registry:TaskRegistry", f"{_STATIC}:tasks_html", _BOARD),
    Shown(f"{_HOST}.task:Task", f"{_STATIC}:task_html", _BOARD),
)
