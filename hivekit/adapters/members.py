"""Another framework's agent as a model, whose calls are cached, limited and counted."""

from collections.abc import Callable
from typing import Any

from hivekit.host.bridge import call
from hivekit.host.models.identity import CannotTell, versioned
from hivekit.host.models.model import Model, as_reply
from hivekit.host.spending.charges import ReplySource
from hivekit.host.spending.reply import Reply, Request


class AgentModel(Model):
    """hivekit cannot see an edit to an agent, so stored replies are reused only by ``version``."""

    tag = "AgentModel"

    def __init__(
        self,
        ask: Callable[..., Any],
        name: str,
        version: int | str | None,
        price: tuple[float, float] | None,
    ) -> None:
        ask.__name__ = name
        self._ask = ask if version is None else versioned(ask, version, name)
        super().__init__(name, server="agent", code=self._ask, price=price)

    def send(self, request: Request) -> Reply:
        return as_reply(call(self._ask, request["messages"]))

    def source(self) -> ReplySource:
        source = super().source()
        refusal = CannotTell(
            f"hivekit cannot tell whether the agent {self.name!r} still gives the replies in the "
            "store. If it does, pass version=0 to member() to reuse them. To ask again, pass "
            "version=1, and raise that number at each later edit."
        )
        return source._replace(refusal=source.refusal and refusal)
