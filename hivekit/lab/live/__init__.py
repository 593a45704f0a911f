"""Experiments on live models: tasks, rooms whose members are asked, and recordings of them."""

from hivekit.lab.live.recording import record_answers
from hivekit.lab.live.room import LiveRoom
from hivekit.lab.live.rooms import LiveRooms, live_rooms
from hivekit.lab.live.tasks import Task, Tasks, read_tasks

__all__ = ["LiveRoom", "LiveRooms", "Task", "Tasks", "live_rooms", "read_tasks", "record_answers"]
