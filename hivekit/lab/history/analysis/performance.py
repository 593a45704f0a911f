"""How episodes ended, how soon, and at what cost."""

from typing import Any

import pandas as pd

from hivekit.lab.history.analysis import grouping
from hivekit.lab.history.analysis.grouping import RATE, By
from hivekit.lab.history.stored import UNFINISHED
from hivekit.lab.statistics import mean_interval


def outcomes(episodes: pd.DataFrame, by: By) -> pd.DataFrame:
    ended = episodes["outcome"].fillna("unknown")
    flagged = {name: ended == name for name in ended.value_counts().index}
    return grouping.rates(episodes[["episode"]], episodes, by, flagged, "outcome")


def parse_failures(
    episodes: pd.DataFrame, turns: pd.DataFrame, traces: pd.DataFrame, answers: pd.DataFrame, by: By
) -> pd.DataFrame:
    deliberations = episodes.loc[episodes["kind"] == "episode", "episode"]
    replies = turns[turns["episode"].isin(deliberations) & turns["sequence"].notna()]
    place = ["episode", "sequence"]
    has_marker = pd.MultiIndex.from_frame(replies[place]).isin(
        pd.MultiIndex.from_frame(traces[place])
    )
    others = answers[~answers["episode"].isin(deliberations)]
    parts = [replies.assign(failed=~has_marker), others.assign(failed=others["answer"].isna())]
    rows = pd.concat([part[["episode", "seat", "round", "failed"]] for part in parts])
    return grouping.summarise(
        rows, episodes, by, lambda group: grouping.rate(group, "failed"), RATE
    )


def turns_to_quorum(episodes: pd.DataFrame, standings: pd.DataFrame, by: By) -> pd.DataFrame:
    carrying = standings.groupby(["episode", "turn"], as_index=False)[["carries"]].sum()
    first = carrying[carrying["carries"] == 1].groupby("episode")["turn"].min()
    ended = episodes[(episodes["kind"] == "episode") & ~episodes["outcome"].isin(UNFINISHED)]
    turn = ended["episode"].map(first).astype(float)
    rows = ended[["episode"]].assign(quorum_at=turn, reached=turn.notna())

    def measure(group: pd.DataFrame) -> tuple[Any, ...]:
        turns = mean_interval(group["quorum_at"], grouping.clusters(group))
        return *grouping.rate(group, "reached"), turns.value, turns.low, turns.high

    columns = ("reached", *RATE[1:], "turns", "turns_low", "turns_high")
    return grouping.summarise(rows, episodes, by, measure, columns)


def costs(episodes: pd.DataFrame, calls: pd.DataFrame, by: By) -> pd.DataFrame:
    def measure(group: pd.DataFrame) -> tuple[Any, ...]:
        failed = group["status"] == "error"
        paid = group[~group["cached"] & ~failed]
        # A sum over some of the calls would pass for the whole.
        sums = (paid[name].sum(skipna=False) for name in ("input_tokens", "output_tokens", "cost"))
        seconds = group["seconds"].sum(min_count=1)
        return len(group), group["cached"].sum(), failed.sum(), *sums, seconds

    columns = ("calls", "cached", "errors", "input_tokens", "output_tokens", "cost", "seconds")
    table = grouping.summarise(calls, episodes, by, measure, columns)
    return table.astype({"input_tokens": "Int64", "output_tokens": "Int64", "cost": "float64"})
