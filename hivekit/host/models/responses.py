"""Reading what an OpenAI-compatible server sent: a reply, or the kind of its failure."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from hivekit.core.transcript.text import storable
from hivekit.host.spending.reply import FailureKind, LabelToken, Reply, ToolCall

_OVERFLOW = re.compile(r"context[ _](length|size|window)|prompt is too long", re.IGNORECASE)
_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|balance|credits|funds)|credit balance is too low"
    r"|billing_(hard_limit_reached|not_active)|exceeded_current_quota",
    re.IGNORECASE,
)
_FAILED_MIDWAY = ("error", "insufficient_system_resource", "abort", "network_error")
_PARTS = ("content", "tool_calls", "refusal")
_COUNTS = ("prompt_tokens", "completion_tokens", "total_tokens")
_FILTERED = "Stopped by a content filter."
_LABEL = re.compile(r"[\s(\[{*\"'#$]*([A-Z]|\d{1,3})[\s.,:)\]}*\"'$]*")
_CHARS_BEFORE_A_LABEL = 24


def failure_in(body: Any) -> object:
    """What a body says went wrong, though its status is 200. None if nothing did."""
    choice = (body.get("choices") or [{}])[0]
    if error := body.get("error") or choice.get("error"):
        return error
    reason = choice.get("finish_reason")
    if not reason and (reply := choice.get("message")) and not any(map(reply.get, _PARTS)):
        return "the reply is empty and has no finish_reason"
    return f"finish_reason is {reason!r}" if str(reason).lower() in _FAILED_MIDWAY else None


def status_in(error: object) -> int:
    """The status that an error inside a 200 stands for. A gateway gives it as the code."""
    code = str(error.get("code") if isinstance(error, dict) else "")
    return int(code) if code in ("402", "429") else 500


def has_no_credit(status: int, error: object) -> bool:
    return status == 402 or bool(_NO_CREDIT.search(str(error)))


def filtered_reply(error: object) -> Reply | None:
    """The empty reply to a prompt that Azure's filter stopped before any model read it."""
    if isinstance(error, dict) and error.get("code") == "content_filter":
        return Reply(
            finish_reason="content_filter", refusal=_FILTERED, input_tokens=0, output_tokens=0
        )
    return None


def kind_of(status: int, error: object) -> FailureKind:
    if status == 429:
        return "rate_limit"
    if _OVERFLOW.search(str(error)):
        return "context_overflow"
    return "server" if status >= 500 or status in (408, 409) else "rejected"


def read_reply(body: Any) -> Reply:
    choice = body["choices"][0]
    message, usage = choice["message"], body.get("usage") or {}
    content = message.get("content") or ""
    if content and max(usage.get(count) or 0 for count in _COUNTS) <= 0:
        usage = {}  # A server that does not count sends 0 or -1, which no limit would ever reach.
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    filtered = _FILTERED * (choice.get("finish_reason") == "content_filter")
    calls = tuple(_read_call(*call) for call in enumerate(message.get("tool_calls") or ()))
    reasoning = message.get("reasoning_content") if calls else None
    return Reply(
        text=storable(content),
        tool_calls=calls,
        finish_reason=choice.get("finish_reason"),
        refusal=storable(message.get("refusal") or filtered) or None,
        input_tokens=usage.get("prompt_tokens"),
        output_tokens=_output_tokens(usage),
        reasoning_content=storable(reasoning) if isinstance(reasoning, str) else None,
        label_tokens=tuple(_label_tokens((choice.get("logprobs") or {}).get("content") or ())),
    )


def _output_tokens(usage: Any) -> int | None:
    """OpenAI counts reasoning inside ``completion_tokens``. Others count it only in the total."""
    if (written := usage.get("completion_tokens")) is None:
        return None
    details = usage.get("completion_tokens_details") or {}
    reasoning = details.get("reasoning_tokens") or usage.get("reasoning_tokens") or 0
    read = usage.get("prompt_tokens")
    beyond_the_prompt = 0 if read is None else (usage.get("total_tokens") or 0) - read
    return int(max(beyond_the_prompt, written + reasoning * (reasoning > written)))


def _read_call(position: int, call: Any) -> ToolCall:
    arguments = call["function"].get("arguments") or "{}"
    return ToolCall(
        id=call.get("id") or f"call_{position}",
        name=call["function"].get("name") or "",
        arguments=storable(arguments) if isinstance(arguments, str) else json.dumps(arguments),
        extra_content=call.get("extra_content"),
    )


def _label_tokens(tokens: Any) -> Iterator[LabelToken]:
    """Only these are kept: every token's alternatives would be 100 times the reply's size."""
    before = ""
    for token in tokens:
        if (label := _LABEL.fullmatch(token["token"])) and token.get("top_logprobs"):
            offered = {one["token"]: one["logprob"] for one in [token, *token["top_logprobs"]]}
            probabilities: dict[str, float] = {}
            for text, logprob in offered.items():
                if logprob is not None and (other := _LABEL.fullmatch(text)):
                    probabilities[other[1]] = probabilities.get(other[1], 0) + math.exp(logprob)
            yield LabelToken(label=label[1], before=storable(before), probabilities=probabilities)
        before = (before + token["token"])[-_CHARS_BEFORE_A_LABEL:]
