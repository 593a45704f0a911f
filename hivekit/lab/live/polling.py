"""What a live member is sent. Stored replies are found by these words, so they must not change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hivekit.core.errors import InputError
from hivekit.host.models import Message
from hivekit.host.seats import ChatSeat
from hivekit.lab.rooms.room import Prompt


@dataclass(frozen=True)
class LiveRequest:
    """One call to one member."""

    member: str
    messages: list[Message]
    options: Mapping[str, str]
    """The text of each label that the reply may name. With none, its answer is free."""
    sample: int
    schema: Mapping[str, Any] | None = None
    role: str = "poll"


def poll(
    member: str, seat: ChatSeat, question: str, options: Mapping[str, str], sample: int
) -> LiveRequest:
    """A question for a member on its own."""
    answer: dict[str, Any] = {"type": "string"}
    wanted, field = "your answer", "your answer alone"
    if options:
        noun = "number" if next(iter(options)).isdecimal() else "letter"
        wanted, field = f"one {noun}", f"the {noun} of the right option"
        answer["enum"] = list(options)
        question += "\n\n" + "\n".join(f"{label}. {text}" for label, text in options.items())
    schema = None
    request = f'Reason briefly if you need to. End with a line that says "Answer:" and {wanted}.'
    if seat.structured:
        request = f'Reply with one JSON object, whose "answer" is {field}.'
        schema = {
            "type": "object",
            "properties": {"answer": answer},
            "required": ["answer"],
            "additionalProperties": False,
        }
    return LiveRequest(member, said(seat, f"{question}\n\n{request}"), options, sample, schema)


def said(seat: ChatSeat, prompt: Prompt) -> list[Message]:
    """Chat messages as they are, or a text after the seat's system message."""
    if isinstance(prompt, str) and prompt.strip():
        system = [{"role": "system", "content": seat.system}] if seat.system else []
        return [*system, {"role": "user", "content": prompt}]
    if not (prompt and isinstance(prompt, Sequence) and all(isinstance(m, dict) for m in prompt)):
        raise InputError(
            f"The prompt is {prompt!r:.80}. "
            f'Give a text, or a list of {{"role": ..., "content": ...}}.'
        )
    return list(prompt)  # type: ignore[arg-type]
