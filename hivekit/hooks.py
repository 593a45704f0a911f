"""Helpers for a plugin's Python scripts.

A script starts anew for every event, so this module uses the standard library alone and loads
nothing else of hivekit::

    event = hook_event(sys.stdin.read())
    if event["phase"] == "final_completed":
        call_host("agent.wake", conv_id=event["conversation_id"], text="Check it once more.")
"""

from __future__ import annotations

import json
import os
import re

TYPE_CHECKING = False  # Importing typing would take longer than all the rest.
if TYPE_CHECKING:
    from typing import Any

__all__ = ["HostError", "call_host", "hook_context", "hook_event", "translate"]

PLACEHOLDER = r"\{([^{}\s]+)\}"
_TIMEOUT_SECONDS = 15


class HostError(Exception):
    """The host refused a request, or could not be reached. For a wake, the text is the reason."""


def hook_event(payload: str | bytes | dict[str, Any]) -> dict[str, Any]:
    """The ``event`` object of a hook's input, or the whole input if it has none.

    >>> hook_event('{"event": {"turn": 3}}')
    {'turn': 3}
    """
    whole = _parsed(payload)
    event = whole.get("event")
    return event if isinstance(event, dict) else whole


def hook_context(
    payload: str | bytes | dict[str, Any], *, require_conversation: bool = True
) -> dict[str, str | None]:
    """Where a hook or command runs: its ``conversation_id``, ``branch_id`` and ``workspace``.

    Each is None if blank. ``parent_conv_id`` and ``role_id`` are there when the input has them.
    Without a conversation id this raises ValueError, unless ``require_conversation`` is false.

    >>> hook_context({"cwd": "/lab", "event": {"conversation_id": "ops"}})
    {'conversation_id': 'ops', 'branch_id': None, 'workspace': '/lab'}
    """
    whole = _parsed(payload)
    event = hook_event(whole)
    context = {
        "conversation_id": _filled(event.get("conversation_id")),
        "branch_id": _filled(event.get("branch_id")),
        "workspace": _filled(event.get("workspace")) or _filled(whole.get("cwd")),
    }
    if require_conversation and context["conversation_id"] is None:
        raise ValueError("The hook's input has no conversation_id.")
    extras = {key: _filled(event.get(key)) for key in ("parent_conv_id", "role_id")}
    return context | {key: value for key, value in extras.items() if value}


def call_host(operation: str, /, **args: object) -> Any:
    """The result of one of the bridge's operations, such as ``agent.wake``, or HostError.

    >>> call_host("locale.get")["locale"]
    'en'
    """
    from http.client import HTTPConnection, HTTPException
    from urllib.parse import urlsplit

    if "OPENAGENT_PLUGIN_HOST_URL" not in os.environ:
        raise HostError("There is no host to call: this script was not started as a plugin's.")
    url = urlsplit(os.environ["OPENAGENT_PLUGIN_HOST_URL"])
    headers = {
        "Authorization": f"Bearer {os.environ.get('OPENAGENT_PLUGIN_HOST_TOKEN', '')}",
        "Content-Type": "application/json",
    }
    # Unlike urlopen, this never sends the token through a proxy that the environment names.
    connection = HTTPConnection(url.netloc, timeout=_TIMEOUT_SECONDS)
    try:
        body = json.dumps({"operation": operation, "args": args})
        connection.request("POST", url.path or "/", body, headers)
        reply = json.load(connection.getresponse())
    except (OSError, HTTPException) as error:
        raise HostError(f"The host did not answer: {error}") from error
    finally:
        connection.close()
    if not reply["ok"]:
        raise HostError(reply["error"])
    return reply["result"]


def translate(key: str, /, **values: object) -> str:
    """One of the manifest's texts in the host's current locale, with ``{placeholders}`` filled.

    >>> print(translate("notice.called", seat="ana", tool="order"))
    """
    with open(f"{os.environ['PLUGIN_ROOT']}/plugin.json", "rb") as manifest:  # noqa: PTH123
        i18n = json.load(manifest)["extensions"]["openagent"]["i18n"]
    maps = {tag.lower(): texts for tag, texts in i18n["translations"].items()}
    texts = maps[nearest_locale(call_host("locale.get")["locale"], maps, i18n["default_locale"])]
    return re.sub(PLACEHOLDER, lambda found: str(values.get(found[1], found[0])), texts[key])


def nearest_locale(wanted: str, offered: dict[str, Any], default: str) -> str:
    """The exact tag if it is offered, else its base language, else the default; in lower case."""
    tag = wanted.lower()
    return next((t for t in (tag, tag.partition("-")[0]) if t in offered), default.lower())


def _parsed(payload: str | bytes | dict[str, Any]) -> dict[str, Any]:
    whole = json.loads(payload) if isinstance(payload, str | bytes) else payload
    if not isinstance(whole, dict):
        raise ValueError(f"The hook's input is {whole!r:.80}. It should be a JSON object.")
    return whole


def _filled(value: object) -> str | None:
    return (value.strip() or None) if isinstance(value, str) else None
