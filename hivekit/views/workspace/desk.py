"""One conversation of a workspace: choosing it, and drawing its rows with what happened at each."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence

import ipywidgets as widgets
from markupsafe import Markup

from hivekit.core.transcript import (
    GENERAL_ID,
    GENERAL_NAME,
    OPERATOR_VIEWER,
    Conversation,
    read_thread_index,
)
from hivekit.host.desks import DIRECT
from hivekit.host.store.workspace import TurnOutline
from hivekit.host.workspace import Workspace
from hivekit.host.workspace.team import place
from hivekit.views.common import controls, html
from hivekit.views.common.notices import notices_after
from hivekit.views.common.transcript import messages_html
from hivekit.views.common.widget import View

_THREADS_OFFERED = 20
_WHY = {"forward": "child turn", "return": "answer returned"}
_UNREMARKABLE = (None, "disabled", "no_referral_target", "hop_limit_reached", "enqueued")


def seats_of(workspace: Workspace) -> list[str]:
    """Every agent, in the order that gives it its colour."""
    return [member.id for member in workspace.roster.members]


def rows_html(
    workspace: Workspace, conversation: Conversation, page_of: Callable[[int], slice]
) -> Markup:
    """A page of rows, each with why its author spoke, then any failed turn or notice after it.

    ``page_of`` takes the number of rows, and picks from them counting back from the newest.
    """
    sequences = workspace.tables.log_of(conversation).sequences()
    page = sequences[::-1][page_of(len(sequences))][::-1]
    turns = workspace.tables.outlines(place(conversation))
    tags = {turn.sequence: _why_html(turn) for turn in turns if turn.sequence in page}
    after: dict[int, list[Markup]] = defaultdict(list)
    for turn in turns:
        if turn.sequence is None:
            after[turn.trigger].append(failure_html(turn.seat, turn.status, turn.error))
    for sequence, notice in notices_after(workspace.events, desk=place(conversation)[0]):
        # The row that a notice followed may be another desk's. A thread shows only its own.
        earlier = bisect_right(sequences, sequence)
        anchor = sequences[earlier - 1] if earlier else 0
        if conversation.thread_root is None or anchor == sequence:
            after[anchor].append(notice)

    seats, drawn = seats_of(workspace), after[0] if page[:1] == sequences[:1] else []
    for row in filter(None, map(workspace.log.get, page)):
        drawn += [messages_html([row], seats=seats, tags=tags), *after[row.sequence]]
    return html.join(*drawn) if drawn else messages_html([])


def failure_html(seat: str, status: str, error: str | None) -> Markup:
    """A turn that added no row."""
    what = {"error": "failed", "empty": "said nothing", "refused": "was refused an aside"}[status]
    return html.note(f"{seat} {what}" + (f": {html.shorten(error, 300)}" if error else "."), "bad")


def _why_html(turn: TurnOutline) -> Markup:
    why = html.muted(f"turn {turn.number}, {_WHY.get(turn.reason, turn.reason.replace('_', ' '))}")
    if turn.hand_over in _UNREMARKABLE:
        return why
    return html.join(why, " ", html.badge(f"not passed on: {turn.hand_over}", "warn"))


class ConversationPicker:
    """Menus for a desk and for one of its threads."""

    def __init__(
        self, view: View, workspace: Workspace, start: Conversation, changed: Callable[[], object]
    ) -> None:
        self._workspace = workspace
        self._changed = changed
        self._filling = False
        self.desk = controls.dropdown("Desk", self._desks(), value=place(start)[0])
        threads = self._threads(start.thread_root or 0)
        self.thread = controls.dropdown("Thread", threads, value=start.thread_root or 0)
        view.on_change(self.desk, lambda: self._picked(thread=0))
        view.on_change(self.thread, lambda: self._picked(thread=self.thread.value))

    @property
    def conversation(self) -> Conversation:
        channel = self._workspace.team.now().channel(self.desk.value)
        return channel.model_copy(update={"thread_root": self.thread.value or None})

    def refill(self, thread: int | None = None) -> None:
        """List the desks and threads that there are now."""
        thread = self.thread.value if thread is None else thread
        self._filling = True
        try:
            offer(self.desk, self._desks(), self.desk.value)
            offer(self.thread, self._threads(thread), thread)
        finally:
            self._filling = False

    def _picked(self, thread: int) -> None:
        if not self._filling:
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
    if tuple(options) != tuple(menu.options):
        menu.options = options
    values = [each for _, each in options]
    menu.value = value if value in values else next(iter(values), None)
