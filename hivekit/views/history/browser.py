"""The history browser."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any

import ipywidgets as widgets
import pandas as pd

from hivekit.core.errors import InputError, suggest
from hivekit.lab.history import History, Loss
from hivekit.lab.history.analysis.losses import losses
from hivekit.lab.history.frames import records
from hivekit.views.common import controls, html
from hivekit.views.common.clickable import Clickable
from hivekit.views.common.widget import View, discard
from hivekit.views.dispatch import view
from hivekit.views.history import static, transcript

_EPISODES_A_PAGE, _MESSAGES_A_PAGE = 8, 10
_RESULTS = {True: "right", False: "wrong"}


class HistoryBrowser(View):
    """Filters episodes, and opens one. A wrong one opens at the turn where it went wrong.

    A stored deliberation opens in the player, a stored completion in its timeline, and anything
    else as a paged transcript.

    >>> browser = hk.view(hk.read_history("runs.db"))
    >>> browser.selection, browser.episode, browser.player
    """

    _dropped_on_closing = ("history", "selection", "_all", "_listed", "_losses", "_open")

    def __init__(self, history: History) -> None:
        super().__init__(history, "History", static.describe(history))
        self.history = history
        self.selection = history
        """The episodes that pass the filters, as a history."""
        self.player: View | None = None
        """The view of the open episode, unless it is shown as a transcript."""
        listed = static.listing(history)
        self._losses = _losses(history)
        causes = {id: loss.cause for id, loss in self._losses.items()}
        self._all = self._listed = listed.assign(
            result=listed["correct"].map(_RESULTS).fillna("unscored"),
            cause=listed["episode"].map(causes),
        )
        names = ("result", "cause", "outcome", "policy")
        self._menus = {name: _menu(name.capitalize(), self._all[name].dropna()) for name in names}
        self._seat = _menu("Seat", (seat for seats in listed["seats"] for seat in seats))
        self._search = widgets.Text(
            description="Find",
            placeholder="words of the question",
            continuous_update=False,
            style=controls.WHOLE_LABEL,
        )
        self._episode: str | None = None
        self._open: History | None = None
        self._marked: int | None = None
        self._totals, self._opening, self._messages = (widgets.HTML() for _ in range(3))
        self._table = Clickable(self, self._list)
        self._episode_pager = controls.Pager(self, self._list, _EPISODES_A_PAGE)
        self._message_pager = controls.Pager(self, self._draw_messages, _MESSAGES_A_PAGE)
        self._transcript = widgets.VBox([self._messages, self._message_pager])
        self._transcript.layout.display = "none"
        self._detail = widgets.VBox(layout={"margin": "8px 0 0"})
        filters = (*self._menus.values(), self._seat, self._search)
        for control in filters:
            self.on_change(control, self._filter)
        self.lay_out(
            widgets.HTML(static.notes_html(history)),
            controls.row(*filters),
            self._totals,
            self._table,
            self._episode_pager,
            self._opening,
            self._transcript,
            self._detail,
        )
        self._filter()

    @property
    def episode(self) -> str | None:
        """The id of the open episode. It can be set to any of :attr:`selection`."""
        return self._episode

    @episode.setter
    def episode(self, id: str) -> None:
        self._list(id)

    def _filter(self) -> None:
        listed = self._all
        for name, menu in self._menus.items():
            listed = listed[listed[name].isin([menu.value])] if menu.index else listed
        if self._seat.index:
            listed = listed.loc[[self._seat.value in seats for seats in listed["seats"]]]
        texts = (listed["episode"] + " " + listed["task"].fillna("")).str.casefold()
        for word in self._search.value.casefold().split():
            listed = listed[texts[listed.index].str.contains(word, regex=False)]
        self._listed = listed
        self.selection = self.history.select(episode=set(listed["episode"]).__contains__)
        self._totals.value = static.totals_html(self.selection)
        self._episode_pager.page = 0
        self._list()

    def _list(self, opening: str | None = None) -> None:
        """Draw a page of episodes, and open one of them: by default, the first."""
        ids = self._listed["episode"].tolist()
        if opening is not None and opening not in ids:
            raise InputError(f"No episode on show is called {opening!r}. {suggest(opening, ids)}")
        showing = None if opening is None else ids.index(opening)
        page = self._listed[self._episode_pager.window(len(ids), showing=showing)]
        shown = {row["episode"]: row for row in records(page)}
        chosen = opening or next(iter(shown), None)
        marked = [place for place, id in enumerate(shown) if id == chosen]
        self._table.show(static.episodes_html(page, marked))
        if chosen != self._episode:
            self._episode = chosen
            self._show(None if chosen is None else shown[chosen])

    def _show(self, episode: dict[str, Any] | None) -> None:
        discard(self.player)
        self.player = self._open = None
        self._detail.children, self._opening.value, self._messages.value = (), "", ""
        self._transcript.layout.display = "none"
        if episode is None:
            return
        id = episode["episode"]
        loss = self._losses.get(id)
        self._opening.value = transcript.loss_html(loss)
        if self.history.can_open(id):
            at = {"turn": loss.turn} if loss and loss.turn and episode["kind"] == "episode" else {}
            self.player = view(self.history.open(id), **at)
            self._detail.children = (self.player,)
            return
        self._opening.value = html.join(
            transcript.opening_html(episode), transcript.loss_html(loss)
        )
        self._open = self.history.select(episode=id)
        self._marked = loss.sequence if loss else _first_misrouted(self._open.frames["routes"])
        sequences = self._open.frames["messages"]["sequence"].tolist()
        place = sequences.index(self._marked) if self._marked in sequences else 0
        self._message_pager.page = place // _MESSAGES_A_PAGE
        self._transcript.layout.display = None
        self._draw_messages()

    def _draw_messages(self) -> None:
        if (one := self._open) is None:
            return
        page, marked = self._message_pager.window(len(one.frames["messages"])), self._marked

        def show(drawn: str) -> None:
            if one is self._open:
                self._messages.value = drawn

        self.later(lambda: transcript.transcript_html(one, page, marked), show)


def _losses(history: History) -> dict[str, Loss]:
    frames = history.frames
    if not (frames.episodes["score"] < 1).any():
        return {}
    rows = records(losses(frames.courses, frames["finals"]))
    return {row["episode"]: Loss(*(row[field.name] for field in fields(Loss))) for row in rows}


def _first_misrouted(routes: pd.DataFrame) -> int | None:
    return next(iter(routes.loc[routes["correct"].isin([False]), "sequence"].tolist()), None)


def _menu(label: str, values: Iterable[str]) -> widgets.Dropdown:
    options = [(value, value) for value in sorted(set(values))]
    return controls.dropdown(label, [("any", ""), *options], disabled=not options)
