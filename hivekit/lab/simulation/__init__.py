"""Simulated rooms: a benchmark that measures a policy, with no model in it."""

from hivekit.lab.simulation.rooms import SimulatedChunk, SimulatedRooms, simulate
from hivekit.lab.simulation.splitmix import Rng, mix

__all__ = ["Rng", "SimulatedChunk", "SimulatedRooms", "mix", "simulate"]
