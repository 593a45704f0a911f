"""Plots of one episode, as plain functions on matplotlib axes."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from hivekit.host.episode import Episode
from hivekit.views.common import palette
from hivekit.views.common.figures import axes, legend_beside, literal

_MOST_TOPICS = 7


def standings(episode: Episode, *, through: int | None = None, ax: Axes | None = None) -> Axes:
    """How many members back each option after each turn, against the quorum's threshold.

    Blind turns are shaded. ``through`` stops at that turn.

    >>> hk.plots.standings(episode, through=6)
    """
    ax = axes(ax, (6.4, 3))
    turns = episode.turns(through=through, prompts=False)
    last = int(turns["turn"].max()) if len(turns) else 0
    backers = episode.standings(through=through).set_index(["turn", "topic"])["backers"]
    topics = backers.groupby("topic", sort=False).max().nlargest(_MOST_TOPICS).index
    # In order of first appearance, so that an option keeps its colour as the turns go by.
    shown = [topic for topic in backers.index.unique("topic") if topic in topics]
    for place, topic in enumerate(shown):
        counts = backers.xs(topic, level="topic").reindex(range(last + 1), fill_value=0)
        apart = (place - (len(shown) - 1) / 2) * 0.05
        style: dict[str, Any] = {
            "color": palette.colour(place),
            "marker": palette.marker(place) * (last <= 40),
        }
        label = literal(f"#{topic[:24]}")
        ax.step(counts.index, counts + apart, where="post", ms=4, label=label, **style)
    threshold = episode.policy.quorum.threshold
    ax.axhline(threshold, ls="--", lw=1, color=palette.GREY, label="threshold")
    if len(blind := turns["turn"][turns["visibility"] == "blind"]):
        spans = [(turn - 0.5, 1) for turn in blind]
        shade: dict[str, Any] = {
            "color": palette.GREY,
            "alpha": 0.16,
            "linewidth": 0,
            "label": "blind",
        }
        ax.broken_barh(spans, (0, 1), transform=ax.get_xaxis_transform(), **shade)
    top = max(threshold, backers.max() if len(backers) else 0)
    ax.set(xlabel="turn", ylabel="backers", xlim=(0, last + 0.6), ylim=(-0.3, top + 0.5))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, nbins="auto"))
    legend_beside(ax)
    return ax
