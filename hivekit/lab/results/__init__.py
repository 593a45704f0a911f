"""What a comparison or a sweep found."""

from hivekit.lab.results.results import Results
from hivekit.lab.verdicts.caveats import IncompleteWarning, SeenRoomsWarning

__all__ = ["IncompleteWarning", "Results", "SeenRoomsWarning"]
