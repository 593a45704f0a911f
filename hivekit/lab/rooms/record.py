"""What members answered, as arrays by room, member and sample."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hivekit.core.errors import InputError
from hivekit.lab.questions.keys import Flags, Floats, Ints

NO_OPTION = -1

_TYPE_AND_GAP: dict[str, tuple[type, Any]] = {
    "answers": (np.int32, NO_OPTION),
    "probabilities": (float, np.nan),
    "confidences": (float, np.nan),
    "replies": (object, None),
    "unparsed": (bool, False),
    "costs": (float, np.nan),
    "tokens": (float, np.nan),
    "scores": (float, np.nan),
}


@dataclass(frozen=True, eq=False)
class AnswerArrays:
    """A member's samples come first along the third axis, and the rest of it is padding."""

    answers: Ints
    counts: Ints | None = None
    """How many samples each member has, with 0 for one who is absent. None: all have them all."""
    probabilities: Floats | None = None
    """For each slot, along a fourth axis."""
    confidences: Floats | None = None
    replies: NDArray[Any] | None = None
    unparsed: Flags | None = None
    costs: Floats | None = None
    tokens: Floats | None = None
    scores: Floats | None = None
    """The verdict on each answer. It is part of the key, so a chunk's record has none."""

    @classmethod
    def of(
        cls, size: tuple[int, int, int], present: ArrayLike | None, **tables: ArrayLike | None
    ) -> Self:
        """From tables with or without a sample axis, for this many rooms, members and slots."""
        shape = (*size[:2], *np.shape(tables["answers"])[2:3])  # type: ignore[arg-type]

        def checked(name: str, table: ArrayLike, kind: type) -> NDArray[Any]:
            array: NDArray[Any] = np.asarray(table, dtype=kind)
            slots = size[2:] if name == "probabilities" else ()
            if array.shape != (*shape, *slots):
                raise InputError(
                    f"{name} has the shape {array.shape}. It should be {(*shape, *slots)}."
                )
            return array if len(shape) == 3 else array[:, :, None]

        record = cls(
            **{
                name: checked(name, table, _TYPE_AND_GAP[name][0])
                for name, table in tables.items()
                if table is not None
            }
        )
        if record.scores is not None and ((record.scores < 0) | (record.scores > 1)).any():
            raise InputError("A score is outside 0 to 1. Scale the scores to that range.")
        return record if present is None else record._only(checked("present", present, bool))

    def __getitem__(self, rooms: Any) -> Self:
        return self._each(lambda table: table[rooms])

    def of_members(self, indices: list[int]) -> Self:
        kept = self._each(lambda table: table[:, indices])
        return kept if kept.counts is None else kept._only(kept.present)

    @property
    def depth(self) -> int:
        """The most samples of any member."""
        return int(self.answers.shape[2])

    @property
    def present(self) -> Flags:
        """Which places hold a sample."""
        if self.counts is None:
            return np.ones(self.answers.shape, dtype=bool)
        return np.arange(self.depth) < self.counts[:, :, None]

    def total(self, table: Floats | None, asked: NDArray[Any]) -> Floats | None:
        """Each room's sum of costs or tokens over its calls, which go round a member's samples."""
        if table is None:
            return None
        times = asked[..., None]
        if self.depth > 1 or self.counts is not None:
            counts = np.asarray(self.depth) if self.counts is None else self.counts[:, :, None]
            sample = np.arange(self.depth)
            times = (sample < counts) * ((times - sample + counts - 1) // np.maximum(counts, 1))
        return np.asarray(np.einsum("rms->r", np.where(times > 0, times * table, 0.0)))

    def _each(self, change: Callable[[NDArray[Any]], NDArray[Any]]) -> Self:
        tables = vars(self).items()
        return type(self)(**{name: change(table) for name, table in tables if table is not None})

    def _only(self, present: Flags) -> Self:
        """The samples that are present, moved to the front."""
        if present.all():
            return replace(self, counts=None)
        counts = present.sum(axis=2, dtype=np.int32)
        depth = max(1, int(counts.max()))
        order = np.argsort(~present, axis=2, kind="stable")[:, :, :depth]
        padding = np.arange(depth) >= counts[:, :, None]
        tables: dict[str, Any] = {}
        for name, (_, gap) in _TYPE_AND_GAP.items():
            if (table := getattr(self, name)) is not None:
                along = order if table.ndim == 3 else order[..., None]
                tables[name] = np.take_along_axis(table, along, axis=2)
                tables[name][padding] = gap
        return type(self)(counts=counts if padding.any() else None, **tables)
