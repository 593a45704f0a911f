"""One SQLite file for logs, runs, turns and model calls."""

from hivekit.host.store.errors import NewerStore, NotAStore, StoreError
from hivekit.host.store.log import StoredLog
from hivekit.host.store.runs import Checkpoint, Conflict, RunEntry, RunMismatch, TurnRecord
from hivekit.host.store.store import Store, StoreLike, open_store

__all__ = [
    "Checkpoint",
    "Conflict",
    "NewerStore",
    "NotAStore",
    "RunEntry",
    "RunMismatch",
    "Store",
    "StoreError",
    "StoreLike",
    "StoredLog",
    "TurnRecord",
    "open_store",
]
