"""The plots of the views, for papers. Each takes ``ax=`` and returns matplotlib axes."""

from hivekit.views.completion.plots import timeline
from hivekit.views.episode.plots import standings
from hivekit.views.experiments.plots import heatmap, tradeoff
from hivekit.views.history.plots import by_round, group_comparison, influence, losses, peer_pressure
from hivekit.views.ladder.plots import confusion, threshold_tradeoff
from hivekit.views.routing.plots import cost_curve

__all__ = [
    "by_round",
    "confusion",
    "cost_curve",
    "group_comparison",
    "heatmap",
    "influence",
    "losses",
    "peer_pressure",
    "standings",
    "threshold_tradeoff",
    "timeline",
    "tradeoff",
]
