"""Stored and imported conversations as tidy frames, and analyses of them."""

from hivekit.lab.history.analysis.losses import Loss, loss_in
from hivekit.lab.history.comparison import GroupComparison
from hivekit.lab.history.history import History
from hivekit.lab.history.joined import HistoryWarning
from hivekit.lab.history.labelling import ModelLabels
from hivekit.lab.history.reading import read_history

__all__ = [
    "GroupComparison",
    "History",
    "HistoryWarning",
    "Loss",
    "ModelLabels",
    "loss_in",
    "read_history",
]
