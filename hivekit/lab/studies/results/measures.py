"""Finished cells as score tables: of accuracy, and of any other figure that needs an interval."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real

import numpy as np

from hivekit.core.errors import InputError
from hivekit.lab.arms import Fittable
from hivekit.lab.rooms import Rooms
from hivekit.lab.rooms.chunk import Flags, Floats
from hivekit.lab.running.cells import Finished
from hivekit.lab.statistics import SCORES, Range
from hivekit.lab.studies.results.notes import seen_shares, why_missing
from hivekit.lab.verdicts import Entry, ScoreTable
from hivekit.lab.verdicts.table import SPENDS

ERROR_RATE = "error_rate"
Counted = Flags | slice


def graded_rooms(rooms: Rooms) -> Flags:
    """Which rooms can be scored at all. The others are missing for no arm: they do not count."""
    if "record" in rooms.offers:
        return np.concatenate([chunk.shown_key.graded for chunk in rooms.chunks()])
    return np.array([key.gold is not None for _, key in rooms.with_keys()])


def accuracy_table(rooms: Rooms, finished: Sequence[Finished], counted: Counted) -> ScoreTable:
    seen = seen_shares([done.cell for done in finished])
    entries = {
        done.cell.name: Entry(
            partial(_among, done.tally.scores, counted),
            {key: mean for key, mean in done.tally.means.items() if key in SPENDS},
            seen[done.cell.name],
            done.cell.arm.ceiling,
            bool(done.cell.settings),
            why_missing(done),
        )
        for done in finished
    }
    questions = None if rooms.clusters is None else rooms.clusters[counted]
    return ScoreTable(entries, questions, ids=rooms.ids[counted])


def measure_table(
    accuracy: ScoreTable, done: Finished, counted: Counted, metric: str
) -> ScoreTable:
    """One arm's ``decided``, ``error_rate`` or spend, in the rooms to which that applies."""
    name, questions, within = done.cell.name, accuracy.questions, SCORES
    scores, decided = accuracy.scores(name), done.tally.answered()[counted]
    missing = np.isnan(scores)
    if metric == ERROR_RATE:
        applies = decided | missing
        values, questions = 1 - scores[applies], None if questions is None else questions[applies]
    elif metric == "decided":
        values = np.where(missing, np.nan, decided)
    else:
        rows = done.all_rows()
        spent = getattr(rows, metric)
        values = np.where(missing, np.nan, np.nan if spent is None else spent[counted])
        within = _spend_range(done, metric, values, rows.calls[counted].astype(float))
    return ScoreTable(
        {name: replace(accuracy.entry(name), scores=values)}, questions, within=within
    )


def caps_of(max_calls: object, max_cost: object, *, priced: bool) -> dict[str, float]:
    """By spend, the most that its mean may be. With no prices, a cost is a number of calls."""
    caps: dict[str, float] = {}
    for name, cap in (("max_calls", max_calls), ("max_cost", max_cost)):
        if not isinstance(cap, Real | None):
            raise InputError(f"{name} is {cap!r}. Give a number, or None for no cap.")
        if cap is not None:
            spend = "cost" if priced and name == "max_cost" else "calls"
            caps[spend] = min(float(cap), caps.get(spend, math.inf))
    return caps


def over_the_cap(what: str, spend: str, cap: float, least: float) -> str:
    amount = f"{least:.3g} calls" if spend == "calls" else f"a cost of {least:.4g}"
    return f"No {what} stays within max_{spend}={cap:g}. The cheapest takes {amount} a room."


def _among(scores: Callable[[], Floats], counted: Counted) -> Floats:
    return scores()[counted]


def _spend_range(done: Finished, metric: str, spent: Floats, calls: Floats) -> Range:
    """What a room that was not drawn might spend."""
    known, arm, rooms = ~np.isnan(spent), done.cell.arm, done.cell.rooms
    if not known.any():
        return SCORES
    spent, calls = spent[known], calls[known]
    least, most = float(spent.min()), float(spent.max())
    # An arm that was fitted may make as many calls everywhere, but to dearer members in some.
    if arm.fixed_calls and (metric in ("calls", "rounds") or not isinstance(arm, Fittable)):
        return least, most
    # Elsewhere it may ask everyone, or go on for longer.
    everyone = len(rooms.members) * float((spent / np.maximum(calls, 1)).max())
    if metric == "cost" and {"record", "costs"} <= rooms.offers:
        prices = (chunk.costs for chunk in rooms.chunks() if chunk.costs is not None)
        everyone = max(float(np.nansum(costs, axis=1).max()) for costs in prices)
    return 0.0, max(everyone, most if least < most or arm.fixed_calls else 2 * most)
