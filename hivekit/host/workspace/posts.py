"""What a user says of a posted message beside its text: its id, its labels and its time."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from numbers import Integral, Real
from typing import Any, Self

from hivekit.core.errors import InputError
from hivekit.core.transcript.text import storable
from hivekit.host.json_form import json_form

_YEAR_3000 = 32_503_680_000


@dataclass(frozen=True)
class PostFacts:
    id: str | None
    time: float
    labels: dict[str, Any]

    @classmethod
    def checked(cls, id: object, when: object, labels: Mapping[str, Any] | None) -> Self:
        return cls(None if id is None else post_id(id), _seconds(when), post_labels(labels))

    def added_to(self, held: Mapping[str, Any]) -> dict[str, Any]:
        """The labels of a message that is posted again. It must not move to another group."""
        for name, value in self.labels.items():
            if name != "truth" and held.get(name, value) != value:
                raise InputError(
                    f"The message {self.id!r} was posted with {name}={held[name]!r}, and an id "
                    f"posts once. To post it with {name}={value!r} as well, give another id, to it "
                    "or to the workspace."
                )
        return {**held, **self.labels}


def post_id(given: object) -> str:
    is_whole = isinstance(given, Integral) and not isinstance(given, bool)
    if not (is_whole or (isinstance(given, str) and given.strip())):
        raise InputError(f"The message's id is {given!r:.80}. Give some text or a whole number.")
    return storable(str(given))


def post_labels(given: Mapping[str, Any] | None) -> dict[str, Any]:
    """Plain values, with None for the NaN that a frame has in its place."""
    labels = json_form("labels", {} if given is None else given)
    return {k: None if isinstance(v, float) and math.isnan(v) else v for k, v in labels.items()}


def _seconds(when: object) -> float:
    if when is None:
        return time.time()
    try:
        if isinstance(when, Real) and not isinstance(when, bool):
            seconds = float(when)
        else:
            moment = datetime.fromisoformat(str(when))
            seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except ValueError:
        seconds = math.nan
    if not abs(seconds) < _YEAR_3000:
        raise InputError(
            f"time is {when!r:.80}. Give a datetime, a text such as '2026-03-01 14:30', "
            "or Unix seconds."
        )
    return seconds
