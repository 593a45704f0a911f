"""On whose behalf model calls are being made.

A driver opens a charge around whatever may call a model. The charge travels in the context, so it
also covers a user's own function that calls a model, and the work that hivekit starts for it.
"""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Protocol, cast

from hivekit.core.errors import InputError
from hivekit.host.bridge import check_abandoned
from hivekit.host.context import setting
from hivekit.host.limits import LimitReached
from hivekit.host.progress import check_not_stopped, under_way
from hivekit.host.spending.reply import Reply, Request


class ReplySource(NamedTuple):
    """Where a model's replies come from."""

    name: str
    """What tells its cached replies from those of another model with the same name."""
    unchecked: object = None
    """The model's function, if an edit to it might leave ``name`` as it was."""
    refusal: InputError | None = None
    """What to raise in place of reusing its stored replies, unless the user vouches for them."""


class Payable(Protocol):
    """What a meter needs of a model."""

    name: str
    server: str
    price: tuple[float, float] | None

    def source(self) -> ReplySource: ...

    def send(self, request: Request) -> Reply: ...

    def cost_of(self, reply: Reply) -> float | None: ...


@dataclass(frozen=True)
class Charge:
    answer: Callable[[Payable, Request, "Charge"], Reply]
    is_capped: bool = False
    """Whether its meter has a limit on calls, tokens or cost."""
    store: object = None
    """The path of its meter's store, or the store itself if that is in memory."""
    run: str | None = None
    turn: int | None = None
    seat: str | None = None
    role: str = "seat"
    repeat: int = 0
    sample: int = 0
    on_reply: Callable[[Any, Reply], object] | None = None
    samples: dict[str, set[int]] = field(default_factory=dict)
    """Those of each request that this charge has taken: asking again asks for a new one."""


@dataclass(eq=False)
class Sponsor:
    """The charge under which a user's own code runs."""

    active: ClassVar[set["Sponsor"]] = set()

    charge: Charge | None
    is_strict: bool
    """Whether it pays even where another meter asks, and refuses a call that it cannot count."""
    limit: LimitReached | None = None
    """One of its own that stopped a call."""


@dataclass
class CallTally:
    """The calls made in a block, cached and failed ones too."""

    replies: list[tuple[Payable, Reply | None]] = field(default_factory=list)

    @property
    def calls(self) -> int:
        return len(self.replies)

    @property
    def tokens(self) -> int | None:
        counts = [reply.tokens for _, reply in self.replies if reply]
        return None if None in counts else sum(filter(None, counts))

    @property
    def cost(self) -> float | None:
        costs = [model.cost_of(reply) for model, reply in self.replies if reply]
        return None if None in costs else sum(filter(None, costs), 0.0)


current_charge: ContextVar[Charge | None] = ContextVar("charge", default=None)
current_sponsor: ContextVar[Sponsor | None] = ContextVar("sponsor", default=None)
thread_sponsor: ContextVar[Sponsor | None] = ContextVar("thread_sponsor", default=None)
"""The one under which this thread was started. The thread may go on to do others' work."""
_tallies: ContextVar[tuple[CallTally, ...]] = ContextVar("tallies", default=())
_draw: ContextVar[tuple[object, ...]] = ContextVar("draw", default=())


def under(charge: Charge | None) -> AbstractContextManager[object]:
    return setting(current_charge, charge)


def charging(**changes: Any) -> AbstractContextManager[object]:
    """Change some fields of the current charge, such as ``role``. Outside a meter, do nothing."""
    charge = current_charge.get()
    return under(charge and replace(charge, **changes))


@contextmanager
def tally() -> Iterator[CallTally]:
    """Count the model calls made in this block, with or without a meter."""
    with setting(_tallies, (*_tallies.get(), counted := CallTally())):
        yield counted


def metered(model: Payable, request: Request) -> Reply:
    """Make a call through the current meter, or directly if there is none."""
    check_abandoned()
    charge, reply, ended = _charge_in_force(), None, under_way()
    try:
        reply = _answer(charge, model, request) if charge else send(model, request, _draw.get())
    finally:
        ended()
        for counted in _tallies.get():
            counted.replies.append((model, reply))
    for told in (charge, other_payer()):
        if told and told.on_reply:
            told.on_reply(model, reply)
    return reply


def _answer(charge: Charge, model: Payable, request: Request) -> Reply:
    try:
        return charge.answer(model, request, charge)
    except LimitReached as limit:
        sponsor = current_sponsor.get()
        if sponsor and sponsor.charge and sponsor.charge.answer == charge.answer:
            sponsor.limit = limit
        raise


def _charge_in_force() -> Charge | None:
    charge, sponsor = current_charge.get(), thread_sponsor.get()
    if sponsor is None or sponsor in Sponsor.active or charge is not sponsor.charge:
        return charge
    if any(other.is_strict for other in Sponsor.active.copy()):
        raise InputError(
            "A model was called on a thread that was started in an earlier room or turn, so the "
            "call cannot be counted. Use a ThreadPoolExecutor, or start the thread anew."
        )
    return None


def other_payer() -> Charge | None:
    """The sponsor's charge, if the current one is another meter's."""
    charge, sponsor = current_charge.get(), current_sponsor.get()
    if charge and sponsor and sponsor.is_strict and sponsor.charge and sponsor in Sponsor.active:
        return None if charge.answer == sponsor.charge.answer else sponsor.charge
    return None


def send(model: Payable, request: Request, draw: tuple[object, ...]) -> Reply:
    """Make the call itself. ``draw`` tells this sample from the others of the same request."""
    check_not_stopped()
    if payer := other_payer():
        # Under the asker's own key, a payer in the same store would wait for the asker forever.
        asking = replace(payer, seat=cast(Charge, current_charge.get()).seat, sample=-1)
        with under(asking):
            return _answer(asking, model, request)
    # A function that stands in for a model may itself call one: that is the same call.
    with under(None), setting(current_sponsor, None), setting(_tallies, ()), setting(_draw, draw):
        return model.send({**request, **_own_seed(request, draw)})


def _own_seed(request: Mapping[str, Any], draw: tuple[object, ...]) -> dict[str, int]:
    """Under one seed, every sample would be the same reply. A negative one asks for chance."""
    seed = request.get("seed")
    if isinstance(seed, int) and seed >= 0 and any(draw):
        return {"seed": int(digest(seed, *draw), 16) % 2**31}
    return {}


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]
