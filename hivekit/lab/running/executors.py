"""Three ways to get a run's rooms decided. Each yields ``(cell, first position, rows)``."""

import dataclasses
import pickle
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    ProcessPoolExecutor,
    wait,
)
from contextlib import closing
from functools import partial
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cloudpickle

from hivekit.core.errors import InputError
from hivekit.host.progress import check_not_stopped, under_way
from hivekit.host.spending import Meter
from hivekit.lab.running.cells import Cell
from hivekit.lab.running.rows import Rows
from hivekit.lab.running.schedule import room_by_room

Parts = Generator[tuple[Cell, int, Rows], None, None]

MOST_IN_FLIGHT = 128
"""How many chunks an executor is given at once. It bounds the memory that waiting work holds."""


def in_this_thread(cells: Sequence[Cell], meter: Meter | None) -> Parts:
    for cell in cells:
        for span in cell.spans():
            yield cell, span.start, cell.decide(span, meter)


def on_workers(cells: Sequence[Cell], given: Any, meter: Meter | None) -> Parts:
    """``given`` is a ``concurrent.futures`` executor or a Dask client."""
    executor = _as_executor(given)
    waiting = ((cell, span) for cell in cells for span in cell.spans())
    running: dict[Future[Any], tuple[Cell, int]] = {}
    scratch = TemporaryDirectory(prefix="hivekit-", ignore_cleanup_errors=True)
    files = (Path(scratch.name, str(number)) for number in count())
    try:
        while True:
            check_not_stopped()
            # A Dask client that has closed leaves its futures waiting for ever.
            if getattr(given, "status", None) in ("closing", "closed"):
                yield from _ended(running, [future for future in running if future.done()])
                if running or any(waiting):
                    raise BrokenExecutor("The Dask client was closed")
            for cell, span in islice(waiting, MOST_IN_FLIGHT - len(running)):
                part = dataclasses.replace(cell, rooms=cell.rooms.take(span))
                piece = partial(part.decide_all, meter if cell.engine == "readable" else None)
                future = _submit(executor, piece, next(files))
                future.add_done_callback(under_way())
                running[future] = cell, span.start
            if not running:
                return
            # The time-out lets an interrupt through on platforms where a bare wait blocks it.
            yield from _ended(running, wait(running, 1, return_when=FIRST_COMPLETED).done)
    except CancelledError as error:
        raise BrokenExecutor("Its work was cancelled, or it was closed") from error
    except Exception as error:
        if type(error).__module__.partition(".")[0] == "distributed":  # Such as KilledWorker.
            raise BrokenExecutor(f"{type(error).__name__}: {error}") from error
        raise
    finally:
        for future in running:
            future.cancel()
        scratch.cleanup()


def _ended(running: dict[Future[Any], tuple[Cell, int]], done: Iterable[Future[Any]]) -> Parts:
    """The rows of what has ended well, before any failure is raised."""
    for future in sorted(done, key=lambda one: one.cancelled() or one.exception() is not None):
        yield *running.pop(future), _received(future.result())


def paid_room_by_room(cells: Sequence[Cell], meter: Meter | None) -> Parts:
    def decide(position: int, cell: int) -> Rows:
        return cells[cell].decide(slice(position, position + 1), meter)

    work = room_by_room(decide, rooms=len(cells[0].rooms), arms=len(cells), meter=meter)
    with closing(work):
        for position, cell, rows in work:
            yield cells[cell], position, rows


def _as_executor(given: Any) -> Executor:
    """A ``concurrent.futures`` executor as it is, or a Dask client's."""
    if hasattr(given, "get_executor"):
        given = given.get_executor(pure=False)
    if not isinstance(given, Executor):
        raise InputError(
            f"executor is {given!r}. Give a concurrent.futures executor, a Dask Client, or None."
        )
    return given


def _submit(executor: Executor, piece: Callable[[], Rows], file: Path) -> Future[Any]:
    if isinstance(executor, ProcessPoolExecutor):
        # A pool's own pickling cannot carry a lambda, or a class that a notebook defined.
        return executor.submit(_decide_pickled, cloudpickle.dumps(piece), file)
    return executor.submit(piece)


def _decide_pickled(piece: bytes, file: Path) -> Path:
    """Rows go by file: a pool waits for ever on a worker that dies partway through a long reply."""
    file.write_bytes(pickle.dumps(pickle.loads(piece)()))
    return file


def _received(result: Rows | Path) -> Rows:
    if not isinstance(result, Path):
        return result
    rows: Rows = pickle.loads(result.read_bytes())
    result.unlink()
    return rows
