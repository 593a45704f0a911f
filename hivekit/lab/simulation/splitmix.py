"""SplitMix64, the generator behind every simulated room.

:func:`draw` and :func:`mix` take Python integers or ``uint64`` arrays, and give the same numbers.
"""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Bits = TypeVar("Bits", int, NDArray[np.uint64])

GAMMA = 0x9E3779B97F4A7C15
SPREAD = 0xD6E8FEB86659FD93
FIRST_MULTIPLIER = 0xBF58476D1CE4E5B9
SECOND_MULTIPLIER = 0x94D049BB133111EB
MASK = 2**64 - 1


def draw(seed: Bits, index: int | NDArray[np.uint64] = 0) -> Bits:
    """Draw number ``index`` of the stream that ``seed`` starts. No earlier draw is needed."""
    z: Any = (seed + ((index + 2) * GAMMA & MASK)) & MASK
    z = (z ^ z >> 30) * FIRST_MULTIPLIER & MASK
    z = (z ^ z >> 27) * SECOND_MULTIPLIER & MASK
    drawn: Bits = z ^ z >> 31
    return drawn


def mix(seed: Bits, salt: int | NDArray[np.uint64]) -> Bits:
    """The seed of an independent stream for each ``salt``."""
    salted: Any = seed ^ (salt * SPREAD & MASK)
    mixed: Bits = draw(salted)
    return mixed


class Rng:
    """One stream, drawn in order. With an array of seeds, that many streams at once."""

    def __init__(self, seed: int | NDArray[np.uint64]) -> None:
        self._seed: Any = seed
        self._drawn = 0

    def draw(self) -> Any:
        """The next 64 bits."""
        self._drawn += 1
        return draw(self._seed, self._drawn - 1)

    def below(self, bound: int) -> Any:
        """A whole number from 0 up to ``bound``, which is left out."""
        drawn = self.draw() % bound
        return drawn if isinstance(drawn, int) else drawn.astype(np.int64)
