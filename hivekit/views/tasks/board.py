"""A live board of tasks."""

import threading
from collections.abc import Callable, Collection, Sequence
from functools import partial

import ipywidgets as widgets

from hivekit.host.tasks import TaskState
from hivekit.views.common.pause import Pause
from hivekit.views.common.widget import View, discard
from hivekit.views.tasks import static

_REDRAW_SECONDS = 0.25


class TaskBoard(View):
    """The tasks, each with its progress and a Kill button while it runs.

    A new one joins at the end, so that it cannot take a click that was meant for another.

    >>> [state.status for state in hk.view(hk.tasks.current()).shown]
    ['running']
    """

    def __init__(self, subject: static.Tasks) -> None:
        super().__init__(subject, "Tasks")
        self._tasks, self._registry = subject, static.registry_of(subject)
        self._summary, self._list = widgets.HTML(), widgets.VBox()
        self._lines: dict[str, _Line] = {}
        self._pause = Pause(self._switch, live=self._live)
        self._following = False
        self._unsubscribe: Callable[[], None] = lambda: None
        self.lay_out(self._summary, self._list)
        self.refresh()
        if self._live:
            self._unsubscribe = self._registry.on_start(lambda _: self._start_following())
            self._start_following()

    @property
    def shown(self) -> list[TaskState]:
        """The tasks as they were last drawn, newest first."""
        return [line.state for line in reversed(self._lines.values())]

    def refresh(self) -> None:
        """Draw the tasks as they are now. In an open notebook the board does this by itself."""
        with self._showing:
            # In this order, a task that is killed meanwhile is never drawn as over.
            states, stopping = static.states_of(self._tasks), self._registry.stopping()
            shown, before = self._to_show(states), self._lines
            ids = [state.id for state in shown]
            # An ending's words may take more room, and so move the lines below.
            ended = [s for s in shown[:-1] if s.id in before and before[s.id].grows_with(s)]
            if ended or ids[: len(before)] != list(before):
                self._pause.begin()
            self._lines = {s.id: before.get(s.id) or self._line_for(s) for s in shown}
            for state in shown:
                self._lines[state.id].show(state, stopping)
            self._switch()
            self._summary.value = static.summary_html(states, stopping, len(shown))
            self._list.children = tuple(self._lines.values())
            for id in before.keys() - self._lines.keys():
                discard(before[id])

    def close(self) -> None:
        self._unsubscribe()
        self._pause.cancel()
        super().close()

    def _to_show(self, newest_first: Sequence[TaskState]) -> list[TaskState]:
        """While something can be killed, old lines go in batches, as their going moves the rest."""
        wanted = {state.id for state in static.worth_showing(newest_first)}
        is_running = any(not state.is_final for state in newest_first)
        if is_running and len(self._lines.keys() - wanted) < static.MOST_SHOWN:
            wanted |= self._lines.keys()
        return [state for state in reversed(newest_first) if state.id in wanted]

    def _line_for(self, state: TaskState) -> "_Line":
        return _Line(self.button("Kill", partial(self._kill, state.id)), state)

    def _switch(self) -> None:
        for line in self._lines.values():
            line.kill.disabled = self._pause.is_on

    def _kill(self, id: str) -> None:
        if not self._pause.is_on:
            self._registry.abort(id)
            self._pause.begin()
            self.refresh()

    def _start_following(self) -> None:
        with self._showing:
            if not self._following:
                self._following = True
                threading.Thread(target=self._follow, name="hivekit-board", daemon=True).start()

    def _follow(self) -> None:
        """Redraw until nothing runs any more."""
        while not self._closed.wait(_REDRAW_SECONDS):
            with self._showing, self._catching(lambda: True):
                is_idle = all(state.is_final for state in static.states_of(self._tasks))
                self._following = not is_idle or bool(self._registry.stopping())
                self.refresh()
                if not self._following:
                    return


class _Line(widgets.HBox):  # type: ignore[misc]
    def __init__(self, kill: widgets.Button, state: TaskState) -> None:
        self.state, self.kill = state, kill
        self._text = widgets.HTML(layout={"flex": "1 1 auto", "min_width": "0"})
        kill.layout.flex = "none"
        layout = {"align_items": "center", "border_top": "1px solid var(--hk-line)"}
        super().__init__([self._text, kill], layout=layout)

    def grows_with(self, state: TaskState) -> bool:
        return state.is_final and not self.state.is_final and bool(static.latest_word(state))

    def show(self, state: TaskState, stopping: Collection[str]) -> None:
        self.state = state
        self._text.value = static.line_html(state, stopping)
        self.kill.layout.visibility = "visible" if state.status == "running" else "hidden"
