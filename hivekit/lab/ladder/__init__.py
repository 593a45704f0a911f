"""Who answers: a responder ladder that can be tried, scored and tuned on labelled messages."""

from hivekit.lab.ladder.ladder import Ladder
from hivekit.lab.ladder.messages import read_messages, sample_messages
from hivekit.lab.ladder.results import LadderResults, SeenMessagesWarning
from hivekit.lab.ladder.tuning import TuningWarning

__all__ = [
    "Ladder",
    "LadderResults",
    "SeenMessagesWarning",
    "TuningWarning",
    "read_messages",
    "sample_messages",
]
