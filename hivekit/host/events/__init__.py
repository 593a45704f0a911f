"""Lifecycle events: how drivers tell plugins and plain functions what is happening.

A driver keeps one :class:`Events`, and takes a :class:`Lifecycle` from it for each run.
"""

from hivekit.host.events.event import EVENT_NAMES, Event, EventName, Phase, Refusal
from hivekit.host.events.frames import (
    read_diagnostics,
    read_executions,
    read_notices,
    read_signals,
    read_wakes,
)
from hivekit.host.events.hub import Events
from hivekit.host.events.lifecycle import Lifecycle, phase_of, render_context
from hivekit.host.events.listeners import Hooks, HookSet, HookWarning, Listener

__all__ = [
    "EVENT_NAMES",
    "Event",
    "EventName",
    "Events",
    "HookSet",
    "HookWarning",
    "Hooks",
    "Lifecycle",
    "Listener",
    "Phase",
    "Refusal",
    "phase_of",
    "read_diagnostics",
    "read_executions",
    "read_notices",
    "read_signals",
    "read_wakes",
    "render_context",
]
