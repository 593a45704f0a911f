"""A row as the log holds it, and as one viewer is shown it."""

from hivekit.core.transcript.identity import Audience, SessionAuthor, Viewer, admits
from hivekit.core.values import Value


class LogMessage(Value):
    """One row of the append-only log."""

    sequence: int
    """Unique and rising across the whole log, from 1. Gaps are legal."""
    chat_id: str | None = None
    """The desk's id or name. None is General."""
    parent: int | None = None
    """The row that this one replies to."""
    author: SessionAuthor
    content: str
    audience: Audience
    """Required, so that a row which lost its audience is never taken for a public one."""

    def admits(self, viewer: Viewer) -> bool:
        """Whether ``viewer`` may read this row."""
        return admits(self.audience, self.author, viewer)

    @property
    def is_blank(self) -> bool:
        """Whether the content is empty or all whitespace."""
        return not self.content or self.content.isspace()

    def as_message(self) -> "SessionMessage":
        """This row without its place in a desk or thread. Nothing is hidden yet."""
        return SessionMessage(
            sequence=self.sequence, author=self.author, content=self.content, audience=self.audience
        )


class Elision(Value):
    """What a stub stands for."""

    through: int
    """The last hidden row."""
    messages: int
    """How many rows are hidden."""
    settled_at: int | None = None
    """The first later row in which one of the aside's agents spoke to the desk."""


class SessionMessage(Value):
    """One row of a projection: readable, or a stub in place of an aside."""

    sequence: int
    author: SessionAuthor
    content: str
    audience: Audience
    elided: Elision | None = None

    def admits(self, viewer: Viewer) -> bool:
        """Whether ``viewer`` may read this row."""
        return admits(self.audience, self.author, viewer)

    def readable(self) -> str | None:
        """The content, or None for a stub."""
        return self.content if self.elided is None else None
