"""Desks and threads, and which rows belong to them."""

from hivekit.core.transcript.rows import LogMessage
from hivekit.core.values import Explicit

GENERAL_ID = "main"
GENERAL_NAME = "General"


def is_general(chat_id: str | None) -> bool:
    """Whether this spells General: None, ``""``, or ``main`` or ``general`` in any ASCII case.

    >>> is_general("Main")
    True
    """
    return not chat_id or (chat_id.isascii() and chat_id.lower() in ("main", "general"))


def same_conversation(a: str | None, b: str | None) -> bool:
    """Whether two chat ids are both General, or exactly equal.

    >>> same_conversation(None, "General")
    True
    """
    return a == b or (is_general(a) and is_general(b))


class Conversation(Explicit):
    """A desk's channel, or one thread in it."""

    desk_id: str
    desk_name: str
    thread_root: int | None = None
    """The thread's first row. None means the channel."""

    @property
    def is_general(self) -> bool:
        """Whether the desk is General, by its id or its name."""
        return is_general(self.desk_id) or is_general(self.desk_name)

    def in_desk(self, row: LogMessage) -> bool:
        """Whether ``row`` was posted to this desk, under its id or its name."""
        return same_conversation(row.chat_id, self.desk_id) or same_conversation(
            row.chat_id, self.desk_name
        )

    def holds(self, row: LogMessage) -> bool:
        """For a channel, any row of the desk. For a thread, its root and direct replies."""
        root = self.thread_root
        return self.in_desk(row) and (root is None or root in (row.sequence, row.parent))

    def equivalent_to(self, other: "Conversation") -> bool:
        """Whether both are the same channel or thread, however General is spelt."""
        if self.thread_root != other.thread_root or self.is_general != other.is_general:
            return False
        return self.is_general or self.desk_id == other.desk_id


GENERAL = Conversation(desk_id=GENERAL_ID, desk_name=GENERAL_NAME)
