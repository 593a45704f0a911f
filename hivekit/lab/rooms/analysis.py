"""What a set of rooms says of its members: whether they err together, and know when they do."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from hivekit.core.errors import InputError
from hivekit.lab.rooms.base import Rooms
from hivekit.lab.rooms.recorded import RecordedRooms
from hivekit.lab.statistics import proportion


def error_correlation(rooms: Rooms) -> pd.DataFrame:
    answers = np.concatenate([chunk.favourites for chunk in rooms.chunks()]).T
    wrong = answers != np.concatenate([chunk.truth for chunk in rooms.chunks()])
    answered_wrong, clusters = wrong & (answers >= 0), rooms.clusters
    with np.errstate(divide="ignore", invalid="ignore"):
        correlation = np.atleast_2d(np.corrcoef(wrong))
    table = []
    for one, other in combinations(range(len(rooms.members)), 2):
        both = answered_wrong[one] & answered_wrong[other]
        agree = answers[one, both] == answers[other, both]
        same = proportion(agree, None if clusters is None else clusters[both])
        pair = rooms.members[one], rooms.members[other]
        table.append((*pair, correlation[one, other], same.n, same.value, same.low, same.high))
    columns = ["member", "other", "correlation", "both_wrong", "same_answer", "low", "high"]
    return pd.DataFrame(table, columns=columns).set_index(["member", "other"])


def calibration(rooms: Rooms, bins: int, by_member: bool) -> pd.DataFrame:
    if not isinstance(rooms, RecordedRooms) or not rooms.has_probabilities:
        raise InputError(
            "Calibration needs recorded rooms with a probability for each option, and these have "
            "none. Read a table with p_A, p_B, ... or confidence columns, or an lm-eval log."
        )
    if not isinstance(bins, int) or not 1 <= bins <= 100:
        raise InputError(f"bins is {bins!r}. Give a whole number from 1 to 100.")
    rows = rooms.to_frame()
    rows["question"] = np.repeat(pd.factorize(rooms.questions)[0], len(rooms.members))
    rows["confidence"] = np.nan
    for answer, given in rows.groupby("answer").groups.items():
        rows.loc[given, "confidence"] = rows.loc[given, f"p_{answer}"]
    rows = rows[rows["confidence"].notna()].rename(columns={"model": "member"})
    # Rounding keeps a stated 0.7 out of the bin below it.
    place = np.floor((rows["confidence"] * bins).round(9)).clip(upper=bins - 1)
    rows = rows.assign(bin=place / bins, right=rows["answer"] == rows["gold"])
    keys = ["member", "bin"] if by_member else ["bin"]
    table: list[tuple[Any, ...]] = []
    for key, group in rows.groupby(keys):
        right = proportion(group["right"], group["question"])
        table.append(
            (*key, right.n, group["confidence"].mean(), right.value, right.low, right.high)
        )
    columns = [*keys, "answers", "confidence", "accuracy", "low", "high"]
    return pd.DataFrame(table, columns=columns).set_index(keys)
