"""Scores of completion policies, with intervals that take the task as the unit."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import pandas as pd

from hivekit.core.completion import CompletionPolicy
from hivekit.core.errors import InputError, suggest
from hivekit.host.completion import Completion
from hivekit.host.completion.position import FINAL
from hivekit.lab.statistics import SCORES, Estimate
from hivekit.lab.verdicts import ScoreTable, advice

_COLUMNS = (
    "policy task repeat score outcome turns waves calls tokens cost answer reason findings id"
)
_FAILURES = {"failed_turns": "a seat raised or timed out", "hook_failed": "a hook failed"}
_SPOILERS = {**_FAILURES, "work_not_taken": "work was dropped"}
_COSTS = ["turns", "waves", "calls", "tokens", "cost"]


class CompletionResults:
    """One score for each policy, task and repeat.

    Episodes are paired by task and repeat, and a task's repeats are clustered. Scores that are not
    all from 0 to 1 get Student's intervals, which are NaN for one task or for equal values.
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
        if frame["calls"].any():  # Beside episodes that call a model, one that calls none is free.
            frame.loc[frame["calls"] == 0, ["tokens", "cost"]] = 0.0
        self._frame = frame.reindex(columns=_COLUMNS.split())
        self._episodes = episodes
        self._ended = self._frame[self._frame["outcome"].isin(FINAL)]
        self._table = _score_table(frame)
        # A score that rests on a failure is shown, but no conclusion may depend on it.
        failed = frame["findings"].map(lambda found: any(code in found for code in _FAILURES))
        self._sound = _score_table(frame, failed) if failed.any() else self._table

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
        return self._estimate(lambda table: table.score(self._known(policy), confidence=confidence))

    def difference(self, policy: str, baseline: str, *, confidence: float = 0.95) -> Estimate:
        """How much higher one policy scores than another, on the episodes that both ended."""
        first, second = self._known(policy), self._known(baseline)
        return self._estimate(lambda table: table.difference(first, second, confidence=confidence))

    def advice(self) -> list[str]:
        """Which policy to pick, unless failed or unended episodes could overturn that."""
        return advice(self._sound)

    def score_table(self, metric: str = "score") -> ScoreTable:
        """The scores by policy and episode, as ``hk.expect`` takes them."""
        if metric not in ("score", "accuracy"):
            raise InputError(f"These results have no metric {metric!r}, only 'score'.")
        return self._sound

    def summary(self) -> pd.DataFrame:
        """By policy: score, low, high, the share ``completed``, and mean costs of an episode.

        ``unscored`` counts the episodes that have not ended, if there are any.
        """
        summary = self._table.summary()[["score", "low", "high"]].rename_axis("policy")
        ended = self._ended.assign(completed=self._ended["outcome"] == "completed")
        # A mean over the episodes whose cost is known would pass for the whole.
        figures = ended.groupby("policy")[["completed", *_COSTS]]
        means = figures.mean().where(figures.count().eq(figures.size(), axis=0))
        unknown = [name for name in ("tokens", "cost") if means[name].isna().all()]
        summary = summary.join(means.drop(columns=unknown))
        unscored = [self._table.missing(name) for name in summary.index]
        return summary if self.complete else summary.assign(unscored=unscored)

    def versus(
        self, baseline: str, *, confidence: float = 0.95, corrected: bool = True
    ) -> pd.DataFrame:
        """Each other policy against one: difference, low, high and p_value, as in ``Results``.

        If episodes failed or have not ended, ``verdict`` says what can still be concluded.
        """
        gains = self._table.versus(
            self._known(baseline), confidence=confidence, corrected=corrected
        )
        gains = gains.drop(columns=["rooms", "verdict"]).rename_axis("policy")
        if not self._sound.caveats:
            return gains
        sound = self._sound.versus(baseline, confidence=confidence, corrected=corrected)
        return gains.assign(verdict=sound["verdict"].to_numpy())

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

    def _estimate(self, of: Callable[[ScoreTable], Estimate]) -> Estimate:
        sound = of(self._sound)
        return replace(of(self._table), outer=sound.outer, caveat=sound.caveat)

    def _known(self, policy: str) -> str:
        if policy not in self.policies:
            raise InputError(f"No policy is called {policy!r}. {suggest(policy, self.policies)}")
        return policy

    def __repr__(self) -> str:
        tasks = self._frame["task"].nunique()
        return f"<CompletionResults of {len(self.policies)} policies on {tasks} tasks>"


def _score_table(frame: pd.DataFrame, failed: "pd.Series[bool] | None" = None) -> ScoreTable:
    rows = frame.assign(
        arm=frame["policy"],
        room=[f"{task}/{n}" for task, n in zip(frame["task"], frame["repeat"], strict=True)],
        question=frame.get("question", frame["task"]),
    )
    within = SCORES if frame["score"].dropna().between(*SCORES).all() else None
    why = "They have not ended."
    if failed is not None:
        rows["score"] = rows["score"].mask(failed)
        why = "A seat or hook failed in them, or they have not ended: see to_frame()."
    return ScoreTable.from_frame(rows, unit="episodes", within=within, why_missing=why)
