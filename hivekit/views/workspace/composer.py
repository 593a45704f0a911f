"""Writing a message: who says it, to whom, and what becomes of one that is not posted yet."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import ipywidgets as widgets

from hivekit.core.routing import Person
from hivekit.views.common import controls, html
from hivekit.views.common.widget import View
from hivekit.views.workspace.conversations import offer


@dataclass(frozen=True, eq=False)
class Draft:
    """A message as it stood when Post was pressed."""

    text: str
    by: str | None
    to: str | None


class Composer(widgets.VBox):  # type: ignore[misc]
    """``unposted`` shows the drafts that are in no log. It grows, so it is laid out apart."""

    def __init__(
        self, view: View, people: Sequence[Person], post: Callable[[Draft], object]
    ) -> None:
        self._view, self._post = view, post
        # A menu takes the value None to mean that nothing is chosen, and goes blank.
        authors = [*((person.label, person.id) for person in people), ("operator", "")]
        self._by = controls.dropdown("As", authors)
        self._to = controls.dropdown("To", [("the desk", "")])
        self._message = widgets.Textarea(
            description="Message",
            placeholder="Text, with @mentions, or a /command",
            style=controls.WHOLE_LABEL,
            layout={"width": "auto"},
        )
        self.unposted = widgets.HTML()
        self._waiting: list[Draft] = []
        self._refused: list[Draft] = []
        self._lock = threading.RLock()
        button = view.button("Post", self._send, button_style="primary")
        super().__init__([self._message, controls.row(self._by, self._to, button)])

    def offer_asides_to(self, agents: Sequence[str]) -> None:
        with self._lock:
            # One who has retired stays chosen, so that words meant for them never go to the desk.
            listed = dict.fromkeys([*agents, *filter(None, [self._to.value])])
            options = (("the desk", ""), *((f"{agent} (aside)", agent) for agent in listed))
            if options != tuple(self._to.options):
                offer(self._to, options, self._to.value)

    def mark_begun(self, draft: Draft) -> None:
        """Its turn has come, so it waits no longer."""
        with self._lock:
            self._waiting = [each for each in self._waiting if each is not draft]
            self._show_unposted()

    def give_back(self, draft: Draft) -> None:
        """Return a refused text, but never into a message that may be meant for others."""
        with self._lock:
            if self._message.value or (self._to.value or None) != draft.to:
                self._refused.append(draft)
                self._show_unposted()
            else:
                self._message.value = draft.text

    def _send(self) -> None:
        with self._lock:
            draft = Draft(self._message.value, self._by.value or None, self._to.value or None)
            if not draft.text.strip():  # As after the first click of a double one.
                return
            self._message.value, self._refused = "", []
            if self._view.busy:
                self._waiting.append(draft)
            self._show_unposted()
        self._post(draft)

    def _show_unposted(self) -> None:
        kinds = {"To be posted when this exchange ends": self._waiting, "Not posted": self._refused}
        self.unposted.value = html.join(
            *(
                html.join(html.heading(kind), *(html.code(draft.text) for draft in drafts))
                for kind, drafts in kinds.items()
                if drafts
            )
        )
