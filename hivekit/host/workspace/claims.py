"""Making sure that only one thread, of one process, does a piece of work.

A claim is a lock that the operating system drops when its holder dies. So after a crash the work is
free at once, and a slow holder is never mistaken for a dead one.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from weakref import WeakValueDictionary

from filelock import FileLock, Timeout

from hivekit.host.store import Store

_in_memory: WeakValueDictionary[tuple[int, str], threading.Semaphore] = WeakValueDictionary()
_registry_lock = threading.Lock()


@contextmanager
def claim(store: Store, name: str) -> Iterator[bool]:
    """Hold the named work for this block and give True, or give False if another holds it."""
    with ExitStack() as held:
        if store.path is None:
            with _registry_lock:
                lock = _in_memory.setdefault((id(store), name), threading.Semaphore())
            if claimed := lock.acquire(blocking=False):
                held.callback(lock.release)
        else:
            claimed = False
            with suppress(Timeout):
                held.enter_context(FileLock(_lock_file(store.path, name), timeout=0))
                claimed = True
        yield claimed


def forget_claim(store: Store, name: str) -> None:
    """Remove the lock file of work that is over. Whoever locks it next finds nothing to do."""
    if store.path is not None:
        with suppress(OSError):  # Windows refuses while another process has the file open.
            _lock_file(store.path, name).unlink()


def _lock_file(store_path: Path, name: str) -> Path:
    return store_path.with_name(f"{store_path.name}-{name}.lock")
