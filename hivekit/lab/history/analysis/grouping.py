"""Grouping rows by anything known of their episodes, and giving each group's rate an interval."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from hivekit.core.errors import InputError, suggest
from hivekit.lab.statistics import proportion

By = str | Sequence[str] | None
RATE = ("count", "of", "rate", "low", "high")

_CLUSTER = "_cluster"


def names_in(by: By) -> list[str]:
    return [by] if isinstance(by, str) else list(by or ())


def about(episodes: pd.DataFrame, name: str, also: Iterable[str] = ()) -> "pd.Series[Any]":
    """A column of the episodes, or else one of their labels or policy settings."""
    if name in episodes:
        return episodes[name]
    known = dict.fromkeys([*also, *episodes.columns])
    for column in ("labels", "settings"):
        if any(name in entries for entries in episodes[column]):
            values = [entries.get(name) for entries in episodes[column]]
            return pd.Series(values, episodes.index, object).convert_dtypes()
        known.update((key, None) for entries in episodes[column] for key in entries)
    raise InputError(f"No column, label or setting is called {name!r}. {suggest(name, known)}")


def summarise(
    rows: pd.DataFrame,
    episodes: pd.DataFrame,
    by: By,
    measure: Callable[[pd.DataFrame], Sequence[Any]],
    columns: Sequence[str],
) -> pd.DataFrame:
    """The ``columns`` that ``measure`` gives for each group of rows, indexed by group."""
    names = names_in(by)
    added: dict[str, Any] = {
        name: about(episodes, name, rows.columns) for name in names if name not in rows
    }
    added[_CLUSTER] = _questions(episodes)
    known = pd.DataFrame(added, episodes.index).set_axis(episodes["episode"])
    rows = rows.join(known, on="episode")
    if not names:
        return pd.DataFrame([measure(rows)], pd.Index(["all"]), list(columns))
    try:
        # list(groupby) asks for a length, which pandas 2.2 cannot give when a key is missing.
        groups = list(iter(rows.groupby(names, dropna=False)))
    except TypeError:
        raise InputError(
            f"by is {by!r}, which holds lists or dicts. Name a single value."
        ) from None
    keys = pd.DataFrame([key for key, _ in groups], columns=names)
    index = pd.MultiIndex.from_frame(keys) if len(names) > 1 else pd.Index(keys[names[0]])
    return pd.DataFrame([measure(group) for _, group in groups], index, list(columns))


def rate(rows: pd.DataFrame, column: str) -> tuple[int, int, float, float, float]:
    """:data:`RATE` for a column of flags. A missing one is no chance for the thing to happen."""
    happened = flags(rows, column)
    estimate = proportion(happened, clusters(rows))
    return int(np.nansum(happened)), estimate.n, estimate.value, estimate.low, estimate.high


def rates(
    rows: pd.DataFrame, episodes: pd.DataFrame, by: By, flagged: Mapping[str, Any], called: str
) -> pd.DataFrame:
    """A rate for each group and each of several flags, which are listed in the level ``called``."""
    stacked = [rows.assign(**{called: name}, flag=flag) for name, flag in flagged.items()]
    long = pd.concat(stacked or [rows.assign(**{called: None}, flag=None)], ignore_index=True)
    # Grouping by a flag's place keeps the flags in the order given.
    long[called] = pd.Categorical(long[called], list(flagged)).codes
    table = summarise(long, episodes, [*names_in(by), called], lambda g: rate(g, "flag"), RATE)
    if rows.empty and not by:
        never = [(0, 0, np.nan, np.nan, np.nan)] * len(flagged)
        return pd.DataFrame(never, pd.Index(list(flagged), name=called), list(RATE))
    return table.rename(index=dict(enumerate(flagged)), level=called)


def flags(rows: pd.DataFrame, column: str) -> Any:
    """A column as 1, 0 and NaN."""
    return rows[column].astype("Float64").to_numpy(float, na_value=np.nan)


def clusters(rows: pd.DataFrame) -> Any:
    """Which of a group's rows are not independent: those of one episode, or of one question."""
    return rows[_CLUSTER].to_numpy()


def _questions(episodes: pd.DataFrame) -> Any:
    asked = zip(episodes["episode"], episodes["labels"], strict=True)
    keys = [repr(labels.get("question", ("episode", id))) for id, labels in asked]
    return pd.factorize(np.array(keys, dtype=object))[0]
