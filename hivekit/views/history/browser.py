"""The history browser."""

from collections.abc import Iterable

import ipywidgets as widgets

from hivekit.core.errors import InputError, suggest
from hivekit.lab.history import History
from hivekit.views.common import controls
from hivekit.views.common.widget import View
from hivekit.views.dispatch import view
from hivekit.views.history import static

_EPISODES_A_PAGE, _MESSAGES_A_PAGE = 8, 10


class HistoryBrowser(View):
    """Filters episodes by outcome, policy and seat, and opens one.

    A stored deliberation opens in the player, a stored completion in its timeline, and anything
    else as a paged transcript.
    """

    def __init__(self, history: History) -> None:
        super().__init__(history, "History", static.describe(history))
        self.history = history
        self.selection = history
        """The episodes that pass the filters, as a history."""
        self.player: View | None = None
        """The view of the open episode, unless it is shown as a transcript."""
        episodes = history.episodes()
        self._filters = {
            "outcome": _menu("Outcome", episodes["outcome"].dropna()),
            "policy": _menu("Policy", episodes["policy"].dropna()),
            "seat": _menu("Seat", (seat for seats in episodes["seats"] for seat in seats)),
        }
        self._chosen = controls.dropdown("Open", [])
        self._open: History | None = None
        self._is_listing = False
        self._totals, self._table, self._messages = (widgets.HTML() for _ in range(3))
        self._episode_pager = controls.Pager(self, self._list, _EPISODES_A_PAGE)
        self._message_pager = controls.Pager(self, self._draw_messages, _MESSAGES_A_PAGE)
        self._detail = widgets.VBox(layout={"margin": "8px 0 0"})
        for menu in self._filters.values():
            self.on_change(menu, self._filter)
        self.on_change(self._chosen, self._open_chosen)
        self.lay_out(
            widgets.HTML(static.notes_html(history)),
            controls.row(*self._filters.values()),
            self._totals,
            self._table,
            self._episode_pager,
            controls.row(self._chosen),
            self._detail,
        )
        self._filter()

    @property
    def episode(self) -> str | None:
        """The id of the open episode. It can be set to any of :attr:`selection`."""
        chosen: str | None = self._chosen.value
        return chosen

    @episode.setter
    def episode(self, id: str) -> None:
        self._list(id)

    def _filter(self) -> None:
        wanted = {name: menu.value for name, menu in self._filters.items() if menu.index}
        self.selection = self.history.select(**wanted)
        self._totals.value = static.totals_html(self.selection)
        self._episode_pager.page = 0
        self._list()

    def _open_chosen(self) -> None:
        if not self._is_listing:
            self._list(self.episode)

    def _list(self, opening: str | None = None) -> None:
        """Draw a page of episodes, and open one of them: by default, the first."""
        episodes = self.selection.episodes()
        ids = episodes["episode"].tolist()
        if opening is not None and opening not in ids:
            raise InputError(f"No episode on show is called {opening!r}. {suggest(opening, ids)}")
        showing = None if opening is None else ids.index(opening)
        page = self._episode_pager.window(len(ids), showing=showing)
        chosen = opening or next(iter(ids[page]), None)
        self._is_listing = True
        self._chosen.options = [(static.short_id(id), id) for id in ids[page]]
        self._chosen.value = chosen
        self._is_listing = False
        marked = [place for place, id in enumerate(ids[page]) if id == chosen]
        self._table.value = static.episodes_html(episodes[page], marked)
        self._show(chosen)

    def _show(self, id: str | None) -> None:
        self.player = self._open = None
        self._detail.children = ()
        if id is not None and self.history.can_open(id):
            self.player = view(self.history.open(id))
            self._detail.children = (self.player,)
        elif id is not None:
            self._open = self.history.select(episode=id)
            self._messages.value, self._message_pager.page = "", 0
            self._detail.children = (self._messages, self._message_pager)
            self._draw_messages()

    def _draw_messages(self) -> None:
        if (one := self._open) is not None:
            page = self._message_pager.window(int(one.episodes()["messages"].sum()))
            self.later(
                lambda: static.transcript_html(one, page),
                lambda drawn: setattr(self._messages, "value", drawn),
            )


def _menu(label: str, values: Iterable[str]) -> widgets.Dropdown:
    options = [(value, value) for value in sorted(set(values))]
    return controls.dropdown(label, [("any", ""), *options], disabled=not options)
