"""Groups of a history side by side, question by question."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hivekit.core.errors import InputError, suggest
from hivekit.lab.history.analysis.grouping import QUESTION, numbers
from hivekit.lab.history.analysis.scores import AMOUNTS, with_amounts
from hivekit.lab.history.frames import listed
from hivekit.lab.history.joined import JoinedFrames
from hivekit.lab.statistics import SCORES, Estimate
from hivekit.lab.verdicts import Entry, ScoreTable

MEASURES = ("accuracy", *AMOUNTS)
_WHY_MISSING = "They are unfinished, met an outage, or were not run."


@dataclass(frozen=True, eq=False)
class GroupComparison:
    """Two groups of a history on the questions that both met. :meth:`History.compare` makes one."""

    first: str
    second: str
    by: str
    on: str
    table: ScoreTable
    needs: pd.DataFrame
    """Each group's mean turns, calls, tokens and cost, counting cached replies as if bought."""
    notes: tuple[str, ...]

    @property
    def difference(self) -> Estimate:
        """The first group's mean less the second's, paired by question."""
        return self.table.difference(self.first, self.second)

    @property
    def verdict(self) -> str:
        """How the first stands: "better", "worse", "no clear gap" or "in doubt"."""
        reverse = {} if self.on == "accuracy" else {"better": "worse", "worse": "better"}
        return reverse.get(standing := self.difference.standing, standing)

    def to_frame(self) -> pd.DataFrame:
        """By group: the measure, its interval from ``low`` to ``high``, and :attr:`needs`."""
        means = self.table.summary()[["score", "low", "high"]].rename(columns={"score": self.on})
        return means.join(self.needs.drop(columns=self.on, errors="ignore")).rename_axis(self.by)

    @property
    def gap(self) -> str:
        """The difference and its interval, in words."""
        gap, is_share = self.difference, self.on == "accuracy"
        value, low, high = (
            f"{100 * end:+.1f}" if is_share else f"{end:+.4g}"
            for end in (gap.value, gap.low, gap.high)
        )
        spread = "" if np.isnan(gap.low) else f" ({gap.level} {low} to {high})"
        return f"{value} {'points of' if is_share else 'in'} {self.on}{spread}"

    def __str__(self) -> str:
        return (
            f"{self.first!r} against {self.second!r}: {self.verdict}, at {self.gap} over "
            f"{self.difference.n:,} paired {self.table.unit}."
        )

    def __repr__(self) -> str:
        return "\n".join([f"<GroupComparison: {self}>", *self.notes])


def compare(frames: JoinedFrames, first: Any, second: Any, by: str, on: str) -> GroupComparison:
    groups = _grouped(frames, by, on)
    if first is None and second is None and len(groups) == 2:
        first, second = groups
    for name in (first, second):
        if str(name) not in groups:
            cause = f"Name two values of {by}" if name is None else f"No {by} is {name!r}"
            owed = " with a truth" if on == "accuracy" else ""
            raise InputError(f"{cause}{owed}. This history holds {list(groups)[:20] or 'none'}.")
    if (first := str(first)) == (second := str(second)):
        raise InputError(f"Both groups are {first!r}. Name two different values of {by}.")
    pair = {first: groups[first], second: groups[second]}
    shared = set(pair[first][QUESTION]) & set(pair[second][QUESTION])
    if not shared:
        raise InputError(
            f"{first!r} and {second!r} met no question in common, so they cannot be paired. "
            "Questions are matched by their text, or by the label question."
        )
    paired = {name: rows[rows[QUESTION].isin(shared)] for name, rows in pair.items()}
    table = _score_table(paired, on)
    for name in (name for name in paired if np.isnan(table.mean(name))):
        raise InputError(f"{name!r} has no known {on}. {_WHY_MISSING}")
    notes = [
        f"Left out {left:,} {table.unit} of {name!r}, on questions that the other did not meet."
        for name, rows in pair.items()
        if (left := len(rows) - len(paired[name]))
    ]
    means = {name: _needs(rows) for name, rows in paired.items()}
    needs = pd.DataFrame.from_dict(means, orient="index")
    return GroupComparison(first, second, by, on, table, needs, (*notes, *map(str, table.caveats)))


def score_table(frames: JoinedFrames, metric: str, by: str | None) -> ScoreTable:
    if by is None:
        arms = (each for name in ("episodes", "routes") for each in frames[name]["labels"])
        by = "arm" if any("arm" in labels for labels in arms) else "policy"
    if not (groups := _grouped(frames, by, metric, unnamed="history")):
        raise InputError(f"This history has nothing to give its {metric}. Label it with truths.")
    return _score_table(groups, metric)


def _grouped(
    frames: JoinedFrames, by: str, measure: str, unnamed: str | None = None
) -> dict[str, pd.DataFrame]:
    """Each group's rows of the scores, with the measure as ``value``."""
    if measure not in MEASURES:
        raise InputError(f"A history has no measure {measure!r}. {suggest(measure, MEASURES)}")
    rows = with_amounts(frames.scores, frames["row_labels"], frames["turns"], frames["calls"])
    if measure == "accuracy":
        rows = rows[rows["has_truth"]].assign(value=rows["score"])
    else:
        rows = rows.assign(value=rows[measure].where(rows["is_finished"].to_numpy(bool)))
    keys = rows[by] if by in rows else frames.groups.of_rows(rows, by)
    names = [unnamed if key is None else str(key) for key in listed(keys)]
    grouped = rows.groupby(pd.Series(names, rows.index, object), sort=False)
    return {str(name): group for name, group in grouped}


def _score_table(groups: Mapping[str, pd.DataFrame], measure: str) -> ScoreTable:
    """Repeats of a question pair in their order. A group that has fewer stands by its mean."""
    for name, rows in groups.items():
        if measure in AMOUNTS and np.isnan(_needs(rows)[measure]):
            raise InputError(
                f"{name!r} has no known {measure}. That takes finished episodes whose every call "
                "has its usage recorded and, for a cost, a price."
            )
    values: dict[int, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    asked: dict[int, str] = {}
    for name, rows in groups.items():
        for code, key, value in zip(rows[QUESTION], rows["key"], rows["value"], strict=True):
            values[code][name].append(value)
            asked[code] = min(key, asked.get(code, key))
    sizes = {code: max(map(len, given.values())) for code, given in values.items()}
    entries = {
        name: Entry(
            [value for code, size in sizes.items() for value in _spread(values[code][name], size)],
            {n: mean for n, mean in _needs(rows).items() if n != "turns" and not np.isnan(mean)},
            why_missing=_WHY_MISSING,
        )
        for name, rows in groups.items()
    }
    is_routed = all("rung" in rows and rows["sequence"].notna().all() for rows in groups.values())
    return ScoreTable(
        entries,
        np.repeat(list(sizes), list(sizes.values())),
        ids=[f"{asked[code]}#{k}" for code, size in sizes.items() for k in range(size)],
        unit="messages" if is_routed else "episodes",
        within=SCORES if measure == "accuracy" else None,
    )


def _spread(values: Sequence[float], size: int) -> Sequence[float]:
    if len(values) == size:
        return values
    return [sum(values) / len(values) if values else np.nan] * size


def _needs(rows: pd.DataFrame) -> dict[str, float]:
    finished = rows[rows["is_finished"].to_numpy(bool)]
    return {name: numbers(finished, name).mean() if len(finished) else np.nan for name in AMOUNTS}
