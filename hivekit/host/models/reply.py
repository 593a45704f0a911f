"""What goes to a model, and what comes back."""

from typing import Any, Literal

from hivekit.core.errors import Fault
from hivekit.core.values import Value

Message = dict[str, Any]
"""One chat message in OpenAI's form, such as ``{"role": "user", "content": "Hello"}``."""

Request = dict[str, Any]
"""The body of a chat completion request, less the model's name."""

FailureKind = Literal[
    "rate_limit", "server", "timeout", "connection", "bad_response", "context_overflow", "rejected"
]


class ModelError(Fault):
    """A model call failed, after any retries. It is never cached, so a resume asks again."""

    template = "{model} failed ({kind}): {detail}"
    model: str
    kind: FailureKind
    detail: str


class ToolCall(Value):
    """A model's request to use a tool."""

    id: str
    name: str
    arguments: str
    """JSON text as the model wrote it, which may be malformed."""


class Reply(Value):
    """One answer from a model."""

    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    finish_reason: str | None = None
    """As the server gave it: "length" means that the reply was cut off."""
    refusal: str | None = None
    """Why the model or its content filter declined to answer."""
    input_tokens: int | None = None
    output_tokens: int | None = None

    @property
    def tokens(self) -> int | None:
        """Input and output together, or None if the server did not report both."""
        if self.input_tokens is None or self.output_tokens is None:
            return None
        return self.input_tokens + self.output_tokens

    def as_message(self) -> Message:
        """This reply as the assistant's message in a later request."""
        if not self.tool_calls:
            return {"role": "assistant", "content": self.text}
        calls = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
            for c in self.tool_calls
        ]
        return {"role": "assistant", "content": self.text or None, "tool_calls": calls}
