"""What a comparison or a sweep found."""

from hivekit.lab.studies.results.results import Results
from hivekit.lab.verdicts.caveats import IncompleteWarning, SeenRoomsWarning

__all__ = ["IncompleteWarning", "Results", "SeenRoomsWarning"]
