"""The columns and dtypes of a history's frames, whatever they were read from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, Protocol

import pandas as pd

Row = dict[str, Any]

TEXT, NUMBER, FLAG = "string", "float64", "bool"
COUNT, MAYBE_COUNT, MAYBE_FLAG = "int64", "Int64", "boolean"
TIME = "datetime64[us, UTC]"
TUPLE, DICT = "tuple", "dict"
"""Columns of Python objects, which are empty rather than missing."""

COLUMNS: dict[str, dict[str, str]] = {
    "episodes": {
        **dict.fromkeys(("episode", "kind", "task"), TEXT),
        "seats": TUPLE,
        **dict.fromkeys(("policy", "outcome", "decision", "truth"), TEXT),
        "correct": MAYBE_FLAG,
        **dict.fromkeys(("messages", "turns"), COUNT),
        "hooks": TUPLE,
        **dict.fromkeys(("labels", "settings"), DICT),
        **dict.fromkeys(("log", "file"), TEXT),
        "time": TIME,
        "options": DICT,
        "score": NUMBER,
    },
    "messages": {
        "episode": TEXT,
        "sequence": COUNT,
        **dict.fromkeys(("speaker", "role", "text", "to", "tag", "desk"), TEXT),
        "thread": MAYBE_COUNT,
        **dict.fromkeys(("aside", "tool_calls"), TUPLE),
        "tool_call_id": TEXT,
        "time": TIME,
    },
    "turns": {
        "episode": TEXT,
        **dict.fromkeys(("turn", "round"), COUNT),
        **dict.fromkeys(("seat", "phase", "visibility", "reason", "status", "error"), TEXT),
        "sequence": MAYBE_COUNT,
        "seconds": NUMBER,
        **dict.fromkeys(("text", "stated"), TEXT),
    },
    "prompts": {"episode": TEXT, "turn": COUNT, "prompt": TEXT, "raw": TEXT},
    "standings": {
        "episode": TEXT,
        **dict.fromkeys(("turn", "sequence"), COUNT),
        "topic": TEXT,
        **dict.fromkeys(("backers", "support"), COUNT),
        "carries": FLAG,
        **dict.fromkeys(("supporters", "silenced", "refuted_by"), TUPLE),
    },
    "calls": {
        "episode": TEXT,
        "turn": MAYBE_COUNT,
        **dict.fromkeys(("seat", "role", "model"), TEXT),
        "cached": FLAG,
        **dict.fromkeys(("status", "error"), TEXT),
        **dict.fromkeys(("input_tokens", "output_tokens"), MAYBE_COUNT),
        **dict.fromkeys(("cost", "seconds"), NUMBER),
        "reread": FLAG,
    },
    "notices": {
        **dict.fromkeys(("episode", "desk"), TEXT),
        "after": COUNT,
        **dict.fromkeys(("event", "tag", "text"), TEXT),
        "model_visible": FLAG,
    },
    "routes": {
        "episode": TEXT,
        "sequence": COUNT,
        "turn": MAYBE_COUNT,
        **dict.fromkeys(("id", "desk", "text", "responder"), TEXT),
        "declined": FLAG,
        "rung": TEXT,
        "confidence": NUMBER,
        **dict.fromkeys(("reason", "outage", "policy", "truth"), TEXT),
        "correct": MAYBE_FLAG,
        **dict.fromkeys(("labels", "settings"), DICT),
        "time": TIME,
    },
    "row_labels": {
        "episode": TEXT,
        **dict.fromkeys(("sequence", "turn", "post"), MAYBE_COUNT),
        "labels": DICT,
    },
}
"""The frames that are recorded, and that an export holds. The rest are worked out from them.

``row_labels`` has the labels of single messages and turns, and the post that led to each.
"""

UNFINISHED = ("open", "error", "limit", "cancelled", "empty", "parked")
"""Outcomes that say nothing of whether the room would have been right."""


class FrameSource(Protocol):
    """Where a history's frames come from."""

    def frame(self, name: str) -> pd.DataFrame:
        """One of :data:`COLUMNS`."""


class LoadedFrames:
    """Frames that are already in memory."""

    def __init__(self, rows: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
        self._frames = {name: tidy(rows[name], COLUMNS[name]) for name in COLUMNS if rows.get(name)}

    def frame(self, name: str) -> pd.DataFrame:
        return self._frames[name] if name in self._frames else _empty(name)


@cache
def _empty(name: str) -> pd.DataFrame:
    return tidy([], COLUMNS[name])


def tidy(rows: Iterable[Any], columns: Mapping[str, str]) -> pd.DataFrame:
    """Dicts, or tuples in the columns' order, as a frame with exactly these columns and dtypes."""
    rows = list(rows)
    if rows and isinstance(rows[0], Mapping):
        rows = [tuple(map(row.get, columns)) for row in rows]
    return conform(pd.DataFrame(rows, columns=list(columns), dtype=object), columns)


def conform(frame: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    """A frame with exactly these columns and dtypes. One that it lacks is blank."""
    return pd.DataFrame(
        {
            name: _convert(frame[name], dtype) if name in frame else _blank(frame.index, dtype)
            for name, dtype in columns.items()
        },
        copy=False,
    )


def records(frame: pd.DataFrame) -> list[Any]:
    """A frame's rows as dicts of plain values, with None for whatever is missing."""
    names = list(frame.columns)
    return [dict(zip(names, row, strict=True)) for row in cells(frame, *names)]


def cells(frame: pd.DataFrame, *columns: str) -> Iterator[tuple[Any, ...]]:
    """Some columns of each row as plain values, with None for whatever is missing."""
    return zip(*(listed(frame[name]) for name in columns), strict=True)


def listed(column: "pd.Series[Any]") -> list[Any]:
    """A column as plain values, with None for whatever is missing."""
    return column.astype(object).where(column.notna(), None).tolist()


def _convert(column: "pd.Series[Any]", dtype: Any) -> "pd.Series[Any]":
    if dtype in (TUPLE, DICT):
        kind = tuple if dtype == TUPLE else dict
        return pd.Series([kind(cell or ()) for cell in column.tolist()], column.index, object)
    if dtype == TIME:
        column = pd.to_datetime(column, utc=True, format="ISO8601")
    converted: pd.Series[Any] = column.astype(dtype)
    return converted


def _blank(index: "pd.Index[Any]", dtype: Any) -> "pd.Series[Any]":
    if dtype in (TUPLE, DICT):
        return _convert(pd.Series([None] * len(index), index, object), dtype)
    if dtype == FLAG:
        return pd.Series(False, index)
    blank: pd.Series[Any] = pd.Series(dtype=dtype).reindex(index)
    return blank
