"""Arms: ways of deciding a room."""

from hivekit.lab.arms.base import Arm, Decision

__all__ = ["Arm", "Decision"]
