"""A seat that a chat model fills."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any, Self

from pydantic_core import from_json

from hivekit.core.errors import InputError
from hivekit.core.transcript import agent_id, render_message
from hivekit.core.transcript.text import flatten
from hivekit.host.models import Message, ModelLike, as_model
from hivekit.host.models.identity import Identified
from hivekit.host.replies import clean_reply
from hivekit.host.seats.turn import Spoken, Turn, paragraphs


class ChatSeat(Identified):
    """Puts a model in a seat of an episode or a workspace.

    >>> ChatSeat(model, persona="You run operations.", brief="Billing broke last week.")

    ``persona`` says who the seat is. ``brief`` holds what it alone knows, and reaches its model
    but never the log. ``prompt`` replaces the default wording: it takes the turn and gives a text
    or a list of chat messages, and the persona and brief go before it as the system message.

    In an episode the model is asked a plain question, and a reply such as "Answer: C" backs that
    option. With ``structured=True`` it answers in JSON, under a schema that allows only the
    options. With ``strict=True`` it is asked for marker lines, and nothing else counts.
    """

    tag = "ChatSeat"

    def __init__(
        self,
        model: ModelLike,
        *,
        persona: str = "",
        brief: str = "",
        prompt: Callable[[Turn], str | Sequence[Message]] | None = None,
        structured: bool = False,
        strict: bool = False,
    ) -> None:
        if structured and strict:
            raise InputError("structured asks for JSON and strict for marker lines. Choose one.")
        for name, text in (("persona", persona), ("brief", brief)):
            if not isinstance(text, str):
                raise InputError(f"{name} is {text!r}. Give one text.")
        if prompt is not None and not callable(prompt):
            raise InputError(
                "prompt must be a function from a turn to text. For fixed text, use persona."
            )
        self.model = as_model(model)
        self.persona = persona
        self.brief = brief
        self.prompt = prompt
        self.structured = structured
        self.strict = strict

    @property
    def system(self) -> str:
        """The persona and the brief, as a system message."""
        return paragraphs(self.persona, self._briefing)

    @property
    def form(self) -> str:
        """How an episode asks this seat to reply."""
        return "markers" if self.strict else "json" if self.structured else "plain"

    @property
    def identity(self) -> tuple[object, ...]:
        # Stored ids derive from this, so a later setting is part of it only where it is used.
        later = ("strict",) * self.strict
        return self.model, self.persona, self.brief, self.prompt, self.structured, *later

    @property
    def _briefing(self) -> str:
        return self.brief and f"What you know, which the others may not:\n{self.brief}"

    def told(self, facts: str) -> Self:
        """This seat with more in its brief."""
        seat = copy(self)
        seat.brief = paragraphs(self.brief, facts)
        return seat

    def messages(self, turn: Turn) -> list[Message]:
        """What the model is sent for this turn."""
        if self.prompt is not None:
            written = self.prompt(turn)
            body = [_message("user", written)] if isinstance(written, str) else written
            json_request = [_message("user", turn.request)] * bool(_answer_schema(turn))
            return _alternating([_message("system", self.system), *body, *json_request])
        if not turn.moves:
            return _as_chat(turn, self.system)
        # What all seats share comes first, so that a server reads it once for the whole room.
        text = paragraphs(turn.instructions, turn.discussion, self._briefing, turn.request)
        return _alternating([_message("system", self.persona), _message("user", text)])

    def __call__(self, turn: Turn) -> str:
        return self._hear(self.messages(turn), turn)

    def remind(self, turn: Turn, reply: str, reminder: str) -> str:
        """Ask again, with the model's first reply and then ``reminder`` after the turn."""
        again = [*self.messages(turn), _message("assistant", reply), _message("user", reminder)]
        return self._hear(_alternating(again), turn)

    def _hear(self, messages: list[Message], turn: Turn) -> str:
        schema = _answer_schema(turn)
        reply = self.model.complete(messages, schema=schema)
        said = Spoken(_as_plain_reply(clean_reply(reply.text)) if schema else reply.text)
        if reply.refusal is not None:
            said = Spoken()
            said.problem = f"The model refused: {reply.refusal}"
        elif reply.is_cut_off:
            said.problem = "The reply was cut off. Raise the model's max_tokens."
        elif schema and reply.text.strip() and not said:
            said.problem = "The reply holds no answer in JSON."
        said.raw = reply.text
        return said

    def __repr__(self) -> str:
        return f"ChatSeat({self.model!r})"


def _as_chat(turn: Turn, system: str = "") -> list[Message]:
    """A turn as a chat. Only the seat's own words take the assistant role.

    Every other row is quoted on one line under its author's name, so no text can pose as a row.
    """
    messages = [_message("system", paragraphs(system, turn.instructions))]
    spoken_to = False
    for row in turn.messages:
        # Many chat templates refuse a history that opens with the assistant.
        if spoken_to and agent_id(row.author) == turn.seat and row.elided is None:
            messages.append(_message("assistant", row.content))
        else:
            messages.append(_message("user", render_message(row)))
            spoken_to = True
    unanswered = messages[-1]["role"] == "user"
    messages.append(_message("user", turn.request or ("" if unanswered else "It is your turn.")))
    return _alternating(messages)


def _message(role: str, content: str) -> Message:
    return {"role": role, "content": content}


def _alternating(messages: Sequence[Message]) -> list[Message]:
    """Without blank messages or two in a row of one role, which many servers refuse."""
    runs: list[tuple[Message, list[str]]] = []
    for message in messages:
        content = message.get("content")
        if not isinstance(content, str) or len(message) > 2:
            runs.append((message, []))
        elif not content.strip():
            continue
        elif runs and runs[-1][1] and runs[-1][0]["role"] == message["role"]:
            runs[-1][1].append(content)
        else:
            runs.append((message, [content]))
    return [{**first, "content": "\n".join(texts)} if texts else first for first, texts in runs]


def _answer_schema(turn: Turn) -> dict[str, Any] | None:
    """A reason, and then one of the options. None if the turn asks for no JSON."""
    if turn.form != "json" or turn.moves == ("evidence",):
        return None
    fields: dict[str, Any] = {} if turn.carried else {"reason": {"type": "string"}}
    fields["answer"] = {"type": "string"} | ({"enum": list(turn.options)} if turn.options else {})
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }


def _as_plain_reply(reply: str) -> str:
    """The words that a JSON answer stands for, or "" if it was cut off before the answer's end."""
    if '{"' not in "".join(reply.split()):
        return "" if reply.startswith("{") else reply  # The server ignored the schema.
    try:
        fields = from_json(reply[reply.index("{") :], allow_partial=True)
        answer = fields["answer"]
    except (ValueError, LookupError):
        return ""
    # On one line behind a label, nothing in the reason can be a marker.
    reason = flatten(str(fields.get("reason") or ""))
    return f"Reason: {reason}\n" * bool(reason) + f"Answer: {flatten(str(answer))}"
