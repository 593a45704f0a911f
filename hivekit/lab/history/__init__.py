"""Stored and imported conversations as tidy frames, and analyses of them."""

from hivekit.lab.history.analysis.extraction import extract_answer
from hivekit.lab.history.doubts import HistoryWarning
from hivekit.lab.history.history import History
from hivekit.lab.history.reading import read_history

__all__ = ["History", "HistoryWarning", "extract_answer", "read_history"]
