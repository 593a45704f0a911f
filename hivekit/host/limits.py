"""How much a run may spend on model calls."""

from dataclasses import dataclass

from pydantic import Field

from hivekit.core.errors import HivekitError
from hivekit.core.values import Policy


class LimitReached(HivekitError):
    """A model call was not made because a limit is spent. Raise the limit to go on."""


@dataclass(frozen=True)
class Spending:
    """What has been paid for. Cached replies and failed calls are free."""

    calls: int = 0
    tokens: int | None = 0
    """None if a model did not report its usage."""
    cost: float | None = 0.0
    """None if a model has no price, or did not report its usage."""


class Limits(Policy, tag="Limits"):
    """Caps on the model calls made under one id in one store, over all its resumes.

    Calls by selectors, routers and digesters count like those of seats. ``calls`` is never
    passed, however many threads and processes share it. Tokens and cost are known only once a
    reply is in, so the calls in flight when one of them is reached still finish.

    >>> hk.live_rooms(tasks, models, store="runs.db", limits=hk.Limits(calls=500, cost=2.0))
    """

    concurrency: int = Field(8, ge=1, le=1024)
    """How many model calls may be in flight at once."""
    calls: int | None = Field(None, ge=0)
    """The most calls to pay for."""
    tokens: int | None = Field(None, ge=0)
    """The most input and output tokens to pay for, as the servers report them."""
    cost: float | None = Field(None, ge=0, allow_inf_nan=False)
    """The most money to spend, in the currency of the models' prices."""

    @property
    def caps_spending(self) -> bool:
        """Whether there is a limit on calls, tokens or cost."""
        return (self.calls, self.tokens, self.cost) != (None, None, None)

    def check(self, *, calls: int, tokens: int, cost: float) -> None:
        """Raise :class:`LimitReached` if this much spending leaves no room for one more call."""
        for name, used in {"calls": calls, "tokens": tokens, "cost": cost}.items():
            limit = getattr(self, name)
            if limit is not None and used >= limit:
                raise LimitReached(
                    f"The limit on {name} is {limit:,}, and {round(used, 6):,} is spent. "
                    f"Everything finished is kept: raise Limits({name}=...) and run again to go on."
                )
