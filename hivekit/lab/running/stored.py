"""Finished cells in a store, so that a rerun skips them."""

import hashlib
import json
import time
from collections.abc import Iterator
from functools import cache, cached_property
from types import FunctionType

import numpy as np

from hivekit.core.errors import InputError
from hivekit.core.values import Policy
from hivekit.host.models.identity import fingerprint
from hivekit.host.store import Store
from hivekit.lab.arms.base import OUTCOMES
from hivekit.lab.running.cells import Cell
from hivekit.lab.running.rows import Rows
from hivekit.lab.saving import encode, is_built_in

_RULES = 1
"""Raise this when a correction changes the rows of a built-in arm, so that cells are redone."""
_TO_RETRY = [OUTCOMES.index("error"), OUTCOMES.index("pending")]
_METHODS = (FunctionType, property, cached_property, staticmethod, classmethod)


class StoredCells:
    """A cell's key covers its rooms, and its arm's settings and code as they were before it ran."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._key = cache(_key)

    def find(self, cell: Cell) -> Rows | None:
        sql = "SELECT labels, data FROM lab_cells WHERE key = ?"
        for labels, data in self._store.query(sql, (self._key(cell),)):
            return Rows.from_bytes(json.loads(labels), data)
        return None

    def keep(self, cell: Cell, rows: Rows) -> None:
        """Store a cell, unless a rerun should retry some of its rooms."""
        if np.isin(rows.outcome, _TO_RETRY).any() or rows.mishaps.direct_calls:
            return
        if (key := self._key(cell)) is None:
            return
        columns = (key, cell.name, json.dumps(rows.labels), rows.to_bytes(), time.time())
        with self._store.transaction() as db:
            db.execute("INSERT OR REPLACE INTO lab_cells VALUES (?, ?, ?, ?, ?)", columns)


def _key(cell: Cell) -> str | None:
    try:
        arm = encode(cell.arm)
    except InputError:
        # A plain function may rest on anything, and has no settings that would tell of a change.
        return None
    arm.pop("seen", None)
    identity = [_RULES, cell.rooms.fingerprint, arm, list(_own_code(cell.arm))]
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()


def _own_code(policy: Policy) -> Iterator[str]:
    """A user's class, and what it reads, so that an edit in a notebook makes a new cell."""
    if not is_built_in(kind := type(policy)):
        bases = (b for b in kind.__mro__ if not (is_built_in(b) or b in Policy.__mro__))
        methods = [part for b in bases for part in vars(b).values() if isinstance(part, _METHODS)]
        private = list((policy.__pydantic_private__ or {}).items())
        yield fingerprint((methods, kind, private), with_data=True)
    for _, value in policy:
        if isinstance(value, Policy):
            yield from _own_code(value)
