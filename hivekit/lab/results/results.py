"""The results of some arms on the same rooms."""

from collections.abc import Container, Mapping, Sequence
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from hivekit.core.errors import InputError, suggest
from hivekit.lab import statistics
from hivekit.lab.arms.base import OUTCOMES, Arm
from hivekit.lab.results.advice import advice
from hivekit.lab.results.notes import all_notes
from hivekit.lab.rooms import Rooms
from hivekit.lab.rooms.chunk import Floats, Ints
from hivekit.lab.running.cells import Finished
from hivekit.lab.running.rows import UNSCORED
from hivekit.lab.statistics import Estimate

COSTS = ("calls", "rounds", "cost", "tokens")


class Results:
    """What :func:`hivekit.compare` and :func:`hivekit.sweep` return.

    Accuracy is over all rooms, so no decision counts as wrong. Only a room that ended in an
    ``error``, or is still ``pending``, is left out, and those are counted apart.
    """

    def __init__(
        self,
        rooms: Rooms,
        finished: Sequence[Finished],
        planned: int,
        axes: Mapping[str, Sequence[Any]],
        stopped: str | None = None,
    ) -> None:
        self.rooms = rooms
        self.axes = dict(axes)
        """The values of each swept setting. Empty for a comparison."""
        self.complete = stopped is None and len(finished) == planned
        """Whether every arm got through every room."""
        self._finished = {done.cell.name: done for done in finished}
        self._stopped = stopped

    def __repr__(self) -> str:
        state = "" if self.complete else ", incomplete"
        arms = "1 arm" if len(self.arms) == 1 else f"{len(self.arms)} arms"
        head = f"Results: {arms} on {len(self.rooms):,} {self.kind} rooms{state}"
        table = self._summary.iloc[:, len(self.axes) :]
        return f"{head}\n{table.to_string(max_rows=20, float_format='{:.3f}'.format)}"

    @property
    def arms(self) -> dict[str, Arm]:
        """Each arm as it ran, by name."""
        return {name: done.cell.arm for name, done in self._finished.items()}

    @property
    def engines(self) -> dict[str, str]:
        """The engine of each arm: readable, vectorised or compiled."""
        return {name: done.cell.engine for name, done in self._finished.items()}

    @property
    def ceilings(self) -> list[str]:
        """The arms that are upper bounds."""
        return [name for name, arm in self.arms.items() if arm.ceiling]

    @property
    def kind(self) -> str:
        """What the agents were: simulated, recorded or live."""
        return self.rooms.kind

    @property
    def agents(self) -> str:
        """What the agents were, in a sentence."""
        return self.rooms.agents

    @property
    def swept(self) -> dict[str, dict[str, Any]]:
        """The values that a sweep gave each of its cells, by name. Baselines are left out."""
        cells = (done.cell for done in self._finished.values())
        return {cell.name: dict(cell.settings) for cell in cells if cell.settings}

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What to know before trusting the figures: agents, caveats, and which engine ran."""
        notes = all_notes(self.rooms, list(self._finished.values()))
        return tuple(dict.fromkeys(filter(None, (self._stopped, *notes))))

    def summary(self, *, confidence: float = 0.95) -> pd.DataFrame:
        """A row for each arm: accuracy with its interval, share decided, mean calls and rounds.

        A sweep's settings come first. ``cost``, ``tokens``, ``errors`` and ``pending`` follow where
        they apply. A mean over rooms of which one has no known price is missing.
        """
        if confidence == 0.95:
            return self._summary.copy()
        shares = [self.accuracy(name, confidence=confidence) for name in self._finished]
        return self._summary.assign(low=[s.low for s in shares], high=[s.high for s in shares])

    def advice(self) -> list[str]:
        """Which arm to pick, by how much it wins and at what cost, in a few sentences."""
        return advice(self)

    def outcomes(self) -> pd.DataFrame:
        """How many of each arm's rooms were ``right`` or ``wrong``, or ended with no decision."""
        rows = []
        for done in self._finished.values():
            counts: dict[str, int] = {str(name): n for name, n in done.tally.outcomes.items()}
            decided = counts.pop("decided") + counts.pop("converged")
            rows.append({"right": done.tally.right, "wrong": decided - done.tally.right, **counts})
        frame = pd.DataFrame(rows, index=self._index)
        return frame[[name for name in frame if name not in OUTCOMES or frame[name].any()]]

    def correct(self, arm: str) -> Floats:
        """For each room: 1 if the arm was right, 0 if not, NaN for an error or a pending room."""
        return self._find(arm).tally.correct()

    def accuracy(self, arm: str, *, confidence: float = 0.95) -> Estimate:
        """One arm's accuracy, with its interval."""
        return statistics.proportion(self.correct(arm), self._clusters, confidence=confidence)

    def difference(self, arm: str, baseline: str, *, confidence: float = 0.95) -> Estimate:
        """One arm's gain over another, paired by room: one planned comparison, not corrected."""
        return statistics.paired_difference(
            self.correct(arm), self.correct(baseline), self._clusters, confidence=confidence
        )

    def versus(
        self, baseline: str, *, confidence: float = 0.95, corrected: bool = True
    ) -> pd.DataFrame:
        """Every other arm's gain in accuracy over ``baseline``, paired room by room.

        If ``corrected``, the intervals hold for all rows at once (Bonferroni) and the
        p-values are Holm's. ``calls`` is the difference in mean calls, and ``rooms`` the pairs.
        """
        base_calls = self._find(baseline).tally.means["calls"]
        others = [name for name in self._finished if name != baseline]
        statistics.check_share("confidence", confidence)
        if corrected and others:
            confidence = 1 - (1 - confidence) / len(others)
        gains = [self.difference(name, baseline, confidence=confidence) for name in others]
        p_values = [gain.p_value for gain in gains]
        return pd.DataFrame(
            {
                "difference": [gain.value for gain in gains],
                "low": [gain.low for gain in gains],
                "high": [gain.high for gain in gains],
                "p_value": statistics.holm(p_values) if corrected else p_values,
                "calls": [self._find(name).tally.means["calls"] - base_calls for name in others],
                "rooms": [gain.n for gain in gains],
            },
            index=pd.Index(others, name="arm"),
        )

    def rooms_needed(self, arm: str, baseline: str, gain: float, *, power: float = 0.8) -> int:
        """How many rooms like these would show a true ``gain`` between these two arms."""
        seen = self.difference(arm, baseline)
        if np.isnan(seen.deviation):
            return statistics.rooms_needed(gain, power=power)
        # Repeats of a question can make the spread larger than any share of rooms.
        spread = max(seen.deviation**2 + gain**2, abs(gain))
        needed = statistics.rooms_needed(gain, disagreement=min(spread, 1), power=power)
        return round(needed * max(spread, 1))

    def frontier(self, cost: str = "calls") -> pd.DataFrame:
        """The summary's rows that no cheaper or equally cheap arm matches, cheapest first."""
        return pareto(self._contenders(cost), cost)

    def best_name(self, *, max_calls: float | None = None) -> str:
        """The most accurate arm within a cap on mean calls. A tie goes to the cheaper one.

        Ceilings are never picked, nor are a sweep's baselines.
        """
        if not isinstance(max_calls, Real | None):
            raise InputError(f"max_calls is {max_calls!r}. Give a number, or None for no cap.")
        rows = self._contenders("calls")
        if self.axes:
            rows = rows[rows.index.isin(list(self.swept))]
        if rows.empty:
            raise InputError("There is no finished arm to pick from, ceilings aside.")
        if max_calls is not None and rows["calls"].min() > max_calls:
            raise InputError(
                f"No arm stays within max_calls={max_calls:g}. "
                f"The cheapest takes {rows['calls'].min():.3g} calls a room."
            )
        rows = rows[rows["calls"] <= (np.inf if max_calls is None else max_calls)]
        return str(rows.sort_values("calls", kind="stable")["accuracy"].idxmax())

    def best(self, *, max_calls: float | None = None) -> Arm:
        """The arm of :meth:`best_name`. It was chosen on these rooms, so it warns on them."""
        return self.arms[self.best_name(max_calls=max_calls)].having_seen(self.rooms)

    def cheapest_name(self, match: str, *, tolerance: float = 0.01, cost: str = "calls") -> str:
        """The cheapest arm shown to be at most ``tolerance`` less accurate than the arm ``match``.

        Shown means that the corrected interval of :meth:`versus` lies above ``-tolerance``. If no
        cheaper arm passes, the answer is ``match`` itself.
        """
        if tolerance != 0:
            statistics.check_share("tolerance", tolerance)
        lows = self.versus(match)["low"]
        passing = self._contenders(cost).filter([*lows.index[lows >= -tolerance], match], axis=0)
        if passing.empty:
            return match
        return str(passing.sort_values("accuracy", ascending=False, kind="stable")[cost].idxmin())

    def cheapest(self, match: str, *, tolerance: float = 0.01, cost: str = "calls") -> Arm:
        """The arm of :meth:`cheapest_name`. It was chosen on these rooms, so it warns on them."""
        name = self.cheapest_name(match, tolerance=tolerance, cost=cost)
        return self.arms[name].having_seen(self.rooms)

    def to_frame(self, arm: str | None = None) -> pd.DataFrame:
        """A row for each arm and room, or for one arm's rooms.

        The columns are arm, room, decision, truth, correct, outcome, calls and rounds, then cost,
        tokens, question, subject and the swept settings where they apply. A large run keeps no
        rows, and decides the rooms again to give them.
        """
        frames = [self._frame(name) for name in (self._finished if arm is None else [arm])]
        if not frames:
            return pd.DataFrame(columns=["arm", "room", "decision", "truth", "correct", "outcome"])
        return pd.concat(frames, ignore_index=True)

    def episode(self, arm: str, room: Any) -> Any:
        """How one arm decided the room with this id: an ``Episode``, or else a ``Poll``."""
        cell = self._find(arm).cell
        return cell.arm.explain(cell.seat(cell.rooms.room(cell.rooms.position(room))))

    @property
    def _index(self) -> "pd.Index[str]":
        return pd.Index(list(self._finished), name="arm")

    @cached_property
    def _clusters(self) -> Ints | None:
        return self.rooms.clusters

    @cached_property
    def _summary(self) -> pd.DataFrame:
        rows = []
        for name, done in self._finished.items():
            share = self.accuracy(name)
            rows.append({"accuracy": share.value, "low": share.low, "high": share.high})
            rows[-1] |= done.tally.means
        columns = ["accuracy", "low", "high", "decided", "calls", "rounds"]
        columns += [name for name in ("cost", "tokens") if any(name in row for row in rows)]
        frame = pd.DataFrame(rows, index=self._index, columns=columns, dtype=float)
        for column, outcome in zip(("errors", "pending"), UNSCORED, strict=True):
            counts = [done.tally.outcomes[outcome] for done in self._finished.values()]
            if any(counts):
                frame[column] = counts
        settings = {_apart(axis, frame.columns): self._values_of(axis) for axis in self.axes}
        return frame.assign(**settings)[[*settings, *frame.columns]]

    def _values_of(self, axis: str) -> pd.Series:
        cells = (done.cell for done in self._finished.values())
        values = pd.Series([cell.settings.get(axis) for cell in cells], self._index, object)
        # With a baseline's gap in it, a column of whole numbers would turn to floats.
        return values.infer_objects() if values.notna().all() else values

    def _contenders(self, cost: str) -> pd.DataFrame:
        known = [name for name in COSTS if name in self._summary]
        if cost not in known:
            raise InputError(f"These results have no cost called {cost!r}. {suggest(cost, known)}")
        fit = [
            not done.cell.arm.ceiling and not done.tally.outcomes["pending"]
            for done in self._finished.values()
        ]
        return self._summary.loc[fit].dropna(subset=["accuracy", cost])

    def _find(self, arm: str) -> Finished:
        if not isinstance(arm, str) or arm not in self._finished:
            raise InputError(f"These results have no arm {arm!r}. {suggest(arm, self._finished)}")
        return self._finished[arm]

    def _frame(self, name: str) -> pd.DataFrame:
        done = self._find(name)
        rows = done.all_rows()
        columns: dict[str, Any] = {
            "arm": name,
            "room": self.rooms.ids,
            "decision": rows.named(rows.decision),
            "truth": rows.named(rows.truth),
            "correct": rows.correct,
            "outcome": np.array(OUTCOMES, dtype=object)[rows.outcome],
            "calls": rows.calls.astype(np.int64),
            "rounds": rows.rounds.astype(np.int64),
            "cost": rows.cost,
            "tokens": rows.tokens,
            "question": None if self._clusters is None else self.rooms.questions,
            "subject": self.rooms.room_subjects if self.rooms.subjects else None,
        }
        frame = pd.DataFrame({key: value for key, value in columns.items() if value is not None})
        if not rows.scored.all():
            # Missing, so that a mean of this column leaves an outage out as the summary does.
            frame["correct"] = frame["correct"].astype("boolean").where(rows.scored)
        for axis, value in done.cell.settings.items():
            repeated: Any = value if np.isscalar(value) else [value] * len(frame)
            frame[_apart(axis, columns)] = repeated
        return frame


def _apart(axis: str, figures: Container[str]) -> str:
    """A column name for a swept setting, which must not hide a figure such as ``rounds``."""
    return f"{axis}_setting" if axis in figures else axis


def pareto(rows: pd.DataFrame, cost: str) -> pd.DataFrame:
    """The rows that are more accurate than every cheaper one, cheapest first."""
    known = rows.dropna(subset=["accuracy", cost])
    ranked = known.sort_values([cost, "accuracy"], ascending=[True, False], kind="stable")
    return ranked[ranked["accuracy"] > ranked["accuracy"].cummax().shift(fill_value=-1)]
