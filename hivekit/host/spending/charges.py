"""On whose behalf model calls are being made.

A driver opens a charge around whatever may call a model. The charge travels in the context, so it
also covers a user's own function that calls a model, on whichever thread it runs.
"""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, TypeVar

from hivekit.core.errors import InputError
from hivekit.host.bridge import check_abandoned
from hivekit.host.spending.reply import Reply, Request

T = TypeVar("T")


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
    run: str | None = None
    turn: int | None = None
    seat: str | None = None
    role: str = "seat"
    repeat: int = 0
    sample: int = 0
    on_reply: Callable[[Any, Reply], object] | None = None
    samples: dict[str, set[int]] = field(default_factory=dict)
    """Those of each request that this charge has taken: asking again asks for a new one."""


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


_charge: ContextVar[Charge | None] = ContextVar("charge", default=None)
_tallies: ContextVar[tuple[CallTally, ...]] = ContextVar("tallies", default=())
_draw: ContextVar[tuple[object, ...]] = ContextVar("draw", default=())


@contextmanager
def setting(variable: ContextVar[T], value: T) -> Iterator[T]:
    token = variable.set(value)
    try:
        yield value
    finally:
        variable.reset(token)


def under(charge: Charge | None) -> AbstractContextManager[object]:
    return setting(_charge, charge)


def charging(**changes: Any) -> AbstractContextManager[object]:
    """Change some fields of the current charge, such as ``role``. Outside a meter, do nothing."""
    charge = _charge.get()
    return under(charge and replace(charge, **changes))


@contextmanager
def tally() -> Iterator[CallTally]:
    """Count the model calls made in this block, with or without a meter."""
    with setting(_tallies, (*_tallies.get(), counted := CallTally())):
        yield counted


def metered(model: Payable, request: Request) -> Reply:
    """Make a call through the current meter, or directly if there is none."""
    check_abandoned()
    charge, reply = _charge.get(), None
    try:
        reply = (
            charge.answer(model, request, charge) if charge else send(model, request, _draw.get())
        )
    finally:
        for counted in _tallies.get():
            counted.replies.append((model, reply))
    if charge and charge.on_reply:
        charge.on_reply(model, reply)
    return reply


def send(model: Payable, request: Request, draw: tuple[object, ...]) -> Reply:
    """Make the call itself. ``draw`` tells this sample from the others of the same request."""
    # A function that stands in for a model may itself call one: that is the same call.
    with under(None), setting(_tallies, ()), setting(_draw, draw):
        return model.send({**request, **_own_seed(request, draw)})


def _own_seed(request: Mapping[str, Any], draw: tuple[object, ...]) -> dict[str, int]:
    """Under one seed, every sample would be the same reply. A negative one asks for chance."""
    seed = request.get("seed")
    if isinstance(seed, int) and seed >= 0 and any(draw):
        return {"seed": int(digest(seed, *draw), 16) % 2**31}
    return {}


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]
