"""Searching an arm's settings, and scoring the winner on rooms that the search never saw."""

from hivekit.lab.studies.tuning.search import tune
from hivekit.lab.studies.tuning.tuned import Tuned

__all__ = ["Tuned", "tune"]
