"""One deliberation, run on a store: resumable, explainable and replayable."""

from hivekit.host.episode.episode import Episode
from hivekit.host.episode.record import Outcome, Stopped
from hivekit.host.episode.replay import Replay, replay
from hivekit.host.episode.setup import OnDesk
from hivekit.host.episode.why import WhyTurn

__all__ = [
    "Episode",
    "OnDesk",
    "Outcome",
    "Replay",
    "Stopped",
    "WhyTurn",
    "replay",
]
