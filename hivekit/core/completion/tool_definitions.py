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


def tool_definitions(seats: Sequence[str]) -> list[dict[str, Any]]:
    """Each tool as ``{name, description, inputSchema}``."""
    seat = {"type": "string", "enum": list(seats)}
    return [
        _define(
            "complete_episode",
            "Report that your work is done. In a conversation, this is how you answer.",
            message=_text("Your finding or answer, in full."),
        ),
        _define(
            "broadcast",
            "Hand work on to the teammate best placed for it. Once it is taken, your own work "
            "counts as done, unless you await an answer.",
            message=_text("The work, with all that its taker needs to know."),
        ),
        _define(
            "ask",
            "Ask one teammate a question in private. The answer comes in a later turn, and you "
            "cannot complete before it does.",
            to=seat | {"description": "The teammate's id."},
            message=_text("The question."),
        ),
        _define(
            "ask_teammates",
            "Ask two or more teammates one question, in a conversation that they share.",
            to={"type": "array", "items": seat, "minItems": 2, "description": "Their ids."},
            message=_text("The question."),
        ),
        _define(
            "read",
            "Read the newest rows of this channel, oldest first.",
            limit={"type": "integer", "minimum": 1, "maximum": READ_LIMIT, "default": READ_DEFAULT},
        ),
    ]


def _text(description: str) -> dict[str, Any]:
    return {"type": "string", "description": description}


def _define(name: str, description: str, **properties: dict[str, Any]) -> dict[str, Any]:
    required = [key for key, schema in properties.items() if "default" not in schema]
    schema = {
        "type": "object",
        "properties": properties | {key: dict(value) for key, value in _DISPATCH.items()},
        "required": [*required, "chat"],
    }
    return {"name": name, "description": description, "inputSchema": schema}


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
