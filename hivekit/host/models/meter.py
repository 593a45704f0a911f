"""The one path on which model calls are cached, limited and recorded.

A driver opens a charge around whatever may call a model. The charge travels in the context, so it
also covers a user's own function that calls a model, on whichever thread it runs.
"""

import hashlib
import json
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from hivekit.core.errors import InputError
from hivekit.host.bridge import check_abandoned, holding
from hivekit.host.limits import Limits, Spending
from hivekit.host.models.reply import Reply, Request
from hivekit.host.store import Store
from hivekit.host.store.log import storable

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
    answered: Counter[str] = field(default_factory=Counter)
    """How often each request was made under this charge: asking again asks for a new sample."""


_charge: ContextVar[_Charge | None] = ContextVar("charge", default=None)

# One lock for each request in flight, shared by all meters: a cell that is interrupted and run
# again waits for the reply that is already on its way, and does not pay for it twice.
_in_flight: WeakValueDictionary[tuple[object, str], threading.Semaphore] = WeakValueDictionary()
_registry_lock = threading.Lock()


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
        self.store = store
        self.limits = limits or _NO_LIMITS
        self.account = account
        self._slots = threading.Semaphore(self.limits.concurrency)
        self._unrecorded = 0
        self._spent = Spending()
        self._last_counted = 0
        self._uncounted: set[str] = set()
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
            return self._count_new_calls()

    def check(self) -> None:
        """Raise ``LimitReached`` if one more call could not be paid for."""
        self.limits.check(self.spent)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Meter, self.store, self.limits, account=self.account), ()

    def _count_new_calls(self) -> Spending:
        ((last, calls, tokens, cost),) = self.store.query(
            "SELECT max(id), count(*), total(input_tokens) + total(output_tokens), total(cost)"
            " FROM calls WHERE account = ? AND id > ? AND NOT cached AND status != 'error'",
            (self.account, self._last_counted),
        )
        if calls:
            old = self._spent
            self._spent = Spending(old.calls + calls, old.tokens + int(tokens), old.cost + cost)
            self._last_counted = last
        return self._spent

    def _answer(self, model: "Model", request: Request, charge: _Charge) -> Reply:
        body = json.dumps(request, sort_keys=True, default=repr)
        asked = _digest(model.server, model.name, body, charge.seat, charge.repeat, charge.sample)
        with _registry_lock:
            key = _digest(asked, charge.answered[asked])
            charge.answered[asked] += 1
            flight = _in_flight.setdefault(
                (self.store.path or id(self.store), key), threading.Semaphore()
            )
        with holding(flight):
            if found := self.store.query("SELECT reply FROM responses WHERE key = ?", (key,)):
                reply = Reply.model_validate_json(found[0][0])
                self._record(model, key, charge, reply, cached=True)
                return reply
            with holding(self._slots):
                return self._pay(model, request, body, key, charge)

    def _pay(self, model: "Model", request: Request, body: str, key: str, charge: _Charge) -> Reply:
        check_abandoned()
        self._reserve(model)
        started = time.perf_counter()
        try:
            # A function that stands in for a model may itself call one: that is the same call.
            with _under(None):
                reply = model.send(request)
        except BaseException as error:
            with self.store.lock:
                self._unrecorded -= 1
            if isinstance(error, Exception):
                self._record(model, key, charge, error, seconds=time.perf_counter() - started)
            raise
        if reply.tokens is None:
            self._uncounted.add(model.identity)
        with self.store.transaction() as db:
            self._unrecorded -= 1
            db.execute(
                "INSERT OR IGNORE INTO responses VALUES (?, ?, ?)",
                (key, reply.model_dump_json(), body),
            )
            self._record(model, key, charge, reply, seconds=time.perf_counter() - started)
        return reply

    def _reserve(self, model: "Model") -> None:
        if self.limits.cost is not None and model.price is None:
            raise UnknownSpending(
                f"Limits(cost={self.limits.cost}) cannot be kept, because {model!r} has no price. "
                "Give it price=(input, output), each for a million tokens."
            )
        if model.identity in self._uncounted and {self.limits.tokens, self.limits.cost} != {None}:
            raise UnknownSpending(
                f"A limit on tokens or cost cannot be kept, because {model!r} reports no usage. "
                "Use Limits(calls=...) instead."
            )
        with self.store.lock:
            spent = self._count_new_calls()
            self.limits.check(replace(spent, calls=spent.calls + self._unrecorded))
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
