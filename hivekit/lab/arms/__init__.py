"""Arms: ways of deciding a room."""

from hivekit.lab.arms.base import Arm, Decision, Poll
from hivekit.lab.arms.ceilings import Bayes, InformedSolo, Oracle
from hivekit.lab.arms.controls import baselines
from hivekit.lab.arms.debate import Debate, MixtureOfAgents, SelfRefine
from hivekit.lab.arms.fittable import Fittable
from hivekit.lab.arms.hive import Hive
from hivekit.lab.arms.pooling import Borda, Mean, Runoff, Vote
from hivekit.lab.arms.responders import BestSolo, RandomResponder, Solo
from hivekit.lab.arms.sampling import SelfConsistency
from hivekit.lab.arms.sequential import Sequential
from hivekit.lab.arms.weighted import Weighted

__all__ = [
    "Arm",
    "Bayes",
    "BestSolo",
    "Borda",
    "Debate",
    "Decision",
    "Fittable",
    "Hive",
    "InformedSolo",
    "Mean",
    "MixtureOfAgents",
    "Oracle",
    "Poll",
    "RandomResponder",
    "Runoff",
    "SelfConsistency",
    "SelfRefine",
    "Sequential",
    "Solo",
    "Vote",
    "Weighted",
    "baselines",
]
