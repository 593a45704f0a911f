"""Debate in rounds, and the controls that it is measured against."""

from hivekit.lab.arms.debate.arm import Debate
from hivekit.lab.arms.debate.controls import MixtureOfAgents, SelfRefine
from hivekit.lab.arms.debate.record import DebateRecord

__all__ = ["Debate", "DebateRecord", "MixtureOfAgents", "SelfRefine"]
