"""What a store holds, at a glance."""

from typing import TYPE_CHECKING

from hivekit.host.store.database import Database

if TYPE_CHECKING:
    import pandas as pd

_LABELS = ("messages", "sweep cells", "calls paid for", "calls from the cache")
_TOTALS = """
    SELECT (SELECT count(*) FROM messages), (SELECT count(*) FROM lab_cells),
        coalesce(sum(NOT cached), 0), coalesce(sum(cached), 0)
    FROM calls WHERE status != 'error'
"""
_RUNS = """
    SELECT kind, iif(kind = 'workspace', NULL, coalesce(outcome, 'open')) AS outcome,
        count(*) AS runs, id AS latest, max(rowid) AS place
    FROM runs GROUP BY 1, 2 ORDER BY runs DESC
"""


def overview(database: Database) -> tuple[dict[str, int], "pd.DataFrame"]:
    """Counts of its rows, and a row for the runs of each kind and outcome."""
    with database.snapshot():
        (totals,), runs = database.query(_TOTALS), database.frame(_RUNS)
    return dict(zip(_LABELS, totals, strict=True)), runs.drop(columns="place")
