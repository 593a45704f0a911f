"""Lists of chat messages: OpenAI's, and those of AG2, AutoGen and Magentic-One."""

import json
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from hivekit.lab.history.formats.conversation import (
    ROLES,
    TRUTH_KEYS,
    ImportedRun,
    LogFormat,
    maybe_count,
    maybe_text,
    maybe_time,
    options_in,
    plain_fields,
    text_of,
    tool_calls,
)
from hivekit.lab.history.frames import Row

_LIST_KEYS = ("history", "chat_history", "messages", "traj", "conversations", "conversation")
_TASK_KEYS = ("question", "task")
_TRUTH_KEYS = ("ground_truth", "truth", *TRUTH_KEYS)
_SPEAKER_KEYS = ("name", "agent", "agent_name", "speaker", "sender")
# Who&When spells it both ways.
_CORRECT_KEYS = ("is_correct", "is_corrected")
_ASKER = re.compile(r"(user|human)([ _]?proxy)?([ _]?agent)?|admin", re.IGNORECASE)


def is_message(value: Any) -> bool:
    if not isinstance(value, dict) or isinstance(messages_of(value), list):
        return False
    has_content = any(key in value for key in ("content", "tool_calls", "function_call"))
    has_content |= value.get("type") == "CodeExecutionEvent"
    return has_content and any(key in value for key in ("role", "source", "name"))


def messages_of(run: Any) -> Any:
    """A run's list of messages, in OpenAI's form as far as they are in a dialect of it."""
    listed = _first(run, _LIST_KEYS) if isinstance(run, dict) else run
    if not isinstance(listed, list):
        return listed
    return [message for written in listed for message in _in_openai_form(written)]


def _in_openai_form(message: Any) -> list[Any]:
    """ShareGPT's messages, the items of the Responses API, and Anthropic's blocks for tools."""
    match message:
        case {"from": str(role), "value": content}:
            return [message | {"role": role, "content": content}]
        case {"type": "reasoning", "summary": _}:
            return []
        case {"type": "function_call", "call_id": id}:
            return [{"role": "assistant", "tool_calls": [message | {"id": id}]}]
        case {"type": "function_call_output", "call_id": id, "output": content}:
            return [{"role": "tool", "tool_call_id": id, "content": content}]
        case {"role": _, "content": list(parts)} if not message.get("tool_calls"):
            results = [part for part in parts if _is_a(part, "tool_result")]
            said = [part for part in parts if not _is_a(part, "tool_result")]
            calls = [part for part in said if _is_a(part, "tool_use")]
            own = [message | {"content": said, "tool_calls": calls}] if said or not results else []
            return [*map(_tool_reply, results), *own]
    return [message]


def _is_a(part: Any, kind: str) -> bool:
    return isinstance(part, dict) and part.get("type") == kind


def _tool_reply(block: Row) -> Row:
    return {
        "role": "tool",
        "tool_call_id": block.get("tool_use_id"),
        "content": block.get("content"),
    }


def _any_message(test: Callable[[Row], object], run: Any) -> bool:
    messages = messages_of(run)
    return isinstance(messages, list) and any(is_message(m) and test(m) for m in messages)


def _has_several_names(run: Any) -> bool:
    if not _any_message(lambda message: "name" in message, run):
        return False
    spoken = (m for m in messages_of(run) if is_message(m) and _role(m) not in ("tool", "system"))
    return len({text_of(message["name"]) for message in spoken if message.get("name")}) > 1


def _role(message: Row) -> str | None:
    return ROLES.get(text_of(message.get("role")).strip().lower())


def read_chat(
    add: Callable[[ImportedRun, Row], None], run: Any, fits: Callable[[Any], bool] = is_message
) -> ImportedRun:
    """A run's messages, each of which ``fits`` and is given to ``add``, and what is beside them."""
    conversation = ImportedRun()
    if isinstance(run, dict):
        correct, truth = _first(run, _CORRECT_KEYS), _first(run, _TRUTH_KEYS)
        if isinstance(truth, list) and len(truth) > 1:
            truth = json.dumps(truth, ensure_ascii=False)
        conversation.problem = maybe_text(run.get("error") or None)
        conversation.about = {
            "task": maybe_text(_first(run, _TASK_KEYS)),
            "truth": maybe_text(truth),
            "options": options_in(_first(run, ("options", "choices"))),
            "decision": maybe_text(run.get("final_answer")),
            "score": float(correct) if correct in (0, 1) else None,
            "labels": plain_fields(run, skip=(*_TASK_KEYS, *_TRUTH_KEYS, *_CORRECT_KEYS)),
        }
    for number, message in enumerate(messages_of(run) or (), 1):
        if not fits(message):
            raise ValueError(f"message {number} lacks a role or content")
        add(conversation, message)
    # A log of requests keeps each reply beside the messages that asked for it.
    reply = _first(run, ("response", "completion", "output")) if isinstance(run, dict) else None
    if isinstance(reply, str) and conversation.messages and not conversation.turns:
        conversation.say("assistant", "agent", reply)
    return conversation


def _first(run: Row, keys: tuple[str, ...]) -> Any:
    return next((run[key] for key in keys if run.get(key) is not None), None)


def add_message(
    conversation: ImportedRun,
    message: Row,
    speaker: Any = None,
    role: str | None = None,
    **details: Any,
) -> None:
    """Add a message in OpenAI's form, by default under its own name and role."""
    role = role or _role(message) or "agent"
    legacy_call = message.get("function_call")
    calls = tool_calls(message.get("tool_calls") or ([legacy_call] if legacy_call else None))
    conversation.say(
        speaker or maybe_text(_first(message, _SPEAKER_KEYS)) or text_of(message["role"]).lower(),
        role,
        message.get("refusal") or message.get("content"),
        round=maybe_count(message.get("round")),
        tag=maybe_text(message.get("role")),
        tool_calls=calls,
        tool_call_id=maybe_text(message.get("tool_call_id")),
        **details,
    )


def _add_ag2(conversation: ImportedRun, message: Row) -> None:
    # "user" and "assistant" only say whether the agent that kept the log was the speaker.
    is_peer = message.get("name") and _role(message) == "person"
    role = "agent" if is_peer else None
    if not conversation.messages and _ASKER.fullmatch(text_of(message.get("name"))):
        role = "person"  # It only sets the task, in which no answer is to be found.
    for part in message.get("tool_responses") or [{}]:
        add_message(conversation, message | part, role=role)


def _add_magentic(conversation: ImportedRun, message: Row) -> None:
    name, _, remark = text_of(message["role"]).partition(" (")
    to = remark[2:].removesuffix(")").strip() if remark.startswith("->") else None
    add_message(conversation, message, speaker=message.get("name") or name, to=to)


def _add_autogen(conversation: ImportedRun, message: Row) -> None:
    speaker, content = text_of(message["source"]), message.get("content", message.get("result"))
    tag = maybe_text(message.get("type"))
    if tag == "ModelClientStreamingChunkEvent":
        return  # The whole message follows.
    say = partial(conversation.say, tag=tag, time=maybe_time(message.get("created_at")))
    is_event = (tag or "").endswith("Event")
    if tag == "ToolCallRequestEvent":
        say(speaker, "agent", None, tool_calls=tool_calls(content))
    elif tag == "ToolCallExecutionEvent":
        for result in message["content"]:
            name, call = result.get("name") or "tool", maybe_text(result.get("call_id"))
            say(name, "tool", result["content"], tool_call_id=call)
    elif is_event:
        # A thought, a selector's choice or a memory is not said to the team.
        say(speaker, "agent" if tag == "ThoughtEvent" else "system", content, is_turn=False)
    else:
        role = "person" if speaker == "user" else "agent"
        say(speaker, role, content, to=maybe_text(message.get("target")))
    if usage := message.get("models_usage"):
        conversation.charge(
            turn=len(conversation.turns) + (is_event and tag != "ToolCallRequestEvent"),
            seat=speaker,
            input_tokens=maybe_count(usage.get("prompt_tokens")),
            output_tokens=maybe_count(usage.get("completion_tokens")),
        )


AUTOGEN = LogFormat(
    "AutoGen AgentChat messages, with source and content",
    partial(_any_message, lambda message: "source" in message and "role" not in message),
    partial(read_chat, _add_autogen),
)
AG2 = LogFormat(
    "an AG2 or AutoGen 0.2 group chat, with name, role and content",
    _has_several_names,
    partial(read_chat, _add_ag2),
)
MAGENTIC_ONE = LogFormat(
    "messages whose role names the speaker, such as 'Orchestrator (-> WebSurfer)'",
    partial(_any_message, lambda message: message.get("role") and not _role(message)),
    partial(read_chat, _add_magentic),
)
OPENAI = LogFormat(
    "a list of messages with role and content, bare or under 'messages'",
    partial(_any_message, lambda message: "role" in message),
    partial(read_chat, add_message),
)
