"""Inspect AI's logs: each sample and epoch is a conversation."""

from string import ascii_uppercase
from typing import Any, NamedTuple

from hivekit.lab.history.formats.chats import add_message
from hivekit.lab.history.formats.conversation import (
    ImportedRun,
    LogFormat,
    maybe_count,
    maybe_text,
    plain_fields,
    text_of,
)
from hivekit.lab.history.frames import Row
from hivekit.lab.readers.inspect_logs import first_score, verdict

_ATTACHMENT = "attachment://"
_INPUTS = ("input_tokens", "input_tokens_cache_read", "input_tokens_cache_write")
"""Inspect counts the input that a provider had cached apart from the rest."""


class InspectSample(NamedTuple):
    """One sample, with its log's ``eval`` header."""

    header: Row
    fields: Any
    is_rated: bool
    """Whether the log's scores are on another scale than 0 to 1."""


def _read(run: InspectSample) -> ImportedRun:
    header, sample, is_rated = run
    model = text_of(header.get("model")) or "assistant"
    labels = plain_fields(sample.get("metadata") or {}, skip=()) | {
        "question": f"{header.get('task')}/{sample['id']}",
        "epoch": sample.get("epoch", 1),
        "model": model,
    }
    target = sample.get("target")
    about = {
        "task": maybe_text(sample["input"]) if isinstance(sample.get("input"), str) else None,
        "decision": maybe_text(first_score(sample).get("answer")),
        "truth": maybe_text(target[0] if isinstance(target, list) and target else target),
        "options": dict(zip(ascii_uppercase, sample.get("choices") or (), strict=False)),
        "score": None if is_rated else verdict(sample),
        "labels": labels,
    }
    error = sample.get("error")
    problem = error.get("message", error) if isinstance(error, dict) else error
    conversation = ImportedRun(about, problem=maybe_text(problem))
    attachments = sample.get("attachments") or {}
    events = sample.get("events") or []
    authors = {_reply_id(event): event.get("model") for event in events if _reply_id(event)}
    turns = {}
    for message in sample.get("messages") or ():
        speaker = message.get("function")
        if message["role"] == "assistant":
            speaker = authors.get(message.get("id")) or _in_full(message.get("model"), model)
        content = _resolve(message.get("content"), attachments)
        # A worked example in the prompt is not the model's answer.
        is_turn = message.get("source") != "input"
        add_message(conversation, message | {"content": content}, speaker, is_turn=is_turn)
        if message["role"] == "assistant" and "id" in message:
            turns[message["id"]] = len(conversation.turns)
    _charge(conversation, events, turns)
    return conversation


def _reply_id(event: Row) -> Any:
    """The id of the message that a model event made, if it is one and made one."""
    match event:
        case {"event": "model", "output": {"choices": [{"message": {"id": id}}, *_]}}:
            return id
    return None


def _in_full(name: str | None, model: str) -> str:
    """A message names its model without the provider."""
    return model if not name or model.endswith(f"/{name}") else name


def _resolve(content: Any, attachments: Row) -> Any:
    """Inspect may move a long text out of its message, and leave a reference."""
    if isinstance(content, list):
        return [_resolve(part, attachments) for part in content]
    if isinstance(content, dict) and "text" in content:
        return _resolve(content["text"], attachments)
    if isinstance(content, str) and content.startswith(_ATTACHMENT):
        return attachments.get(content.removeprefix(_ATTACHMENT), content)
    return content


def _charge(conversation: ImportedRun, events: list[Row], turns: dict[str, int]) -> None:
    role = "seat"
    for event in events:
        if event.get("type") in ("scorer", "scorers"):
            role = "scorer"
        if event.get("event") != "model":
            continue
        usage = (event.get("output") or {}).get("usage") or {}
        model, error = maybe_text(event.get("model")), maybe_text(event.get("error"))
        inputs = [count for name in _INPUTS if (count := maybe_count(usage.get(name))) is not None]
        conversation.charge(
            turn=turns.get(_reply_id(event)),
            seat=model if role == "seat" else None,
            role=role,
            model=model,
            cached=event.get("cache") == "read",
            status="error" if error else "ok",
            error=error,
            input_tokens=sum(inputs) if inputs else None,
            output_tokens=maybe_count(usage.get("output_tokens")),
            cost=float(usage.get("total_cost") or "nan"),
            seconds=float(event.get("working_time") or "nan"),
        )


INSPECT = LogFormat(
    "an Inspect AI log, .json or .eval", lambda run: isinstance(run, InspectSample), _read
)
