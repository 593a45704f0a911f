"""A model on any OpenAI-compatible server."""

import json
import os
import random
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from email.utils import mktime_tz, parsedate_tz
from itertools import count
from typing import Any

from hivekit.core.errors import InputError
from hivekit.host.bridge import sleep
from hivekit.host.extras import import_extra
from hivekit.host.models.credentials import Credentials
from hivekit.host.models.model import Model
from hivekit.host.models.responses import (
    failure_in,
    filtered_reply,
    has_no_credit,
    kind_of,
    read_reply,
    status_in,
)
from hivekit.host.spending.reply import FailureKind, ModelError, OutOfCredit, Reply, Request

_OPENAI = "https://api.openai.com/v1"
_PASSING = ("rate_limit", "server", "timeout", "connection")
_LONGEST_WAIT_SECONDS = 60
_TOP_TOKENS = 20
_COMMON_KEYWORDS = (
    *("timeout", "retries", "price", "probabilities", "extra_body", "extra_headers"),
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

_jitter = random.SystemRandom()
_client_locks: dict[int, threading.Lock] = {}


class _Failure(Exception):
    """One attempt's kind of failure, its detail, and the seconds to wait before the next."""


class ChatModel(Model):
    """A model on an OpenAI-compatible server: a hosted one, vLLM, Ollama or llama.cpp.

    With no ``base_url``, the address and key come from ``OPENAI_BASE_URL`` and ``OPENAI_API_KEY``.
    With one, nothing from the environment is sent, so OpenAI's key reaches no other server.
    A pickle of the model holds no key, only the name of an environment variable that has it.

    A 429, a 5xx, a dropped connection or a wait of over ``timeout`` seconds is tried again
    ``retries`` times, after the delay that the server asks for. Then it raises ``ModelError``.
    ``price`` is (input, output) for a million tokens. ``probabilities`` asks how likely each option
    was. Other keywords, such as ``temperature``, ``max_tokens`` or a server's own, go in every
    request. Within a run, each seat, repeat and sample gets its own ``seed``, made from yours.

    >>> model = hk.ChatModel("smollm3", base_url="http://127.0.0.1:8080/v1", max_tokens=200)
    >>> model("Six sevens?")
    """

    tag = "ChatModel"

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = 120,
        retries: int = 4,
        price: tuple[float, float] | None = None,
        probabilities: bool = False,
        **params: Any,
    ) -> None:
        _refuse_misspelt(params)
        is_default, has_own_key = base_url is None, bool(api_key)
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
        if probabilities:
            params = {"logprobs": True, "top_logprobs": _TOP_TOKENS, **params}
        key = api_key.strip() if isinstance(api_key, str) else api_key
        headers = params.pop("extra_headers", {}) or {}
        credentials = Credentials(str(base_url), key or None, headers, is_default)
        super().__init__(name, server=credentials.server, price=price, params=params)
        self.timeout = timeout
        self.retries = retries
        self._unreachable = False
        has_more = not is_default and credentials.url.rstrip("/") != credentials.server
        self._was_given_a_secret = has_own_key or bool(headers) or has_more
        self._clients: dict[int, Any] = {}
        self._credentials: Credentials | None = credentials
        import_extra("openai", "llm")

    def send(self, request: Request) -> Reply:
        for attempt in count():
            try:
                return self._attempt(request)
            except _Failure as failure:
                kind, detail, wait = failure.args
            # Once retries have failed to connect, a wrong address need not cost every call as long.
            is_hopeless = kind == "connection" and self._unreachable
            if kind not in _PASSING or attempt == self.retries or is_hopeless:
                break
            sleep(wait or min(0.5 * 2**attempt, 8) * _jitter.uniform(0.75, 1))
        self._unreachable = kind == "connection"
        raise ModelError(
            model=self.name, kind=kind, detail=f"{self._hide(detail)}. {_REMEDIES[kind]}"
        )

    def _attempt(self, request: Request) -> Reply:
        openai = import_extra("openai", "llm")
        sent = {"model": self.name, **request}
        try:
            content = self._client().post("/chat/completions", body=sent, cast_to=bytes)
        except openai.APIStatusError as error:
            return self._refused(error.status_code, error.body, _wait_asked(error.response.headers))
        except openai.APITimeoutError:
            raise _Failure("timeout", f"No reply in {self.timeout:g} s", None) from None
        except openai.APIError as error:
            raise _Failure("connection", f"{self.server}: {error.__cause__}", None) from None
        self._unreachable = False
        text = content.decode(errors="replace")
        try:
            body = json.loads(text)
            if not (failure := failure_in(body)):
                return read_reply(body)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise _Failure(
                "bad_response", f"The server's answer holds no reply: {text}", None
            ) from None
        return self._refused(status_in(failure), failure, None, said="HTTP 200")

    def _refused(self, status: int, error: object, wait: float | None, said: str = "") -> Reply:
        self._unreachable = False
        if reply := filtered_reply(error):
            return reply
        detail = f"{said or f'HTTP {status}'}: {error}"
        if has_no_credit(status, error):
            raise OutOfCredit(
                f"The account behind {self.name} has no credit ({self._hide(detail)}). "
                "Everything finished is kept: add credit and run again to go on."
            ) from None
        raise _Failure(kind_of(status, error), detail, wait)

    def public_arguments(self) -> dict[str, Any] | None:
        """The keywords that make this model again, or None if one of them would be a secret."""
        if self._credentials is None or self._was_given_a_secret:
            return None
        return {
            "name": self.name,
            **({} if self._credentials.is_default else {"base_url": self.server}),
            "timeout": self.timeout,
            "retries": self.retries,
            "price": self.price,
            "extra_body": {**dict.fromkeys(sorted(self.omitted)), **self.params},
        }

    def _client(self) -> Any:
        if self._credentials is None:
            raise InputError(
                f"{self!r} came from a pickle, which holds no key. Make the model again, or take "
                "its api_key from an environment variable that is set here too."
            )
        # A forked worker must not read replies from its parent's open connections.
        process = os.getpid()
        with _client_locks.setdefault(process, threading.Lock()):
            if process not in self._clients:
                self._clients[process] = self._credentials.client(self.timeout)
        return self._clients[process]

    def _hide(self, detail: str) -> str:
        assert self._credentials is not None
        return self._credentials.hide(detail)[:400].rstrip(". ")

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_clients": {}}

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


def _wait_asked(headers: Mapping[str, str]) -> float | None:
    """The seconds that the server asks us to wait, as a number or as a date."""
    seconds = 0.0
    with suppress(ValueError):
        if milliseconds := headers.get("retry-after-ms"):
            seconds = float(milliseconds) / 1000
        elif date := parsedate_tz(after := headers.get("retry-after", "")):
            seconds = mktime_tz(date) - time.time()
        else:
            seconds = float(after)
    return min(seconds, _LONGEST_WAIT_SECONDS) if seconds > 0 else None
