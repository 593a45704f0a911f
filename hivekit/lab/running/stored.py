"""Finished cells in a store, so that a rerun skips them."""

import hashlib
import json
from functools import cache, cached_property
from types import FunctionType
from typing import Any

import numpy as np

from hivekit.core.errors import InputError
from hivekit.core.values import Policy
from hivekit.host.models.identity import Identity, identify
from hivekit.host.store import Store
from hivekit.host.store.cells import CellTable
from hivekit.lab.arms.base import OUTCOMES, parts_of
from hivekit.lab.running.cells import Cell
from hivekit.lab.running.rows import Rows
from hivekit.lab.saving import encode, is_built_in, tag_of

_TO_RETRY = [OUTCOMES.index("error"), OUTCOMES.index("pending")]
_METHODS = (FunctionType, property, cached_property, staticmethod, classmethod)

_FIRST_FIELDS = {
    "Vote": "members",
    "Solo": "member",
    "BestSolo": "fitted fitted_with by_subject",
    "Weighted": "fitted fitted_with by_subject shrinkage",
    "Sequential": "fitted fitted_with by_subject shrinkage margin confidence max_calls thrift",
    "Hive": "policy participant policy_changes",
    "Advocate": "slip peer_weight fact_weight concession_margin refutation_margin evidence_first",
    "Sharer": "slip",
    "EpisodePolicy": "turn_budget round_width revealed_width blind_round dominance_cap "
    "repetition_cap distance directory defer_cap quorum weights",
    "QuorumPolicy": "threshold window require_grounded refutation_cap require_evidential",
    "SalienceWeights": "recency importance relevance half_life",
    "DirectoryPolicy": "half_life specialisation credibility prior discredit window floor",
}
"""The fields that stored keys always held. Any other enters a key only when it is off its default,
so adding one keeps the key. A changed default needs a new ``Arm.revision``."""


class StoredCells:
    """A cell's key covers its rooms, and its arm's settings and code as they were before it ran."""

    def __init__(self, store: Store) -> None:
        self._table = CellTable(store)
        self._key = cache(cell_key)

    def find(self, cell: Cell) -> Rows | None:
        found = (key := self._key(cell)) and self._table.find(key)
        return Rows.from_bytes(*found) if found else None

    def keep(self, cell: Cell, rows: Rows) -> None:
        """Store a cell, unless a rerun should retry some of its rooms or price its calls anew."""
        is_final = not np.isin(rows.outcome, _TO_RETRY).any() and not rows.mishaps.direct_calls
        if is_final and (key := self._key(cell)):
            self._table.keep(key, cell.name, rows.labels, rows.to_bytes())


def cell_key(cell: Cell) -> str | None:
    """None if the arm may rest on something whose change would go unnoticed."""
    try:
        settings = _keyed(cell.arm, encode(cell.arm))
    except InputError:
        return None
    code = [_own_code(part) for part in parts_of(cell.arm) if not is_built_in(type(part))]
    if any(identity.doubt for identity in code):
        return None
    digests = [identity.digest for identity in code]
    parts = [cell.arm.revision(cell.rooms), cell.rooms.fingerprint, settings, digests]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def _keyed(policy: Policy, encoded: dict[str, Any]) -> dict[str, Any]:
    kind = type(policy)
    always = _FIRST_FIELDS.get(tag_of(kind), "").split() if is_built_in(kind) else kind.model_fields
    for name, value in policy:
        default = kind.model_fields[name].get_default(call_default_factory=True, validated_data={})
        if name == "seen" or (name not in always and value == default):
            encoded.pop(name, None)
        elif isinstance(value, Policy):
            _keyed(value, encoded[name])
    return encoded


def _own_code(policy: Policy) -> Identity:
    """A user's class, and what it reads, so that an edit in a notebook makes a new cell."""
    kind = type(policy)
    bases = (b for b in kind.__mro__ if not (is_built_in(b) or b in Policy.__mro__))
    methods = [part for b in bases for part in vars(b).values() if isinstance(part, _METHODS)]
    private = list((policy.__pydantic_private__ or {}).items())
    return identify((methods, kind, private), with_data=True)
