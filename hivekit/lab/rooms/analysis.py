"""What a set of rooms says of its members: whether they err together, and know when they do."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hivekit.core.errors import InputError
from hivekit.lab.rooms.chunk import Chunk, Floats, Ints
from hivekit.lab.statistics import proportion


def mean_known(values: Floats, axis: int) -> Floats:
    """The mean of what is not NaN, or NaN."""
    if values.shape[axis] == 1:
        return values.squeeze(axis)
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(values.sum(axis=axis, where=known) / known.sum(axis=axis))


def error_correlation(chunks: Sequence[Chunk], clusters: Ints | None) -> pd.DataFrame:
    members, comparable = chunks[0].members, "answers" in chunks[0].offers
    answers = np.concatenate([chunk.favourites for chunk in chunks]).T
    scores = np.concatenate([chunk.shown_key.answer_scores[:, :, 0] for chunk in chunks])
    correlation = pd.DataFrame(scores).corr().to_numpy()
    answered_wrong = (scores.T < 0.5) & (answers >= 0)
    table = []
    for one, other in combinations(range(len(members)), 2):
        both = answered_wrong[one] & answered_wrong[other]
        agree = np.where(comparable, answers[one, both] == answers[other, both], np.nan)
        same = proportion(agree, None if clusters is None else clusters[both])
        figures = (correlation[one, other], int(both.sum()), same.value, same.low, same.high)
        table.append((members[one], members[other], *figures))
    columns = ["member", "other", "correlation", "both_wrong", "same_answer", "low", "high"]
    return pd.DataFrame(table, columns=columns).set_index(["member", "other"])


def calibration(
    chunks: Sequence[Chunk], questions: NDArray[Any], bins: int, by_member: bool
) -> pd.DataFrame:
    if not isinstance(bins, int) or not 1 <= bins <= 100:
        raise InputError(f"bins is {bins!r}. Give a whole number from 1 to 100.")
    confidences = np.concatenate([_confidences(chunk) for chunk in chunks])
    scores = np.concatenate([chunk.shown_key.answer_scores for chunk in chunks])
    stated = ~np.isnan(confidences) & ~np.isnan(scores)
    room, member, _ = np.nonzero(stated)
    rows = pd.DataFrame(
        {
            "question": questions[room],
            "member": np.array(chunks[0].members, dtype=object)[member],
            "confidence": confidences[stated],
            "score": scores[stated],
        }
    )
    # Rounding keeps a stated 0.7 out of the bin below it.
    rows["bin"] = np.floor((rows["confidence"] * bins).round(9)).clip(upper=bins - 1) / bins
    keys = ["member", "bin"] if by_member else ["bin"]
    table: list[tuple[Any, ...]] = []
    for key, group in rows.groupby(keys):
        right = proportion(group["score"], group["question"])
        table.append(
            (*key, right.n, group["confidence"].mean(), right.value, right.low, right.high)
        )
    columns = [*keys, "answers", "confidence", "accuracy", "low", "high"]
    return pd.DataFrame(table, columns=columns).set_index(keys)


def _confidences(chunk: Chunk) -> Floats:
    """Of every sample, where ``chunk.confidences`` has only the first."""
    record = chunk.record
    own = (
        np.full(record.answers.shape, np.nan) if record.confidences is None else record.confidences
    )
    if record.probabilities is not None:
        listed = np.take_along_axis(record.probabilities, record.answers[..., None], axis=3)[..., 0]
        own = np.where(np.isnan(listed), own, listed)
    return np.where(record.answers >= 0, own, np.nan)
