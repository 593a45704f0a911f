"""A table with a row for each message."""

import math
import re
from collections import defaultdict
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from hivekit.core.errors import InputError
from hivekit.lab.history.formats.conversation import (
    ROLES,
    TRUTH_KEYS,
    ImportedRun,
    options_in,
    tool_calls,
)
from hivekit.lab.history.formats.table_episodes import episode_ids
from hivekit.lab.history.formats.table_times import Times, counted_order, read_times
from hivekit.lab.history.frames import Row, records
from hivekit.lab.readers.debates import bare_rounds
from hivekit.lab.readers.files import parse_json
from hivekit.lab.readers.headers import plain_name
from hivekit.lab.readers.spellings import VERDICT_WORDS, folded_name
from hivekit.lab.readers.tables import Table

KNOWN = {
    "episode": [
        *("episode_id", "conversation", "conversation_id", "run", "run_id", "debate", "debate_id"),
    ],
    "question_id": ["task_id"],
    "team": [],
    "speaker": ["seat", "agent", "author", "name", "sender", "member"],
    "text": ["content", "message", "utterance", "reply", "response"],
    "sequence": [],
    "round": ["round_number", "round_num", "round_id", "round_index", "round_idx", "debate_round"],
    "role": [],
    "to": ["recipient"],
    "task": ["question"],
    "truth": list(TRUTH_KEYS),
    "time": ["timestamp", "created_at"],
    "decision": ["final_answer"],
    "correct": ["is_correct"],
    **{name: [] for name in ("policy", "model", "answer", "options", "tag", "desk", "thread")},
    **{name: [] for name in ("aside", "tool_calls", "tool_call_id")},
}
_LABELS = ("question_id", "team", "model", "answer", "decision", "correct", "options")
"""Known columns that are also kept as they were written."""
_STAND_INS = {
    "speaker": ("agentname", "speakername", "agentid", "speakerid", "role", "model"),
    "text": ("answer",),
}
_ONE_OR_ZERO = re.compile(r"[01]([.,]0+)?")


def read_rows(table: Table, notes: list[str]) -> dict[str, ImportedRun]:
    """A conversation for each episode of a table. A lone one with no name is ``""``."""
    table = _with_speaker_and_text(table).without_missing_marks("truth", "answer", "round", "time")
    table = table.with_one_spelling("speaker", "team")
    if "round" in table.frame:
        table = table.changed(table.frame.assign(round=bare_rounds(table.frame["round"])))
    table.require_filled("speaker", *(n for n in ("episode", "sequence") if n in table.frame))
    notes += table.notes
    frame = table.frame
    others = [name for name in frame.columns if name not in KNOWN]
    ids = episode_ids(table, [*others, *(["model"] if "model" in frame else [])])
    kept = {name: _typed(frame[name]) for name in frame if name in _LABELS or name in others}
    times = read_times(table, _typed(frame["time"]), ids) if "time" in frame else Times(None, None)
    if "time" in frame and times.exact is None:
        kept["time_as_written"] = _typed(frame["time"])
    order = times.order or counted_order(frame, ids)
    counts = {n: _whole(table, n) for n in ("sequence", "round", "thread") if n in frame}
    by_episode: dict[str, list[Row]] = defaultdict(list)
    rows = records(frame.assign(episode=ids))
    for place, (number, row) in enumerate(zip(frame.index, rows, strict=True)):
        row |= {name: values[place] for name, values in counts.items()}
        labels = {name: values[place] for name, values in kept.items() if values[place] != ""}
        row |= {"row": number, "labels": labels, "time": times.exact and times.exact[place]}
        row["order"] = order[place] if order else None
        by_episode[row["episode"]].append(row)
    varying = {name for rows in by_episode.values() for name in _varying(rows)}
    return {id: _conversation(table, rows, varying) for id, rows in by_episode.items()}


def _with_speaker_and_text(table: Table) -> Table:
    """A table of roles or of models has its speakers, and one of bare answers its texts."""
    frame = table.frame
    headings = {plain_name(heading): heading for heading in frame.columns}
    for name, stand_ins in _STAND_INS.items():
        found = [frame[headings[each]] for each in stand_ins if each in headings]
        if name not in frame and found:
            cells = reduce(lambda first, other: first.mask(first == "", other), found)
            frame = frame.assign(**{name: cells})
    table = table.changed(frame)
    table.require("text", "speaker")
    return table


def _whole(table: Table, column: str) -> list[int | None]:
    values = table.numbers(column)
    may_be_missing = np.isnan(values) & (column != "sequence")
    if (unfit := ~may_be_missing & ((values != values.round()) | (abs(values) > 2**53))).any():
        row = table.frame.index[unfit.argmax()]
        raise table.error(row, f"{column} is {table.frame[column][row]!r}. Write a whole number.")
    return [None if np.isnan(value) else int(value) for value in values]


def _typed(column: "pd.Series[str]") -> list[Any]:
    """A column as numbers, if all its cells would be written the same again: not ``007``."""
    cells = column.tolist()
    for kind in (int, float):
        try:
            numbers = {cell: kind(cell) for cell in set(cells) - {""}}
        except ValueError:
            continue
        if all(math.isfinite(n) and cell in (str(n), f"{n:g}") for cell, n in numbers.items()):
            return [numbers.get(cell, "") for cell in cells]
    return cells


def _varying(rows: list[Row]) -> set[str]:
    """The labels with several values in one episode."""
    first: Row = {}
    return {n for row in rows for n, v in row["labels"].items() if first.setdefault(n, v) != v}


def _in_order(rows: list[Row]) -> list[Row]:
    """By sequence, or else by round and then time. Rows that say neither stay where they are."""
    if "sequence" in rows[0]:
        return sorted(rows, key=lambda row: row["sequence"])
    if all(row["order"] is not None for row in rows):
        rows = sorted(rows, key=lambda row: row["order"])
    rounds = [row["round"] for row in rows if row.get("round") is not None]
    if rounds == sorted(rounds):
        return rows
    is_newest_first = all(earlier >= later for earlier, later in pairwise(rounds))
    # A row with no round, such as the task or a verdict, stays after what came before it in time.
    place, latest = {}, -math.inf
    for row in reversed(rows) if is_newest_first else rows:
        place[row["row"]] = latest = latest if row["round"] is None else row["round"]
    return sorted(rows, key=lambda row: (place[row["row"]], row["round"] is None))


def _about(table: Table, rows: list[Row], varying: set[str]) -> Row:
    def first(name: str) -> Any:
        return None if name in varying else next((r[name] for r in rows if r.get(name)), None)

    about = {name: first(name) for name in ("task", "truth", "policy", "decision")}
    stated = (row for row in rows if row.get("truth", "") not in ("", about["truth"]))
    for row in (row for row in stated if folded_name(row["truth"]) != folded_name(about["truth"])):
        cause = f"truth is {row['truth']!r:.40}, but {about['truth']!r:.40} earlier in its episode"
        raise table.error(row["row"], f"{cause}. Give each debate its id in an episode column.")
    labels = {n: v for row in rows for n, v in row["labels"].items() if n not in varying}
    return about | {
        "kind": "table",
        "score": _verdict(first("correct") or ""),
        "options": options_in(first("options")),
        "labels": labels | ({"question": first("question_id")} if "question_id" in labels else {}),
    }


def _verdict(cell: str) -> float | None:
    written = VERDICT_WORDS.get(cell.lower(), cell)
    return float(written[0]) if _ONE_OR_ZERO.fullmatch(written) else None


def _conversation(table: Table, rows: list[Row], varying: set[str]) -> ImportedRun:
    conversation = ImportedRun(_about(table, rows, varying))
    is_bare = all(row.get("answer") == row["text"] for row in rows)
    last = None
    for place, row in enumerate(_in_order(rows), 1):
        if (sequence := row.get("sequence", place)) == last:
            remedy = "Number each episode's messages once, or add an episode column."
            raise table.error(row["row"], f"sequence {sequence} comes twice. {remedy}")
        last = sequence
        details: Row = {
            name: row.get(name) or None for name in ("to", "tag", "desk", "tool_call_id")
        }
        try:
            conversation.say(
                row["speaker"],
                ROLES.get((row.get("role") or row["speaker"]).lower(), "agent"),
                row["text"],
                round=row.get("round"),
                # An answer that never differs within an episode may well be its gold.
                stated=row["answer"] if "answer" in varying or is_bare else None,
                labels=row["labels"],
                sequence=sequence,
                thread=row.get("thread"),
                time=row["time"],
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
