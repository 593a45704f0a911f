"""Seeded draws keyed on names, so that no result depends on the order of a file's rows."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pandas.util import hash_array

Keys = NDArray[np.uint64]

CHECK_BITS = 16


def name_keys(names: Sequence[Any] | NDArray[Any]) -> Keys:
    """A 64-bit key for each name or number, the same in every process."""
    if isinstance(names, np.ndarray) and names.dtype.kind in "iu":
        return hash_array(names.astype(np.int64))
    return hash_array(np.asarray(names, dtype=object), categorize=False)


def combine(first: Keys, second: Keys) -> Keys:
    """One well-mixed key for each pair. The arrays broadcast."""
    both = first * np.uint64(3) + second
    return hash_array(both.ravel()).reshape(both.shape)


def with_check(names: Keys, content: Keys) -> Keys:
    """Keys whose high bits stand for a name, and whose low bits for what bears that name."""
    check = np.uint64(CHECK_BITS)
    keys: Keys = (names >> check << check) | (content >> np.uint64(64 - CHECK_BITS))
    return keys


def salted(keys: Keys, purpose: object) -> Keys:
    """Keys for one purpose, independent of those for any other."""
    return combine(keys, _purpose_key(str(purpose)))


def ranks(seeds: Keys, keys: Keys, purpose: str) -> Keys:
    """A draw for each room (row) and name (column). Sorting a row by it shuffles the names."""
    return combine(salted(seeds, purpose)[:, None], keys)


def shuffled(names: Sequence[str], seed: int, purpose: str) -> tuple[str, ...]:
    """The names in an order that depends on the seed and not on the order given."""
    drawn = ranks(np.array([seed], dtype=np.uint64), name_keys(names), purpose)[0]
    return tuple(names[index] for index in np.argsort(drawn, kind="stable"))


@lru_cache(maxsize=64)
def _purpose_key(purpose: str) -> Keys:
    return name_keys([purpose])
