"""One debate as a grid of members by rounds, in which a cell opens its reply."""

from functools import partial

import ipywidgets as widgets

from hivekit.lab.arms.debate.record import DebateRecord, Speech
from hivekit.views.common import html
from hivekit.views.common.widget import View
from hivekit.views.debate.static import heading_html, marked, rows_of, speech_html


class DebateGrid(View):
    """``selected`` is the reply that is open. At first, one that gave up a right answer."""

    def __init__(self, debate: DebateRecord) -> None:
        super().__init__(debate, "Debate", str(debate.room))
        self.cells: dict[tuple[str, int], widgets.Button] = {}
        self._reply = widgets.HTML()
        rows = rows_of(debate, self._cell)
        parts = [*map(html.muted, rows[0]), *(part for row in rows for part in row.values())]
        grid = widgets.GridBox(
            [part if isinstance(part, widgets.Widget) else _label(part) for part in parts],
            layout={"grid_template_columns": f"repeat({len(rows[0])}, max-content)"},
        )
        self.lay_out(widgets.HTML(heading_html(debate)), grid.add_class("hk-grid"), self._reply)
        self.select(_turning_point(debate))

    def select(self, speech: Speech) -> None:
        self.selected = speech
        for place, cell in self.cells.items():
            (cell.add_class if place == (speech.member, speech.round) else cell.remove_class)(
                "hk-chosen"
            )
        heading = html.heading(f"{speech.member}, round {speech.round}")
        self._reply.value = html.join(heading, speech_html(speech))

    def _cell(self, speech: Speech) -> widgets.Button:
        assert isinstance(self.subject, DebateRecord)
        tone, label = marked(self.subject, speech)
        cell = self.button(label, partial(self.select, speech)).add_class(f"hk-{tone}")
        self.cells[speech.member, speech.round] = cell
        return cell


def _label(text: object) -> widgets.HTML:
    return widgets.HTML(html.join(text))


def _turning_point(debate: DebateRecord) -> Speech:
    was_right: set[str] = set()
    for speech in debate.speeches:
        if marked(debate, speech)[0] == "good":
            was_right.add(speech.member)
        elif speech.member in was_right and speech.phase == "debate":
            return speech
    return debate.speeches[0]
