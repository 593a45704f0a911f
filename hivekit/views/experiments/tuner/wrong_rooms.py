"""The rooms that an arm got wrong, of which any one can be found and opened."""

from typing import Any

import ipywidgets as widgets
import numpy as np
import pandas as pd

from hivekit.host.episode import Episode
from hivekit.lab.history import Loss, loss_in
from hivekit.views.common import controls, html
from hivekit.views.common.widget import View, discard
from hivekit.views.dispatch import view
from hivekit.views.experiments.tuner.bench import CURRENT, Bench, Trial

_A_PAGE = 50


class WrongRooms(widgets.VBox):  # type: ignore[misc]
    """A search over ids, subjects and questions, a paged menu of its finds, and the open room."""

    def __init__(self, tuner: View, bench: Bench) -> None:
        self._tuner, self._bench = tuner, bench
        self._trial: Trial | None = None
        self.opened: View | None = None
        self.search = widgets.Text(placeholder="Find by id, subject or question")
        self.menu = controls.dropdown("Went wrong", [])
        self._count, self._room = widgets.HTML(), widgets.VBox()
        self._pager = controls.Pager(tuner, self._list_later, _A_PAGE)
        tuner.on_change(self.search, self._list_later)
        self._opener = tuner.button("Open room", self.open_room)
        listing = controls.row(self.search, self._pager), controls.row(self.menu, self._opener)
        super().__init__([self._count, *listing, self._room])

    def show(self, trial: Trial | None) -> None:
        """List the mistakes of ``trial``, and close a room that another arm decided."""
        if trial is None or self._trial is None or trial.arm != self._trial.arm:
            self._close_room()
        self._trial = trial
        self.layout.display = None if trial else "none"
        self._list()

    def open_room(self, room: Any = None) -> None:
        """Open the training room with this id, or else the one that is chosen in the menu."""
        self._tuner.later(lambda: self._explain(room), self._show_room, lane="room")

    def _explain(self, room: Any) -> tuple[str, Any, Loss | None] | None:
        room, rooms = self.menu.value if room is None else room, self._bench.train
        if room is None or self._trial is None:
            return None
        results = self._bench.on(rooms.take([rooms.position(room)]), {CURRENT: self._trial.arm})
        gold, record = results.to_frame()["truth"][0], results.episode(CURRENT, room)
        is_lost = isinstance(record, Episode) and gold and results.correct(CURRENT)[0] < 1
        answer = "" if gold is None else f", where the right answer is {gold}"
        return f"Room {room}{answer}", record, loss_in(record, gold) if is_lost else None

    def _show_room(self, found: tuple[str, Any, Loss | None] | None) -> None:
        self._close_room()
        if found:
            title, record, loss = found
            self.opened = view(record, turn=loss.turn) if loss else view(record)
            cause = loss and html.note(str(loss), "bad")
            self._room.children = (widgets.HTML(html.join(html.heading(title), cause)), self.opened)

    def _close_room(self) -> None:
        outgoing, self._room.children, self.opened = self._room.children, (), None
        discard(*outgoing)

    def _list_later(self) -> None:
        self._tuner.later(lambda: None, lambda _: self._list(), lane="wrong rooms")

    def _list(self) -> None:
        if self._trial is None:
            return
        found = np.flatnonzero(self._trial.results.correct(CURRENT) < 1)
        count = f"{len(found):,} {'room' if len(found) == 1 else 'rooms'} went wrong"
        if wanted := self.search.value.strip().casefold():
            found = found[[wanted in line.casefold() for line in self._lines(found)]]
            count += f", and {len(found):,} of them match"
        page, before = found[self._pager.window(len(found))], self.menu.value
        ids = self._bench.train.ids[page].tolist()
        labels = (html.shorten(line, 90) for line in self._lines(page))
        self._count.value = html.heading(count)
        self._opener.disabled = not ids
        self.menu.options = list(zip(labels, ids, strict=True))
        self.menu.value = before if before in ids else next(iter(ids), None)

    def _lines(self, places: "np.typing.NDArray[np.intp]") -> list[str]:
        rooms = self._bench.train.take(places)
        subjects = rooms.room_subjects if self._bench.train.subjects else [""] * len(rooms)
        rows = zip(rooms.ids.tolist(), subjects, rooms.texts, strict=True)
        return list(map(_line, rows))


def _line(parts: tuple[Any, ...]) -> str:
    """A room with no id of its own is named by its question, which is then said once."""
    return " · ".join(dict.fromkeys(str(part) for part in parts if pd.notna(part) and part != ""))
