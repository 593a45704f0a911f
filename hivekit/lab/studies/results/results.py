"""The results of some arms on the same rooms."""

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hivekit.core.errors import InputError, suggest
from hivekit.lab import statistics
from hivekit.lab.arms import BestSolo, Mean, Solo, Vote
from hivekit.lab.arms.base import OUTCOMES, UNSCORED, Arm
from hivekit.lab.rooms import Rooms
from hivekit.lab.rooms.base import of_questions
from hivekit.lab.rooms.chunk import Floats
from hivekit.lab.running.cells import Finished
from hivekit.lab.statistics import Estimate
from hivekit.lab.studies.results.measures import (
    ERROR_RATE,
    Counted,
    accuracy_table,
    caps_of,
    graded_rooms,
    measure_table,
    over_the_cap,
)
from hivekit.lab.studies.results.notes import caveats_of_run, how_it_decides
from hivekit.lab.verdicts import Caveat, NoVerdict, ScoreTable, advice
from hivekit.lab.verdicts.table import PickedName


class Results:
    """What :func:`hivekit.compare` and :func:`hivekit.sweep` return.

    Accuracy is over all rooms, so no decision counts as wrong. Rooms with no score, as after an
    ``error``, are left out and counted apart. Nothing is picked that they could overturn.

    >>> results = hk.compare(hk.simulate(500), [hk.arms.Vote(), hk.arms.Mean()])
    >>> results.summary(), results.versus("Vote"), results.advice()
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
        rooms = f"{len(self.rooms):,} {self.kind} rooms{of_questions(self.rooms)}"
        table = self._summary.iloc[:, len(self.axes) :]
        shown = table.to_string(max_rows=20, float_format="{:.3f}".format)
        return f"Results: {arms} on {rooms}{state}\n{shown}"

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
    def caveats(self) -> tuple[Caveat, ...]:
        """The :attr:`notes`, each with its kind and the arms that it is about."""
        opening = [Caveat("missing", self._stopped or ""), Caveat("note", self.agents)]
        of_run = caveats_of_run(self.rooms, list(self._finished.values()))
        every = (*opening, *self._table.caveats, *of_run)
        return tuple(dict.fromkeys(caveat for caveat in every if caveat.text))

    @property
    def notes(self) -> tuple[str, ...]:
        """What to know before trusting the figures: agents, caveats, and which engine ran."""
        return tuple(caveat.text for caveat in self.caveats)

    def summary(self, *, confidence: float = 0.95) -> pd.DataFrame:
        """A row for each arm: accuracy with its interval, share decided, mean calls and rounds.

        A sweep's settings come first. ``cost``, ``tokens`` and counts of rooms with no score follow
        where they apply. If an arm abstained, ``error_rate`` is the share wrong among the rooms
        decided, from ``error_low`` to ``error_high``.
        """
        return self._summary.copy() if confidence == 0.95 else self._summarised(confidence)

    def advice(self) -> list[str]:
        """Which arm to pick, by how much it wins and at what cost, in a few sentences."""
        if not self.complete:
            why = f"{self._stopped or ''} {self._table.doubts(self._table.contenders)}".strip()
            return [f"The run is not finished, so there is nothing to recommend yet. {why}".strip()]

        def of_kind(*kinds: type) -> set[str]:
            return {name for name, arm in self.arms.items() if isinstance(arm, kinds)}

        simple = of_kind(Vote, Mean, Solo, BestSolo)
        return advice(
            self._table,
            votes=of_kind(Vote),
            simple=simple,
            deliberating={name for name, arm in self.arms.items() if arm.keeps_record},
            about=lambda name: how_it_decides(self._find(name).cell),
        )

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
        """For each room, its score: 1 if the arm was right, 0 if not, and NaN if it has none."""
        return self._find(arm).tally.scores()

    def score_table(self, metric: str = "accuracy") -> ScoreTable:
        """Every arm's scores by room, which all the conclusions here are drawn from."""
        if metric != "accuracy":
            raise InputError(f"Only accuracy has a table. For {metric!r}, use estimate().")
        return self._table

    def accuracy(self, arm: str, *, confidence: float = 0.95) -> Estimate:
        """One arm's accuracy, with its interval."""
        return self._table.score(arm, confidence=confidence)

    def estimate(self, arm: str, metric: str = "accuracy", *, confidence: float = 0.95) -> Estimate:
        """Any figure of an arm with its interval: ``decided``, ``error_rate``, ``cost``, ..."""
        known = ["accuracy", "decided", ERROR_RATE, *self._table.spends]
        if metric not in known:
            raise InputError(f"These results have no metric {metric!r}. {suggest(metric, known)}")
        if metric == "accuracy":
            return self.accuracy(arm, confidence=confidence)
        table = measure_table(self._table, self._find(arm), self._counted, metric)
        found = table.score(arm, confidence=confidence)
        if not table.entry(arm).seen:
            return found
        # Fitting may flatter these either way, unless they cannot vary.
        return replace(found, outer=None if found.low == found.high else (-math.inf, math.inf))

    def difference(self, arm: str, baseline: str, *, confidence: float = 0.95) -> Estimate:
        """One arm's gain over another, paired by room.

        It is taken for one planned comparison, unless a name came from :meth:`best_name` or
        :meth:`cheapest_name`: then it allows for the search.
        """
        return self._table.difference(arm, baseline, confidence=confidence)

    def versus(
        self, baseline: str, *, confidence: float = 0.95, corrected: bool = True
    ) -> pd.DataFrame:
        """Every other arm's gain in accuracy over ``baseline``, paired room by room.

        If ``corrected``, the intervals hold for all rows at once (Bonferroni) and the
        p-values are Holm's. ``calls`` is the difference in mean calls, and ``rooms`` the pairs.
        If rooms are missing or were seen in fitting, ``verdict`` says what can still be concluded.

        >>> results.versus("vote")[["difference", "low", "high"]]
        """
        gains = self._table.versus(baseline, confidence=confidence, corrected=corrected)
        calls = self._table.spends["calls"]
        gains.insert(4, "calls", calls.drop(baseline) - calls[baseline])
        return gains if self._table.doubts(self._finished) else gains.drop(columns="verdict")

    def rooms_needed(self, arm: str, baseline: str, gain: float, *, power: float = 0.8) -> int:
        """How many rooms like these would show a true ``gain`` between these two arms."""
        seen = self.difference(arm, baseline)
        if np.isnan(seen.deviation):
            return statistics.rooms_needed(gain, power=power)
        # Repeats of a question can make the spread larger than any share of rooms.
        spread = max(seen.deviation**2 + gain**2, abs(gain))
        needed = statistics.rooms_needed(gain, disagreement=min(spread, 1), power=power)
        return round(needed * max(spread, 1))

    def frontier(self, cost: str | None = None) -> pd.DataFrame:
        """The summary's rows that no cheaper or equally cheap arm matches, cheapest first.

        ``cost`` is a column. By default it is money if every arm has a price, and else calls.
        """
        ended = [n for n in self._table.contenders if not self._find(n).tally.outcomes["pending"]]
        return pareto(self._summary.loc[ended], self._cost(cost))

    def best_name(self, *, max_calls: float | None = None, max_cost: float | None = None) -> str:
        """The most accurate arm within caps on mean calls and cost. A tie goes to the cheaper one.

        Ceilings are never picked, nor are a sweep's baselines. It raises ``NoVerdict`` if the
        winner was fitted on these rooms, or if rooms with no score could overturn it.
        """
        table = self._table
        caps = caps_of(max_calls, max_cost, priced="cost" in table.spends)
        names = [name for name in table.contenders if table.entry(name).swept or not self.axes]
        if names and not self.complete:
            raise NoVerdict(self.advice()[0])
        for spend, cap in caps.items() if names else ():
            least = min(table.spent(name, spend) for name in names)
            # An arm with no score at all may yet turn out to be within the cap.
            names = [n for n in names if table.spent(n, spend) <= cap or math.isnan(table.mean(n))]
            if not names:
                raise InputError(over_the_cap("arm", spend, cap, least))
        return table.best(names)

    def best(self, *, max_calls: float | None = None, max_cost: float | None = None) -> Arm:
        """The arm of :meth:`best_name`, marked as chosen on these rooms.

        >>> hk.save(results.best(max_calls=5), "best.json")
        """
        return self.arms[self.best_name(max_calls=max_calls, max_cost=max_cost)].having_seen(
            self.rooms
        )

    def cheapest_name(self, match: str, *, tolerance: float = 0.01, cost: str | None = None) -> str:
        """The cheapest arm shown to be at most ``tolerance`` less accurate than the arm ``match``.

        Shown means that the corrected interval of :meth:`versus` lies above ``-tolerance``,
        whatever any missing rooms hold. If no cheaper arm passes, the answer is ``match`` itself.
        ``cost`` is as in :meth:`frontier`.
        """
        if tolerance != 0:
            statistics.check_share("tolerance", tolerance)
        table, price = self._table, self._cost(cost)
        alike = all(entry.seen for entry in table.entries.values() if entry.swept)

        def is_shown(name: str, gain: Estimate) -> bool:
            searching = alike and table.entry(name).swept and not table.missing(name)
            return (gain.low if searching else gain.assured[0]) >= -tolerance

        shown = [name for name, gain in table.gains(match).items() if is_shown(name, gain)]
        passing = table.ranked([name for name in (match, *shown) if not table.entry(name).ceiling])
        cheapest = min(passing, key=lambda name: table.spent(name, price), default=match)
        return match if cheapest == match else PickedName.of(cheapest, len(table.entries) - 1)

    def cheapest(self, match: str, *, tolerance: float = 0.01, cost: str | None = None) -> Arm:
        """The arm of :meth:`cheapest_name`, marked as chosen on these rooms.

        >>> results.cheapest("hive", tolerance=0.02)
        """
        name = self.cheapest_name(match, tolerance=tolerance, cost=cost)
        return self.arms[name].having_seen(self.rooms)

    def to_frame(self, arm: str | None = None) -> pd.DataFrame:
        """A row for each arm and room, or for one arm's rooms.

        The columns are arm, room, decision, truth, correct, outcome, calls and rounds, then cost,
        a graded score, tokens, question, subject and the swept settings where they apply. A large
        run keeps no rows, and decides the rooms again to give them.
        """
        frames = [self._frame(name) for name in (self._finished if arm is None else [arm])]
        if not frames:
            return pd.DataFrame(columns=["arm", "room", "decision", "truth", "correct", "outcome"])
        return pd.concat(frames, ignore_index=True)

    def episode(self, arm: str, room: Any) -> Any:
        """How one arm decided the room with this id: an ``Episode``, a debate or a ``Poll``.

        >>> results.episode("hive", room=19).transcript()
        """
        return self._find(arm).explain(room)

    @property
    def _index(self) -> "pd.Index[str]":
        return pd.Index(list(self._finished), name="arm")

    @cached_property
    def _counted(self) -> Counted:
        ungraded = any(done.tally.outcomes["ungraded"] for done in self._finished.values())
        return graded_rooms(self.rooms) if ungraded else slice(None)

    @cached_property
    def _is_graded(self) -> bool:
        return any(done.tally.fractions is not None for done in self._finished.values())

    @cached_property
    def _table(self) -> ScoreTable:
        return accuracy_table(self.rooms, list(self._finished.values()), self._counted)

    @cached_property
    def _summary(self) -> pd.DataFrame:
        return self._summarised(0.95)

    def _summarised(self, confidence: float) -> pd.DataFrame:
        frame = self._table.summary(confidence=confidence).rename(columns={"score": "accuracy"})
        tallies = [done.tally for done in self._finished.values()]
        frame.insert(3, "decided", [tally.means["decided"] for tally in tallies])
        if not tallies:
            return frame.assign(calls=math.nan, rounds=math.nan)
        holds_back = any(arm.holds_back for arm in self.arms.values())
        if holds_back or any(tally.outcomes["abstained"] for tally in tallies):
            rates = (self.estimate(name, ERROR_RATE, confidence=confidence) for name in frame.index)
            frame[[ERROR_RATE, "error_low", "error_high"]] = [
                (rate.value, rate.low, rate.high) for rate in rates
            ]
        for outcome in UNSCORED:
            if any(counts := [tally.outcomes[outcome] for tally in tallies]):
                frame["errors" if outcome == "error" else outcome] = counts
        settings = {column_for(axis, frame.columns): self._values_of(axis) for axis in self.axes}
        return frame.assign(**settings)[[*settings, *frame.columns]]

    def _values_of(self, axis: str) -> pd.Series:
        cells = (done.cell for done in self._finished.values())
        values = pd.Series([cell.settings.get(axis) for cell in cells], self._index, object)
        # With a baseline's gap in it, a column of whole numbers would turn to floats.
        return values.infer_objects() if values.notna().all() else values

    def _cost(self, cost: str | None) -> str:
        known = list(self._table.spends.columns) or ["calls"]
        if cost is not None and cost not in known:
            raise InputError(f"These results have no cost called {cost!r}. {suggest(cost, known)}")
        return cost or self._table.price(self._table.contenders)

    def _find(self, arm: str) -> Finished:
        self._table.entry(arm)
        return self._finished[arm]

    def _frame(self, name: str) -> pd.DataFrame:
        done = self._find(name)
        rows = done.all_rows()
        columns: dict[str, Any] = {
            "arm": name,
            "room": self.rooms.ids,
            "decision": pd.Series(rows.named(rows.decision), dtype=object),
            "truth": pd.Series(rows.named(rows.truth), dtype=object),
            "correct": rows.correct,
            "score": rows.score if self._is_graded else None,
            "outcome": np.array(OUTCOMES, dtype=object)[rows.outcome],
            "calls": rows.calls.astype(np.int64),
            "rounds": rows.rounds.astype(np.int64),
            "cost": rows.cost,
            "tokens": rows.tokens,
            "question": None if self._table.questions is None else self.rooms.questions,
            "subject": self.rooms.room_subjects if self.rooms.subjects else None,
        }
        frame = pd.DataFrame({key: value for key, value in columns.items() if value is not None})
        if not rows.scored.all():
            # Missing, so that a mean of this column leaves an outage out as the summary does.
            frame["correct"] = frame["correct"].astype("boolean").where(rows.scored)
        for axis, value in done.cell.settings.items():
            repeated: Any = value if np.isscalar(value) else [value] * len(frame)
            frame[column_for(axis, columns)] = repeated
        return frame


def column_for(axis: str, figures: Container[str]) -> str:
    """A column name for a swept setting, which must not hide a figure such as ``rounds``."""
    return f"{axis}_setting" if axis in figures else axis


def pareto(rows: pd.DataFrame, cost: str) -> pd.DataFrame:
    """The rows that are more accurate than every cheaper one, cheapest first."""
    known = rows.dropna(subset=["accuracy", cost])
    ranked = known.sort_values([cost, "accuracy"], ascending=[True, False], kind="stable")
    return ranked[ranked["accuracy"] > ranked["accuracy"].cummax().shift(fill_value=-1)]
