"""The episode's tools as an agent sees them, and the reading of their arguments."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

READ_DEFAULT = 20
READ_LIMIT = 100
ASKING_TOOLS = ("ask", "ask_teammates")
SPEAKING_TOOLS = ("complete_episode", "broadcast", *ASKING_TOOLS)
TOOL_NAMES = (*SPEAKING_TOOLS, "read")

_DISPATCH: dict[str, dict[str, Any]] = {
    "chat": {"type": "string", "description": "The chat that your brief names."},
    "parent": {
        "type": ["string", "null"],
        "description": "The parent that your brief names: null on the desk.",
    },
}


def tool_definitions(seats: Sequence[str], *, dispatch: bool = True) -> list[dict[str, Any]]:
    """Each tool as ``{name, description, inputSchema}``. ``seats`` are those who can be asked.

    Without ``dispatch``, ``chat`` and ``parent`` are left out, for a host that fills them in.
    """

    def define(name: str, description: str, **properties: dict[str, Any]) -> dict[str, Any]:
        required = [key for key, schema in properties.items() if "default" not in schema]
        if dispatch:
            properties |= {key: dict(value) for key, value in _DISPATCH.items()}
            required.append("chat")
        schema = {"type": "object", "properties": properties, "required": required}
        return {"name": name, "description": description, "inputSchema": schema}

    seat = {"type": "string", "enum": list(seats)}
    return [
        define(
            "complete_episode",
            "Finish your work, or answer a question. The message is your whole answer.",
            message={"type": "string"},
        ),
        define(
            "broadcast",
            "Hand your work on to a teammate, with all that they need to know.",
            message={"type": "string"},
        ),
        define(
            "ask",
            "Ask one teammate a question. The answer comes in a later turn.",
            to=seat,
            message={"type": "string"},
        ),
        define(
            "ask_teammates",
            "Ask two or more teammates one question.",
            to={"type": "array", "items": dict(seat), "minItems": 2},
            message={"type": "string"},
        ),
        define(
            "read",
            "Read the newest rows of this channel.",
            limit={"type": "integer", "minimum": 1, "maximum": READ_LIMIT, "default": READ_DEFAULT},
        ),
    ]


def parse_arguments(arguments: object) -> Mapping[str, Any] | None:
    """An object, or the object that a JSON text holds. None for anything else."""
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except (ValueError, RecursionError):
            return None
    return arguments if isinstance(arguments, Mapping) else None


def text_argument(arguments: Mapping[str, Any], name: str) -> str | None:
    """A string argument. One of another type counts as absent."""
    value = arguments.get(name)
    return value if isinstance(value, str) else None


def recipients_argument(arguments: Mapping[str, Any]) -> tuple[str, ...]:
    """The ids in ``to``, without whitespace, leading ``@``, blanks or repeats."""
    given = arguments.get("to")
    entries = given if isinstance(given, list | tuple) else [given]
    ids = (entry.strip().lstrip("@").strip() for entry in entries if isinstance(entry, str))
    return tuple(dict.fromkeys(filter(None, ids)))


def limit_argument(arguments: Mapping[str, Any]) -> int:
    """``limit``, clamped to 1..100. A negative or non-integer one means the default."""
    limit = arguments.get("limit")
    if type(limit) is not int or limit < 0:
        return READ_DEFAULT
    return min(max(limit, 1), READ_LIMIT)
