"""Noticing that a run which has ended was made again with other seats."""

import warnings
from collections.abc import Mapping

from hivekit.host.models.identity import fingerprint


class ChangedSeatsWarning(UserWarning):
    """A run that has ended was made again with other seats, which will not be asked."""


def seats_fingerprint(seats: Mapping[str, object]) -> str:
    """Equal for seats that would play alike."""
    return fingerprint(tuple(seats.values()))


def warn_if_changed(
    run: str, played_by: str | None, seats: Mapping[str, object], stacklevel: int = 2
) -> None:
    """Warn if ``run``, such as "The episode 'a'", ended under seats of another fingerprint."""
    if played_by and played_by != seats_fingerprint(seats):
        warnings.warn(
            f"{run} has ended, and a seat has changed since. It keeps the old replies. "
            "Give another id to hear the seats as they are now.",
            ChangedSeatsWarning,
            stacklevel=stacklevel + 1,
        )
