"""Scores of completion policies, with intervals that take the task as the unit."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from hivekit.core.completion import CompletionPolicy
from hivekit.core.errors import InputError, suggest
from hivekit.host.completion import Completion
from hivekit.host.completion.position import FINAL
from hivekit.lab.statistics import Estimate, holm, mean_interval, paired_difference, proportion

_COLUMNS = (
    "policy task repeat score outcome turns waves calls tokens cost answer reason findings id"
)
_SPOILERS = {"failed_turns": "a seat raised or timed out", "work_not_taken": "work was dropped"}
_COSTS = ["turns", "waves", "calls", "tokens", "cost"]


class CompletionResults:
    """One score for each policy, task and repeat.

    Scores of only 0 and 1 get the intervals of a share. Others get Student's, over each task's
    mean. An interval that cannot be estimated, from one task or from equal values, is NaN.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        policies: Mapping[str, CompletionPolicy],
        episodes: Mapping[str, Completion],
        *,
        agents: str,
    ) -> None:
        self.policies = dict(policies)
        self.agents = agents
        """A sentence on what filled the seats."""
        self._frame = frame.reindex(columns=_COLUMNS.split())
        self._episodes = episodes
        self._ended = self._frame[self._frame["outcome"].isin(FINAL)]
        by_policy = self._frame.pivot(index=["task", "repeat"], columns="policy", values="score")
        self._scores = by_policy.reindex(columns=list(policies)).astype(float)
        self._is_share = bool(self._frame["score"].dropna().isin([0, 1]).all())

    @property
    def complete(self) -> bool:
        """Whether every episode ended."""
        return len(self._ended) == len(self._frame)

    @property
    def notes(self) -> list[str]:
        """What to know before reading the figures."""
        notes = []
        if not self.complete:
            unended = self._frame.drop(self._ended.index)
            counts = ", ".join(f"{n} {name}" for name, n in unended.value_counts("outcome").items())
            notes.append(
                f"Episodes that have not ended have no score: {counts}. {unended['reason'].iloc[0]}"
            )
        for code, what in _SPOILERS.items():
            if spoilt := sum(code in found for found in self._ended["findings"]):
                notes.append(
                    f"In {spoilt} of {len(self._ended)} scored episodes {what}. "
                    "See the findings column of to_frame(), and that episode's lint()."
                )
        courses = self._frame.groupby("policy", sort=False)[["outcome", "turns", "waves", "answer"]]
        first_with: dict[str, object] = {}
        for name, course in courses:
            if (twin := first_with.setdefault(course.to_csv(index=False), name)) != name:
                notes.append(f"{name} and {twin} gave the same outcomes, turns and answers.")
        return notes

    def score(self, policy: str, *, confidence: float = 0.95) -> Estimate:
        """A policy's mean score."""
        scores = self._scores[self._known(policy)]
        if self._is_share:
            return proportion(scores, _tasks_of(scores), confidence=confidence)
        return _mean_over_tasks(scores, confidence)

    def difference(self, policy: str, baseline: str, *, confidence: float = 0.95) -> Estimate:
        """How much higher one policy scores than another, on the episodes that both ended."""
        first, second = self._scores[self._known(policy)], self._scores[self._known(baseline)]
        if self._is_share:
            return paired_difference(first, second, _tasks_of(first), confidence=confidence)
        return _mean_over_tasks(first - second, confidence, test=True)

    def summary(self) -> pd.DataFrame:
        """By policy: score, low, high, the share ``completed``, and mean costs of an episode.

        ``unscored`` counts the episodes that have not ended, if there are any.
        """
        index = pd.Index(list(self.policies), name="policy")
        scores = (self.score(name) for name in self.policies)
        summary = pd.DataFrame(
            [(s.value, s.low, s.high) for s in scores], index, ["score", "low", "high"]
        )
        ended = self._ended.assign(completed=self._ended["outcome"] == "completed")
        means = ended.groupby("policy")[["completed", *_COSTS]].mean()
        unknown = [name for name in ("tokens", "cost") if means[name].isna().all()]
        summary = summary.join(means.drop(columns=unknown))
        return summary if self.complete else summary.assign(unscored=self._scores.isna().sum())

    def versus(self, baseline: str, *, confidence: float = 0.95) -> pd.DataFrame:
        """Each other policy against one: difference, low, high, and Holm's corrected p_value."""
        others = [name for name in self.policies if name != self._known(baseline)]
        found = [self.difference(name, baseline, confidence=confidence) for name in others]
        frame = pd.DataFrame(
            [(d.value, d.low, d.high) for d in found],
            pd.Index(others, name="policy"),
            ["difference", "low", "high"],
        )
        return frame.assign(p_value=holm([d.p_value for d in found]))

    def to_frame(self) -> pd.DataFrame:
        """One row an episode, with its score, outcome, costs, answer and id in the store."""
        return self._frame.copy()

    def episode(self, policy: str, task: str | int, repeat: int = 0) -> Completion:
        """One episode, to look at, or to answer its approvals."""
        rows = self._frame[self._frame["policy"] == self._known(policy)]
        for id in rows.loc[(rows["task"] == task) & (rows["repeat"] == repeat), "id"]:
            return self._episodes[id]
        hint = suggest(task, map(str, rows["task"].unique()))
        raise InputError(f"There is no episode of task {task!r}, repeat {repeat}. {hint}")

    def _known(self, policy: str) -> str:
        if policy not in self.policies:
            raise InputError(f"No policy is called {policy!r}. {suggest(policy, self.policies)}")
        return policy

    def __repr__(self) -> str:
        tasks = self._frame["task"].nunique()
        return f"<CompletionResults of {len(self.policies)} policies on {tasks} tasks>"


def _tasks_of(scores: "pd.Series[float]") -> "np.typing.NDArray[np.intp]":
    return pd.factorize(scores.index.get_level_values("task"))[0]


def _mean_over_tasks(
    values: "pd.Series[float]", confidence: float, *, test: bool = False
) -> Estimate:
    from scipy.special import stdtr

    by_task = values.groupby(_tasks_of(values)).mean().dropna().to_numpy()
    mean = mean_interval(by_task, confidence=confidence)
    if len(by_task) < 2 or np.allclose(by_task, by_task[0], rtol=1e-12, atol=0):
        return Estimate(mean.value, n=mean.n)
    error = by_task.std(ddof=1) / math.sqrt(len(by_task))
    p_value = 2 * stdtr(len(by_task) - 1, -abs(mean.value) / error) if test else math.nan
    return Estimate(mean.value, mean.low, mean.high, float(p_value), mean.n, mean.deviation)
