"""The one scheduler of work that calls models. It goes room by room, so its results are paired."""

import math
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from typing import Any, Generic, TypeVar

from hivekit.host.bridge import gather
from hivekit.host.limits import LimitReached, Limits
from hivekit.host.spending import Meter, tally

T = TypeVar("T")

_FIRST_GUESS = {"calls": 200, "tokens": 200_000, "cost": math.inf}
"""What an arm may need in a room, until one has ended."""
_TRIES_PAST_A_LIMIT = 8
"""An arm goes on for this many rooms after a limit stops one, since the cache may hold the next."""


def room_by_room(
    work: Callable[[int, int], T],
    *,
    rooms: int,
    arms: int = 1,
    meter: Meter | None = None,
    concurrency: int | None = None,
) -> Generator[tuple[int, int, T], None, None]:
    """Call ``work(room, arm)`` for each pair, several at once, and yield each as it ends.

    Near a limit, a room begins only if what is left should finish it and those under way. At the
    limit, those under way end, and then ``LimitReached`` is raised.
    """
    gate = _Gate(meter, arms)
    attempts = _Attempts(work, arms, gate)
    jobs = [partial(attempts.make, room, arm) for room in range(rooms) for arm in range(arms)]
    most = concurrency or (meter.limits if meter else Limits()).concurrency
    with closing(gate), closing(gather(jobs, limit=most)) as endings:
        for job, value, error in endings:
            if error is not None:
                raise error
            if value is not None:
                yield *divmod(job, arms), value[0]
    if attempts.limit is not None:
        raise attempts.limit


class _Gate:
    """Lets rooms begin in order, as far as the allowance would cover the dearest room so far."""

    def __init__(self, meter: Meter | None, arms: int) -> None:
        self._meter, self._arms = meter, arms
        self._limits = {
            name: limit
            for name in _FIRST_GUESS
            if meter and (limit := getattr(meter.limits, name)) is not None
        }
        self._dearest: dict[str, float] | None = None
        self._used: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self._next_room = self._under_way = 0
        self._is_closed = False
        self._changed = threading.Condition()

    def enter(self, room: int) -> bool:
        """Wait for the room's turn. False if nobody wants it any more."""
        if self._limits:
            with self._changed:
                self._changed.wait_for(lambda: self._is_closed or self._admits(room))
        return not self._is_closed

    def leave(self, room: int, used: dict[str, Any]) -> None:
        """One arm is done with a room, having needed this much, from the cache or not."""
        if not self._limits:
            return
        with self._changed:
            total = self._used[room]
            total.update({name: used.get(name) or 0 for name in self._limits}, arms=1)
            if total["arms"] == self._arms:
                if any(total[name] for name in self._limits):
                    earlier = self._dearest or {}
                    self._dearest = {n: max(total[n], earlier.get(n, 0)) for n in self._limits}
                del self._used[room]
                self._under_way -= 1
                self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    def _admits(self, room: int) -> bool:
        if room == self._next_room and (not self._under_way or self._covers(self._under_way + 1)):
            self._next_room += 1
            self._under_way += 1
            self._changed.notify_all()
        return room < self._next_room

    def _covers(self, rooms: int) -> bool:
        assert self._meter is not None
        need = self._dearest or {name: guess * self._arms for name, guess in _FIRST_GUESS.items()}
        for name, limit in self._limits.items():
            if name == "calls":
                left = self._meter.calls_left
            else:
                left = limit - (getattr(self._meter.spent, name) or 0)
            if (left or 0) < rooms * need[name]:
                return False
        return True


class _Attempts(Generic[T]):
    """Makes each arm's attempt at each room, until a limit has stopped too many."""

    def __init__(self, work: Callable[[int, int], T], arms: int, gate: _Gate) -> None:
        self._work, self._gate = work, gate
        self._stopped_in_a_row = [0] * arms
        self.limit: LimitReached | None = None

    def make(self, room: int, arm: int) -> tuple[T] | None:
        """The work's value, or None if it was not done."""
        if not self._gate.enter(room):
            return None
        with tally() as counted:
            try:
                return self._within_limits(room, arm)
            finally:
                self._gate.leave(room, {name: getattr(counted, name) for name in _FIRST_GUESS})

    def _within_limits(self, room: int, arm: int) -> tuple[T] | None:
        if self._stopped_in_a_row[arm] >= _TRIES_PAST_A_LIMIT:
            return None
        try:
            value = self._work(room, arm)
        except LimitReached as limit:
            self.limit = self.limit or limit
            self._stopped_in_a_row[arm] += 1
            return None
        self._stopped_in_a_row[arm] = 0
        return (value,)
