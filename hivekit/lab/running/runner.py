"""Running a list of cells to the end, or as far as it gets."""

import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing
from dataclasses import replace
from typing import Any

from hivekit.core.errors import InputError
from hivekit.host.limits import LimitReached
from hivekit.host.progress import last_attempt
from hivekit.host.store import Store, StoreLike, open_store
from hivekit.lab.results import IncompleteWarning, Results, SeenRoomsWarning
from hivekit.lab.results.notes import seen_notes
from hivekit.lab.rooms import Rooms
from hivekit.lab.rooms.base import require_rooms
from hivekit.lab.running import spreading
from hivekit.lab.running.cells import Cell, Finished
from hivekit.lab.running.gauge import Gauge
from hivekit.lab.running.rows import Row, Rows, Tally
from hivekit.lab.running.stored import StoredCells

MOST_ROWS_KEPT = 2_000_000


def ready(rooms: Rooms, store: StoreLike) -> tuple[Rooms, Store | None]:
    """The rooms as a run should use them, and its store if it has one."""
    require_rooms(rooms)
    opened = None if store is None else open_store(store)
    return rooms.using(opened), opened


class Run:
    """The cells of one comparison or sweep, and whatever of them is finished."""

    def __init__(
        self,
        rooms: Rooms,
        cells: Sequence[Cell],
        store: Store | None,
        axes: Mapping[str, Sequence[Any]] | None = None,
    ) -> None:
        self._rooms, self._cells, self._axes = rooms, cells, axes or {}
        self._stored = None if store is None else StoredCells(store)
        self._keep_rows = not rooms.has_arrays or len(cells) * len(rooms) <= MOST_ROWS_KEPT
        self._finished: dict[Cell, Finished] = {}
        self._parts: dict[Cell, dict[int, Rows]] = {}
        self._left = {cell: len(rooms) for cell in cells}
        self._stopped: str | None = None

    def results(self) -> Results:
        """The cells finished so far. Another thread may call this."""
        finished = [self._finished[cell] for cell in self._cells if cell in self._finished]
        return Results(self._rooms, finished, len(self._cells), self._axes, self._stopped)

    def to_end(self, *, executor: Any, progress: bool, keep_if_interrupted: bool) -> Results:
        for note in seen_notes(self._cells):
            warnings.warn(note, SeenRoomsWarning, stacklevel=4)
        try:
            self._work(executor, progress)
        except LimitReached as limit:
            self._stop(f"A spending limit stopped the run: {limit}")
        except (KeyboardInterrupt, BrokenExecutor) as stop:
            if not (keep_if_interrupted and self._finished):
                raise
            rerun = "A rerun goes on" if self._stored else "With store=, a rerun would go on"
            self._stop(f"The run was interrupted by {type(stop).__name__}. {rerun} from here.")
        return self.results()

    def _work(self, executor: Any, progress: bool) -> None:
        size = len(self._rooms)
        with Gauge(len(self._cells) * size, "rooms", show=progress, partial=self.results) as gauge:
            if self._rooms.is_slow:
                gauge.show()
            if not self._stored and (carried := self._carry_over(last_attempt())):
                gauge.advance(carried * size, "Kept what was finished")
            for cell in self._cells:
                if self._stored and (rows := self._stored.find(cell)):
                    self._finish(cell, rows, from_store=True)
                    gauge.advance(size, f"Found {cell.name} in the store")
            unfinished = [cell for cell in self._cells if cell not in self._finished]
            with closing(self._spread(unfinished, executor)) as parts:
                for cell, start, rows in parts:
                    self._take(cell, start, rows)
                    gauge.advance(len(rows), f"Deciding {cell.name}")

    def _carry_over(self, earlier: object) -> int:
        """Take the cells that a killed task of this very call got through, and count them."""
        if isinstance(earlier, Results) and earlier.rooms is self._rooms:
            for cell in self._cells:
                done = earlier._finished.get(cell.name)
                is_same = done and (done.cell.arm, done.cell.settings) == (cell.arm, cell.settings)
                if done and is_same and done.tally.scored_bits is None:
                    self._finished[cell] = replace(done, cell=cell)
        return len(self._finished)

    def _spread(self, cells: Sequence[Cell], executor: Any) -> spreading.Parts:
        if not self._rooms.has_arrays:
            if executor is not None:
                raise InputError(
                    "Live rooms take no executor, since their limits are kept in this process. "
                    "Raise hk.Limits(concurrency=...) to go faster."
                )
            return spreading.with_live_members(cells)
        if executor is None:
            return spreading.in_this_thread(cells)
        return spreading.on_workers(cells, spreading.as_executor(executor))

    def _take(self, cell: Cell, start: int, rows: Rows) -> None:
        self._parts.setdefault(cell, {})[start] = rows
        self._left[cell] -= len(rows)
        if not self._left[cell]:
            parts = self._parts.pop(cell)
            whole = Rows.joined([parts[position] for position in sorted(parts)])
            self._finish(cell, whole)
            if self._stored:
                self._stored.keep(cell, whole)

    def _finish(self, cell: Cell, rows: Rows, *, from_store: bool = False) -> None:
        kept = rows if self._keep_rows else None
        self._finished[cell] = Finished(cell, Tally.of(rows), kept, from_store)
        if cell.rooms is not self._rooms:
            # A sweep over a setting of the rooms would otherwise hold arrays for every value.
            cell.rooms.release()

    def _stop(self, reason: str) -> None:
        if not self._rooms.has_arrays:
            # Live rooms were paid for, so a cell that is partly done is worth showing.
            pending = Rows.of([Row("pending")])
            for cell, parts in self._parts.items():
                rows = [parts.get(position, pending) for position in range(len(self._rooms))]
                self._finish(cell, Rows.joined(rows))
        whole = sum(not done.tally.outcomes["pending"] for done in self._finished.values())
        self._stopped = f"{whole} of {len(self._cells)} arms were finished. {reason}"
        warnings.warn(self._stopped, IncompleteWarning, stacklevel=5)
