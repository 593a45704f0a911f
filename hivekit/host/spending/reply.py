"""What goes to a model, and what comes back."""

import re
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import Field

from hivekit.core.errors import Fault
from hivekit.core.values import Value
from hivekit.host.limits import LimitReached

Message = dict[str, Any]
"""One chat message in OpenAI's form, such as ``{"role": "user", "content": "Hello"}``."""

Request = dict[str, Any]
"""The body of a chat completion request, less the model's name."""

FailureKind = Literal[
    "rate_limit", "server", "timeout", "connection", "bad_response", "context_overflow", "rejected"
]

_ANNOUNCES = re.compile(r"(?:answer(?: is)?|boxed)\W*(?:option\W*)?$", re.IGNORECASE)


class ModelError(Fault):
    """A model call failed, after any retries. It is never cached, so a resume asks again."""

    template = "{model} failed ({kind}): {detail}"
    model: str
    kind: FailureKind
    detail: str


class OutOfCredit(LimitReached):
    """The provider's account has no credit. Like a limit, it stops the run with everything kept."""


class ToolCall(Value):
    """A model's request to use a tool."""

    id: str
    name: str
    arguments: str
    """JSON text as the model wrote it, which may be malformed."""
    extra_content: Any = Field(default=None, repr=False)
    """What the server attached and wants back, such as Gemini's thought signature."""


class LabelToken(Value):
    """A token that is a letter or a number, and the others that could have stood there."""

    label: str
    before: str
    """The text just before it."""
    probabilities: dict[str, float]


class Reply(Value):
    """One answer from a model."""

    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    finish_reason: str | None = None
    """As the server gave it."""
    refusal: str | None = None
    """Why the model or its content filter declined to answer."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    """With those spent on reasoning."""
    reasoning_content: str | None = Field(default=None, repr=False)
    """The reasoning behind tool calls, which some servers want back."""
    label_tokens: tuple[LabelToken, ...] = Field(default=(), repr=False)

    @property
    def tokens(self) -> int | None:
        """Input and output together, or None if the server did not report both."""
        if self.input_tokens is None or self.output_tokens is None:
            return None
        return self.input_tokens + self.output_tokens

    @property
    def is_cut_off(self) -> bool:
        """Whether it ran out of tokens."""
        return str(self.finish_reason).lower() in ("length", "model_length", "max_tokens")

    def probabilities(self, labels: Iterable[str], chosen: str | None) -> dict[str, float] | None:
        """Each label's share of the probability where the reply states ``chosen``, if known."""
        places = [token for token in self.label_tokens if token.label == chosen]
        announced = [token for token in places if _ANNOUNCES.search(token.before)]
        if not places or (len(places) > 1 and not announced and places[0].before.strip(" (*")):
            return None
        given = (announced[-1] if announced else places[0]).probabilities
        shares = {label: given.get(label, 0.0) for label in labels}
        total = sum(shares.values())
        return {label: share / total for label, share in shares.items()} if total else None

    def as_message(self) -> Message:
        """This reply as the assistant's message in a later request."""
        if not self.tool_calls:
            return {"role": "assistant", "content": self.text}
        calls = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
            | _if_given(extra_content=c.extra_content)
            for c in self.tool_calls
        ]
        message: Message = {"role": "assistant", "content": self.text or None, "tool_calls": calls}
        return message | _if_given(reasoning_content=self.reasoning_content)


def _if_given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
