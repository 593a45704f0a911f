"""How episodes ended, and how soon."""

from typing import Any

import pandas as pd

from hivekit.lab.history.analysis import grouping
from hivekit.lab.history.analysis.grouping import RATE, By, Groups
from hivekit.lab.history.frames import UNFINISHED
from hivekit.lab.statistics import mean_interval


def outcomes(groups: Groups, by: By) -> pd.DataFrame:
    ended = groups.episodes["outcome"].fillna("unknown")
    flagged = {name: ended == name for name in ended.value_counts().index}
    return groups.rates(groups.episodes[["episode"]], by, flagged, "outcome")


def accuracy(scores: pd.DataFrame, groups: Groups, by: By) -> pd.DataFrame:
    def measure(group: pd.DataFrame) -> tuple[Any, ...]:
        unscored = group["has_truth"] & group["score"].isna()
        return *grouping.rate(group, "score"), int(unscored.sum())

    return groups.summarise(scores, by, measure, (*RATE, "unscored"))


def parse_failures(
    turns: pd.DataFrame, traces: pd.DataFrame, answers: pd.DataFrame, groups: Groups, by: By
) -> pd.DataFrame:
    deliberations = groups.episodes.loc[groups.episodes["kind"] == "episode", "episode"]
    replies = turns[turns["episode"].isin(deliberations) & turns["sequence"].notna()]
    place = ["episode", "sequence"]
    has_marker = pd.MultiIndex.from_frame(replies[place]).isin(
        pd.MultiIndex.from_frame(traces[place])
    )
    others = answers[~answers["episode"].isin(deliberations)]
    parts = [replies.assign(failed=~has_marker), others.assign(failed=others["answer"].isna())]
    rows = pd.concat([part[[*place, "seat", "round", "failed"]] for part in parts])
    return groups.rate(rows, by, "failed")


def turns_to_quorum(standings: pd.DataFrame, groups: Groups, by: By) -> pd.DataFrame:
    carrying = standings.groupby(["episode", "turn"], as_index=False)[["carries"]].sum()
    first = carrying[carrying["carries"] == 1].groupby("episode")["turn"].min()
    episodes = groups.episodes
    ended = episodes[(episodes["kind"] == "episode") & ~episodes["outcome"].isin(UNFINISHED)]
    turn = ended["episode"].map(first).astype(float)
    rows = ended[["episode"]].assign(quorum_at=turn, reached=turn.notna())

    def measure(group: pd.DataFrame) -> tuple[Any, ...]:
        turns = mean_interval(group["quorum_at"], grouping.clusters(group))
        return *grouping.rate(group, "reached"), turns.value, turns.low, turns.high

    columns = ("reached", *RATE[1:], *grouping.with_intervals("turns"))
    return groups.summarise(rows, by, measure, columns)
