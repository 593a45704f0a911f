"""What a comparison or a sweep found."""

from hivekit.lab.results.notes import IncompleteWarning, SeenRoomsWarning
from hivekit.lab.results.results import Results

__all__ = ["IncompleteWarning", "Results", "SeenRoomsWarning"]
