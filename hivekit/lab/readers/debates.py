"""From a table of debates to rooms."""

import json
import re
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd

from hivekit.core.answers import Extract
from hivekit.core.debate.topologies import Topology
from hivekit.core.values import Policy
from hivekit.lab.questions.keys import Judge
from hivekit.lab.readers import table_shapes
from hivekit.lab.readers.answer_tables import KNOWN_COLUMNS, table_source
from hivekit.lab.readers.assembly import assemble
from hivekit.lab.readers.files import PathLike
from hivekit.lab.readers.grading import Grading
from hivekit.lab.readers.options import options_in_question
from hivekit.lab.readers.prices import Prices, read_prices
from hivekit.lab.readers.tables import Table, read_table
from hivekit.lab.rooms.debates import DebateRooms

_COLUMNS = {
    **{name: others for name, others in KNOWN_COLUMNS.items() if name != "sample"},
    "model": (*KNOWN_COLUMNS["model"], "speaker", "seat", "agent_id", "debater"),
    "reply": (*KNOWN_COLUMNS["reply"], "text", "content", "message"),
    "round": ("round_number", "round_id", "round_index", "debate_round"),
    "team": ("group", "panel", "team_name", "team_id"),
}
_ON_ABSENCES = re.compile(r"is absent there\.$|^So are ")


class _HeldUnder(Policy):
    topology: Topology = "full"
    show: Literal["replies", "answers"] = "replies"


def read_debates(
    source: PathLike | pd.DataFrame,
    *,
    topology: Topology = "full",
    show: Literal["replies", "answers"] = "replies",
    columns: Mapping[str, str | None] | None = None,
    extract: Extract = None,
    score: Judge | None = None,
    prices: Prices | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    seed: int = 0,
) -> DebateRooms:
    """Read real debates as rooms, on which any stopping rule is then tried with no calls.

    The table has a row for each reply: question_id, gold, model, round, and reply or answer. A
    debate is one question_id, with its team and repeat if there are such columns. Its first round
    must have been blind. ``topology`` and ``show`` say how it was held, as in ``Debate``, and the
    other arguments are those of :func:`read_answers`.

    >>> debates = hk.read_debates("teams.csv")
    """
    held_under = _HeldUnder(topology=topology, show=show).model_dump(exclude_defaults=True)
    table = read_table(source, _COLUMNS, columns=columns, encoding=encoding, sheet=sheet)
    table = table_shapes.tidied(table.with_one_spelling("team", "model"))
    table.require_filled("question_id", "model", "round")
    frame = _with_listed_options(table.frame)
    team = frame["team"] if "team" in frame else pd.Series("", frame.index, frame["model"].dtype)
    sitting = (team + " " + frame["repeat"]).str.strip() if "repeat" in frame else team
    rounds = _round_numbers(table)
    _require_whole_debates(table, pd.factorize(frame["question_id"] + "\n" + sitting)[0], rounds)
    as_samples = frame.drop(columns=["team", "round"], errors="ignore").assign(
        sample=rounds.astype(str), **({"repeat": sitting} if (sitting != "").any() else {})
    )
    in_order = table.changed(as_samples.iloc[np.argsort(rounds.to_numpy(), kind="stable")])
    rooms = assemble(
        [table_source(in_order)],
        Grading(extract=extract, score=score),
        origin=table.name.rpartition("/")[2].replace("the DataFrame", "a DataFrame"),
        prices=read_prices(prices),
        seed=seed,
    )
    # To a reader of answers, rounds are samples, and a small team is one with absences.
    rooms.notes = tuple(note for note in rooms.notes[1:] if not _ON_ABSENCES.search(note))
    team_of = dict(zip(sitting, team, strict=True))
    ids = zip(rooms.ids, rooms.questions, strict=True)
    sittings = (str(id).removeprefix(str(question))[1:] for id, question in ids)
    teams = [str(team_of.get(name, team_of.get("1", ""))) for name in sittings]
    return DebateRooms.of(rooms, teams, held_under)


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


def _round_numbers(table: Table) -> "pd.Series[int]":
    """Each row's round, from 1, whether the table counts from 0 or from 1."""
    cells = table.frame["round"]
    digits = cells.str.extract(r"(?i)^(?:r(?:ound)?[ _#]*)?(\d{1,3})(?:[.,]0*)?$", expand=False)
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
            "say which column tells them apart with columns={'team': 'your heading'}.",
        )
    lengths = rows.groupby("debate")["round"].transform("max")
    replies = rows.groupby(["debate", "model"])["round"].transform("size")
    if (lacking := replies < lengths).any():
        raise table.error(
            row := lacking.idxmax(),
            f"{who(row)} has {replies[row]} of the debate's {lengths[row]} rounds. Add the rest, "
            "with an empty reply where it gave none, or remove that debate.",
        )
