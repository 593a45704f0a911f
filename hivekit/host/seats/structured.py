"""An answer as JSON under a schema, for models that cannot be trusted to state one."""

from typing import Any

from pydantic_core import from_json

from hivekit.core.transcript.text import flatten
from hivekit.host.seats.turn import Turn


def answer_schema(turn: Turn) -> dict[str, Any] | None:
    """A reason, and then one of the options. None if the turn asks for no JSON."""
    if turn.form != "json" or turn.moves == ("evidence",):
        return None
    fields: dict[str, Any] = {} if turn.carried else {"reason": {"type": "string"}}
    fields["answer"] = {"type": "string"} | ({"enum": list(turn.options)} if turn.options else {})
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }


def as_plain_reply(reply: str) -> str:
    """The words that a JSON answer stands for, or "" if it was cut off before the answer's end."""
    if '{"' not in "".join(reply.split()):
        return "" if reply.startswith("{") else reply  # The server ignored the schema.
    try:
        fields = from_json(reply[reply.index("{") :], allow_partial=True)
        answer = fields["answer"]
    except (ValueError, LookupError):
        return ""
    # On one line behind a label, nothing in the reason can be a marker.
    reason = flatten(str(fields.get("reason") or ""))
    return f"Reason: {reason}\n" * bool(reason) + f"Answer: {flatten(str(answer))}"
