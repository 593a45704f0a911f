"""Lifecycle events: how drivers tell plugins and plain functions what is happening.

A driver takes a :class:`Lifecycle` for each run from its ``Events``.
"""

from hivekit.host.events.event import EVENT_NAMES, Event, EventName, Phase, Refusal
from hivekit.host.events.lifecycle import Lifecycle, phase_of, render_context
from hivekit.host.events.listeners import HookWarning, Listener, ListenerSet
from hivekit.host.store.event_frames import read_executions, read_notices

__all__ = [
    "EVENT_NAMES",
    "Event",
    "EventName",
    "HookWarning",
    "Lifecycle",
    "Listener",
    "ListenerSet",
    "Phase",
    "Refusal",
    "phase_of",
    "read_executions",
    "read_notices",
    "render_context",
]
