"""Telling which rows of a table of messages are one episode."""

from typing import Any

import pandas as pd

from hivekit.core.errors import InputError
from hivekit.lab.history.formats.conversation import CONVERSATION_KEYS
from hivekit.lab.readers.headers import plain_name
from hivekit.lab.readers.tables import Table

_SET_UPS = {
    *("team", "teamid", "teamname", "policy", "arm", "condition", "config", "configuration"),
    *("setup", "experiment", "method", "variant", "topology", "dataset", "benchmark"),
    *("repeat", "trial", "epoch", "seed", "sample"),
}
"""Columns that say who debated a question, how, or for which time."""


def episode_ids(table: Table, others: list[str]) -> "pd.Series[str]":
    """The episode of each row, or "" throughout if the table is one conversation.

    Without an ``episode`` column, each question is one, for each team, set-up or repeat that met
    it. ``others`` are the columns with no meaning of their own, which may hide such a one.
    """
    frame = table.frame
    ids = _questions(frame) if "episode" not in frame else frame["episode"]
    for name in [name for name in frame.columns if plain_name(name) in _SET_UPS]:
        values = _filled(frame[name], ids)
        if not _varies(values, ids) or _is_per_seat(frame, name, ids):
            continue
        if "episode" in frame and not _repeats(frame, ids):
            if name == "team":
                raise _sides_or_teams(table)
            continue
        ids = values.str.cat(ids, sep="/").str.strip("/")
    if "sequence" not in frame and _repeats(frame, ids):
        _refuse_hidden_teams(table, ids, others)
    return ids


def _questions(frame: pd.DataFrame) -> "pd.Series[str]":
    everything = pd.Series("", frame.index)
    if "question_id" in frame:
        return _filled(frame["question_id"], everything)
    if "task" not in frame:
        headings = {plain_name(heading): heading for heading in frame.columns}
        keys = (frame[headings[n]] for n in map(plain_name, CONVERSATION_KEYS) if n in headings)
        return _filled(next((key for key in keys if key.nunique() > 1), everything), everything)
    tasks, distinct = pd.factorize(_filled(frame["task"], everything))
    return pd.Series(tasks + 1, frame.index).astype(str) if len(distinct) > 1 else everything


def _filled(column: "pd.Series[str]", within: "pd.Series[str]") -> "pd.Series[str]":
    """People write a value once, and leave the cells below it empty."""
    return column.mask(column == "").groupby(within).ffill().groupby(within).bfill().fillna("")


def _varies(values: "pd.Series[str]", within: Any) -> bool:
    return bool((values.groupby(within).nunique() > 1).any())


def _is_per_seat(frame: pd.DataFrame, name: str, ids: "pd.Series[str]") -> bool:
    """Whether each value has a single speaker who speaks on, as with a seed for each agent."""
    is_each_alone = not _varies(frame["speaker"], [ids, frame[name]])
    return name != "team" and is_each_alone and not _repeats(frame, ids)


def _repeats(frame: pd.DataFrame, *keys: "pd.Series[str]") -> bool:
    """Whether a place in an episode is taken twice: a sequence, or a speaker's turn in a round."""
    if "sequence" in frame:
        return bool(pd.concat([*keys, frame["sequence"]], axis=1).duplicated().any())
    if "round" not in frame:
        return False
    places = pd.concat([*keys, frame["speaker"], frame["round"]], axis=1)
    return bool(places[frame["round"] != ""].duplicated().any())


def _refuse_hidden_teams(table: Table, ids: "pd.Series[str]", others: list[str]) -> None:
    frame = table.frame
    problem = f"{table.name} has a speaker twice in one round"
    for name in others:
        groups = frame.groupby([ids, frame[name]])["speaker"].nunique()
        if (groups > 1).all() and not _repeats(frame, ids, frame[name]):
            raise InputError(
                f"{problem}, with different values of {name!r}. If those are separate debates, "
                f"pass columns={{'team': {name!r}}}. If they are one, number its messages in a "
                "sequence column."
            )
    if "episode" not in frame:
        raise InputError(
            f"{problem} on one question. If several teams met it, add a team column, or name "
            "yours with columns={'team': ...}. If it is one debate, add an episode column."
        )


def _sides_or_teams(table: Table) -> InputError:
    return InputError(
        f"{table.name} has several values of team in one episode. If each team debated apart, "
        "pass columns={'question_id': <the episode column>, 'episode': None}. If they are sides "
        "in one debate, pass columns={'team': None}."
    )
