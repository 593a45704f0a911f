"""A seat that a chat model fills."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Self

from hivekit.core.errors import InputError
from hivekit.core.transcript import agent_id, render_message
from hivekit.host.models import Message, ModelLike, as_model
from hivekit.host.models.identity import Identified
from hivekit.host.replies import clean_reply
from hivekit.host.seats.structured import JSON_REQUEST, as_marker_line, move_schema
from hivekit.host.seats.turn import Spoken, Turn, paragraphs


class ChatSeat(Identified):
    """Puts a model in a seat of an episode or a workspace.

    ``persona`` says who the seat is. ``brief`` holds what it alone knows, and reaches its model
    but never the log. ``prompt`` replaces the default wording: it takes the turn and gives a text
    or a list of chat messages, and the persona and brief go before it as the system message.

    With ``structured=True`` the model must answer an episode's turn in JSON under a schema, which
    is then written as a marker line. That lets a small model hold the grammar.
    """

    def __init__(
        self,
        model: ModelLike,
        *,
        persona: str = "",
        brief: str = "",
        prompt: Callable[[Turn], str | Sequence[Message]] | None = None,
        structured: bool = False,
    ) -> None:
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

    @property
    def system(self) -> str:
        """The persona and the brief, which open the system message."""
        brief = self.brief and f"What you know, which the others may not:\n{self.brief}"
        return paragraphs(self.persona, brief)

    @property
    def identity(self) -> tuple[object, ...]:
        return self.model, self.persona, self.brief, self.prompt, self.structured

    def told(self, facts: str) -> Self:
        """This seat with more in its brief."""
        seat = copy(self)
        seat.brief = paragraphs(self.brief, facts)
        return seat

    def messages(self, turn: Turn) -> list[Message]:
        """What the model is sent for this turn."""
        if self.prompt is None:
            messages = chat_messages(turn, self.system)
        else:
            written = self.prompt(turn)
            body = [_message("user", written)] if isinstance(written, str) else written
            messages = [_message("system", self.system), *body]
        if self.structured and turn.moves:
            messages.append(_message("user", JSON_REQUEST))
        return _alternating(messages)

    def __call__(self, turn: Turn) -> str:
        schema = move_schema(turn) if self.structured and turn.moves else None
        reply = self.model.complete(self.messages(turn), schema=schema)
        said = Spoken(as_marker_line(clean_reply(reply.text), turn) if schema else reply.text)
        if reply.refusal is not None:
            said = Spoken()
            said.problem = f"The model refused: {reply.refusal}"
        elif reply.finish_reason == "length":
            said.problem = "The reply was cut off. Raise the model's max_tokens."
        elif schema and not said:
            said.problem = "The reply is not a move in JSON."
        said.raw = reply.text
        return said

    def __repr__(self) -> str:
        return f"ChatSeat({self.model!r})"


def chat_messages(turn: Turn, system: str = "") -> list[Message]:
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
