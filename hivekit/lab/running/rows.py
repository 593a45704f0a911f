"""What one arm made of some rooms: a row for each room, and the totals that outlive the rows."""

import io
import math
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hivekit.core.answers import unparsed_note
from hivekit.lab.arms.base import OUTCOMES, UNSCORED, Decisions, Outcome
from hivekit.lab.arms.playing import Played
from hivekit.lab.rooms import Chunk, Room
from hivekit.lab.rooms.chunk import Flags, Floats, Ints
from hivekit.lab.verdicts.caveats import UnparsedWarning

_ENDING_KEPT = 200
_IS_SCORED = np.array([outcome not in UNSCORED for outcome in OUTCOMES])


@dataclass(frozen=True)
class Mishaps:
    """What went amiss in some rooms."""

    first_error: str = ""
    first_note: str = ""
    noted_rooms: int = 0
    replies: int = 0
    """New replies in which an answer was expected."""
    unparsed: tuple[str, ...] = ()
    cut_off: int = 0
    direct_calls: int = 0
    """Calls to a model that an arm made past its room."""

    @classmethod
    def of(cls, room: Room, error: str = "", note: str = "") -> Self:
        unparsed = [reading for reading in room.polled if reading.unparsed]
        endings = tuple((reading.text or "")[-_ENDING_KEPT:] for reading in unparsed)
        cut_off = sum(reading.cut_off for reading in unparsed)
        return cls(error, note, bool(note), len(room.polled), endings, cut_off, room.direct_calls)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            next((part.first_error for part in parts if part.first_error), ""),
            next((part.first_note for part in parts if part.first_note), ""),
            sum(part.noted_rooms for part in parts),
            sum(part.replies for part in parts),
            tuple(text for part in parts for text in part.unparsed),
            sum(part.cut_off for part in parts),
            sum(part.direct_calls for part in parts),
        )

    @property
    def unparsed_note(self) -> str | None:
        return unparsed_note(self.unparsed, self.replies, self.cut_off)


_NO_MISHAPS = Mishaps()


def warn_if_unparsed(arms: Iterable[Mishaps], *, stacklevel: int) -> None:
    """Warn once, of the arm with the most unparsed replies among those with too many."""
    by_number = sorted(arms, key=lambda mishaps: -len(mishaps.unparsed))
    if note := next(filter(None, (mishaps.unparsed_note for mishaps in by_number)), None):
        warnings.warn(note, UnparsedWarning, stacklevel=stacklevel)


class RoomResult(NamedTuple):
    """One room's result."""

    outcome: Outcome
    decision: str | None = None
    truth: str | None = None
    score: float = math.nan
    calls: int = 0
    rounds: int = 0
    cost: float | None = None
    tokens: int | None = None
    mishaps: Mishaps = _NO_MISHAPS

    @classmethod
    def of(cls, played: Played) -> Self:
        room, option = played.room, played.decision.option
        spent = (room.calls, room.rounds, room.cost, room.tokens)
        error, note = played.error, played.decision.note
        is_eventful = error or note or room.polled or room.direct_calls
        mishaps = Mishaps.of(room, error, note) if is_eventful else _NO_MISHAPS
        return cls(played.outcome, option, played.gold, played.score, *spent, mishaps)


@dataclass(frozen=True, eq=False)
class Rows:
    """Results by room, as columns. ``decision`` and ``truth`` are places in ``labels``, or -1."""

    labels: tuple[str, ...]
    decision: Ints
    truth: Ints
    outcome: Ints
    calls: Ints
    rounds: Ints
    cost: Floats | None = None
    tokens: Floats | None = None
    marks: Floats | None = None
    """Each decision's score. None where that is just whether it is the truth."""
    mishaps: Mishaps = _NO_MISHAPS

    @classmethod
    def of_chunk(cls, chunk: Chunk, decisions: Decisions) -> Self:
        key, outcome, marks = chunk.shown_key, decisions.outcome.astype(np.int8), None
        if key.verdicts is not None or not key.graded.all():
            marks = key.scores(decisions.choice, decisions.asked and decisions.asked())
            outcome[np.isnan(marks) & _IS_SCORED[outcome]] = OUTCOMES.index("ungraded")
        return cls(
            chunk.labels,
            chunk.label_codes(decisions.choice).astype(np.int32),
            key.golds.astype(np.int32),
            outcome,
            decisions.calls.astype(np.int32),
            decisions.rounds.astype(np.int32),
            _known(decisions.cost),
            _known(decisions.tokens),
            marks,
        )

    @classmethod
    def of(cls, rows: Sequence[RoomResult]) -> Self:
        named = np.array([[row.decision, row.truth] for row in rows], dtype=object)
        codes, labels = pd.factorize(named.ravel())
        return cls(
            tuple(labels),
            codes[0::2].astype(np.int32),
            codes[1::2].astype(np.int32),
            np.array([OUTCOMES.index(row.outcome) for row in rows], dtype=np.int8),
            np.array([row.calls for row in rows], dtype=np.int32),
            np.array([row.rounds for row in rows], dtype=np.int32),
            _known(np.array([row.cost for row in rows], dtype=float)),
            _known(np.array([row.tokens for row in rows], dtype=float)),
            np.array([row.score for row in rows], dtype=float),
            Mishaps.joined([row.mishaps for row in rows]),
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The rows of consecutive runs of rooms, as one."""
        if len(parts) == 1:
            return parts[0]
        labels = parts[0].labels
        recoders = None
        if any(part.labels is not labels for part in parts):
            labels = tuple(dict.fromkeys(label for part in parts for label in part.labels))
            code_of = {label: code for code, label in enumerate(labels)}
            recoders = [np.array([*map(code_of.get, part.labels), -1], np.int32) for part in parts]

        def join(name: str) -> Any:
            columns = [getattr(part, name) for part in parts]
            if name in ("decision", "truth") and recoders:
                columns = [new[old] for new, old in zip(recoders, columns, strict=True)]
            if name == "marks" and any(column is not None for column in columns):
                columns = [part.score for part in parts]
            if all(column is None for column in columns):
                return None
            return np.concatenate(
                [
                    np.full(len(part), np.nan) if column is None else column
                    for part, column in zip(parts, columns, strict=True)
                ]
            )

        mishaps = Mishaps.joined([part.mishaps for part in parts])
        return cls(labels, **{name: join(name) for name in _COLUMNS}, mishaps=mishaps)

    def __len__(self) -> int:
        return len(self.outcome)

    @property
    def scored(self) -> Flags:
        return _IS_SCORED[self.outcome]

    @property
    def correct(self) -> Flags:
        """Which rooms have the full score."""
        if self.marks is not None:
            return np.asarray(self.marks == 1)
        correct: Flags = (self.decision == self.truth) & (self.decision >= 0)
        return correct

    @property
    def score(self) -> Floats:
        """From 0 to 1, with 0 for no decision, and NaN where the outcome is not scored."""
        return np.where(self.scored, self.correct if self.marks is None else self.marks, np.nan)

    def named(self, codes: Ints) -> NDArray[Any]:
        """The options behind ``decision`` or ``truth``, with None for -1."""
        return np.array([*self.labels, None], dtype=object)[codes]

    def to_bytes(self) -> bytes:
        columns = {name: getattr(self, name) for name in _COLUMNS}
        present = {name: column for name, column in columns.items() if column is not None}
        np.savez_compressed(out := io.BytesIO(), **present)
        return out.getvalue()

    @classmethod
    def from_bytes(cls, labels: Sequence[str], data: bytes) -> Self:
        with np.load(io.BytesIO(data), allow_pickle=False) as columns:
            return cls(tuple(labels), **columns)


_COLUMNS = [field.name for field in fields(Rows) if field.name not in ("labels", "mishaps")]


@dataclass(frozen=True, eq=False)
class Tally:
    """One arm's totals, and a bit for each room, which is all that a paired comparison needs."""

    size: int
    outcomes: dict[Outcome, int]
    means: dict[str, float]
    """Over the scored rooms: decided, calls and rounds, and cost and tokens where recorded."""
    right_bits: NDArray[np.uint8]
    scored_bits: NDArray[np.uint8] | None
    """None if every room was scored."""
    answered_bits: NDArray[np.uint8] | None
    """None if every room has a decision."""
    fractions: Floats | None
    """The scores, if some are neither 0 nor 1."""
    mishaps: Mishaps

    @classmethod
    def of(cls, rows: Rows) -> Self:
        scored = rows.scored
        whole = bool(scored.all())
        answered = rows.decision >= 0
        is_binary = rows.marks is None or np.isin(rows.marks[scored], (0, 1)).all()
        columns = {"decided": answered, "calls": rows.calls, "rounds": rows.rounds}
        priced = {"cost": rows.cost, "tokens": rows.tokens}
        means = {
            name: float((column if whole else column[scored]).mean()) if scored.any() else math.nan
            for name, column in (columns | priced).items()
            if column is not None
        }
        counts = np.bincount(rows.outcome, minlength=len(OUTCOMES)).tolist()
        return cls(
            len(rows),
            dict(zip(OUTCOMES, counts, strict=True)),
            means,
            np.packbits(rows.correct),
            None if whole else np.packbits(scored),
            None if answered.all() else np.packbits(answered),
            None if is_binary else rows.score,
            rows.mishaps,
        )

    @property
    def right(self) -> int:
        """How many rooms have the full score."""
        return int(np.bitwise_count(self.right_bits).sum())

    @property
    def total(self) -> float:
        """The sum of the scores."""
        return self.right if self.fractions is None else float(np.nansum(self.fractions))

    def scores(self) -> Floats:
        """For each room, a score from 0 to 1, or NaN if it was not scored."""
        if self.fractions is not None:
            return self.fractions.copy()
        scores = self._flags(self.right_bits).astype(float)
        if self.scored_bits is not None:
            scores[~self._flags(self.scored_bits)] = np.nan
        return scores

    def answered(self) -> Flags:
        """Which rooms have a decision."""
        return self._flags(self.answered_bits)

    def _flags(self, bits: NDArray[np.uint8] | None) -> Flags:
        if bits is None:
            return np.ones(self.size, dtype=bool)
        return np.unpackbits(bits, count=self.size).view(bool)


def _known(column: Floats | None) -> Floats | None:
    return None if column is None or np.isnan(column).all() else column
