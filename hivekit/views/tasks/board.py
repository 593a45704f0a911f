"""A live board of tasks."""

import threading
import time
from functools import partial

import ipywidgets as widgets

from hivekit.host.tasks import TaskState
from hivekit.views.common.widget import View
from hivekit.views.tasks import static

_REDRAW_SECONDS = 0.25


class TaskBoard(View):
    """The tasks, newest first, each with its progress and a Kill button while it runs."""

    def __init__(self, subject: static.Tasks) -> None:
        super().__init__(subject, "Tasks")
        self._tasks = subject
        self._summary, self._list = widgets.HTML(), widgets.VBox()
        self._lines: dict[str, _Line] = {}
        self.lay_out(self._summary, self._list)
        self.refresh()
        if self._live:
            threading.Thread(target=self._follow, name="hivekit-board", daemon=True).start()

    @property
    def shown(self) -> list[TaskState]:
        """The tasks as they were last drawn."""
        return [line.state for line in self._lines.values()]

    def refresh(self) -> None:
        """Draw the tasks as they are now. In an open notebook the board does this by itself."""
        with self._showing:
            states, before = static.states_of(self._tasks), self._lines
            shown = static.worth_showing(states)
            # A line keeps its button, so that a redraw cannot move a click to another task.
            self._lines = {s.id: before.get(s.id) or self._line_for(s) for s in shown}
            for state in shown:
                self._lines[state.id].show(state)
            self._summary.value = static.summary_html(states)
            self._list.children = tuple(self._lines.values())
            for id in before.keys() - self._lines.keys():
                before[id].close()

    def _line_for(self, state: TaskState) -> "_Line":
        return _Line(self.button("Kill", partial(self._kill, state.id)), state)

    def _kill(self, id: str) -> None:
        static.registry_of(self._tasks).abort(id)
        self.refresh()

    def _follow(self) -> None:
        while self.comm is not None:
            with self._catching(lambda: True):
                self.refresh()
            time.sleep(_REDRAW_SECONDS)


class _Line(widgets.HBox):  # type: ignore[misc]
    def __init__(self, kill: widgets.Button, state: TaskState) -> None:
        self.state = state
        self._kill, self._text = kill, widgets.HTML(layout={"flex": "1 1 auto"})
        kill.layout.flex = "none"
        layout = {"align_items": "center", "border_top": "1px solid var(--hk-line)"}
        super().__init__([self._text, kill], layout=layout)

    def show(self, state: TaskState) -> None:
        if state is self.state and state.is_final and self._text.value:
            return
        self.state = state
        self._text.value = static.line_html(state)
        self._kill.layout.visibility = "visible" if state.status == "running" else "hidden"
