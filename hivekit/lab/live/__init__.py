"""Experiments on live models: tasks, rooms whose members are asked, and recordings of them."""

from hivekit.lab.live.previews import Preview, preview
from hivekit.lab.live.recording import record_answers
from hivekit.lab.live.rooms import live_rooms
from hivekit.lab.live.tasks import Task, Tasks, read_tasks

__all__ = ["Preview", "Task", "Tasks", "live_rooms", "preview", "read_tasks", "record_answers"]
