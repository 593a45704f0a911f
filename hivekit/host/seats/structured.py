"""A move as JSON under a schema, for models that cannot hold the line grammar."""

import re
from typing import Any

from pydantic_core import from_json

from hivekit.core.transcript.text import flatten
from hivekit.host.seats.turn import Turn

JSON_REQUEST = (
    'Give your line as one JSON object instead: "move" (without the !), "option" (without the #), '
    '"row" (the number of the row that you cite, or object to) and "text" (one sentence).'
)
_FIELDS = ("move", "option", "row", "text")
_ROW_IS_WHOLE = re.compile(r'"row"\s*+:\s*+\d++\D')
# Some servers refuse a longer list of allowed values.
_MOST_ROWS_OFFERED = 200


def move_schema(turn: Turn) -> dict[str, Any]:
    """Allows only the moves that count now, the task's options, and rows that the seat sees."""
    rows = [row.sequence for row in turn.messages if row.elided is None][-_MOST_ROWS_OFFERED:]
    return {
        "type": "object",
        "properties": {
            "move": {"type": "string", "enum": list(turn.moves)},
            "option": {"type": "string"} | ({"enum": list(turn.options)} if turn.options else {}),
            "row": {"type": "integer"} | ({"enum": rows} if rows else {}),
            "text": {"type": "string"},
        },
        "required": list(_FIELDS),
        "additionalProperties": False,
    }


def as_marker_line(reply: str, turn: Turn) -> str:
    """The line that a JSON move stands for, or "" if it is none.

    A reply that was cut off still counts if no more than its sentence is lost.
    """
    if reply.startswith("!"):
        return reply  # The server ignored the schema, and the model held the grammar anyway.
    try:
        fields = from_json(reply[max(reply.find("{"), 0) :], allow_partial="trailing-strings")
        move, option, row = fields["move"], fields["option"], fields["row"]
        text = fields.get("text", "")
    except (ValueError, LookupError, TypeError):
        return ""
    if "text" not in fields and not _ROW_IS_WHOLE.search(reply):
        return ""
    if move not in turn.moves or not isinstance(option, str) or not isinstance(row, int):
        return ""
    topic = "-".join(option.lstrip("#").split())
    grounds = {"object": f">{row} ^{row}", "propose": "", "commit": ""}.get(move, f"^{row}")
    return flatten(f"!{move} {topic and f'#{topic}'} {grounds} {text}")
