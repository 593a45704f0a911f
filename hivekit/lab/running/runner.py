"""Running a list of cells to the end, or as far as it gets."""

from collections.abc import Iterable, Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from typing import Any

from hivekit.core.errors import InputError
from hivekit.host.limits import Limits
from hivekit.host.spending import Meter, Sitting, meter_for
from hivekit.host.store import Store, StoreLike, open_store
from hivekit.lab.rooms import Rooms, require
from hivekit.lab.rooms.base import require_rooms
from hivekit.lab.running import executors
from hivekit.lab.running.cells import Cell, Finished
from hivekit.lab.running.progress import ProgressBar
from hivekit.lab.running.rows import RoomResult, Rows, Tally
from hivekit.lab.running.stored import StoredCells

MOST_ROWS_KEPT = 2_000_000


def ready(
    rooms: Rooms, store: StoreLike, limits: Limits | None = None
) -> tuple[Rooms, Store | None]:
    """The rooms as a run should use them, and its store if it has one."""
    require_rooms(rooms)
    require(rooms, "key", who="Scoring an arm")
    opened = None if store is None else open_store(store)
    return rooms.using(opened, limits), opened


class Runner:
    """The cells of one comparison or sweep, and whatever of them is finished."""

    def __init__(
        self, rooms: Rooms, cells: Sequence[Cell], store: Store | None, limits: Limits | None
    ) -> None:
        self._rooms, self._cells = rooms, cells
        self._is_live = rooms.meter is not None
        self._is_paid = self._is_live or limits is not None
        self._meter: Meter | None = rooms.meter
        """On rooms that are not live, it pays for the models that arms call directly."""
        if self._meter is None and (store or limits):
            self._meter = meter_for(store, limits, id="live")
        # Live cells are decided again from the stored replies, at today's prices.
        self._stored = None if store is None or self._is_live else StoredCells(store)
        self._keep_rows = self._is_paid or len(cells) * len(rooms) <= MOST_ROWS_KEPT
        self._sitting: Sitting | None = None
        self._finished: dict[Cell, Finished] = {}
        self._parts: dict[Cell, dict[int, Rows]] = {}
        self._left = {cell: len(rooms) for cell in cells}

    def finished(self) -> list[Finished]:
        """The cells finished so far. Another thread may call this."""
        return [self._finished[cell] for cell in self._cells if cell in self._finished]

    def work(self, executor: Any, bar: ProgressBar, earlier: Iterable[Finished]) -> None:
        """Decide what is neither in the store nor among the cells of an ``earlier`` attempt."""
        with self._meter.running() if self._meter else nullcontext() as self._sitting:
            self._work(executor, bar, earlier)

    def _work(self, executor: Any, bar: ProgressBar, earlier: Iterable[Finished]) -> None:
        size = len(self._rooms)
        self._rooms.check_reusable()
        if self._rooms.is_slow:
            bar.show()
        if not self._stored and (carried := self._carry_over(earlier)):
            bar.advance(carried * size, "Kept what was finished")
        for cell in self._cells:
            if self._stored and (rows := self._stored.find(cell)):
                self._finish(cell, rows, from_store=True)
                bar.advance(size, f"Found {cell.name} in the store")
        unfinished = [cell for cell in self._cells if cell not in self._finished]
        with closing(self._decide(unfinished, executor)) as parts:
            for cell, start, rows in parts:
                self._take(cell, start, rows)
                state = "Finished" if cell in self._finished else "Deciding"
                bar.advance(len(rows), f"{state} {cell.name}")

    def close_partial_cells(self) -> None:
        """Rooms that were paid for are worth showing, so mark the others of their cells pending."""
        if self._is_paid:
            pending = Rows.of([RoomResult("pending")])
            for cell in self._cells:
                if cell.engine == "readable" and cell not in self._finished:
                    parts = self._parts.get(cell, {})
                    rows = [parts.get(position, pending) for position in range(len(self._rooms))]
                    self._finish(cell, Rows.joined(rows))

    def _carry_over(self, earlier: Iterable[Finished]) -> int:
        by_name = {done.cell.name: done for done in earlier}
        for cell in self._cells:
            done = by_name.get(cell.name)
            is_same = done and (done.cell.arm, done.cell.settings) == (cell.arm, cell.settings)
            if done and is_same and done.tally.scored_bits is None:
                self._finished[cell] = replace(done, cell=cell)
        return len(self._finished)

    def _decide(self, cells: Sequence[Cell], executor: Any) -> executors.Parts:
        if executor is not None and self._is_paid:
            raise InputError(
                "Live rooms, and runs with limits, take no executor: their calls share one queue. "
                "Raise hk.Limits(concurrency=...) to go faster."
            )
        if executor is not None:
            # A store in memory cannot be shared with another process.
            meter = self._meter if self._meter and self._meter.store.path else None
            yield from executors.on_workers(cells, executor, meter)
            return
        paid = [cell for cell in cells if self._is_paid and cell.engine == "readable"]
        yield from executors.in_this_thread(
            [cell for cell in cells if cell not in paid], self._meter
        )
        if paid:
            yield from executors.paid_room_by_room(paid, self._meter)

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
        kept = rows if self._keep_rows or rows.mishaps.direct_calls else None
        paid = self._meter, self._sitting
        self._finished[cell] = Finished(cell, Tally.of(rows), kept, from_store, *paid)
        if cell.rooms is not self._rooms:
            # A sweep over a setting of the rooms would otherwise hold arrays for every value.
            cell.rooms.release()
