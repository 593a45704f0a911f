"""An arm's figures other than accuracy, room by room, so that they too get intervals."""

from dataclasses import replace

import numpy as np

from hivekit.lab.arms import BestSolo, Mean, Solo, Vote
from hivekit.lab.rooms.chunk import Floats
from hivekit.lab.running.cells import Finished
from hivekit.lab.statistics import SCORES, Range
from hivekit.lab.verdicts import ScoreTable

ERROR_RATE = "error_rate"


def measure_table(accuracy: ScoreTable, done: Finished, metric: str) -> ScoreTable:
    """One arm's ``decided``, ``error_rate`` or spend, in the rooms to which that applies."""
    name = done.cell.name
    scores, rows = accuracy.scores(name), done.all_rows()
    missing, decided = np.isnan(scores), rows.decision >= 0
    questions, within = accuracy.questions, SCORES
    if metric == ERROR_RATE:
        counted = decided | missing
        values, questions = 1 - scores[counted], None if questions is None else questions[counted]
    elif metric == "decided":
        values = np.where(missing, np.nan, decided)
    else:
        spent = getattr(rows, metric)
        values = np.where(missing, np.nan, np.nan if spent is None else spent)
        within = _spend_range(done, values, rows.calls.astype(float))
    entry = replace(accuracy.entry(name), scores=values)
    return ScoreTable({name: entry}, questions, within=within)


def _spend_range(done: Finished, spent: Floats, calls: Floats) -> Range:
    """What a room that was not drawn might spend."""
    known = ~np.isnan(spent)
    if not known.any():
        return SCORES
    spent, calls = spent[known], calls[known]
    least, most = float(spent.min()), float(spent.max())
    if isinstance(done.cell.arm, Vote | Mean | Solo | BestSolo):
        return least, most
    # An arm that chooses when to stop may elsewhere ask everyone, or go on for longer.
    everyone = len(done.cell.rooms.members) * float((spent / np.maximum(calls, 1)).max())
    return 0.0, max(everyone, most if least < most else 2 * most)
