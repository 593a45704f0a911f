"""The one path on which model calls are cached, limited and recorded.

A driver opens a charge around whatever may call a model. The charge travels in the context, so it
also covers a user's own function that calls a model, on whichever thread it runs.
"""

import hashlib
import json
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from hivekit.core.errors import InputError
from hivekit.host.bridge import check_abandoned, holding
from hivekit.host.limits import Limits, Spending
from hivekit.host.models.reply import Reply, Request
from hivekit.host.store import Store
from hivekit.host.store.log import storable
from hivekit.host.store.pieces import keep_text

if TYPE_CHECKING:
    from hivekit.host.models.model import Model


@dataclass(frozen=True)
class _Charge:
    """On whose behalf calls are being made."""

    meter: "Meter"
    run: str | None = None
    turn: int | None = None
    seat: str | None = None
    role: str = "seat"
    repeat: int = 0
    sample: int = 0
    samples: dict[str, set[int]] = field(default_factory=dict)
    """Those of each request that this charge has taken: asking again asks for a new one."""


_charge: ContextVar[_Charge | None] = ContextVar("charge", default=None)

# One lock for each request in flight, shared by all meters: a cell that is interrupted and run
# again waits for the reply that is already on its way, and does not pay for it twice.
_in_flight: WeakValueDictionary[tuple[object, str], threading.Semaphore] = WeakValueDictionary()
_registry_lock = threading.Lock()
# Replies that were paid for when their store could not take them, until the work is run again.
_unsaved: dict[tuple[object, str], Reply] = {}


@contextmanager
def _under(charge: _Charge | None) -> Iterator[None]:
    token = _charge.set(charge)
    try:
        yield
    finally:
        _charge.reset(token)


def charging(**changes: Any) -> AbstractContextManager[None]:
    """Change some fields of the current charge, such as ``role``. Outside a meter, do nothing."""
    charge = _charge.get()
    return _under(charge and replace(charge, **changes))


def metered(model: "Model", request: Request) -> Reply:
    """Make a call through the current meter, or directly if there is none."""
    check_abandoned()
    if charge := _charge.get():
        return charge.meter._answer(model, request, charge)
    return model.send(request)


class Meter:
    """Caches replies in a store, holds an account to its limits, and records every call."""

    def __init__(self, store: Store, limits: Limits | None = None, *, account: str) -> None:
        if limits is not None and not isinstance(limits, Limits):
            raise InputError(f"limits is {limits!r}. Give an hk.Limits(...), or None.")
        if not isinstance(account, str) or not account.strip():
            raise InputError(f"id is {account!r}. Give some text.")
        self.store = store
        self.limits = limits or _NO_LIMITS
        self.account = account
        self._slots = threading.Semaphore(self.limits.concurrency)
        self._unrecorded = 0
        self._totals: tuple[Any, ...] = (0, 0, 0.0, 0, 0)
        """Calls, tokens and cost, and then the calls whose tokens and whose cost are known."""
        self._last_counted = 0
        self._uncounted: set[tuple[str, str]] = set()
        """The models that have replied without saying how many tokens they used."""

    def charging(self, **fields: Any) -> AbstractContextManager[None]:
        """Meter the model calls made in this block.

        ``run``, ``turn``, ``seat`` and ``role`` are recorded with each call. ``seat``, ``repeat``
        and ``sample`` are part of its cache key.
        """
        return _under(_Charge(self, **fields))

    @property
    def spent(self) -> Spending:
        """What the account has paid for, in this process and in any other."""
        with self.store.lock:
            calls, tokens, cost, counted, priced = self._count_new_calls()
        return Spending(
            calls, tokens if counted == calls else None, cost if priced == calls else None
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Meter, self.store, self.limits, account=self.account), ()

    def _count_new_calls(self) -> tuple[Any, ...]:
        ((last, *new),) = self.store.query(
            "SELECT max(id), count(*), sum(input_tokens + output_tokens), sum(cost),"
            " count(input_tokens + output_tokens), count(cost)"
            " FROM calls WHERE account = ? AND id > ? AND NOT cached AND status != 'error'",
            (self.account, self._last_counted),
        )
        if last is not None:
            self._totals = tuple(a + (b or 0) for a, b in zip(self._totals, new, strict=True))
            self._last_counted = last
        return self._totals

    def _answer(self, model: "Model", request: Request, charge: _Charge) -> Reply:
        body = json.dumps(request, sort_keys=True, default=repr)
        asked = _digest(model.source(), model.name, body, charge.seat, charge.repeat, charge.sample)
        with _registry_lock:
            taken = charge.samples.setdefault(asked, set())
            taken.add(sample := next(n for n in count() if n not in taken))
            key = _digest(asked, sample)
            flight = _in_flight.setdefault(self._place_of(key), threading.Semaphore())
        try:
            with holding(flight):
                if found := self.store.query("SELECT reply FROM responses WHERE key = ?", (key,)):
                    reply = Reply.model_validate_json(found[0][0])
                    self._record(model, key, charge, reply, cached=True)
                    return reply
                with holding(self._slots):
                    return self._pay(model, request, body, key, charge)
        except Exception:
            taken.remove(sample)  # A seat's own retry asks for this sample again, as a rerun would.
            raise

    def _place_of(self, key: str) -> tuple[object, str]:
        return self.store.path or self.store, key

    def _pay(self, model: "Model", request: Request, body: str, key: str, charge: _Charge) -> Reply:
        check_abandoned()
        self._reserve(model)
        started, place = time.perf_counter(), self._place_of(key)
        try:
            # A function that stands in for a model may itself call one: that is the same call.
            with _under(None):
                reply = _unsaved[place] = _unsaved.get(place) or model.send(request)
        except BaseException as error:
            with self.store.lock:
                self._unrecorded -= 1
                if isinstance(error, Exception):
                    self._record(model, key, charge, error, seconds=time.perf_counter() - started)
            raise
        if reply.tokens is None:
            self._uncounted.add((model.server, model.name))
        with self.store.lock:
            self._unrecorded -= 1
            with self.store.transaction() as db:
                row = (key, reply.model_dump_json(), keep_text(db, body))
                db.execute("INSERT OR IGNORE INTO responses VALUES (?, ?, ?)", row)
                self._record(model, key, charge, reply, seconds=time.perf_counter() - started)
        del _unsaved[place]
        return reply

    def _reserve(self, model: "Model") -> None:
        if self.limits.cost is not None and model.price is None:
            raise UnknownSpending(
                f"Limits(cost={self.limits.cost}) cannot be kept, because {model!r} has no price. "
                "Give it price=(input, output), each for a million tokens."
            )
        counts_usage = self.limits.tokens is not None or self.limits.cost is not None
        if counts_usage and (model.server, model.name) in self._uncounted:
            raise UnknownSpending(
                f"A limit on tokens or cost cannot be kept, because {model!r} reports no usage. "
                "Use Limits(calls=...) instead."
            )
        with self.store.transaction() as db:
            db.execute("DELETE FROM calls WHERE 0")  # Fails on a read-only store, before we pay.
            calls, tokens, cost, *_ = self._count_new_calls()
            self.limits.check(calls=calls + self._unrecorded, tokens=tokens, cost=cost)
            self._unrecorded += 1

    def _record(
        self,
        model: "Model",
        key: str,
        charge: _Charge,
        result: Reply | Exception,
        *,
        cached: bool = False,
        seconds: float = 0.0,
    ) -> None:
        ending: tuple[object, ...]
        if isinstance(result, Exception):
            ending = ("error", storable(str(result)), None, None, None)
        else:
            usage = (result.input_tokens, result.output_tokens, model.cost_of(result))
            ending = ("ok" if result.refusal is None else "refused", result.refusal, *usage)
        caller = (self.account, charge.run, charge.turn, charge.seat, charge.role)
        with self.store.transaction() as db:
            db.execute(
                "INSERT INTO calls VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (*caller, model.name, key, cached, *ending, seconds, time.time()),
            )


class UnknownSpending(InputError):
    """A limit on tokens or cost was set, and a model's usage or price is unknown."""


_NO_LIMITS = Limits()


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]
