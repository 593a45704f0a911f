"""What one arm made of some rooms: a row for each room, and the totals that outlive the rows."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hivekit.lab.arms.base import OUTCOMES, Decisions, Outcome
from hivekit.lab.rooms import Chunk
from hivekit.lab.rooms.chunk import Flags, Floats, Ints

UNSCORED: tuple[Outcome, ...] = ("error", "pending")
"""Outcomes that say nothing about an arm, and so count neither as right nor as wrong."""


class Row(NamedTuple):
    """One room's result."""

    outcome: Outcome
    decision: str | None = None
    truth: str | None = None
    calls: int = 0
    rounds: int = 0
    cost: float | None = None
    tokens: int | None = None
    error: str = ""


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
    first_error: str = ""

    @classmethod
    def of_chunk(cls, chunk: Chunk, decisions: Decisions) -> Self:
        return cls(
            chunk.labels,
            chunk.label_codes(decisions.choice).astype(np.int32),
            chunk.label_codes(chunk.truth).astype(np.int32),
            decisions.outcome.astype(np.int8),
            decisions.calls.astype(np.int32),
            decisions.rounds.astype(np.int32),
            _known(decisions.cost),
        )

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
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
            next((row.error for row in rows if row.error), ""),
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The rows of consecutive runs of rooms, as one."""
        if len(parts) == 1:
            return parts[0]
        labels = tuple(dict.fromkeys(label for part in parts for label in part.labels))
        code_of = {label: code for code, label in enumerate(labels)}
        recoders = [np.array([*map(code_of.get, part.labels), -1], np.int32) for part in parts]

        def join(name: str) -> Any:
            columns = [getattr(part, name) for part in parts]
            if name in ("decision", "truth"):
                columns = [new[old] for new, old in zip(recoders, columns, strict=True)]
            if all(column is None for column in columns):
                return None
            return np.concatenate(
                [
                    np.full(len(part), np.nan) if column is None else column
                    for part, column in zip(parts, columns, strict=True)
                ]
            )

        first_error = next((part.first_error for part in parts if part.first_error), "")
        return cls(labels, **{name: join(name) for name in _COLUMNS}, first_error=first_error)

    def __len__(self) -> int:
        return len(self.outcome)

    @property
    def scored(self) -> Flags:
        scored: Flags = self.outcome < min(map(OUTCOMES.index, UNSCORED))
        return scored

    @property
    def correct(self) -> Flags:
        correct: Flags = (self.decision == self.truth) & (self.decision >= 0)
        return correct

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


_COLUMNS = [field.name for field in fields(Rows) if field.name not in ("labels", "first_error")]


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
    first_error: str

    @classmethod
    def of(cls, rows: Rows) -> Self:
        scored = rows.scored
        whole = bool(scored.all())
        columns = {"decided": rows.decision >= 0, "calls": rows.calls, "rounds": rows.rounds}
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
            rows.first_error,
        )

    @property
    def right(self) -> int:
        return int(np.bitwise_count(self.right_bits).sum())

    def correct(self) -> Floats:
        """For each room: 1 if right, 0 if not, NaN if it was not scored."""
        right = np.unpackbits(self.right_bits, count=self.size).astype(float)
        if self.scored_bits is not None:
            right[np.unpackbits(self.scored_bits, count=self.size) == 0] = np.nan
        return right


def _known(column: Floats | None) -> Floats | None:
    return None if column is None or np.isnan(column).all() else column
