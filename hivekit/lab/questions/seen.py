"""A memory of the questions that something was fitted or chosen on."""

import base64
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import field_validator

from hivekit.core.values import Value
from hivekit.lab.questions import draws
from hivekit.lab.questions.identity import NO_TEXT

MOST_KEYS = 20_000
_SAME_SET = 0.9
_CHECK = np.uint64(2**draws.CHECK_BITS - 1)


class Keyed(Protocol):
    """Rooms, or :class:`Questions`."""

    @property
    def keys(self) -> draws.Keys: ...
    @property
    def text_keys(self) -> draws.Keys | None: ...


class Seen(Value):
    """The keys of the questions seen. Past 20,000 it keeps the lowest, which is a fair sample."""

    keys: str = ""
    """Sorted 64-bit keys of ids, in base 64."""
    texts: str = ""
    """The same of texts, which decide wherever both sides have them."""

    @field_validator("keys", "texts")
    @classmethod
    def _whole_keys(cls, keys: str) -> str:
        if len(base64.b64decode(keys, validate=True)) % 8:
            raise ValueError("the last key is cut short")
        return keys

    def including(self, questions: Keyed) -> Self:
        """This memory, with some more questions."""
        texts = _unpacked("") if questions.text_keys is None else questions.text_keys
        return type(self)(
            keys=_packed(self.keys, questions.keys),
            texts=_packed(self.texts, texts[texts != NO_TEXT]),
        )

    def share_of(self, questions: Keyed) -> float:
        """The share of these rows whose question was seen."""
        if not self.keys:
            return 0.0
        texts = questions.text_keys if self.texts else None
        if texts is None:
            return self._share_by_id(questions.keys)
        worded = texts != NO_TEXT
        by_text, by_id = (
            self._share_by_text(texts[worded]),
            self._share_by_id(questions.keys[~worded]),
        )
        return float(by_text * worded.mean() + by_id * (~worded).mean())

    def _share_by_id(self, keys: draws.Keys) -> float:
        known = _unpacked(self.keys)
        judged = _within_sample(keys, known)
        seen = int(np.isin(judged, known).sum())
        same_id = int(np.isin(judged & ~_CHECK, known & ~_CHECK).sum())
        # If questions with the same ids often have other golds, they are from another set.
        return seen / len(judged) if seen > _SAME_SET * same_id else 0.0

    def _share_by_text(self, keys: draws.Keys) -> float:
        known = _unpacked(self.texts)
        judged = _within_sample(keys, known)
        # A text that came without options matches that text with any.
        seen: NDArray[np.bool_] = np.isin(judged, known) | np.isin(judged & ~_CHECK, known)
        seen |= np.isin(judged, known & ~_CHECK)
        return float(seen.mean()) if len(judged) else 0.0


def _within_sample(keys: draws.Keys, known: draws.Keys) -> draws.Keys:
    return keys if len(known) < MOST_KEYS else keys[keys <= known[-1]]


def _packed(earlier: str, more: draws.Keys) -> str:
    keys = np.union1d(_unpacked(earlier), more)[:MOST_KEYS]
    return base64.b64encode(keys.astype("<u8").tobytes()).decode()


def _unpacked(keys: str) -> draws.Keys:
    return np.frombuffer(base64.b64decode(keys), dtype="<u8")
