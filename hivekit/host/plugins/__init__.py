"""Plugins: packages of slash commands and lifecycle hooks, in OpenAgent's format.

A plugin runs only where it is passed as ``hooks=``. It runs with the user's own rights: there is
no sandbox.
"""

from hivekit.host.events import Event, HookWarning
from hivekit.host.plugins.commands import CommandFailed
from hivekit.host.plugins.diagnostics import Diagnostic, PluginError
from hivekit.host.plugins.home import disable, enable, enabled, install, installed, load, remove
from hivekit.host.plugins.hook_set import HookSet
from hivekit.host.plugins.manifest import Validation, validate
from hivekit.host.plugins.plugin import Plugin
from hivekit.host.plugins.scaffold import example, new

__all__ = [
    "CommandFailed",
    "Diagnostic",
    "Event",
    "HookSet",
    "HookWarning",
    "Plugin",
    "PluginError",
    "Validation",
    "disable",
    "enable",
    "enabled",
    "example",
    "install",
    "installed",
    "load",
    "new",
    "remove",
    "validate",
]
