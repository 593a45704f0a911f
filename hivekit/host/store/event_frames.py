"""What hooks did, as data frames, oldest first.

Each reader takes a store or its path, and the name of one log or None for all. The column ``after``
is the sequence of the row that an entry follows, or 0 if it came before every row.
"""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from hivekit.host.store.store import Store, StoreLike

if TYPE_CHECKING:
    import pandas as pd

_PLACE = 'log, run, desk, after_row AS "after", execution'


def read_notices(store: StoreLike, log: str | None = None) -> pd.DataFrame:
    """The notices that people may see. Those meant for agents alone are left out."""
    columns = f"{_PLACE}, event, tag, text, model_visible"
    return _read(store, log, "hook_notices", columns, "user_visible").astype(
        {"model_visible": bool}
    )


def read_diagnostics(store: StoreLike, log: str | None = None) -> pd.DataFrame:
    """Each fault of a hook or command, with its ``kind`` and ``message``."""
    return _read(store, log, "hook_diagnostics", f"{_PLACE}, event, source, kind, message")


def read_wakes(store: StoreLike, log: str | None = None) -> pd.DataFrame:
    """Each request to go on. ``status`` is ``delivered``, ``pending`` or why it was refused."""
    columns = f"{_PLACE}, source, text, hidden, status"
    return _read(store, log, "hook_wakes", columns).astype({"hidden": bool})


def read_signals(store: StoreLike, log: str | None = None) -> pd.DataFrame:
    """The events that plugins emitted themselves."""
    frame = _read(store, log, "hook_signals", f"{_PLACE}, source, name, payload")
    return frame.assign(payload=frame["payload"].map(json.loads))


def read_executions(store: StoreLike, log: str | None = None) -> pd.DataFrame:
    """Each stretch of a run that had hooks, with the ``hooks`` that were active.

    ``phase`` is missing for one that is under way, or that a crash cut off.
    """
    frame = _read(store, log, "hook_executions", "log, run, desk, execution, phase, hooks")
    return frame.assign(hooks=frame["hooks"].map(lambda labels: tuple(json.loads(labels))))


def _read(
    store: StoreLike, log: str | None, table: str, columns: str, only: str = "true"
) -> pd.DataFrame:
    if not isinstance(store, Store):
        with Store(store, readonly=True) as opened:
            return _read(opened, log, table, columns, only)
    return store.frame(
        f"SELECT {columns} FROM {table} WHERE (? IS NULL OR log = ?) AND {only} ORDER BY number",
        (log, log),
    )
