"""One debate as a grid of members by rounds, in which a cell opens its reply."""

import ipywidgets as widgets
from markupsafe import Markup

from hivekit.lab.arms.debate.record import DebateRecord, Speech
from hivekit.views.common import html
from hivekit.views.common.clickable import Clickable
from hivekit.views.common.widget import View
from hivekit.views.debate.static import grid_html, heading_html, marked, speech_html


class DebateGrid(View):
    """``selected`` is the reply that is open. At first, one that gave up a right answer.

    >>> hk.view(results.episode("debate", room)).selected.text
    """

    def __init__(self, debate: DebateRecord) -> None:
        super().__init__(debate, "Debate", str(debate.room))
        self._debate = debate
        self._grid = Clickable(self, lambda place: self.select(debate.speeches[int(place)]))
        self._reply = widgets.HTML()
        self.lay_out(widgets.HTML(heading_html(debate)), self._grid, self._reply)
        self.select(_turning_point(debate))

    def select(self, speech: Speech) -> None:
        """Open one of the debate's ``speeches``, as a click on its cell does.

        >>> grid.select(debate.speeches[-1])
        """
        self.selected = speech
        self._grid.show(grid_html(self._debate, self._cell))
        heading = html.heading(f"{speech.member}, round {speech.round}")
        self._reply.value = html.join(heading, speech_html(speech))

    def _cell(self, speech: Speech) -> Markup:
        tone, label = marked(self._debate, speech)
        return Markup('<span class="hk-badge hk-{}{}"{}>{}</span>').format(
            tone,
            " hk-chosen" * (speech == self.selected),
            html.pickable(self._debate.speeches.index(speech)),
            label,
        )


def _turning_point(debate: DebateRecord) -> Speech:
    was_right: set[str] = set()
    for speech in debate.speeches:
        if marked(debate, speech)[0] == "good":
            was_right.add(speech.member)
        elif speech.member in was_right and speech.phase == "debate":
            return speech
    return debate.speeches[0]
