"""Desks with live chat, on a store."""

from hivekit.host.workspace.declaration import Agent
from hivekit.host.workspace.digests import ChatDigester
from hivekit.host.workspace.exchange import Exchange
from hivekit.host.workspace.policy import WorkspacePolicy
from hivekit.host.workspace.projection import Projection
from hivekit.host.workspace.turns import DeskTurn
from hivekit.host.workspace.workspace import Workspace

__all__ = [
    "Agent",
    "ChatDigester",
    "DeskTurn",
    "Exchange",
    "Projection",
    "Workspace",
    "WorkspacePolicy",
]
