"""What a seat is given when it is asked to speak."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from hivekit.core.deliberation import TopicStanding, Trace
from hivekit.core.transcript import SessionMessage, render_messages

READ_FROM_REPLY = "(read from the reply)"
"""Ends the marker line that an episode puts above a plain reply."""
_ADDED_MARKER = re.compile(rf"![^\n]*{re.escape(READ_FROM_REPLY)}\n")


@dataclass(frozen=True, kw_only=True, repr=False)
class Turn:
    """One seat's view of the room, and what it is asked to do.

    Nothing here tells the threshold, the budget or why this seat won the floor. So a reply stays
    valid under any policy that gives the same :attr:`prompt`.

    >>> def ana(turn):
    ...     return f"!commit #{turn.carried}" if turn.carried else "!propose #oak"
    >>> hk.Episode("Which wood?", {"ana": ana, "bo": ana}).run().topic
    'oak'
    """

    seat: str
    messages: Sequence[SessionMessage] = ()
    """The rows that this seat may see, oldest first."""
    instructions: str = ""
    """Standing text. In an episode, the task and its options."""
    request: str = ""
    """What to do now."""
    phase: str = "chat"
    """In an episode, "deliberate" or "commit"."""
    visibility: str = "full"
    """In an episode, "blind" while the rows of the other seats are hidden."""
    task: str = ""
    options: tuple[str, ...] = ()
    """The ids of the options, if the task declares them."""
    moves: tuple[str, ...] = ()
    """The kinds of marker line that count now."""
    standings: Sequence[TopicStanding] = ()
    """Who backs what, going by ``messages`` alone."""
    traces: Sequence[Trace] = ()
    """The marker lines behind those standings."""
    carried: str | None = None
    """On a commit turn, the option that has reached quorum in this seat's view."""
    form: str = "markers"
    """How an episode asks for the reply, and reads it: "markers", "plain" or "json"."""

    @property
    def discussion(self) -> str:
        """The messages as a prompt shows them, quoted one to a line."""
        # An episode's first row is its task, which the instructions hold.
        rows = self.messages[1:] if self.task and self.moves else self.messages
        return render_messages(rows if self.form == "markers" else map(_as_written, rows))

    @cached_property
    def prompt(self) -> str:
        """The instructions, the messages and the request, as one text."""
        return paragraphs(self.instructions, self.discussion, self.request)

    def __repr__(self) -> str:
        return f"<Turn of {self.seat!r}: {self.phase}, sees {len(self.messages)} rows>"


class Spoken(str):
    """A seat's reply that remembers what the model wrote, where the two differ."""

    raw: str | None = None
    problem: str | None = None
    """Why nothing was said, if the model gave a reason or broke its format."""


def _as_written(row: SessionMessage) -> SessionMessage:
    """A model that is shown markers copies them, so it is shown none that nobody wrote."""
    added = _ADDED_MARKER.match(row.content)
    return row.model_copy(update={"content": row.content[added.end() :]}) if added else row


def paragraphs(*texts: str) -> str:
    """The texts that are not empty, with a blank line between them."""
    return "\n\n".join(filter(None, texts))
