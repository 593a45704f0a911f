"""Scores by arm and room, and the estimates and picks that they support."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from hivekit.core.errors import InputError, suggest
from hivekit.lab import statistics
from hivekit.lab.statistics import SCORES, Estimate, Range
from hivekit.lab.verdicts.caveats import Caveat, NoVerdict, listed, seen_caveats

SPENDS = ("calls", "rounds", "cost", "tokens")
Scores = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Entry:
    """One arm's part of a table."""

    scores: ArrayLike | Callable[[], ArrayLike]
    """By room, with NaN where a score is owed and missing. A function keeps a large table small."""
    spend: Mapping[str, float] = field(default_factory=dict)
    """The means of whichever of :data:`SPENDS` are known."""
    seen: float = 0.0
    """The share of the rooms that the arm was fitted or chosen on."""
    ceiling: bool = False
    swept: bool = False
    why_missing: str = ""


class PickedName(str):
    """The name of an arm that was picked by its score. Its intervals allow for the search."""

    among: int

    @classmethod
    def of(cls, name: str, among: int) -> Self:
        picked = cls(name)
        picked.among = max(among, _among(name))
        return picked


class ScoreTable:
    """Some arms' scores on the same rooms. Rooms with the same ``questions`` label are repeats.

    ``ids`` name the rooms from one run to the next. Scores lie ``within`` 0 and 1, unless that is
    None, and then any missing score could overturn anything.
    """

    def __init__(
        self,
        entries: Mapping[str, Entry | ArrayLike],
        questions: Any = None,
        *,
        ids: Any = None,
        unit: str = "rooms",
        within: Range | None = SCORES,
    ) -> None:
        self.entries = {
            name: entry if isinstance(entry, Entry) else Entry(entry)
            for name, entry in entries.items()
        }
        self.questions = (
            None if questions is None else statistics.cluster_codes(questions, len(questions))
        )
        self.ids, self.unit, self.within = ids, unit, within
        self._totals: dict[str, tuple[float, int, int]] = {}

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        unit: str = "rooms",
        within: Range | None = SCORES,
        why_missing: str = "",
    ) -> Self:
        """From the columns arm, room and score, and any of question and :data:`SPENDS`."""
        if (twice := frame.duplicated(["arm", "room"])).any():
            arm, room = frame.loc[twice, ["arm", "room"]].iloc[0]
            raise InputError(f"{arm!r} has two scores for {room!r}, so they cannot be paired.")
        places, ids = pd.factorize(frame["room"], use_na_sentinel=False)
        given, spends = statistics.as_numbers("score", frame["score"]), frame.filter(SPENDS)
        entries = {}
        for name, rows in frame.groupby("arm", sort=False, observed=True).indices.items():
            scores = np.full(len(ids), np.nan)
            scores[places[rows]] = given[rows]
            spent: Any = spends.iloc[rows[~np.isnan(given[rows])]].astype(float).mean(skipna=False)
            entries[str(name)] = Entry(scores, dict(spent.dropna()), why_missing=why_missing)
        firsts = np.unique(places, return_index=True)[1]
        questions = frame["question"].iloc[firsts] if "question" in frame else None
        return cls(entries, questions, ids=ids, unit=unit, within=within)

    def entry(self, arm: str) -> Entry:
        if not isinstance(arm, str) or arm not in self.entries:
            raise InputError(f"These results have no arm {arm!r}. {suggest(arm, self.entries)}")
        return self.entries[arm]

    def scores(self, arm: str) -> Scores:
        given = self.entry(arm).scores
        return statistics.as_numbers(arm, given() if callable(given) else given)

    def mean(self, arm: str) -> float:
        total, scored, _ = self._total(arm)
        return total / scored if scored else math.nan

    def missing(self, arm: str) -> int:
        return self._total(arm)[2]

    def searched(self, arm: str) -> str:
        """The name to make a claim under: any cell of a sweep may have been picked by its score."""
        swept = sum(entry.swept for entry in self.entries.values())
        return PickedName.of(arm, swept) if self.entry(arm).swept else arm

    def score(self, arm: str, *, confidence: float = 0.95) -> Estimate:
        """An arm's mean score."""
        level = _corrected(confidence, _among(arm))

        def interval(scores: Scores) -> Estimate:
            if self.within == SCORES:
                return statistics.proportion(scores, self.questions, confidence=level)
            return statistics.mean_interval(
                scores, self.questions, confidence=level, within=self.within
            )

        return self._estimate(interval, [arm], confidence, _among(arm))

    def difference(
        self, arm: str, baseline: str, *, confidence: float = 0.95, comparisons: int = 1
    ) -> Estimate:
        """An arm's gain over another, paired by room, as one of so many ``comparisons``."""
        pairs = math.comb(len(self.entries), 2)
        comparisons = max(comparisons, min(pairs, _among(arm) * _among(baseline)))
        level = _corrected(confidence, comparisons)

        def interval(first: Scores, second: Scores) -> Estimate:
            return statistics.paired_difference(
                first, second, self.questions, confidence=level, within=self.within
            )

        return self._estimate(interval, [arm, baseline], confidence, comparisons)

    def gains(
        self, baseline: str, *, confidence: float = 0.95, corrected: bool = True
    ) -> dict[str, Estimate]:
        """Every other arm's gain. If ``corrected``, they hold together (Bonferroni and Holm)."""
        self.entry(baseline)
        statistics.check_share("confidence", confidence)
        others = [name for name in self.entries if name != baseline]
        # Any arm could have been the one picked as the baseline, so every pair counts.
        picked = max(1, _among(baseline) / 2)
        family = math.ceil(len(others) * picked) if corrected else 1
        level, plain = _corrected(confidence, family or 1), str(baseline)
        gains = [self.difference(name, plain, confidence=level) for name in others]
        p_values = np.array([gain.p_value for gain in gains])
        if corrected:
            p_values = np.minimum(1, statistics.holm(p_values) * picked)
        return {
            name: replace(gain, p_value=float(p), confidence=confidence, comparisons=family)
            for name, gain, p in zip(others, gains, p_values, strict=True)
        }

    def versus(
        self, baseline: str, *, confidence: float = 0.95, corrected: bool = True
    ) -> pd.DataFrame:
        """:meth:`gains` by arm: difference, low, high, p_value, rooms and verdict."""
        gains = self.gains(baseline, confidence=confidence, corrected=corrected)
        return pd.DataFrame(
            [(g.value, g.low, g.high, g.p_value, g.n, g.standing) for g in gains.values()],
            pd.Index(list(gains), name="arm"),
            ["difference", "low", "high", "p_value", "rooms", "verdict"],
        )

    def summary(self, *, confidence: float = 0.95) -> pd.DataFrame:
        """By arm: score, low, high, and the known spends."""
        found = (self.score(name, confidence=confidence) for name in self.entries)
        rows = [(one.value, one.low, one.high) for one in found]
        return pd.DataFrame(rows, self.spends.index, ["score", "low", "high"], float).join(
            self.spends
        )

    @cached_property
    def spends(self) -> pd.DataFrame:
        rows = [dict(entry.spend) for entry in self.entries.values()]
        known = [name for name in SPENDS if any(name in row for row in rows)]
        return pd.DataFrame(rows, pd.Index(list(self.entries), name="arm"), known, float)

    @property
    def contenders(self) -> list[str]:
        """The arms that could be picked: all but the ceilings."""
        return [name for name, entry in self.entries.items() if not entry.ceiling]

    @property
    def sample(self) -> str:
        """What the intervals rest on, in words: the rooms or, if they repeat, their questions."""
        codes = np.arange(0) if self.questions is None else self.questions
        distinct = len(np.unique(codes))
        return f"{distinct:,} questions" if distinct < len(codes) else self.unit

    def price(self, arms: Iterable[str]) -> str:
        """What makes one of these arms cheaper: ``cost`` if all have one, else ``calls``."""
        costs = [self.entry(arm).spend.get("cost", math.nan) for arm in arms if self._total(arm)[1]]
        return "cost" if any(costs) and not np.isnan(costs).any() else "calls"

    def spent(self, arm: str, cost: str) -> float:
        """A mean spend, for ranking: one that is not known is the highest."""
        spend = self.entry(arm).spend.get(cost, math.nan)
        return math.inf if math.isnan(spend) else spend

    def ranked(self, arms: Sequence[str], cost: str | None = None) -> list[str]:
        """The arms that have a score, highest first. Of equals, the cheaper comes first."""
        price = cost or self.price(arms)
        scored = (arm for arm in arms if self._total(arm)[1])
        return sorted(scored, key=lambda arm: (-self.mean(arm), self.spent(arm, price)))

    def best(self, among: Sequence[str] | None = None, cost: str | None = None) -> str:
        """The arm with the highest score, unless missing or seen rooms could overturn that."""
        arms = self.contenders if among is None else among
        if not arms:
            raise InputError("There is no finished arm to pick from, ceilings aside.")
        winner = next(iter(self.ranked(arms, cost)), arms[0])
        least = self.possible(winner)[0]
        rivals = [arm for arm in arms if arm != winner and self.possible(arm)[1] > least]
        # Settings of one fitted arm are flattered alike, and a search has to choose among them.
        alike = all(self.entry(arm).swept and self.entry(arm).seen for arm in arms)
        if rivals or not self._total(winner)[1] or (self.entry(winner).seen and not alike):
            raise NoVerdict(f"No arm can be picked. {self.doubts([winner, *rivals])}")
        return PickedName.of(winner, len(arms))

    def possible(self, arm: str) -> Range:
        """The least and most that an arm's mean could be, once its missing rooms are scored."""
        total, scored, missing = self._total(arm)
        if not missing:
            return self.mean(arm), self.mean(arm)
        least, most = self.within or (-math.inf, math.inf)
        rooms = scored + missing
        return (total + missing * least) / rooms, (total + missing * most) / rooms

    @cached_property
    def caveats(self) -> tuple[Caveat, ...]:
        """What limits the conclusions that can be drawn from this table."""
        found = self._caveats_of(self.entries)
        if len(swept := tuple(name for name, e in self.entries.items() if e.swept)) > 1:
            text = f"The best of {len(swept)} settings flatters itself here."
            found.append(Caveat("searched", f"{text} Score it on other {self.unit}.", swept))
        return tuple(found)

    def doubts(self, arms: Iterable[str]) -> str:
        """The missing and seen rooms of these arms, in sentences."""
        return " ".join(caveat.text for caveat in self._caveats_of(dict.fromkeys(arms)))

    def _caveats_of(self, arms: Collection[str]) -> list[Caveat]:
        found = list(seen_caveats({arm: self.entry(arm).seen for arm in arms}, self.unit))
        missing: dict[tuple[int, int, str], list[str]] = defaultdict(list)
        for arm in filter(self.missing, arms):
            _, scored, absent = self._total(arm)
            missing[absent, scored + absent, self.entry(arm).why_missing].append(arm)
        for (absent, size, why), names in missing.items():
            some = f"{absent:,} of the {size:,} {self.unit} of {listed(names)}"
            text = f"{some} {'has' if absent == 1 else 'have'} no score. {why}".rstrip()
            found.append(Caveat("missing", text, tuple(names)))
        return found

    def _total(self, arm: str, scores: Scores | None = None) -> tuple[float, int, int]:
        """An arm's sum of scores, and how many rooms have one and lack one."""
        if arm not in self._totals:
            scores = self.scores(arm) if scores is None else scores
            total, missing = float(scores.sum()), 0
            if math.isnan(total):
                total, missing = float(np.nansum(scores)), int(np.isnan(scores).sum())
            self._totals[arm] = total, len(scores) - missing, missing
        return self._totals[arm]

    def _estimate(
        self, interval: Callable[..., Estimate], arms: list[str], confidence: float, family: int
    ) -> Estimate:
        """The ``interval`` of one arm's scores or of two, with the worst that gaps could do."""
        columns = [self.scores(arm) for arm in arms]
        found = interval(*columns)
        p_value = float(np.minimum(1, found.p_value * family))
        found = replace(found, p_value=p_value, confidence=confidence, comparisons=family)
        gaps = sum(self._total(arm, scores)[2] for arm, scores in zip(arms, columns, strict=True))
        if not (caveat := self.doubts(arms)):
            return found
        low, high = found.low, found.high
        if gaps and self.within is None:
            low, high = -math.inf, math.inf
        elif gaps and self.within:
            worst, best = (
                interval(
                    *(np.nan_to_num(c, nan=end) for c, end in zip(columns, ends, strict=False))
                )
                for ends in (self.within, self.within[::-1])
            )
            low, high = float(np.fmin(low, worst.low)), float(np.fmax(high, best.high))
        if self.entry(arms[0]).seen:
            low = -math.inf
        if len(arms) == 2 and self.entry(arms[1]).seen:
            high = math.inf
        return replace(found, outer=(low, high), caveat=caveat)


def _among(arm: str) -> int:
    return arm.among if isinstance(arm, PickedName) else 1


def _corrected(confidence: float, comparisons: int) -> float:
    statistics.check_share("confidence", confidence)
    return 1 - (1 - confidence) / comparisons if comparisons > 1 else confidence
