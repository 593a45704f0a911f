"""Finished cells in a store, so that a rerun skips them."""

import hashlib
import json
import time
from collections.abc import Iterator
from importlib.metadata import version
from types import CodeType
from typing import Any

from hivekit.core.errors import InputError
from hivekit.core.values import Policy
from hivekit.host.store import Store
from hivekit.lab.running.cells import Cell
from hivekit.lab.running.rows import Rows
from hivekit.lab.saving import encode, is_built_in


class StoredCells:
    """A cell's key covers its rooms, its arm's settings and code, and the release of hivekit."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._release = version("hivekit-lab")

    def find(self, cell: Cell) -> Rows | None:
        sql = "SELECT labels, data FROM lab_cells WHERE key = ?"
        for labels, data in self._store.query(sql, (self._key(cell),)):
            return Rows.from_bytes(json.loads(labels), data)
        return None

    def keep(self, cell: Cell, rows: Rows) -> None:
        """Store a cell, unless a rerun should retry some of its rooms."""
        if not rows.scored.all() or (key := self._key(cell)) is None:
            return
        columns = (key, cell.name, json.dumps(rows.labels), rows.to_bytes(), time.time())
        with self._store.transaction() as db:
            db.execute("INSERT OR REPLACE INTO lab_cells VALUES (?, ?, ?, ?, ?)", columns)

    def _key(self, cell: Cell) -> str | None:
        try:
            arm = encode(cell.arm)
        except InputError:
            # Nothing tells whether a plain function is the one that ran before.
            return None
        arm.pop("seen", None)
        identity = [self._release, cell.rooms.fingerprint, arm, list(_own_code(cell.arm))]
        return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()


def _own_code(policy: Policy) -> Iterator[Any]:
    """The methods of a user's classes, so that editing one in a notebook makes a new cell."""
    for kind in type(policy).__mro__:
        if issubclass(kind, Policy) and not is_built_in(kind):
            for member in vars(kind).values():
                if isinstance(code := getattr(member, "__code__", None), CodeType):
                    yield _instructions(code)
    for _, value in policy:
        if isinstance(value, Policy):
            yield from _own_code(value)


def _instructions(part: Any) -> Any:
    if isinstance(part, CodeType):
        return [part.co_code.hex(), part.co_names, [*map(_instructions, part.co_consts)]]
    return sorted(map(repr, part)) if isinstance(part, frozenset) else repr(part)
