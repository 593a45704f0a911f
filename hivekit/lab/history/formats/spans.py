"""OpenTelemetry's GenAI spans, as OTLP JSON or as the Python SDK prints them."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from hivekit.lab.history.formats.conversation import (
    ROLES,
    ImportedRun,
    LogFormat,
    maybe_count,
    maybe_text,
    maybe_time,
    text_of,
    tool_calls,
)
from hivekit.lab.history.frames import Row

_MODEL_CALLS = ("chat", "text_completion", "generate_content")
_NO_CONTENT = (
    "its spans hold no messages. Record them with "
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY"
)


@dataclass
class _Span:
    trace: str
    id: str
    parent_id: str | None
    start: datetime | None
    end: datetime | None
    error: str | None
    attributes: Row
    parent: "_Span | None" = None

    def get(self, name: str) -> Any:
        return self.attributes.get(f"gen_ai.{name}")

    def lineage(self) -> Iterator["_Span"]:
        """This span and those around it, from the inside out."""
        span: _Span | None = self
        seen = set()
        while span is not None and span.id not in seen:
            seen.add(span.id)
            yield span
            span = span.parent

    def inherited(self, name: str) -> Any:
        return next(filter(None, (span.get(name) for span in self.lineage())), None)

    def messages(self, name: str) -> list[Row]:
        """An attribute that holds a list, as JSON text where an exporter has no nested values."""
        value = self.get(name) or []
        return list(json.loads(value) if isinstance(value, str) else value)


class SpanGroup(NamedTuple):
    """The GenAI spans of one conversation id, or else of one trace."""

    id: str
    spans: list[_Span]


def traces_in(value: Any) -> list[SpanGroup]:
    """The conversations among the spans in a JSON value, oldest first."""
    spans = {(span.trace, span.id): span for span in _spans(value)}
    for span in spans.values():
        span.parent = spans.get((span.trace, span.parent_id or ""))
    used = [span for span in spans.values() if span.get("operation.name")]
    used.sort(key=lambda span: span.start.timestamp() if span.start else 0)
    grouped = defaultdict(list)
    for span in used:
        grouped[text_of(span.inherited("conversation.id") or span.trace)].append(span)
    return [SpanGroup(*group) for group in grouped.items()]


def _spans(value: Any) -> Iterator[_Span]:
    for item in value if isinstance(value, list) else [value]:
        match item:
            case {"resourceSpans": list(inner)} | {"scopeSpans": list(inner)}:
                yield from _spans(inner)
            case {"spans": list(inner)}:
                yield from _spans(inner)
            case {"traceId": str(trace), "spanId": str(id)}:
                ends = (item.get(f"{end}TimeUnixNano") for end in ("start", "end"))
                start, end = (maybe_time(int(n) / 1e9) if str(n).isdigit() else None for n in ends)
                attributes = _unwrap({"kvlistValue": {"values": item.get("attributes", [])}})
                error = _error(item.get("status"), attributes)
                yield _Span(trace, id, item.get("parentSpanId"), start, end, error, attributes)
            case {"context": {"trace_id": str(trace), "span_id": str(id)}}:
                start, end = (maybe_time(item.get(f"{end}_time")) for end in ("start", "end"))
                attributes = item.get("attributes") or {}
                error = _error(item.get("status"), attributes)
                yield _Span(trace, id, item.get("parent_id"), start, end, error, attributes)


def _unwrap(value: Any) -> Any:
    """OTLP's typed form of a value as a plain one."""
    match value:
        case {"kvlistValue": dict(pairs)}:
            return {pair.get("key"): _unwrap(pair.get("value")) for pair in pairs.get("values", ())}
        case {"arrayValue": dict(items)}:
            return list(map(_unwrap, items.get("values", ())))
        case {"intValue": str(digits)} if digits.isdigit():
            return int(digits)
        case dict():
            return next(iter(value.values()), None)
    return None


def _error(status: Any, attributes: Row) -> str | None:
    status = status if isinstance(status, dict) else {}
    if status.get("code", status.get("status_code")) not in (2, "STATUS_CODE_ERROR", "ERROR"):
        return None
    said = status.get("message") or status.get("description") or attributes.get("error.type")
    return maybe_text(said) or "error"


class _Transcript:
    """Each call repeats the conversation so far, so this keeps only what is new in it."""

    def __init__(self, conversation: ImportedRun) -> None:
        self.conversation = conversation
        self._said: Counter[tuple[str, str]] = Counter()
        self._tools: dict[str | None, str] = {}
        """The name of the tool that each call went to."""
        self._answered: set[str | None] = set()

    def add_call(self, span: _Span) -> None:
        model = span.get("response.model") or span.get("request.model")
        speaker = span.inherited("agent.name") or span.inherited("agent.id") or model or "assistant"
        rules = {"role": "system", "parts": span.messages("system_instructions")}
        sent = [rules, *span.messages("input.messages")]
        repeats: Counter[tuple[str, str]] = Counter()
        for message in sent:
            self._add_input(message, span, repeats)
        prompt = "\n\n".join(filter(None, map(_text, sent))) or None
        # Further outputs are other choices for the same turn.
        replies = span.messages("output.messages")[:1]
        for reply in replies:
            calls = tool_calls(_parts(reply, "tool_call"))
            self._tools |= {call["id"]: call["name"] for call in calls}
            self._said["agent", (text := _text(reply))] += 1
            details: Row = {"prompt": prompt, "tool_calls": calls, "time": span.end}
            self.conversation.say(speaker, "agent", text, **details)
        self.conversation.charge(
            turn=len(self.conversation.turns) if replies else None,
            seat=text_of(speaker),
            model=maybe_text(model),
            status="error" if span.error else "ok",
            error=span.error,
            input_tokens=maybe_count(span.get("usage.input_tokens")),
            output_tokens=maybe_count(span.get("usage.output_tokens")),
            seconds=(span.end - span.start).total_seconds() if span.start and span.end else None,
        )

    def add_result(self, id: str | None, name: Any, result: Any, time: datetime | None) -> None:
        if result is not None and id not in self._answered:
            self._answered.add(id)
            tool = name or self._tools.get(id) or "tool"
            self.conversation.say(tool, "tool", result, tool_call_id=id, time=time)

    def _add_input(self, message: Row, span: _Span, repeats: Counter[tuple[str, str]]) -> None:
        for part in _parts(message, "tool_call_response"):
            self.add_result(part.get("id"), None, part.get("response"), span.start)
        role, text = ROLES.get(message["role"], "agent"), _text(message)
        repeats[role, text] += 1
        # One agent's reply reaches another as a user's message.
        known = sum(self._said[each, text] for each in {role, "agent"})
        if text and repeats[role, text] > known:
            self._said[role, text] += 1
            speaker = message.get("name") or message["role"]
            self.conversation.say(speaker, role, text, is_turn=False, time=span.start)


def _parts(message: Row, kind: str) -> list[Row]:
    return [part for part in message.get("parts") or () if part.get("type") == kind]


def _text(message: Row) -> str:
    return "\n".join(text_of(part.get("content")) for part in _parts(message, "text"))


def _is_reply(span: _Span) -> bool:
    return span.get("operation.name") == "invoke_agent" and bool(span.get("output.messages"))


def _read(group: SpanGroup) -> ImportedRun:
    failures = (span.error for span in group.spans if span.parent is None)
    conversation = ImportedRun({"labels": {"trace": group.id}}, next(filter(None, failures), None))
    transcript = _Transcript(conversation)
    calls = [span for span in group.spans if span.get("operation.name") in _MODEL_CALLS]
    # An agent's own span repeats what the calls inside it hold.
    around_calls = {outer.id for span in calls for outer in span.lineage() if outer is not span}
    for span in group.spans:
        operation = span.get("operation.name")
        if operation == "execute_tool" and (id := span.get("tool.call.id")):
            transcript.add_result(id, span.get("tool.name"), span.get("tool.call.result"), span.end)
        elif span.id not in around_calls and (operation in _MODEL_CALLS or _is_reply(span)):
            transcript.add_call(span)
    if not conversation.messages and not conversation.problem:
        raise ValueError(_NO_CONTENT)
    return conversation


OTEL = LogFormat(
    "OpenTelemetry GenAI spans, as OTLP JSON or from span.to_json()",
    lambda run: isinstance(run, SpanGroup),
    _read,
)
