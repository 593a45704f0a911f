"""Finished cells as score tables: of accuracy, and of any other figure that needs an interval."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from hivekit.lab.results.notes import seen_shares, why_missing
from hivekit.lab.rooms import Rooms
from hivekit.lab.rooms.chunk import Flags, Floats
from hivekit.lab.running.cells import Finished
from hivekit.lab.statistics import SCORES, Range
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


def _among(scores: Callable[[], Floats], counted: Counted) -> Floats:
    return scores()[counted]


def _spend_range(done: Finished, metric: str, spent: Floats, calls: Floats) -> Range:
    """What a room that was not drawn might spend."""
    known, arm, rooms = ~np.isnan(spent), done.cell.arm, done.cell.rooms
    if not known.any():
        return SCORES
    spent, calls = spent[known], calls[known]
    least, most = float(spent.min()), float(spent.max())
    # An arm that reads the question makes as many calls everywhere, but to dearer members in some.
    if arm.fixed_calls and (metric in ("calls", "rounds") or "text" not in arm.needs()):
        return least, most
    # Any other may elsewhere ask everyone, or go on for longer.
    everyone = len(rooms.members) * float((spent / np.maximum(calls, 1)).max())
    if metric == "cost" and {"record", "costs"} <= rooms.offers:
        prices = (chunk.costs for chunk in rooms.chunks() if chunk.costs is not None)
        everyone = max(float(np.nansum(costs, axis=1).max()) for costs in prices)
    return 0.0, max(everyone, most if least < most else 2 * most)
