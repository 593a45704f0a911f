"""What was needed in calls, tokens and money, and how much of that was paid for."""

from typing import Any

import pandas as pd

from hivekit.lab.history.analysis.grouping import By, Groups, numbers


def needed(calls: pd.DataFrame) -> pd.DataFrame:
    """The calls that a run with no cache would pay for, each with its ``tokens``."""
    made = calls[(calls["status"] != "error") & ~calls["reread"]]
    return made.assign(tokens=numbers(made, "input_tokens") + numbers(made, "output_tokens"))


def costs(calls: pd.DataFrame, groups: Groups, by: By) -> pd.DataFrame:
    def measure(group: pd.DataFrame) -> tuple[Any, ...]:
        made = needed(group)
        paid = made[~made["cached"]]
        # A sum over some of the calls would pass for the whole.
        needs = (made[name].sum(skipna=False) for name in ("input_tokens", "output_tokens", "cost"))
        bill = (paid[name].sum(skipna=False) for name in ("tokens", "cost"))
        counts = len(group), group["cached"].sum(), (group["status"] == "error").sum()
        return *counts, *needs, group["seconds"].sum(min_count=1), *bill

    columns = ("calls", "cached", "errors", "input_tokens", "output_tokens", "cost", "seconds")
    table = groups.summarise(calls, by, measure, (*columns, "paid_tokens", "paid_cost"))
    tokens = dict.fromkeys(("input_tokens", "output_tokens", "paid_tokens"), "Int64")
    return table.astype(tokens | {"cost": "float64", "paid_cost": "float64"})
