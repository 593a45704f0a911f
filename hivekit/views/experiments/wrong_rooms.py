"""A list of the rooms that an arm got wrong, in which any one can be found."""

import ipywidgets as widgets
import numpy as np
import pandas as pd

from hivekit.lab.rooms import Rooms
from hivekit.lab.rooms.chunk import Floats
from hivekit.views.common import controls, html
from hivekit.views.common.widget import View

_A_PAGE = 50


class WrongRooms(widgets.VBox):  # type: ignore[misc]
    """A search box over ids, subjects and questions, and a menu of what it finds, page by page."""

    def __init__(self, view: View, rooms: Rooms, opener: widgets.Button) -> None:
        self._rooms, self._wrong = rooms, np.zeros(0, dtype=np.intp)
        self.search = widgets.Text(placeholder="Find by id, subject or question")
        self.menu = controls.dropdown("Went wrong", [])
        self._count = widgets.HTML()
        self._pager = controls.Pager(view, self._list, _A_PAGE)
        view.on_change(self.search, self._list)
        super().__init__([self._count, self.search, self.menu, self._pager, controls.row(opener)])

    def show(self, scores: Floats) -> None:
        self._wrong = np.flatnonzero(scores < 1)
        self._list()

    def close(self) -> None:
        self.__dict__.pop("_rooms", None)
        super().close()

    def _list(self) -> None:
        found, wanted = self._wrong, self.search.value.strip().casefold()
        count = f"{len(found):,} rooms went wrong"
        if wanted:
            found = found[[wanted in line.casefold() for line in self._lines(found)]]
            count += f", and {len(found):,} of them match"
        page, before = found[self._pager.window(len(found))], self.menu.value
        ids = self._rooms.ids[page].tolist()
        labels = (html.shorten(line, 60) for line in self._lines(page))
        self._count.value = html.heading(count)
        self.menu.options = list(zip(labels, ids, strict=True))
        self.menu.value = before if before in ids else next(iter(ids), None)

    def _lines(self, places: "np.typing.NDArray[np.intp]") -> list[str]:
        rooms = self._rooms.take(places)
        subjects = rooms.room_subjects if self._rooms.subjects else [""] * len(rooms)
        rows = zip(rooms.ids.tolist(), subjects, rooms.texts, strict=True)
        return [
            " · ".join(str(part) for part in row if pd.notna(part) and part != "") for row in rows
        ]
