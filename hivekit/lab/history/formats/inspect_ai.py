"""Inspect AI's logs: each sample and epoch is a conversation."""

from typing import Any, NamedTuple

from hivekit.lab.history.formats.chats import add_message
from hivekit.lab.history.formats.conversation import (
    Conversation,
    Format,
    Row,
    maybe_count,
    maybe_text,
    plain_fields,
    text_of,
)

_ATTACHMENT = "attachment://"
_GRADES: dict[Any, bool] = {"C": True, "I": False, "N": False, 1: True, 0: False}


class Sample(NamedTuple):
    """One sample, with its log's ``eval`` header."""

    header: Row
    fields: Any


def _read(run: Sample) -> Conversation:
    header, sample = run
    model = text_of(header.get("model")) or "assistant"
    score: Row = next(iter((sample.get("scores") or {}).values()), {})
    grade = score.get("value")
    labels = plain_fields(sample.get("metadata") or {}, skip=()) | {
        "question": f"{header.get('task')}/{sample['id']}",
        "epoch": sample.get("epoch", 1),
        "model": model,
    }
    about = {
        "task": maybe_text(sample["input"]) if isinstance(sample.get("input"), str) else None,
        "decision": maybe_text(score.get("answer")),
        "truth": maybe_text(sample.get("target")),
        "correct": None if isinstance(grade, dict | list) else _GRADES.get(grade),
        "labels": labels,
    }
    error = sample.get("error")
    problem = error.get("message", error) if isinstance(error, dict) else error
    conversation = Conversation(about, problem=maybe_text(problem))
    attachments = sample.get("attachments") or {}
    for message in sample.get("messages") or ():
        speaker = model if message["role"] == "assistant" else message.get("function")
        content = _resolve(message.get("content"), attachments)
        add_message(conversation, message | {"content": content}, speaker)
    _charge(conversation, sample.get("events") or [])
    return conversation


def _resolve(content: Any, attachments: Row) -> Any:
    """Inspect may move a long text out of its message, and leave a reference."""
    if isinstance(content, list):
        return [_resolve(part, attachments) for part in content]
    if isinstance(content, dict) and "text" in content:
        return _resolve(content["text"], attachments)
    if isinstance(content, str) and content.startswith(_ATTACHMENT):
        return attachments.get(content.removeprefix(_ATTACHMENT), content)
    return content


def _charge(conversation: Conversation, events: list[Row]) -> None:
    role = "seat"
    for event in events:
        if event.get("type") in ("scorer", "scorers"):
            role = "scorer"
        if event.get("event") != "model":
            continue
        usage = (event.get("output") or {}).get("usage") or {}
        model, error = maybe_text(event.get("model")), maybe_text(event.get("error"))
        conversation.charge(
            seat=model if role == "seat" else None,
            role=role,
            model=model,
            cached=event.get("cache") == "read",
            status="error" if error else "ok",
            error=error,
            input_tokens=maybe_count(usage.get("input_tokens")),
            output_tokens=maybe_count(usage.get("output_tokens")),
            cost=float(usage.get("total_cost") or "nan"),
            seconds=float(event.get("working_time") or "nan"),
        )


INSPECT = Format("an Inspect AI log, .json or .eval", lambda run: isinstance(run, Sample), _read)
