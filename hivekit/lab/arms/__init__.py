"""Arms: ways of deciding a room."""

from hivekit.lab.arms.base import Arm, Decision
from hivekit.lab.arms.hive import Hive

__all__ = ["Arm", "Decision", "Hive"]
