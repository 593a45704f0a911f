"""The frames of several sources as one, and what is worked out from them, each made once."""

import warnings
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Self

import pandas as pd

from hivekit.core.answers import Extract
from hivekit.host.store import Store
from hivekit.lab.history.analysis import talk
from hivekit.lab.history.analysis.courses import EpisodeCourse, courses
from hivekit.lab.history.analysis.grading import WITHOUT_ANSWERS, Grades, grade
from hivekit.lab.history.analysis.grouping import Groups
from hivekit.lab.history.analysis.scores import scores
from hivekit.lab.history.frames import UNFINISHED, FrameSource
from hivekit.lab.history.stored import StoredFrames

Change = Callable[[str, pd.DataFrame], pd.DataFrame]
"""From a frame's name and the frame to what a selection, or new labels, make of it."""


class HistoryWarning(UserWarning):
    """A run was left out or could not be scored, or many replies gave no answer."""


class JoinedFrames:
    """What a history reads from. Its frames are shared, so no caller changes one."""

    def __init__(self, sources: Mapping[str, FrameSource], extract: Extract) -> None:
        self.sources = dict(sources)
        """By the prefix of their episodes' ids."""
        self.extract = extract
        self.root = self
        """The whole that was read. Answers are judged there, so that a selection agrees with it."""
        self._load: Callable[[str], pd.DataFrame] = self._join
        self._frames: dict[str, pd.DataFrame] = {}
        self._has_warned = False

    def changed(self, change: Change) -> Self:
        other = type(self)(self.sources, self.extract)
        other.root, other._load = self.root, lambda name: change(name, self[name])
        return other

    def __getitem__(self, name: str) -> pd.DataFrame:
        """One of the recorded frames, or "traces", "answers" or "finals"."""
        if name not in self._frames:
            is_traces = name == "traces"
            self._frames[name] = talk.traces(self["messages"]) if is_traces else self._load(name)
        return self._frames[name]

    @cached_property
    def has_unscored(self) -> bool:
        """Whether some finished episode has a truth, and no verdict of its own."""
        episodes = self["episodes"]
        unscored = episodes[episodes["truth"].notna() & episodes["score"].isna()]
        has_answers = ~unscored["kind"].isin(() if self.extract else WITHOUT_ANSWERS)
        return bool((has_answers & ~unscored["outcome"].isin(UNFINISHED)).any())

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """The episodes, with those that a log did not score scored by their final answers."""
        episodes = self["episodes"]
        score = episodes["score"]
        if self.has_unscored:
            finals = self["finals"].set_index("episode")["score"]
            score = score.fillna(episodes["episode"].map(finals).astype(float))
        # What a completion reported before it stopped short is no decision.
        stopped = (episodes["kind"] == "completion") & (episodes["outcome"] != "completed")
        return episodes.assign(
            decision=episodes["decision"].mask(stopped.fillna(False)),
            correct=(score == 1).astype("boolean").mask(score.isna()),
            score=score,
        )

    @cached_property
    def groups(self) -> Groups:
        return Groups(self["episodes"], self["row_labels"], lambda: self.episodes)

    @cached_property
    def courses(self) -> list[EpisodeCourse]:
        return courses(self["episodes"], self["answers"])

    @cached_property
    def scores(self) -> pd.DataFrame:
        return scores(self.episodes, self["routes"])

    @cached_property
    def grades(self) -> Grades:
        episodes = self["episodes"]
        # Finding markers in every message is wasted where no episode is a deliberation.
        has_markers = (episodes["kind"] == "episode").any()
        traces = self["traces"] if has_markers else talk.traces(self["messages"][:0])
        return grade(episodes, self["turns"], traces, self.extract)

    @cached_property
    def reply_cache(self) -> Store:
        """Where a labelling model's replies are kept, unless the user names a store."""
        return Store()

    @property
    def grading_notes(self) -> tuple[str, ...]:
        """What went amiss in finding and judging answers, if that has been done."""
        return self.root.grades.notes if "grades" in vars(self.root) else ()

    def warn_of_grading(self) -> None:
        """Give those notes as warnings, once."""
        if self.grading_notes and not self.root._has_warned:
            self.root._has_warned = True
            for note in self.grading_notes:
                warnings.warn(note, HistoryWarning, stacklevel=4)

    def locate(self, episode: str) -> tuple[StoredFrames, str] | None:
        """The store that holds a run, with its id there."""
        for prefix, source in self.sources.items():
            id = episode.removeprefix(prefix)
            if isinstance(source, StoredFrames) and prefix + id == episode and id in source.kinds:
                return source, id
        return None

    def _join(self, name: str) -> pd.DataFrame:
        if name in ("answers", "finals"):
            return self.grades.answers if name == "answers" else self.grades.finals
        parts = []
        for prefix, source in self.sources.items():
            part = source.frame(name)
            ids = [column for column in ("episode", "log") if prefix and column in part]
            parts.append(part.assign(**{column: prefix + part[column] for column in ids}))
        return pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
