"""What a server is told in confidence, and keeping it out of errors and pickles."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import parse_qsl, unquote, urlsplit

from hivekit.core.errors import InputError
from hivekit.host.extras import import_extra

_SHORTEST_SECRET = 4
_NO_KEY = "no-key-given"


@dataclass(frozen=True, repr=False)
class Credentials:
    """An address, which may hold a password or a query, with the key and headers that go to it."""

    url: str
    key: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    is_default: bool = False
    """Whether the environment chose the address, and so may add its own headers."""

    def __post_init__(self) -> None:
        try:
            address = urlsplit(self.url)
            usable = address.scheme in ("http", "https") and address.hostname and address.port != 0
        except ValueError:
            usable = False
        if not usable:
            raise InputError("base_url needs a scheme and a host, as in http://127.0.0.1:8080/v1.")
        # An HTTP library would refuse these later, and quote them as it did so.
        for name, text in {"api_key": self.key or "", **self.headers}.items():
            if not (isinstance(text, str) and text.isascii() and text.isprintable()):
                raise InputError(f"{name} must be one line of plain ASCII text. Copy it again.")

    @property
    def server(self) -> str:
        """The address without its secrets."""
        address = urlsplit(self.url)
        return f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path.rstrip('/')}"

    def client(self, timeout: float) -> Any:
        """An ``openai`` client for this address, which tries each request once."""
        openai = import_extra("openai", "llm")
        address, key = urlsplit(self.url), self.key or _NO_KEY
        kind = openai.OpenAI
        if not self.is_default:
            # The library's own headers include some from OPENAI_* variables, even another key.
            headers = {"authorization": f"Bearer {key}", "user-agent": "hivekit"}
            headers |= dict.fromkeys(("accept", "content-type"), "application/json")
            headers |= {name.lower(): text for name, text in self.headers.items()}
            titled = {name.title(): text for name, text in headers.items()}
            kind = type("OpenAI", (kind,), {"default_headers": titled})
        return kind(
            base_url=address._replace(query="", fragment="").geturl(),
            api_key=key,
            timeout=timeout,
            max_retries=0,
            default_headers=self.headers,
            default_query=dict(parse_qsl(address.query, keep_blank_values=True)),
        )

    def hide(self, text: str) -> str:
        """``text`` with stars for each secret, as a server may quote one back."""
        address = urlsplit(self.url)
        secrets = [self.key or "", address.query, *dict(parse_qsl(address.query)).values()]
        secrets += [unquote(part or "") for part in (address.username, address.password)]
        secrets += [value.strip().rpartition(" ")[2] for value in self.headers.values()]
        for secret in sorted(secrets, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "***")
        return text

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle may end up in a file, so it holds only the name of the key's variable."""
        variable = next((name for name, text in os.environ.items() if text.strip() == self.key), "")
        has_more = self.headers or self.url.rstrip("/") != self.server
        if has_more or (self.key and not variable):
            return type(None), ()
        return _from_environment, (self.url, variable if self.key else None, self.is_default)


def _from_environment(url: str, variable: str | None, is_default: bool) -> Credentials | None:
    if variable is not None and variable not in os.environ:
        return None
    return Credentials(url, variable and os.environ[variable].strip(), is_default=is_default)
