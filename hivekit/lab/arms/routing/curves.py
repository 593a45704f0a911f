"""Accuracy against cost, beside what a lottery and an oracle would reach."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from hivekit.lab.arms.base import OUTCOMES, Decisions
from hivekit.lab.rooms import Chunk
from hivekit.lab.rooms.chunk import Floats
from hivekit.lab.statistics import proportion

Line = tuple[Floats, Floats]
"""Costs that rise, and the accuracy at each."""

_COLUMNS = ["budget", "cost", "accuracy", "low", "high"]


@dataclass(frozen=True)
class Singles:
    """What one call a room can reach."""

    members: pd.DataFrame
    """Each member's cost and accuracy."""
    chance: Line
    ceiling: Line

    @classmethod
    def of(cls, chunk: Chunk, costs: Floats, samples: int) -> Self:
        """The ceiling may pick any of a member's first so many ``samples``."""
        scores = chunk.shown_key.answer_scores[:, :, :samples]
        alone = {"cost": costs, "accuracy": scores[:, :, 0]}
        means = {name: pd.DataFrame(table).mean().to_numpy() for name, table in alone.items()}
        members = pd.DataFrame(means, index=list(chunk.members)).dropna()
        chance = _best_spending(*members.to_numpy().T[:, None])
        return cls(members, chance, _best_spending(costs, np.fmax.reduce(scores, axis=2)))

    @property
    def dearest(self) -> float:
        """The cost of the best member."""
        return float(self.chance[0][-1])


def curve_frame(
    decided: Mapping[float, Decisions], chunk: Chunk, clusters: Any, singles: Singles, priced: bool
) -> pd.DataFrame:
    rows = []
    for budget, made in decided.items():
        present = made.outcome != OUTCOMES.index("absent")
        scores = chunk.shown_key.scores(made.choice, made.asked() if made.asked else None)
        accuracy = proportion(np.where(present, scores, np.nan), clusters)
        spent = made.cost if priced and made.cost is not None else made.calls
        rows.append((budget, spent[present].mean(), accuracy.value, accuracy.low, accuracy.high))
    frame = pd.DataFrame(rows, columns=_COLUMNS)
    frame["chance"] = np.interp(frame["budget"], *singles.chance)
    frame["ceiling"] = np.interp(frame["budget"], *singles.ceiling)
    cheapest, best = singles.chance[1][[0, -1]]
    frame["gap_recovered"] = (frame["accuracy"] - cheapest) / ((best - cheapest) or np.nan)
    frame.attrs = {"members": singles.members.to_dict("index"), "priced": priced}
    return frame


def _best_spending(costs: Floats, scores: Floats) -> Line:
    """The most accuracy for each mean cost, by picking one column in each row.

    Each row starts at its cheapest column. The upgrades are then bought best value first.
    """
    usable = ~np.isnan(costs + scores)
    some = usable.any(axis=1)
    costs, scores = np.where(usable, costs, np.inf)[some], np.where(usable, scores, -1)[some]
    rows, cost = np.arange(len(costs)), costs.min(axis=1)
    score = np.where(costs == cost[:, None], scores, -1).max(axis=1)
    upgrades = [np.array([[cost.sum()], [score.sum()]])]
    while (better := scores > score[:, None]).any():
        with np.errstate(divide="ignore", invalid="ignore"):
            value = (scores - score[:, None]) / (costs - cost[:, None])
        pick, moves = np.where(better, value, -np.inf).argmax(axis=1), better.any(axis=1)
        step = np.where(moves, [costs[rows, pick] - cost, scores[rows, pick] - score], 0)
        upgrades.append(step[:, moves])
        cost, score = cost + step[0], score + step[1]
    steps = np.hstack(upgrades)
    steps[:, 1:] = steps[:, 1 + np.argsort(steps[0, 1:] / steps[1, 1:], kind="stable")]
    spent, reached = steps.cumsum(axis=1) / len(costs)
    return spent, reached
