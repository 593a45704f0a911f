"""A row for each thing that was decided: an episode, or a message posted to a desk."""

from typing import Any

import numpy as np
import pandas as pd

from hivekit.lab.history.analysis import spending
from hivekit.lab.history.analysis.grouping import (
    QUESTION,
    QuestionParts,
    identify,
    numbers,
    questions_of,
)
from hivekit.lab.history.frames import UNFINISHED, cells

AMOUNTS = ("turns", "calls", "tokens", "cost")
_METERED = ("episode", "completion", "workspace")
"""The kinds whose every call is recorded, so that none recorded means none made."""
_OF_ROUTES = ("sequence", "desk", "responder", "declined", "rung")


def scores(episodes: pd.DataFrame, routes: pd.DataFrame) -> pd.DataFrame:
    """Each with its score, its question, and a ``key`` for that which is the same in a rerun."""
    whole = episodes[~episodes["episode"].isin(routes["episode"])]
    questions = questions_of(whole)
    parts = [
        whole[["episode", "policy", "truth", "score"]].assign(
            is_finished=~whole["outcome"].isin(UNFINISHED), is_metered=whole["kind"].isin(_METERED)
        )
    ]
    if len(routes):
        posts = cells(routes, "episode", "sequence", "text")
        questions += (QuestionParts(f"post {id} {number}", text) for id, number, text in posts)
        parts.append(
            routes[["episode", "policy", "truth", *_OF_ROUTES]].assign(
                score=numbers(routes, "correct"),
                is_finished=routes["rung"].notna() & routes["outage"].isna(),
                is_metered=True,
            )
        )
    table = pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
    table["has_truth"] = table["truth"].notna() | table["score"].notna()
    table[QUESTION], table["key"] = identify(questions)
    return table


def with_amounts(
    table: pd.DataFrame, row_labels: pd.DataFrame, turns: pd.DataFrame, calls: pd.DataFrame
) -> pd.DataFrame:
    """The scores, with the :data:`AMOUNTS` that each needed."""
    posted = table if "sequence" in table else table.assign(sequence=None)
    places = {key: place for place, key in enumerate(cells(posted, "episode", "sequence"))}
    posts = {
        (id, turn): post
        for id, turn, post in cells(row_labels, "episode", "turn", "post")
        if turn is not None
    }

    def total(rows: pd.DataFrame, *columns: str) -> list[Any]:
        keys = ((id, posts.get((id, turn))) for id, turn in cells(rows, "episode", "turn"))
        # Rows that belong to nothing in the table fall into one more bin.
        bins = np.array([places.get(key, len(table)) for key in keys], dtype=int)
        weights = [None, *(numbers(rows, name) for name in columns)]
        return [np.bincount(bins, each, len(table) + 1)[:-1].astype(float) for each in weights]

    made = spending.needed(calls[calls["role"] != "scorer"])
    count, tokens, cost = total(made, "tokens", "cost")
    is_known = table["is_metered"].to_numpy(bool) | (count > 0)
    spent = {"calls": count, "tokens": tokens, "cost": cost}
    known = {name: np.where(is_known, amounts, np.nan) for name, amounts in spent.items()}
    return table.assign(turns=total(turns)[0], **known)
