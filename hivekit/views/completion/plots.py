"""A completion as lanes, one for each seat."""

from collections.abc import Iterable
from textwrap import fill
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from matplotlib.ticker import MaxNLocator

from hivekit.host.completion import Completion
from hivekit.lab.history.frames import records
from hivekit.views.common import figures
from hivekit.views.common.html import shorten
from hivekit.views.common.palette import BLUE, GREEN, GREY, ORANGE, PINK, RED, SKY

_STYLES: dict[str, dict[str, Any]] = {
    "open work": {"color": SKY, "linewidth": 9, "solid_capstyle": "butt", "zorder": 2},
    "answering": {"color": PINK, "linewidth": 4, "solid_capstyle": "butt", "zorder": 2.5},
    "parked": {"color": ORANGE, "linewidth": 9, "solid_capstyle": "butt", "zorder": 3},
    "hand-over": {"color": BLUE, "linewidth": 1.6},
    "question": {"color": PINK, "linewidth": 1.6},
    "answer": {"color": PINK, "linewidth": 1.6, "linestyle": (0, (2, 1.5))},
    "turn": {"color": GREY, "marker": "o", "markersize": 6, "markerfacecolor": "white"},
    "report": {"color": GREEN, "marker": "s", "markersize": 9},
    "nudge": {"color": ORANGE, "marker": "^", "markersize": 8},
    "refused or failed": {"color": RED, "marker": "X", "markersize": 9},
}
# Where in its wave a turn is drawn, and over what stretch the rows that follow from it.
_TURN_AT = -0.3
_ROWS_FROM, _ROWS_TO = -0.25, 0.5


def timeline(
    completion: Completion, *, waves: tuple[int, int] | None = None, ax: Axes | None = None
) -> Axes:
    """Each seat's open work and parking over the waves, with hand-overs and questions as arrows.

    ``waves`` gives the first and the last wave to show.

    >>> hk.plots.timeline(completion, waves=(1, 8)).figure.savefig("timeline.pdf")
    """
    ax = figures.axes(ax, timeline_size(completion))
    with completion.store.snapshot():
        lanes = _Lanes(completion, ax, waves or (1, max(completion.report.waves, 1)))
        lanes.draw_work()
        lanes.draw_turns()
        lanes.draw_exchanges()
    lanes.label()
    return ax


def timeline_size(completion: Completion) -> tuple[float, float]:
    """A figure's size in inches that leaves each lane room, and fits a narrow page unshrunk."""
    return 5.6, min(1.5 + 0.5 * len(completion.members), 12.0)


class _Lanes:
    def __init__(self, completion: Completion, ax: Axes, waves: tuple[int, int]) -> None:
        self._completion = completion
        self._ax = ax
        self._left, self._right = waves[0] - 0.55, waves[1] + 0.55
        self._now = max(completion.report.waves, 1) + 0.5
        self._lane = {seat: lane for lane, seat in enumerate(completion.members)}
        self._rows = completion.transcript().to_frame()
        self._x = _spread(self._rows, completion.report.waves)
        self._drawn: set[str] = set()

    def draw_work(self) -> None:
        for work in records(self._completion.assignments()):
            end = self._x.get(work["completed_at"], self._now)
            self._bar("open work", work["seat"], self._x[work["assigned_at"]], end)
            if work["closed_by"] == "complete_episode":
                self._mark("report", work["seat"], end)
        for nudge in records(self._rows[self._rows["kind"].isin(["nudge", "answer_due"])]):
            at = nudge["wave"] - 0.45 if nudge["kind"] == "nudge" else self._x[nudge["sequence"]]
            self._mark("nudge", nudge["aside"][0], at)

    def draw_turns(self) -> None:
        turns = self._completion.turns()
        turns["next"] = turns.groupby("seat")["round"].shift(-1)
        parked = self._completion.report.parked
        for turn in records(turns):
            seat, at = turn["seat"], turn["round"] + _TURN_AT
            self._mark("refused or failed" if turn["status"] == "error" else "turn", seat, at)
            if turn["status"] == "parked":
                last = self._now if seat in parked else turn["round"] + 0.5
                self._bar("parked", seat, at, turn["next"] + _TURN_AT if turn["next"] else last)
        for refusal in records(self._completion.refusals()):
            at = self._x.get(refusal["sequence"], refusal["wave"] + _TURN_AT)
            self._mark("refused or failed", refusal["seat"], at)

    def draw_exchanges(self) -> None:
        for handover in records(self._completion.handovers()):
            seat, at = handover["seat"], self._x[handover["sequence"]]
            if handover["to"] is None:
                self._mark("refused or failed", seat, at)
            else:
                taken = self._x.get(handover["assigned_at"], at)
                self._arrow("hand-over", (at, seat), (taken, handover["to"]))
        answers = self._rows[self._rows["kind"] == "complete_episode"]
        for talk in records(self._completion.conversations()):
            asker, at = talk["asker"], self._x[talk["root"]]
            given = answers[answers["thread"] == talk["root"]]
            answered_at = given.groupby("author")["sequence"].min().map(self._x)
            ended_at = self._x.get(talk["concluded_at"], self._now)
            for askee in talk["askees"]:
                end = float(answered_at.get(askee, ended_at))
                self._arrow("question", (at, asker), (at, askee))
                self._bar("answering", askee, at, end)
                if askee in answered_at:
                    self._arrow("answer", (end, askee), (end, asker))

    def label(self) -> None:
        ax, seats = self._ax, list(self._lane)
        for wave in range(round(self._left) + 1, round(self._right) - 1):
            ax.axvline(wave + 0.5, color=GREY, alpha=0.2, linewidth=0.8, zorder=0)
        ax.set(xlim=(self._left, self._right), ylim=(len(seats) - 0.5, -0.5), xlabel="wave")
        ax.set_yticks(range(len(seats)), [_lane_label(seat) for seat in seats])
        ax.xaxis.set_major_locator(MaxNLocator(16, integer=True, min_n_ticks=1))
        keys = [_line(name, [], [], label=name) for name in _STYLES if name in self._drawn]
        if keys:
            # From the right, since long names push the axes' left edge in.
            place: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": 3}
            ax.legend(handles=keys, frameon=False, fontsize=9, **place)

    def _shows(self, name: str, start: float, end: float) -> bool:
        if shown := start <= self._right and end >= self._left:
            self._drawn.add(name)
        return shown

    def _bar(self, name: str, seat: str, start: float, end: float) -> None:
        if self._shows(name, start, end):
            self._ax.add_line(_line(name, [start, end], [self._lane[seat]] * 2))

    def _mark(self, name: str, seat: str, at: float) -> None:
        if self._shows(name, at, at):
            self._ax.add_line(_line(name, [at], [self._lane[seat]]))

    def _arrow(self, name: str, start: tuple[float, str], end: tuple[float, str]) -> None:
        if self._shows(name, start[0], end[0]):
            tail, head = ((x, self._lane[seat]) for x, seat in (start, end))
            shape: dict[str, Any] = {
                "arrowstyle": "-|>",
                "shrinkA": 0,
                "shrinkB": 4,
                "mutation_scale": 11,
            }
            self._ax.add_patch(FancyArrowPatch(tail, head, zorder=4, **shape, **_STYLES[name]))


def _lane_label(seat: str) -> str:
    """Long names wrap, since those of models often differ only at the end."""
    return figures.literal(fill(shorten(seat, 32), 16))


def _line(name: str, x: Iterable[float], y: Iterable[float], **more: Any) -> Line2D:
    style = _STYLES[name]
    marker: dict[str, Any] = {"linestyle": "none", "zorder": 5} if "marker" in style else {}
    return Line2D(list(x), list(y), **style, **marker, **more)


def _spread(rows: pd.DataFrame, latest_wave: int) -> dict[int | None, float]:
    """Each row's place on the axis: within its wave, in the order appended."""
    waves = rows["wave"].fillna(latest_wave).astype(float)
    grouped = waves.groupby(waves)
    share = (grouped.cumcount() + 1) / (grouped.transform("size") + 1)
    x = waves + _ROWS_FROM + share * (_ROWS_TO - _ROWS_FROM)
    return dict(zip(rows["sequence"], x.mask(rows["kind"] == "task", waves + 0.5), strict=True))
