"""One allowance for a store and id, whichever thread or process spends it."""

import os
import socket
import time
from functools import cache

from hivekit.core.errors import InputError
from hivekit.host.limits import Limits, Spending
from hivekit.host.spending.charges import Payable
from hivekit.host.spending.prices import PriceList
from hivekit.host.store import Store
from hivekit.host.store.calls import CallTables, CallTotals, Holder

LEASE_SECONDS = 900
"""How long a reservation is believed when we cannot see whether its process still needs it."""
_CLOCK_SLACK_SECONDS = 2


class UnknownSpending(InputError):
    """A limit on tokens or cost was set, and a model's usage or price is unknown."""


class Allowance:
    """A call is reserved in the store before it is sent, and released as it is recorded."""

    def __init__(self, store: Store, limits: Limits, account: str, prices: PriceList) -> None:
        self._store, self._limits, self._account, self._prices = store, limits, account, prices
        self._tables = CallTables(store)
        self._paid: dict[tuple[str | None, str], CallTotals] = {}
        self._last_counted = 0
        self.uncounted: set[tuple[str, str]] = set()
        """The models that have replied without saying how many tokens they used."""

    def spent(self, *, known_part: bool = False) -> Spending:
        with self._store.lock:
            last, groups = self._tables.paid_since(self._account, self._last_counted)
            paid = self._paid.copy()
            for group in groups:
                if earlier := paid.get(group[:2]):
                    sums = (a + b for a, b in zip(earlier[2:], group[2:], strict=True))
                    group = CallTotals._make((*group[:2], *sums))
                paid[group[:2]] = group
            self._paid, self._last_counted = paid, last
        return self._prices.add_up(paid.values(), known_part=known_part)

    def calls_left(self) -> int | None:
        if self._limits.calls is None:
            return None
        with self._store.snapshot():
            return max(0, self._limits.calls - self.spent().calls - self._reserved())

    def reserve(self, model: Payable, key: str) -> bool:
        """Set one call aside. False if another process has the reply, or is fetching it."""
        self._check_can_count(model)
        with self._store.transaction():
            if self._tables.reply(key) or self._is_awaited_elsewhere(key):
                return False
            if (limits := self._limits).caps_spending:
                spent = self.spent(known_part=True)
                calls = spent.calls + self._reserved(tidy=True)
                limits.check(calls=calls, tokens=spent.tokens or 0, cost=spent.cost or 0)
            self._tables.reserve(key, self._account, _this_process(os.getpid()))
        return True

    def release(self, key: str) -> None:
        self._tables.release(key, _this_process(os.getpid()))

    def _reserved(self, *, tidy: bool = False) -> int:
        total = 0
        for holder, count, latest in self._tables.reserved(self._account):
            if _is_alive(holder, latest):
                total += count
            elif tidy:
                self._tables.release_all(self._account, holder)
        return total

    def _is_awaited_elsewhere(self, key: str) -> bool:
        us = _this_process(os.getpid())
        for holder, since in self._tables.holders_of(key):
            if holder == us:
                self.release(key)  # Left by a call whose store could not be written.
            elif holder.host == us.host and time.time() - since < LEASE_SECONDS:
                if _is_alive(holder, since):
                    return True
                self._tables.release(key, holder)
        return False

    def _check_can_count(self, model: Payable) -> None:
        if self._limits.cost is not None and model.price is None:
            raise UnknownSpending(
                f"Limits(cost={self._limits.cost}) cannot be kept, because {model!r} has no price. "
                "Give it price=(input, output), each for a million tokens."
            )
        counts_usage = self._limits.tokens is not None or self._limits.cost is not None
        if counts_usage and (model.server, model.name) in self.uncounted:
            raise UnknownSpending(
                f"A limit on tokens or cost cannot be kept, because {model!r} reports no usage. "
                "Use Limits(calls=...) instead."
            )


@cache
def _this_process(number: int) -> Holder:
    import psutil

    return Holder(socket.gethostname(), number, psutil.Process(number).create_time())


def _is_alive(holder: Holder, last_seen: float) -> bool:
    import psutil

    if holder == (us := _this_process(os.getpid())):
        return True
    try:
        if holder.host == us.host:
            process = psutil.Process(holder.process)
            is_same = abs(process.create_time() - holder.started) < _CLOCK_SLACK_SECONDS
            return bool(is_same and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        pass
    return time.time() - last_seen < LEASE_SECONDS
