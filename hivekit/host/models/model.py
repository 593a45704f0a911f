"""What all models share, and how a plain function becomes one."""

import re
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from hivekit.core.errors import InputError
from hivekit.core.transcript.text import storable
from hivekit.host.bridge import acall, call
from hivekit.host.json_form import json_form
from hivekit.host.models.identity import CannotTell, Identified, identify, name_of
from hivekit.host.replies import clean_reply
from hivekit.host.spending.charges import ReplySource, metered
from hivekit.host.spending.prices import cost_at
from hivekit.host.spending.reply import Message, Reply, Request

Prompt = str | Sequence[Message]

# Every request is stored, so a key or an address under another library's name must not go in one.
_CONNECTION_SETTING = re.compile(
    r"(.*_)?(api_?key|secret|password|headers|url|api_base|endpoint)|(extra|default)_query"
    r"|key|token|auth|(api|access|auth|hf)_token|max_retries",
    re.IGNORECASE,
)


class Model(Identified):
    """A chat model. A subclass gives :meth:`send`; callers use :meth:`complete`."""

    def __init__(
        self,
        name: str,
        *,
        server: str,
        code: object = None,
        price: tuple[float, float] | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"The model's name is {name!r}. Give the name that its server uses.")
        if price is not None and not _is_price(price):
            raise InputError(
                f"price is {price!r}. Give (input, output), each for a million tokens."
            )
        self.name = name
        self.server = server
        self._code = code
        self.price = price
        self.params = _request_params(params or {})
        """Sent with every request."""
        self.omitted = frozenset(params or ()) - self.params.keys()
        """The parameters that were given as None, and for which nobody may send a default."""

    @property
    def identity(self) -> tuple[object, ...]:
        return self.server, self.name, self._code, *sorted(self.params.items())

    def source(self) -> ReplySource:
        """What tells this model's cached replies from those of another with the same name."""
        if self._code is None:
            return ReplySource(self.server)
        identity = identify(self._code)
        if not (identity.doubt or identity.is_vouched):
            return ReplySource(identity.digest)
        refusal = CannotTell.of(identity) if identity.doubt else None
        return ReplySource(f"{self.server} {name_of(self._code)}", self._code, refusal)

    @abstractmethod
    def send(self, request: Request) -> Reply:
        """Make one call, with no cache, limit or record."""

    def complete(
        self, prompt: Prompt, *, schema: Mapping[str, Any] | None = None, **params: Any
    ) -> Reply:
        """Answer a text or a list of chat messages.

        ``schema`` is a JSON schema for the reply. Other keywords, such as ``tools`` and
        ``temperature``, go in the request unless they are None. Inside an episode, workspace,
        completion or live experiment, the call is cached, limited and recorded.
        """
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        if not isinstance(messages, Sequence) or not all(isinstance(m, dict) for m in messages):
            raise InputError(
                f"The prompt is {prompt!r:.80}. Give a text, such as turn.prompt, "
                'or a list of {"role": ..., "content": ...}.'
            )
        request = {**self.params, **_request_params(params), "messages": list(messages)}
        if schema is not None:
            shape = {"name": "reply", "strict": True, "schema": schema}
            request["response_format"] = {"type": "json_schema", "json_schema": shape}
        return metered(self, request)

    async def acomplete(self, prompt: Prompt, **params: Any) -> Reply:
        """:meth:`complete`, without blocking the event loop."""
        return await acall(partial(self.complete, prompt, **params))

    def __call__(self, prompt: Prompt, **params: Any) -> str:
        """The text of the reply, without any reasoning."""
        return clean_reply(self.complete(prompt, **params).text)

    def cost_of(self, reply: Reply) -> float | None:
        """What a reply costs, or None if the price or the usage is unknown."""
        if self.price is None or reply.input_tokens is None or reply.output_tokens is None:
            return None
        return cost_at(self.price, reply.input_tokens, reply.output_tokens)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"


def _request_params(params: Mapping[str, Any]) -> dict[str, Any]:
    for name in filter(_CONNECTION_SETTING.fullmatch, params):
        raise InputError(
            f"{name} would be sent, and stored, as part of each request. To connect, give "
            "hk.ChatModel a base_url, api_key, extra_headers or retries."
        )
    given = {name: value for name, value in params.items() if value is not None}
    return json_form("A model's parameters", given)


def _is_price(price: Any) -> bool:
    match price:
        case [int() | float() as paid_in, int() | float() as paid_out]:
            return bool(paid_in >= 0 and paid_out >= 0)
    return False


class FunctionModel(Model):
    """A sync or async function from chat messages to a text or a :class:`Reply`."""

    tag = "FunctionModel"

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(name_of(function), server="function", code=function)
        self._function = function

    def send(self, request: Request) -> Reply:
        return as_reply(call(self._function, request["messages"]))


ModelLike = Model | Callable[..., Any]


def as_model(model: ModelLike) -> Model:
    """``model`` itself, or a model that calls it with the list of chat messages."""
    if isinstance(model, Model):
        return model
    if not callable(model) or isinstance(model, Identified):
        raise InputError(
            f"The model is {model!r}. Give an hk.ChatModel(name, base_url=...), "
            "or a function from chat messages to text."
        )
    return FunctionModel(model)


def as_reply(answer: object) -> Reply:
    """What a function gave, as a reply. None is an empty one."""
    if isinstance(answer, Reply):
        return answer
    if answer is None or isinstance(answer, str):
        return Reply(text=storable(answer or ""))
    raise TypeError(f"A model must give a str, a Reply or None, not {type(answer).__name__}.")
