"""A model on any OpenAI-compatible server."""

import json
import os
import re
from difflib import get_close_matches
from functools import cached_property
from typing import Any

from hivekit.core.errors import InputError
from hivekit.host.extras import import_extra
from hivekit.host.models.credentials import Credentials
from hivekit.host.models.model import Model
from hivekit.host.models.reply import FailureKind, ModelError, Reply, Request, ToolCall
from hivekit.host.store.log import storable

_OPENAI = "https://api.openai.com/v1"
_NO_KEY = "no-key-given"
_OVERFLOW = re.compile(r"context[ _](length|size|window)|prompt is too long", re.IGNORECASE)
_COMMON_KEYWORDS = (
    *("timeout", "retries", "price", "extra_body", "extra_headers"),
    *("temperature", "top_p", "seed", "stop", "max_tokens", "max_completion_tokens"),
    *("frequency_penalty", "presence_penalty", "reasoning_effort", "response_format"),
)
_REMEDIES: dict[FailureKind, str] = {
    "rate_limit": "Lower Limits(concurrency=...), or wait, and run again.",
    "server": "Run again when the server is well.",
    "timeout": "Raise the model's timeout, or run again.",
    "connection": "Check base_url, and that the server is running.",
    "bad_response": "Check that base_url is an OpenAI-compatible address; most end in /v1.",
    "context_overflow": "Use a model with a longer context, or shorter prompts.",
    "rejected": "Check the model's name, api_key, base_url and parameters.",
}


class ChatModel(Model):
    """A model on an OpenAI-compatible server: a hosted one, vLLM, Ollama or llama.cpp.

    With no ``base_url``, the address and key come from ``OPENAI_BASE_URL`` and ``OPENAI_API_KEY``.
    With one, only ``api_key`` is sent, so that OpenAI's key never reaches another server.
    A pickle of the model holds no key, only the name of an environment variable that has it.

    A 429, a 5xx, a dropped connection or a wait of over ``timeout`` seconds is tried again
    ``retries`` times, after the delay that the server asks for. Then it raises ``ModelError``.
    ``price`` is (input, output) for a million tokens. Other keywords, such as ``temperature``,
    ``max_tokens``, ``seed`` or a server's own, go in every request.
    """

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = 120,
        retries: int = 4,
        price: tuple[float, float] | None = None,
        **params: Any,
    ) -> None:
        _refuse_misspelt(params)
        if base_url is None:
            # Left as a parameter, a misspelt base_url would send every prompt to another server.
            for option, value in params.items():
                if isinstance(value, str) and value.startswith(("http://", "https://")):
                    raise InputError(f"{option} holds an address. Give the server's as base_url.")
            base_url = os.environ.get("OPENAI_BASE_URL") or _OPENAI
            api_key = api_key or os.environ.get("OPENAI_API_KEY")
        if not (isinstance(timeout, int | float) and timeout > 0):
            raise InputError(f"timeout is {timeout!r}. Give some seconds.")
        if not (isinstance(retries, int) and retries >= 0):
            raise InputError(f"retries is {retries!r}. Give a whole number, 0 or more.")
        if params.get("stream"):
            raise InputError("stream is on, and replies are read whole. Leave it out.")
        params = {**(params.pop("extra_body", None) or {}), **params}
        key = api_key.strip() if isinstance(api_key, str) else api_key
        credentials = Credentials(str(base_url), key or None, params.pop("extra_headers", {}) or {})
        super().__init__(name, server=credentials.server, price=price, params=params)
        self.timeout = timeout
        self.retries = retries
        self._unreachable = False
        self._credentials: Credentials | None = credentials
        import_extra("openai", "llm")

    @cached_property
    def _client(self) -> Any:
        if self._credentials is None:
            raise InputError(
                f"{self!r} came from a pickle, which holds no key. Make the model again, or take "
                "its api_key from an environment variable that is set here too."
            )
        return import_extra("openai", "llm").OpenAI(
            base_url=self._credentials.url,
            api_key=self._credentials.key or _NO_KEY,
            timeout=self.timeout,
            max_retries=self.retries,
            default_headers=self._credentials.headers,
        )

    def send(self, request: Request) -> Reply:
        openai = import_extra("openai", "llm")
        # Once retries have failed to connect, a wrong address need not cost every call as long.
        client = self._client.with_options(max_retries=0) if self._unreachable else self._client
        try:
            response = client.chat.completions.with_raw_response.create(
                model=self.name, messages=[], extra_body=request
            )
        except openai.APIStatusError as error:
            self._unreachable = False
            if client is not self._client:
                return self.send(request)
            kind = _kind_of(error.status_code, error.message)
            raise self._failure(kind, f"HTTP {error.status_code}: {error.body}") from None
        except openai.APITimeoutError:
            raise self._failure("timeout", f"No reply in {self.timeout:g} s") from None
        except openai.APIError as error:
            self._unreachable = True
            raise self._failure("connection", f"{self.server}: {error.__cause__}") from None
        self._unreachable = False
        try:
            return _read_reply(json.loads(response.text))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            detail = f"The server's answer holds no reply: {response.text}"
            raise self._failure("bad_response", detail) from None

    def _failure(self, kind: FailureKind, detail: str) -> ModelError:
        assert self._credentials is not None
        detail = f"{self._credentials.hide(detail)[:400].rstrip('. ')}. {_REMEDIES[kind]}"
        return ModelError(model=self.name, kind=kind, detail=detail)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_client"}

    def __repr__(self) -> str:
        return f"ChatModel({self.name!r}, base_url={self.server!r})"


def _refuse_misspelt(params: dict[str, Any]) -> None:
    """Most servers ignore a parameter that they do not know, so a typo would pass unseen."""
    for name in params.keys() - _COMMON_KEYWORDS:
        if meant := get_close_matches(name, _COMMON_KEYWORDS, n=1, cutoff=0.85):
            raise InputError(
                f"{name} is no usual parameter. Did you mean {meant[0]!r}? If the server does "
                f"take it, give it in extra_body={{{name!r}: ...}}."
            )


def _kind_of(status: int, message: str) -> FailureKind:
    if status == 429:
        return "rate_limit"
    if _OVERFLOW.search(message):
        return "context_overflow"
    return "server" if status >= 500 else "rejected"


def _read_reply(body: Any) -> Reply:
    choice = body["choices"][0]
    message, usage = choice["message"], body.get("usage") or {}
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    filtered = "Stopped by a content filter." * (choice.get("finish_reason") == "content_filter")
    return Reply(
        text=storable(content),
        tool_calls=tuple(_read_call(*call) for call in enumerate(message.get("tool_calls") or ())),
        finish_reason=choice.get("finish_reason"),
        refusal=storable(message.get("refusal") or filtered) or None,
        input_tokens=usage.get("prompt_tokens"),
        output_tokens=usage.get("completion_tokens"),
    )


def _read_call(position: int, call: Any) -> ToolCall:
    arguments = call["function"].get("arguments") or "{}"
    return ToolCall(
        id=call.get("id") or f"call_{position}",
        name=call["function"].get("name") or "",
        arguments=storable(arguments) if isinstance(arguments, str) else json.dumps(arguments),
    )
