"""Carries JevRouter's requests to a System One service over HTTP."""

import urllib.request
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlsplit

from pydantic import SecretStr

from hivekit.core.errors import Fault, InputError
from hivekit.core.routing import InvalidProviderResponse, SystemOneRequest, SystemOneResponse
from hivekit.core.values import explained
from hivekit.host.bridge import sleep

_RETRYABLE = (429, 529)
_FIRST_WAIT_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 30.0
_MAX_RESPONSE_BYTES = 16 * 1024**2


class TransportError(Fault):
    """The service could not be reached, or refused the request."""

    template = "The routing service failed: {problem}"
    problem: str
    status: int | None


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would carry the key to an address that the user did not give."""

    def redirect_request(self, *args: object, **kwargs: object) -> None:
        return None


class HttpTransport:
    """Posts JSON to ``url``, with ``api_key`` as a bearer token. There is no default address.

    Only statuses 429 and 529 are retried, after their ``Retry-After`` or a wait that doubles.

    >>> router = JevRouter(HttpTransport("http://127.0.0.1:8080/route"))
    """

    def __init__(
        self, url: str, *, api_key: str | None = None, timeout: float = 30.0, retries: int = 2
    ) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
            raise InputError(
                "url must be the service's whole http:// or https:// address, with no password."
            )
        key = (api_key or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError("api_key holds a character that no header can. Copy it again.")
        if retries < 0 or timeout <= 0:
            raise InputError(f"timeout is {timeout} and retries is {retries}. Give > 0 and >= 0.")
        self.url, self.timeout, self.retries = url, timeout, retries
        self._key = SecretStr(key)

    def __repr__(self) -> str:
        return f"HttpTransport({self.url.partition('?')[0]!r})"

    def evaluate(self, request: SystemOneRequest) -> SystemOneResponse:
        """Raises :class:`TransportError`, or ``InvalidProviderResponse`` for a malformed body."""
        body = self._post_with_retries(request.model_dump_json().encode())
        if len(body) > _MAX_RESPONSE_BYTES:
            raise InvalidProviderResponse(problem=f"it is over {_MAX_RESPONSE_BYTES:,} bytes.")
        try:
            with explained("its body"):
                return SystemOneResponse.model_validate_json(body)
        except InputError as error:
            raise InvalidProviderResponse(problem=self._without_key(str(error))) from None

    def _post_with_retries(self, body: bytes) -> bytes:
        attempt = 0
        while True:
            try:
                return self._post(body)
            except HTTPError as refusal:
                with refusal:
                    if refusal.code not in _RETRYABLE or attempt == self.retries:
                        said = self._without_key(refusal.read(4096).decode(errors="replace"))
                        problem = f"status {refusal.code}. {said[:200]}".strip()
                        raise TransportError(problem=problem, status=refusal.code) from None
                    asked = refusal.headers.get("Retry-After", "")
            except (OSError, HTTPException) as error:
                raise TransportError(problem=str(error), status=None) from None
            wait = int(asked) if asked.isdecimal() else _FIRST_WAIT_SECONDS * 2**attempt
            sleep(min(wait, _LONGEST_WAIT_SECONDS))
            attempt += 1

    def _post(self, body: bytes) -> bytes:
        headers = {"Content-Type": "application/json"}
        if key := self._key.get_secret_value():
            headers["Authorization"] = f"Bearer {key}"
        request = urllib.request.Request(self.url, data=body, headers=headers)
        with urllib.request.build_opener(_NoRedirects).open(request, timeout=self.timeout) as reply:
            return bytes(reply.read(_MAX_RESPONSE_BYTES + 1))

    def _without_key(self, text: str) -> str:
        """Some services quote the key back in an error, and errors are stored and shown."""
        key = self._key.get_secret_value()
        return text.replace(key, "[key]") if key else text
