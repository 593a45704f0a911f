"""Tables of debates."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hivekit.core.errors import InputError
from hivekit.lab.readers import table_shapes
from hivekit.lab.readers.answer_rows import Source
from hivekit.lab.readers.answer_tables import KNOWN_COLUMNS, table_source
from hivekit.lab.readers.files import PathLike
from hivekit.lab.readers.options import options_in_question
from hivekit.lab.readers.tables import Table, read_table

_COLUMNS = {
    **{name: others for name, others in KNOWN_COLUMNS.items() if name != "sample"},
    "model": (*KNOWN_COLUMNS["model"], "speaker", "seat", "agent_name", "agent_id", "debater"),
    "reply": (*KNOWN_COLUMNS["reply"], "text", "content", "message"),
    "round": ("round_number", "round_id", "round_index", "debate_round"),
    "team": ("group", "panel", "team_name", "team_id"),
}


def debate_table(source: PathLike | pd.DataFrame, **options: Any) -> Table:
    """A table with a row for each reply. ``options`` are those of :func:`read_table`."""
    table = read_table(source, _COLUMNS, **options)
    table = table_shapes.tidied(table.with_one_spelling("team", "model"))
    if "round" not in table.frame:
        raise InputError(
            f"{table.name} has no column 'round'. Say which it is with columns={{'round': 'your "
            "heading'}, or read answers that were given alone with hk.read_answers."
        )
    table.require_filled("question_id", "model", "round")
    return table


def debate_source(table: Table) -> Source:
    """Its replies, round by round. A debate's ``repeat`` is its team, then any repeat given."""
    frame = _with_listed_options(table.frame)
    team = frame["team"] if "team" in frame else pd.Series("", frame.index, frame["model"].dtype)
    sitting = (team + " " + frame["repeat"]).str.strip() if "repeat" in frame else team
    rounds = _round_numbers(table)
    _require_whole_debates(table, pd.factorize(frame["question_id"] + "\n" + sitting)[0], rounds)
    if (sitting != "").any():
        frame = frame.assign(repeat=sitting)
    in_order = frame.iloc[np.argsort(rounds.to_numpy(), kind="stable")]
    source = table_source(table.changed(in_order.drop(columns=["team", "round"], errors="ignore")))
    return replace(source, frame=source.frame.assign(team=team, round=rounds.astype(str)))


def _with_listed_options(frame: pd.DataFrame) -> pd.DataFrame:
    """Debaters are sent one text, so a question's options are often only in that."""
    if "options" in frame or not {"question", "gold"} <= set(frame.columns):
        return frame
    asked = list(zip(frame["question"].tolist(), frame["gold"].tolist(), strict=True))
    cells = {}
    for question, gold in set(asked):
        listed = options_in_question(question)
        if gold.strip("()").upper() in listed and all(listed.values()):
            cells[question] = json.dumps(list(listed.values()))
    options = frame["question"].map(lambda text: cells.get(text, ""))
    return frame.assign(options=options.astype(frame["question"].dtype)) if cells else frame


def bare_rounds(cells: "pd.Series[str]") -> "pd.Series[str]":
    """``Round 2`` and ``r2`` as ``2``."""
    return cells.str.replace(r"(?i)^r(?:ound)?[ _#]*(\d)", r"\1", regex=True)


def _round_numbers(table: Table) -> "pd.Series[int]":
    """Each row's round, from 1, whether the table counts from 0 or from 1."""
    cells = table.frame["round"]
    digits = bare_rounds(cells).str.extract(r"^(\d{1,3})(?:[.,]0*)?$", expand=False)
    if digits.hasnans:
        row: Any = digits.isna().idxmax()
        raise table.error(row, f"round is {cells[row]!r:.60}. Write a whole number, such as 1.")
    numbers = digits.astype(int)
    return numbers + (numbers.min() == 0)


def _require_whole_debates(table: Table, debate: np.ndarray, rounds: "pd.Series[int]") -> None:
    """Refuse a debate unless each of its members has one reply in each of its rounds."""
    frame = table.frame
    rows = pd.DataFrame({"debate": debate, "model": frame["model"], "round": rounds})

    def who(row: Any) -> str:
        return f"{frame['model'][row]!r} in question {frame['question_id'][row]!r:.60}"

    row: Any
    if (again := rows.duplicated()).any():
        raise table.error(
            row := again.idxmax(),
            f"{who(row)} replies twice in round {frame['round'][row]}. If teams differ, "
            "say which column tells them apart with columns={'team': 'your heading'}. If several "
            "members share a model, name the members' column with columns={'model': ...}.",
        )
    lengths = rows.groupby("debate")["round"].transform("max")
    replies = rows.groupby(["debate", "model"])["round"].transform("size")
    if (lacking := replies < lengths).any():
        raise table.error(
            row := lacking.idxmax(),
            f"{who(row)} has {replies[row]} of the debate's {lengths[row]} rounds. Add the rest, "
            "with an empty reply where it gave none, or remove that debate.",
        )
