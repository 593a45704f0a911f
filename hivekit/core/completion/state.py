"""The base of the states that this package folds."""

from collections.abc import Iterable, Mapping
from typing import Any, Self, TypeVar

from hivekit.core.values import Value

K = TypeVar("K")
V = TypeVar("V")


class State(Value):
    """A value that moves on by copying, so that a call that raises leaves it as it was."""

    def evolve(self, **changes: Any) -> Self:
        """A copy with some fields changed. The changes are trusted, not validated."""
        return self.model_copy(update=changes)


def without(mapping: Mapping[K, V], key: K) -> dict[K, V]:
    """A copy of ``mapping`` that lacks ``key``."""
    return {other: value for other, value in mapping.items() if other != key}


def first_repeat(ids: Iterable[str]) -> str | None:
    """The first id that is met for a second time."""
    seen: set[str] = set()
    for one in ids:
        if one in seen:
            return one
        seen.add(one)
    return None
