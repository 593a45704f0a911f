"""Shortening text, and showing rows to a model as data rather than as instructions."""

import json
from collections.abc import Iterable

from hivekit.core.transcript.identity import SessionAuthor
from hivekit.core.transcript.rows import SessionMessage

# JSON leaves these line breaks bare, and a bare one could pass for the start of another row.
_RARE_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
_to_json = json.JSONEncoder(ensure_ascii=False).encode


def flatten(text: str) -> str:
    """``text`` stripped, with each run of whitespace as one space."""
    return " ".join(text.split())


def clip(text: str, length: int) -> str:
    """``text`` flattened, and cut with an ellipsis if it is longer than ``length``."""
    flat = flatten(text)
    return flat if len(flat) <= length else f"{flat[:length]}…"


def storable(text: str) -> str:
    """``text`` with "?" for each lone surrogate, which UTF-8 cannot hold."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def quote(text: str) -> str:
    """``text`` as a JSON string on one line, so that nothing in it can end the quotation.

    >>> print(quote("Oak or elm?"))
    "Oak or elm?"
    """
    quoted = _to_json(text)
    return quoted if quoted.isascii() else quoted.translate(_RARE_LINE_BREAKS)


def render_author(author: SessionAuthor) -> str:
    """How a prompt names an author.

    >>> render_author(ana)
    '@ana'
    """
    match author.type:
        case "agent":
            return f"@{flatten(author.id)}"
        case "operator":
            return "operator"
        case _:
            return f"{author.type} {quote(author.label)}"


def render_message(message: SessionMessage) -> str:
    """One line: the row's number, its author and its quoted text, or what a stub stands for.

    >>> render_message(question.as_message())
    '^1 @ana: "Oak or elm?"'
    """
    lead = f"^{message.sequence} {render_author(message.author)}"
    if message.audience.kind == "aside":
        members = ", ".join(f"@{flatten(member)}" for member in message.audience.members)
        lead += f" (aside to {members})"
    if (elided := message.elided) is None:
        return f"{lead}: {quote(message.content)}"
    extent = "1 message" if elided.messages == 1 else f"{elided.messages} messages"
    ending = "not settled" if elided.settled_at is None else f"settled at ^{elided.settled_at}"
    return f"{lead}: [hidden from you: {extent} through ^{elided.through}, {ending}]"


def render_messages(messages: Iterable[SessionMessage]) -> str:
    """A projection for a prompt, one row to a line.

    >>> print(render_messages([question.as_message(), reply.as_message()]))
    ^1 @ana: "Oak or elm?"
    ^2 @ana: "!pin ^1 #wood"
    """
    return "\n".join(map(render_message, messages))
