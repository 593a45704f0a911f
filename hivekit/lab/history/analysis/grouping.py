"""Grouping rows by anything known of them, and giving each group's rate an interval."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hivekit.core.errors import InputError, suggest
from hivekit.lab.history.frames import cells, listed
from hivekit.lab.questions.identity import NO_TEXT, identities, text_keys
from hivekit.lab.statistics import mean_interval, proportion

By = str | Sequence[str] | None
RATE = ("count", "of", "rate", "low", "high")

QUESTION = "_question"
"""The column that tells which rows are not independent: those of one episode or question."""
_PLACES = ("turn", "sequence")
_JUDGED = ("decision", "correct", "score")


def names_in(by: By) -> list[str]:
    return [by] if isinstance(by, str) else list(by or ())


class Groups:
    """Looks up the columns, labels and settings of episodes, and the labels of their rows."""

    def __init__(
        self, episodes: pd.DataFrame, row_labels: pd.DataFrame, judged: Callable[[], pd.DataFrame]
    ) -> None:
        self.episodes = episodes
        self.row_labels = row_labels
        self._judged = judged
        """Gives the episodes with their verdicts, which may take reading every reply."""

    @cached_property
    def row_names(self) -> list[str]:
        """The labels that single messages or turns have."""
        return list(dict.fromkeys(name for labels in self.row_labels["labels"] for name in labels))

    @cached_property
    def questions(self) -> dict[str, int]:
        """A code for each episode's question."""
        codes, _ = identify(questions_of(self.episodes))
        return dict(zip(self.episodes["episode"].tolist(), codes, strict=True))

    def of_episodes(self, name: str, also: Iterable[str] = ()) -> "pd.Series[Any]":
        """Each episode's value, which is missing where its rows have several."""
        episodes = self._judged() if name in _JUDGED else self.episodes
        if name in episodes and name not in self.row_names:
            return episodes[name]
        values: list[Any] | None = None
        if name in episodes:
            values = listed(episodes[name])
        elif any(name in each for part in ("labels", "settings") for each in episodes[part]):
            entries = zip(episodes["labels"], episodes["settings"], strict=True)
            values = [labels.get(name, settings.get(name)) for labels, settings in entries]
        if values is None and name not in self.row_names:
            held = (
                key for part in ("labels", "settings") for each in episodes[part] for key in each
            )
            known = dict.fromkeys([*also, *episodes.columns, *held, *self.row_names])
            hint = suggest(name, (key for key in known if key != QUESTION))
            raise InputError(f"No column, label or setting is called {name!r}. {hint}")
        return pd.Series(values or [None] * len(episodes), episodes.index, object).convert_dtypes()

    def of_rows(self, rows: pd.DataFrame, name: str) -> "pd.Series[Any]":
        """Each row's own label of this name, or else its episode's value."""
        whole = self.of_episodes(name, rows.columns).set_axis(self.episodes["episode"])
        values = whole.reindex(rows["episode"]).set_axis(rows.index)
        if name not in self.row_names:
            return values
        found = listed(values)
        places = [place for place in _PLACES if place in rows and rows[place].notna().any()]
        for place in places:
            own = {
                (id, number): labels[name]
                for id, number, labels in cells(self.row_labels, "episode", place, "labels")
                if number is not None and name in labels
            }
            found = list(map(own.get, cells(rows, "episode", place), found))
        if not places:
            found = list(map(self._only_values(name, rows).get, rows["episode"], found))
        return pd.Series(found, rows.index, object).convert_dtypes()

    def _only_values(self, name: str, rows: pd.DataFrame) -> dict[str, Any]:
        held: dict[str, dict[str, Any]] = defaultdict(dict)
        for id, labels in cells(self.row_labels, "episode", "labels"):
            if name in labels:
                held[id][repr(labels[name])] = labels[name]
        for id in (id for id in rows["episode"].unique() if len(held.get(id, ())) > 1):
            raise InputError(
                f"{name!r} differs within the episode {id!r}, and this figure is of whole "
                f"episodes. Take one value at a time, with select({name}=...)."
            )
        return {id: next(iter(values.values())) for id, values in held.items()}

    def summarise(
        self,
        rows: pd.DataFrame,
        by: By,
        measure: Callable[[pd.DataFrame], Sequence[Any]],
        columns: Sequence[str],
    ) -> pd.DataFrame:
        """The ``columns`` that ``measure`` gives for each group of rows, indexed by group."""
        names = names_in(by)
        rows = rows.reset_index(drop=True)
        rows = rows.assign(**{name: self.of_rows(rows, name) for name in names if name not in rows})
        if QUESTION not in rows:
            rows[QUESTION] = [self.questions.get(id, -1) for id in rows["episode"].tolist()]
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

    def rate(self, rows: pd.DataFrame, by: By, column: str) -> pd.DataFrame:
        """:data:`RATE` for each group."""
        return self.summarise(rows, by, lambda group: rate(group, column), RATE)

    def rates(
        self, rows: pd.DataFrame, by: By, flagged: Mapping[str, Any], called: str
    ) -> pd.DataFrame:
        """A rate for each group and each of several flags, which the level ``called`` lists."""
        stacked = [rows.assign(**{called: name}, flag=flag) for name, flag in flagged.items()]
        long = pd.concat(stacked or [rows.assign(**{called: None}, flag=None)], ignore_index=True)
        # Grouping by a flag's place keeps the flags in the order given.
        long[called] = pd.Categorical(long[called], list(flagged)).codes
        table = self.rate(long, [*names_in(by), called], "flag")
        if rows.empty and not by:
            never = [(0, 0, np.nan, np.nan, np.nan)] * len(flagged)
            return pd.DataFrame(never, pd.Index(list(flagged), name=called), list(RATE))
        return table.rename(index=dict(enumerate(flagged)), level=called)


class QuestionParts(NamedTuple):
    """What an episode or a post is about."""

    id: str
    text: str | None
    options: Iterable[str] = ()


def questions_of(episodes: pd.DataFrame) -> list[QuestionParts]:
    """Each episode's question. Its id is the label ``question``, or else the episode's own."""
    return [
        QuestionParts(
            f"question {labels['question']}" if "question" in labels else f"episode {id}",
            task,
            [text for text in options.values() if text],
        )
        for id, task, labels, options in cells(episodes, "episode", "task", "labels", "options")
    ]


def identify(questions: Sequence[QuestionParts]) -> tuple[list[int], list[str]]:
    """A number for each distinct question, and a key that is the same in a rerun."""
    if not questions:
        return [], []
    ids, texts, options = zip(*questions, strict=True)
    by_text = text_keys(texts, options)
    keys = [id if key == NO_TEXT else f"{key:016x}" for id, key in zip(ids, by_text, strict=True)]
    return pd.factorize(identities(np.array(ids, object), by_text))[0].tolist(), keys


def rate(rows: pd.DataFrame, column: str) -> tuple[float, int, float, float, float]:
    """:data:`RATE` for a column of flags or scores. A missing one is no chance for it to happen."""
    happened = numbers(rows, column)
    estimate, count = proportion(happened, clusters(rows)), float(np.nansum(happened))
    whole = int(count) if count.is_integer() else count
    return whole, estimate.n, estimate.value, estimate.low, estimate.high


def mean(rows: pd.DataFrame, column: str) -> tuple[float, float, float]:
    """The mean of an amount with its interval, which is missing if any part is unknown."""
    amounts = numbers(rows, column)
    if np.isnan(amounts).any():
        return np.nan, np.nan, np.nan
    estimate = mean_interval(amounts, clusters(rows))
    return estimate.value, float(np.maximum(estimate.low, 0)), estimate.high


def with_intervals(*names: str) -> list[str]:
    return [name + end for name in names for end in ("", "_low", "_high")]


def numbers(rows: pd.DataFrame, column: str) -> Any:
    """A column as floats, with 1 and 0 for flags and NaN for what is missing."""
    return rows[column].astype("Float64").to_numpy(float, na_value=np.nan)


def clusters(rows: pd.DataFrame) -> Any:
    return rows[QUESTION].to_numpy()
