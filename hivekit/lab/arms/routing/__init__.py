"""Which model answers: by the question, by the price, and within a bound on errors."""

from hivekit.lab.arms.routing.cascade import Cascade
from hivekit.lab.arms.routing.router import Router
from hivekit.lab.arms.routing.selective import Selective

__all__ = ["Cascade", "Router", "Selective"]
