"""The plots of the views, for papers. Each takes ``ax=`` and returns matplotlib axes."""

from hivekit.views.completion.plots import timeline
from hivekit.views.episode.plots import standings
from hivekit.views.experiments.plots import heatmap, tradeoff
from hivekit.views.ladder.plots import confusion, threshold_tradeoff

__all__ = ["confusion", "heatmap", "standings", "threshold_tradeoff", "timeline", "tradeoff"]
