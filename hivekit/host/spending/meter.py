"""The one path on which model calls are cached, limited and recorded."""

import json
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import count
from typing import Any
from weakref import WeakValueDictionary

from hivekit.core.errors import InputError
from hivekit.core.transcript.text import storable
from hivekit.host.bridge import Lanes, check_abandoned, gather, gather_batches, sleep
from hivekit.host.context import setting
from hivekit.host.keys import without_keys
from hivekit.host.limits import Limits, Spending
from hivekit.host.spending.allowance import Allowance
from hivekit.host.spending.charges import (
    Charge,
    Payable,
    ReplySource,
    digest,
    other_payer,
    send,
    under,
)
from hivekit.host.spending.prices import PriceList, Quote, quote
from hivekit.host.spending.reply import OutOfCredit, Reply, Request
from hivekit.host.store import Store, StoreError, StoreLike, open_store
from hivekit.host.store.calls import CallRow, CallTables

_NO_LIMITS = Limits()
_LOOK_AGAIN_SECONDS = 0.25
_CALLS_TO_QUOTE_FROM = 200

Place = tuple[object, str]
"""A store, and a request's key in it."""


@dataclass
class Sitting:
    """One thing that a user asked for, such as a comparison, from its start to its end."""

    is_open: bool = True
    bought: dict[Place, object] = field(default_factory=dict)
    """The unchecked function that gave each reply. It is taken not to change within a sitting."""
    no_credit: str | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Sitting, (False,)  # Elsewhere, nothing shows that the functions are the same.


@dataclass(frozen=True, slots=True)
class _Call:
    model: Payable
    source: ReplySource
    request: Request
    body: str
    charge: Charge
    key: str
    draw: tuple[object, ...]


_sitting: ContextVar[Sitting | None] = ContextVar("sitting", default=None)


class _Flights:
    """What all the meters of a process share."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock = threading.Lock()
        self.requests: WeakValueDictionary[Place, Lanes] = WeakValueDictionary()
        """So a cell that is interrupted and run again waits for the reply that is on its way."""
        self.unsaved: dict[Place, Reply] = {}
        """Replies that were paid for when their store could not take them."""


_flights = _Flights()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_flights.reset)


class Meter:
    """Caches replies in a store, holds an account to its limits, and records every call."""

    def __init__(
        self,
        store: Store,
        limits: Limits | None = None,
        *,
        account: str,
        models: Mapping[str, Payable] | None = None,
    ) -> None:
        if limits is not None and not isinstance(limits, Limits):
            raise InputError(f"limits is {limits!r}. Give an hk.Limits(...), or None.")
        if not isinstance(account, str) or not account.strip():
            raise InputError(f"id is {account!r}. Give some text.")
        self.store = store
        self.limits = limits or _NO_LIMITS
        self.account = account
        self._models = dict(models or {})
        self._tables = CallTables(store)
        self._prices = PriceList(self._models)
        self._allowance = Allowance(store, self.limits, account, self._prices)
        self._slots = Lanes(self.limits.concurrency)
        self._between_sittings = Sitting(is_open=False)
        queue = Lanes(self.limits.concurrency)
        self.gather = partial(gather, lanes=queue)
        """Run functions that call models, through the one queue of this meter."""
        self.gather_batches = partial(gather_batches, lanes=queue)

    def charging(self, **fields: Any) -> AbstractContextManager[object]:
        """Meter the model calls made in this block.

        ``run``, ``turn``, ``seat`` and ``role`` are recorded with each call. ``seat``, ``repeat``
        and ``sample`` are part of its cache key. ``on_reply(model, reply)`` hears of each reply.
        """
        store = self.store.path or self.store
        return under(Charge(self._answer, self.limits.caps_spending, store, **fields))

    @contextmanager
    def running(self, earlier: Sitting | None = None) -> Iterator[Sitting]:
        """One sitting, unless one is open already. A copy of the store then holds its work.

        Give an ``earlier`` one to look again at the replies that it bought.
        """
        is_outermost = not self._sitting.is_open
        sitting = Sitting() if is_outermost else self._sitting
        if earlier and earlier is not sitting:
            sitting.bought.update(earlier.bought)
        with self.store.flushing(), setting(_sitting, sitting):
            try:
                yield sitting
            except KeyboardInterrupt as interrupt:
                if is_outermost and (path := self.store.path):
                    interrupt.add_note(f"Replies so far are kept in {path}. Run again to go on.")
                raise
            finally:
                if is_outermost:
                    sitting.is_open = False

    @property
    def spent(self) -> Spending:
        """What the account has paid for, in this process and in any other."""
        return self._allowance.spent()

    @property
    def calls_left(self) -> int | None:
        """The limit on calls, less what anybody has paid for or reserved."""
        return self._allowance.calls_left()

    def usage(self, run: str) -> tuple[int | None, float | None]:
        """The tokens of the replies that a run used, and their cost today. None if unknown."""
        used = self._prices.add_up(self._tables.used_by(run))
        return used.tokens, used.cost

    def check_reusable(self, models: Mapping[str, Payable]) -> None:
        """Stop a rerun before any call, if one of these seats' functions may have been edited."""
        for seat, model in models.items():
            if (source := model.source()).refusal:
                for key in self._tables.keys_answered(self.account, model.name, seat):
                    if self._place_of(key) not in self._sitting.bought:
                        raise source.refusal

    def preview(self, stand_in: Callable[[Any, Request], Reply]) -> "PreviewMeter":
        """A meter that buys and records nothing. ``stand_in`` makes up what is not cached."""
        return PreviewMeter(self, stand_in)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Meter, self.store, self.limits, account=self.account), ()

    @property
    def _sitting(self) -> Sitting:
        sitting = _sitting.get()
        return sitting if sitting and sitting.is_open else self._between_sittings

    def _place_of(self, key: str) -> Place:
        return self.store.path or self.store, key

    def _answer(self, model: Payable, request: Request, charge: Charge) -> Reply:
        source, body = model.source(), json.dumps(request, sort_keys=True, default=repr)
        draw = (charge.seat, charge.repeat, charge.sample)
        asked = digest(source.name, model.name, body, *draw)
        self._prices.note(charge.seat, model)
        with _flights.lock:
            taken = charge.samples.setdefault(asked, set())
            taken.add(sample := next(n for n in count() if n not in taken))
            key = digest(asked, sample)
            flight = _flights.requests.setdefault(self._place_of(key), Lanes(1))
        call = _Call(model, source, request, body, charge, key, (*draw, sample))
        try:
            with flight.held():
                while not (reply := self._cached(call) or self._buy(call)):
                    sleep(_LOOK_AGAIN_SECONDS)
            return reply
        except Exception:
            taken.remove(sample)  # A seat's own retry asks for this sample again, as a rerun would.
            raise

    def _cached(self, call: _Call) -> Reply | None:
        stored = self._tables.reply(call.key)
        if stored is None and call.source.unchecked is not None:
            stored = self._from_version_1(call)
        if stored is None:
            return None
        bought_from = self._sitting.bought.get(self._place_of(call.key))
        if call.source.refusal and bought_from != call.source.unchecked:
            raise call.source.refusal
        reply = Reply.model_validate_json(stored)
        self._record(call, reply, cached=True)
        return reply

    def _from_version_1(self, call: _Call) -> str | None:
        """An unchecked function's old reply to this request. Each serves one sample."""
        request = (call.model.name, call.charge.seat, call.body)
        with self.store.transaction():
            for key, reply in self._tables.version_1_replies(*request):
                if not call.source.refusal:
                    self._tables.take_version_1_reply(*request, key)
                    self._tables.keep_reply(call.key, reply, call.body)
                return reply
        return None

    def _buy(self, call: _Call) -> Reply | None:
        """None if another process is buying the same reply."""
        sitting = self._sitting
        with self._slots.held():
            check_abandoned()
            if sitting.no_credit:
                raise OutOfCredit(sitting.no_credit)
            started = time.perf_counter()
            try:
                if not self._allowance.reserve(call.model, call.key):
                    return None
                return self._send(call, started)
            except OutOfCredit as error:
                sitting.no_credit = str(error) if sitting.is_open else None
                raise
            except BaseException as error:
                if not isinstance(error, Exception):
                    with suppress(StoreError):
                        self._allowance.release(call.key)
                raise

    def _send(self, call: _Call, started: float) -> Reply:
        place = self._place_of(call.key)
        if call.source.refusal:
            self._sitting.bought[place] = call.source.unchecked
        try:
            reply = _flights.unsaved.get(place) or send(call.model, call.request, call.draw)
        except Exception as error:
            with self.store.transaction():
                self._allowance.release(call.key)
                self._record(call, error, seconds=time.perf_counter() - started)
            raise
        _flights.unsaved[place] = reply
        if reply.tokens is None:
            self._allowance.uncounted.add((call.model.server, call.model.name))
        # One store shows a call as paid once, unless a second limit must count it too.
        payer = None if call.charge.is_capped else other_payer()
        is_paid_for = payer is not None and payer.store == call.charge.store
        with self.store.transaction():
            self._allowance.release(call.key)
            self._tables.keep_reply(
                call.key, reply.model_dump_json(exclude_defaults=True), call.body
            )
            self._record(call, reply, cached=is_paid_for, seconds=time.perf_counter() - started)
        del _flights.unsaved[place]
        return reply

    def _record(
        self, call: _Call, result: Reply | Exception, *, cached: bool = False, seconds: float = 0.0
    ) -> None:
        ending: tuple[str, str | None, int | None, int | None, float | None]
        if isinstance(result, Exception):
            ending = ("error", storable(without_keys(str(result))), None, None, None)
        else:
            usage = (result.input_tokens, result.output_tokens, call.model.cost_of(result))
            ending = ("ok" if result.refusal is None else "refused", result.refusal, *usage)
        charge = call.charge
        caller = (self.account, charge.run, charge.turn, charge.seat, charge.role)
        self._tables.record(CallRow(*caller, call.model.name, call.key, cached, *ending, seconds))


class PreviewMeter(Meter):
    """Answers from the cache, and notes what a real run would have to buy."""

    def __init__(self, real: Meter, stand_in: Callable[[Any, Request], Reply]) -> None:
        super().__init__(real.store, real.limits, account=real.account, models=real._models)
        self._stand_in = stand_in
        self._wanted: dict[str, Quote] = {}
        self._seen = cache(partial(self._tables.recent_output_tokens, most=_CALLS_TO_QUOTE_FROM))

    @property
    def wanted(self) -> list[Quote]:
        """One for each distinct request that was not in the cache."""
        return list(self._wanted.values())

    def _from_version_1(self, call: _Call) -> str | None:
        old = self._tables.version_1_replies(call.model.name, call.charge.seat, call.body)
        return old[0][1] if old else None

    def _buy(self, call: _Call) -> Reply:
        self._wanted[call.key] = quote(call.model, call.request, self._seen(call.model.name))
        return self._stand_in(call.model, call.request)

    def _record(self, *call: Any, **details: Any) -> None:
        pass


def meter_for(
    store: StoreLike,
    limits: Limits | Meter | None,
    *,
    id: str,
    models: Mapping[str, Payable] | None = None,
) -> Meter:
    """The meter of ``id`` in a store. A run inside another is given that one's, as ``limits``.

    ``models`` maps seats to their models, whose prices then hold for the calls already stored.
    """
    if isinstance(limits, Meter):
        return limits
    return Meter(open_store(store), limits, account=id, models=models)
