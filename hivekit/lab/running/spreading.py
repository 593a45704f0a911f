"""Three ways to get a run's rooms decided. Each yields ``(cell, first position, rows)``."""

import dataclasses
import pickle
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ProcessPoolExecutor, wait
from contextlib import closing
from functools import partial
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cloudpickle

from hivekit.core.errors import InputError
from hivekit.host.bridge import gather
from hivekit.host.limits import LimitReached
from hivekit.lab.running.cells import Cell
from hivekit.lab.running.rows import Row, Rows

Parts = Generator[tuple[Cell, int, Rows], None, None]

MOST_IN_FLIGHT = 128
"""How many chunks an executor is given at once. It bounds the memory that waiting work holds."""


def in_this_thread(cells: Sequence[Cell]) -> Parts:
    for cell in cells:
        for span in cell.spans():
            yield cell, span.start, cell.decide(span)


def on_workers(cells: Sequence[Cell], executor: Executor) -> Parts:
    waiting = ((cell, span) for cell in cells for span in cell.spans())
    running: dict[Future[Any], tuple[Cell, int]] = {}
    scratch = TemporaryDirectory(prefix="hivekit-", ignore_cleanup_errors=True)
    files = (Path(scratch.name, str(number)) for number in count())
    try:
        while True:
            for cell, span in islice(waiting, MOST_IN_FLIGHT - len(running)):
                piece = dataclasses.replace(cell, rooms=cell.rooms.take(span))
                running[_submit(executor, piece, next(files))] = cell, span.start
            if not running:
                return
            # The time-out lets an interrupt through on platforms where a bare wait blocks it.
            ended, _ = wait(running, timeout=1, return_when=FIRST_COMPLETED)
            for future in sorted(ended, key=lambda future: future.exception() is not None):
                yield *running.pop(future), _received(future.result())
    finally:
        for future in running:
            future.cancel()
        scratch.cleanup()


def with_live_members(cells: Sequence[Cell]) -> Parts:
    """Decide several rooms at once. At a spending limit, let those under way end, then stop."""
    limits: list[LimitReached] = []

    def decide(cell: Cell, position: int) -> Row | None:
        try:
            return None if limits else cell.decide_room(cell.rooms.room(position))
        except LimitReached as limit:
            limits.append(limit)
            return None

    for cell in cells:
        work = [partial(decide, cell, position) for position in range(len(cell.rooms))]
        with closing(gather(work, limit=cell.rooms.concurrency)) as endings:
            for position, row, error in endings:
                if error is not None:
                    raise error
                if row is not None:
                    yield cell, position, Rows.of([row])
        if limits:
            raise limits[0]


def as_executor(given: Any) -> Executor:
    """A ``concurrent.futures`` executor as it is, or a Dask client's."""
    if hasattr(given, "get_executor"):
        given = given.get_executor(pure=False)
    if not isinstance(given, Executor):
        raise InputError(
            f"executor is {given!r}. Give a concurrent.futures executor, a Dask Client, or None."
        )
    return given


def _submit(executor: Executor, piece: Cell, file: Path) -> Future[Any]:
    if isinstance(executor, ProcessPoolExecutor):
        # A pool's own pickling cannot carry a lambda, or a class that a notebook defined.
        return executor.submit(_decide_pickled, cloudpickle.dumps(piece), file)
    return executor.submit(_decide_piece, piece)


def _decide_pickled(piece: bytes, file: Path) -> Path:
    """Rows go by file: a pool waits for ever on a worker that dies partway through a long reply."""
    file.write_bytes(pickle.dumps(_decide_piece(pickle.loads(piece))))
    return file


def _received(result: Rows | Path) -> Rows:
    if not isinstance(result, Path):
        return result
    rows: Rows = pickle.loads(result.read_bytes())
    result.unlink()
    return rows


def _decide_piece(cell: Cell) -> Rows:
    return Rows.joined(list(cell.decide_all()))
