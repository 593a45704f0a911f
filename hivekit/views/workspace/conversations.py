"""Choosing one of a workspace's conversations."""

import threading
from collections.abc import Callable, Sequence

import ipywidgets as widgets

from hivekit.core.transcript import (
    GENERAL_ID,
    GENERAL_NAME,
    OPERATOR_VIEWER,
    Conversation,
    read_thread_index,
)
from hivekit.host.desks import DIRECT
from hivekit.host.workspace import Workspace
from hivekit.host.workspace.team import place
from hivekit.views.common import controls, html
from hivekit.views.common.widget import View
from hivekit.views.workspace.rows import seats_of

_THREADS_OFFERED = 20


class ConversationPicker:
    """Menus for a desk and for one of its threads."""

    def __init__(
        self, view: View, workspace: Workspace, start: Conversation, changed: Callable[[], object]
    ) -> None:
        self._workspace = workspace
        self._changed = changed
        self._view = view
        # A menu passes through its first option as it is refilled, which no post may see.
        self._lock = threading.RLock()
        self.desk = controls.dropdown("Desk", self._desks(), value=place(start)[0])
        threads = self._threads(start.thread_root or 0)
        self.thread = controls.dropdown("Thread", threads, value=start.thread_root or 0)
        self.thread.layout.width = "240px"  # A new thread must not make its row wrap.
        view.on_change(self.desk, lambda: self._picked(thread=0))
        view.on_change(self.thread, lambda: self._picked(thread=self.thread.value))

    @property
    def conversation(self) -> Conversation:
        with self._lock:
            channel = self._workspace.team.now().channel(self.desk.value)
            return channel.model_copy(update={"thread_root": self.thread.value or None})

    def refill(self, thread: int | None = None) -> None:
        """List the desks and threads that there are now."""
        with self._lock, self._view.quietly():
            offer(self.desk, self._desks(), self.desk.value)
            threads = self._threads(self.thread.value if thread is None else thread)
            # A person may have chosen another while the log was being read.
            offer(self.thread, threads, self.thread.value if thread is None else thread)

    def _picked(self, thread: int) -> None:
        self.refill(thread)
        self._changed()

    def _desks(self) -> list[tuple[str, str]]:
        workspace = self._workspace
        desks = [(desk.name, desk.id) for desk in workspace.desks.desks if desk.id != GENERAL_NAME]
        direct = [(DIRECT + agent, DIRECT + agent) for agent in seats_of(workspace)]
        return [*desks, (GENERAL_NAME, GENERAL_ID), *direct]

    def _threads(self, chosen: int) -> list[tuple[str, int]]:
        channel = self._workspace.team.now().channel(self.desk.value)
        log = self._workspace.tables.log_of(channel)
        lines = read_thread_index(log, channel, OPERATOR_VIEWER, _THREADS_OFFERED)
        labels = {line.root: f"^{line.root} {html.shorten(line.opening, 24)}" for line in lines}
        labels = {0: "none", **labels}
        labels.setdefault(chosen, f"^{chosen}")
        return [(label, root) for root, label in labels.items()]


def offer(menu: widgets.Dropdown, options: Sequence[tuple[str, object]], value: object) -> None:
    """Give a menu these options, and select ``value`` if it is among them."""
    values = [each for _, each in options]
    with menu.hold_sync():
        if tuple(options) != tuple(menu.options):
            menu.options = options
        menu.value = value if value in values else next(iter(values), None)
