"""An arm's memory of the rooms that it was fitted or chosen on."""

import base64
from typing import Self

import numpy as np
from pydantic import field_validator

from hivekit.core.values import Value
from hivekit.lab.rooms import Rooms, draws

MOST_KEYS = 20_000
_SAME_SET = 0.9


class Seen(Value):
    """The keys of the questions seen. Past 20,000 it keeps the lowest, which is a fair sample."""

    keys: str = ""
    """Sorted 64-bit keys, in base 64."""

    @field_validator("keys")
    @classmethod
    def _whole_keys(cls, keys: str) -> str:
        if len(base64.b64decode(keys, validate=True)) % 8:
            raise ValueError("the last key is cut short")
        return keys

    def including(self, rooms: Rooms) -> Self:
        """This memory, with the questions of ``rooms`` added."""
        keys = np.union1d(self._unpacked(), rooms.keys)[:MOST_KEYS]
        return type(self)(keys=base64.b64encode(keys.astype("<u8").tobytes()).decode())

    def share_of(self, rooms: Rooms) -> float:
        """The share of ``rooms`` that were seen."""
        if not self.keys:
            return 0.0
        keys = self._unpacked()
        judged = rooms.keys if len(keys) < MOST_KEYS else rooms.keys[rooms.keys <= keys[-1]]
        seen = int(np.isin(judged, keys).sum())
        same_id = int(np.isin(judged >> draws.CHECK_BITS, keys >> draws.CHECK_BITS).sum())
        # If questions with the same ids often have other golds, they are from another set.
        return seen / len(judged) if seen > _SAME_SET * same_id else 0.0

    def _unpacked(self) -> draws.Keys:
        return np.frombuffer(base64.b64decode(self.keys), dtype="<u8")
