"""Plots of a ladder's results, on any matplotlib axes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgb

from hivekit.core.routing import CERTAIN
from hivekit.lab.ladder import Ladder, LadderResults
from hivekit.views.common import figures, palette
from hivekit.views.common.html import shorten

_MOST_LABELS = 12
_CURVES = {
    "in_scope_accuracy": ("in scope, right", palette.BLUE, "-"),
    "out_of_scope_declined": ("out of scope, declined", palette.ORANGE, "--"),
    "in_scope_declined": ("in scope, declined", palette.PINK, "-."),
    "fallback_rate": ("fell back", palette.GREEN, ":"),
}


def threshold_tradeoff(
    results: LadderResults[Ladder],
    threshold: str = "clarification_threshold",
    *,
    ax: Axes | None = None,
) -> Axes:
    """Accuracy and declines as one threshold moves. Dots mark its value, with 95% intervals.

    >>> hk.plots.threshold_tradeoff(ladder.cross_validate(), "minimum_confidence")
    """
    ax = figures.axes(ax)
    curves, summary = results.tradeoff(threshold), results.summary()
    now = getattr(results.policy, threshold)
    ax.axvline(now, color=palette.GREY, linewidth=0.8)
    for measure, (label, colour, dashes) in _CURVES.items():
        if curves[measure].any() and summary["messages"][measure]:
            ax.plot(curves[measure], dashes, color=colour, label=label)
            value, low, high = (summary[part][measure] for part in ("value", "low", "high"))
            ax.errorbar(now, value, [[value - low], [high - value]], fmt="o", color=colour, ms=4)
    ax.set(xlabel=threshold, ylabel="share of messages", xlim=(0, CERTAIN), ylim=(-0.03, 1.03))
    figures.as_percent(ax.xaxis, CERTAIN)
    figures.as_percent(ax.yaxis)
    figures.legend_above(ax)
    return ax


def confusion(results: LadderResults[Ladder], *, ax: Axes | None = None) -> Axes:
    """Who should answer against who did, shaded by share of the row. Mistakes are red.

    With 12 agents or more, it shows those with the most mistakes.

    >>> hk.plots.confusion(ladder.evaluate(texts, agents))
    """
    ax = figures.axes(ax, size=(5.2, 4.4))
    table = results.confusion()
    counts = table.to_numpy()
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    mistakes = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    shown = np.sort(np.argsort(-mistakes, kind="stable")[:_MOST_LABELS])
    counts, shares = counts[np.ix_(shown, shown)], shares[np.ix_(shown, shown)]

    right = np.eye(len(shown), dtype=bool)
    for hidden, colour in ((~right, palette.BLUE), (right, palette.RED)):
        pale = [1 - strength * (1 - np.array(to_rgb(colour))) for strength in (0.2, 0.6)]
        tints = LinearSegmentedColormap.from_list("", pale)
        cells = np.ma.masked_array(shares, hidden | (counts == 0))
        ax.pcolormesh(cells, cmap=tints, vmin=0, vmax=1)
    size = 9 if len(shown) <= 8 else 7
    for row, column in np.argwhere(counts):
        ax.text(column + 0.5, row + 0.5, counts[row, column], ha="center", va="center", size=size)

    _label(ax, [figures.literal(shorten(name, 28)) for name in table.index[shown]])
    ax.set(xlabel="answered", ylabel="should answer", ylim=(len(shown), 0))
    if len(shown) < len(table):
        ax.set_title(f"The {len(shown)} most confused of {len(table)}", size=9)
    return ax


def _label(ax: Axes, names: list[str]) -> None:
    centres = np.arange(len(names)) + 0.5
    if len(names) <= 8 and max(map(len, names)) <= 14:
        ax.set_xticks(centres, names, rotation=40, ha="right", rotation_mode="anchor")
        ax.set_yticks(centres, names)
    else:
        # Names under the columns would leave no room for the cells, so rows lend their numbers.
        numbers = [str(number) for number in range(1, len(names) + 1)]
        ax.set_xticks(centres, numbers, size=8)
        ax.set_yticks(centres, [f"{name}  {n}" for name, n in zip(names, numbers, strict=True)])
