"""A table with a row for each message."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from hivekit.core.errors import InputError
from hivekit.lab.history.formats.conversation import ROLES, Conversation, Row, tool_calls
from hivekit.lab.readers import Table
from hivekit.lab.readers.files import parse_json

KNOWN = {
    "episode": [
        *("episode_id", "conversation", "conversation_id", "run", "run_id", "debate", "debate_id"),
        *("question_id", "task_id"),
    ],
    "speaker": ["seat", "agent", "author", "name", "sender"],
    "text": ["content", "message", "utterance"],
    "sequence": [],
    "round": [],
    "role": [],
    "to": ["recipient"],
    "task": ["question"],
    "truth": ["gold", "ground_truth"],
    "policy": [],
    **{name: [] for name in ("tag", "desk", "thread", "aside", "tool_calls", "tool_call_id")},
}
_ABOUT = ("task", "truth", "policy")


def read_rows(table: Table) -> dict[str, Conversation]:
    """A conversation for each episode. Without that column, one for each task, or one ``""``."""
    frame = table.frame
    speaker = "role" if "speaker" not in frame and "role" in frame else "speaker"
    table.require("text")
    if "episode" not in frame and "task" in frame:
        tasks, distinct = pd.factorize(frame["task"].mask(frame["task"] == "").ffill().bfill())
        frame = frame.assign(episode=(tasks + 1).astype(str)) if len(distinct) > 1 else frame
    table.require_filled(
        speaker, *(name for name in ("episode", "sequence") if name in table.frame)
    )
    counts = {
        name: _whole(table, name) for name in ("sequence", "round", "thread") if name in frame
    }
    rows: list[Any] = frame.assign(speaker=frame[speaker], row=frame.index).to_dict("records")
    by_episode: dict[str, list[Row]] = defaultdict(list)
    for place, row in enumerate(rows):
        row |= {name: values[place] for name, values in counts.items()}
        by_episode[row.get("episode", "")].append(row)
    return {id: _conversation(table, rows) for id, rows in by_episode.items()}


def _whole(table: Table, column: str) -> list[int | None]:
    values = table.numbers(column)
    may_be_missing = np.isnan(values) & (column != "sequence")
    if (unfit := ~may_be_missing & ((values != values.round()) | (abs(values) > 2**53))).any():
        row = table.frame.index[unfit.argmax()]
        raise table.error(row, f"{column} is {table.frame[column][row]!r}. Write a whole number.")
    return [None if np.isnan(value) else int(value) for value in values]


def _conversation(table: Table, rows: list[Row]) -> Conversation:
    about = {name: next((row[name] for row in rows if row.get(name)), None) for name in _ABOUT}
    for row in (row for row in rows if row.get("truth", "") not in ("", about["truth"])):
        cause = f"truth is {row['truth']!r:.40}, but {about['truth']!r:.40} earlier in its episode"
        raise table.error(row["row"], f"{cause}. Give each debate its id in an episode column.")
    conversation = Conversation(about | {"kind": "table"})
    last = None
    for place, row in enumerate(sorted(rows, key=lambda row: row.get("sequence", 0)), 1):
        if (sequence := row.get("sequence", place)) == last:
            remedy = "Number each episode's messages once, or add an episode column."
            raise table.error(row["row"], f"sequence {sequence} comes twice. {remedy}")
        last = sequence
        details = {name: row.get(name) or None for name in ("to", "tag", "desk", "tool_call_id")}
        try:
            conversation.say(
                row["speaker"],
                ROLES.get((row.get("role") or row["speaker"]).lower(), "agent"),
                row["text"],
                round=row.get("round"),
                sequence=sequence,
                thread=row.get("thread"),
                aside=_listed(row, "aside", str),
                tool_calls=tool_calls(_listed(row, "tool_calls", dict)),
                **details,
            )
        except InputError as error:
            raise table.error(row["row"], str(error)) from None
    return conversation


def _listed(row: Row, column: str, kind: type) -> list[Any]:
    items = parse_json(row[column], column) if row.get(column) else []
    if not isinstance(items, list) or not all(isinstance(item, kind) for item in items):
        raise InputError(f"{column} is {row[column]!r:.60}. Write a JSON list, or leave it empty.")
    return items
