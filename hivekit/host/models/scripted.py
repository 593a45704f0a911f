"""A model that says what it is told to, for tests and offline notebooks."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

from hivekit.core.errors import InputError
from hivekit.host.bridge import call
from hivekit.host.models.identity import fingerprint
from hivekit.host.models.model import Model, as_reply
from hivekit.host.spending.reply import Reply, Request

Line = str | Reply | Exception | None


class ScriptedModel(Model):
    """Gives scripted replies, and keeps the ``requests`` that reached it.

    ``script`` is one reply for every request, a sync or async function of the chat messages, or
    a list that is used in order and then starts again. An exception in it is raised. Seats of one
    round call at the same time, so give each its own list. A word counts as a token.

    >>> hk.ScriptedModel(["!propose #oak", "!commit #oak"])("Which wood?")
    '!propose #oak'
    """

    tag = "ScriptedModel"

    def __init__(
        self,
        script: str | Reply | Sequence[Line] | Callable[..., Any],
        *,
        name: str = "scripted",
        price: tuple[float, float] | None = None,
    ) -> None:
        if isinstance(script, str | Reply):
            script = [script]
        if not callable(script) and not (isinstance(script, Sequence) and script):
            raise InputError(f"script is {script!r}. Give a reply, some replies, or a function.")
        self._script = script if callable(script) else tuple(script)
        code = script if callable(script) else fingerprint(repr(self._script))
        super().__init__(name, server="script", code=code, price=price)
        self._lock = threading.Lock()
        self.requests: list[Request] = []
        """Each request that was not answered from a cache, oldest first."""

    def send(self, request: Request) -> Reply:
        with self._lock:
            position = len(self.requests)
            self.requests.append(request)
        if callable(self._script):
            line: object = call(self._script, request["messages"])
        else:
            line = self._script[position % len(self._script)]
        if isinstance(line, BaseException):
            raise line
        if isinstance(line, Reply):
            return line
        text = as_reply(line).text
        read = sum(
            len(str(message.get("content") or "").split()) for message in request["messages"]
        )
        return Reply(
            text=text, finish_reason="stop", input_tokens=read, output_tokens=len(text.split())
        )

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.Lock())
