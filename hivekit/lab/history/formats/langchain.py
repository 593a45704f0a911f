"""LangChain's and LangGraph's messages, from ``messages_to_dict``, ``model_dump`` or ``dumpd``."""

from typing import Any

from hivekit.lab.history.formats.chats import add_message, messages_of, read_chat
from hivekit.lab.history.formats.conversation import (
    ImportedRun,
    LogFormat,
    maybe_count,
    maybe_text,
)
from hivekit.lab.history.frames import Row

_ROLES = {
    "human": "user",
    "ai": "assistant",
    "system": "system",
    "tool": "tool",
    "function": "function",
    "chat": None,  # It has a role of its own.
}


def is_message(value: Any) -> bool:
    return _fields(value) is not None


def _fields(value: Any) -> Row | None:
    """A message's own fields with its type, however it is wrapped. None if it is no message."""
    match value:
        case {"type": "constructor", "id": [*_, str(kind)], "kwargs": dict(fields)}:
            pass
        case {"type": str(kind), "data": dict(fields)}:
            pass
        case {"type": str(kind)}:
            fields = value
        case _:
            return None
    kind = kind.removesuffix("Chunk").removesuffix("Message").lower()
    return fields | {"type": kind} if kind in _ROLES and "content" in fields else None


def _add(conversation: ImportedRun, saved: Row) -> None:
    message = _fields(saved) or {}
    calls = [*(message.get("tool_calls") or ()), *(message.get("invalid_tool_calls") or ())]
    calls = calls or (message.get("additional_kwargs") or {}).get("tool_calls") or []
    role = _ROLES[message["type"]] or message["role"]
    add_message(conversation, message | {"role": role, "tool_calls": calls})
    about = message.get("response_metadata") or {}
    if usage := message.get("usage_metadata") or about.get("token_usage"):
        conversation.charge(
            turn=len(conversation.turns),
            seat=conversation.messages[-1]["speaker"],
            model=maybe_text(about.get("model_name")),
            input_tokens=maybe_count(usage.get("input_tokens", usage.get("prompt_tokens"))),
            output_tokens=maybe_count(usage.get("output_tokens", usage.get("completion_tokens"))),
        )


def _state(run: Any) -> Any:
    """A LangGraph snapshot or checkpoint holds the graph's state under a key."""
    match run:
        case {"values": dict(state)} | {"channel_values": dict(state)}:
            return state
    return run


def _recognises(run: Any) -> bool:
    messages = messages_of(_state(run))
    return isinstance(messages, list) and any(map(is_message, messages))


def _read(run: Any) -> ImportedRun:
    return read_chat(_add, _state(run), is_message)


LANGCHAIN = LogFormat("LangChain or LangGraph messages, with type and content", _recognises, _read)
