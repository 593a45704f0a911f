"""One imported run, built up a message at a time."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from string import ascii_uppercase
from typing import Any

import pandas as pd

from hivekit.core.errors import InputError
from hivekit.core.sizes import MAX_MESSAGE_CHARS, check_size
from hivekit.core.transcript.text import storable
from hivekit.lab.history.frames import LoadedFrames, Row
from hivekit.lab.readers.files import parse_json
from hivekit.lab.readers.options import parse_options
from hivekit.lab.readers.spellings import one_spelling

ROLES = {
    "assistant": "agent",
    "agent": "agent",
    "ai": "agent",
    "gpt": "agent",
    "user": "person",
    "human": "person",
    "person": "person",
    "operator": "operator",
    "system": "system",
    "developer": "system",
    "tool": "tool",
    "function": "tool",
    "ipython": "tool",
    "observation": "tool",
}
"""From the roles that logs write to those of the message frame."""

TRUTH_KEYS = ("gold", "ground_truth", "gold_answer", "correct_answer")
CONVERSATION_KEYS = (
    *("episode", "episode_id", "question_id", "task_id", "qid", "problem_id"),
    *("conversation_id", "debate_id", "dialogue_id", "session_id", "chat_id"),
)
"""What tells one conversation's messages from another's, where a log has them all in one list."""

# An answer that reasoning only weighs must not be found, and tool calls have their own column.
_UNSAID_PARTS = ("reasoning", "thinking", "redacted_thinking", "tool_use", "tool_call")


@dataclass
class ImportedRun:
    """The rows that one run adds to a history's frames."""

    about: Row = field(default_factory=dict)
    """Its row of the episode frame, as far as the log tells it."""
    problem: str | None = None
    """Why the run failed, if the log says that it did."""
    messages: list[Row] = field(default_factory=list)
    turns: list[Row] = field(default_factory=list)
    prompts: list[Row] = field(default_factory=list)
    calls: list[Row] = field(default_factory=list)
    row_labels: list[Row] = field(default_factory=list)

    def say(
        self,
        speaker: Any,
        role: str,
        content: Any,
        *,
        round: int | None = None,
        prompt: str | None = None,
        stated: str | None = None,
        labels: Row | None = None,
        is_turn: bool = True,
        **details: Any,
    ) -> None:
        """Add a message. An agent's is also a turn, and by default a round of its own.

        ``stated`` is the answer that the log itself gives for it, or "" if it says there is none.
        """
        speaker, text = text_of(speaker).strip(), text_of(content)
        check_size("A message's length", len(text), MAX_MESSAGE_CHARS, "Split or shorten it.")
        said = {"sequence": len(self.messages) + 1, "speaker": speaker, "role": role, "text": text}
        self.messages.append(message := said | details)
        turn = len(self.turns) + 1 if role == "agent" and is_turn else None
        if labels:
            place = {"sequence": message["sequence"], "turn": turn}
            self.row_labels.append(place | {"labels": labels})
        if turn is None:
            return
        self.turns.append(
            {
                "turn": turn,
                "round": turn if round is None else round,
                "seat": speaker,
                "status": "replied" if text.strip() or details.get("tool_calls") else "empty",
                "sequence": message["sequence"],
                "text": text,
                "stated": stated,
            }
        )
        if prompt is not None:
            self.prompts.append({"turn": turn, "prompt": prompt, "raw": text})

    def charge(self, **call: Any) -> None:
        """Add a model call."""
        self.calls.append({"role": "seat", "cached": False, "reread": False, "status": "ok"} | call)

    def episode_row(self) -> Row:
        opening = (m["text"] for m in self.messages if m["role"] in ("person", "operator"))
        row = {"task": next(opening, None)} | {k: v for k, v in self.about.items() if v is not None}
        if self.problem or not self.messages:
            row |= {"outcome": "error" if self.problem else "empty", "score": None}
        seats = dict.fromkeys(turn["seat"] for turn in self.turns)
        return row | {"seats": seats, "messages": len(self.messages), "turns": len(self.turns)}


@dataclass(frozen=True)
class LogFormat:
    """One tool's layout."""

    layout: str
    """What its files look like, for a person whose file is none of them."""
    recognises: Callable[[Any], bool]
    """Whether one run is in this layout."""
    read: Callable[[Any], ImportedRun]


def load(conversations: Mapping[str, ImportedRun], notes: list[str]) -> LoadedFrames:
    """The frames of some conversations, given by id."""
    _spell_seats_one_way(conversations.values(), notes)
    rows: dict[str, list[Row]] = defaultdict(list)
    for id, conversation in conversations.items():
        rows["episodes"].append({"episode": id, "log": id} | conversation.episode_row())
        for name in ("messages", "turns", "prompts", "calls", "row_labels"):
            rows[name] += ({"episode": id} | row for row in getattr(conversation, name))
    return LoadedFrames(rows)


def _spell_seats_one_way(conversations: Collection[ImportedRun], notes: list[str]) -> None:
    seats = list(dict.fromkeys(turn["seat"] for each in conversations for turn in each.turns))
    respelt = dict(one_spelling(pd.Series(seats, dtype=object))[1])
    notes += (f"Took {other!r} for the speaker {kept!r}." for other, kept in respelt.items())
    for each in conversations if respelt else ():
        for row in (*each.messages, *each.turns, *each.calls):
            row |= {n: respelt[row[n]] for n in ("speaker", "seat", "to") if row.get(n) in respelt}


def text_of(content: Any) -> str:
    """A message's content as text. Of a list of parts, one that is no text shows as ``[image]``."""
    if content is None:
        return ""
    if isinstance(content, list):
        return "\n".join(filter(None, map(_part_text, content)))
    return storable(content if isinstance(content, str) else json.dumps(content, default=str))


def maybe_text(content: Any) -> str | None:
    """Trimmed text, or None where there is none."""
    return text_of(content).strip() or None


def maybe_count(value: Any) -> int | None:
    """A count from a log, or None where it holds anything else."""
    return value if type(value) is int and 0 <= value < 2**63 else None


def maybe_time(value: Any) -> datetime | None:
    """A time in ISO 8601 or in Unix seconds, or None for anything else. No zone means UTC."""
    try:
        if isinstance(value, int | float):
            return datetime.fromtimestamp(value, UTC)
        time = datetime.fromisoformat(value)
    except (TypeError, ValueError, OverflowError, OSError):
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def options_in(listed: Any) -> Row:
    """Options by label, from a list, an object or a cell that holds one. Anything else has none."""
    with suppress(InputError):
        if isinstance(listed, str):
            listed = parse_json(listed, "options") if listed[:1] == "{" else parse_options(listed)
        if isinstance(listed, list):
            listed = dict(zip(ascii_uppercase, listed, strict=False))
        if isinstance(listed, dict) and not any(
            isinstance(t, list | dict) for t in listed.values()
        ):
            return {label: str(text) for label, text in listed.items()}
    return {}


def _part_text(part: Any) -> str:
    if not isinstance(part, dict):
        return text_of(part)
    if part.get("type") in _UNSAID_PARTS:
        return ""
    return text_of(part["text"]) if "text" in part else f"[{part.get('type', 'data')}]"


def tool_calls(calls: Iterable[Mapping[str, Any]] | None) -> tuple[Row, ...]:
    """Calls in the form of any of the layouts, as an id, a name and JSON arguments."""
    tidied = []
    for call in calls or ():
        function = call.get("function")
        inner = function if isinstance(function, dict) else call
        name = inner.get("name", function)
        arguments = text_of(inner.get("arguments", inner.get("args", inner.get("input"))))
        tidied.append({"id": maybe_text(call.get("id")), "name": name, "arguments": arguments})
    return tuple(tidied)


def plain_fields(run: Mapping[str, Any], *, skip: Sequence[str]) -> Row:
    """A run's other single values, which become its labels."""
    plain = (str, int, float, bool)
    return {
        key: value for key, value in run.items() if isinstance(value, plain) and key not in skip
    }
