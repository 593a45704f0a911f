"""Debate in rounds: who hears whom, when to stop, and how the last answers become a decision."""

from hivekit.core.debate.stopping import StopRule

__all__ = ["StopRule"]
