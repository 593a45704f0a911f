"""Rows as one viewer sees them, with a frame."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, overload

from hivekit.core.transcript import SessionMessage, author_name, render_messages

if TYPE_CHECKING:
    import pandas as pd


class Transcript(Sequence[SessionMessage]):
    """The messages that ``viewer`` may see, oldest first. A viewer of None sees every row."""

    def __init__(self, messages: Iterable[SessionMessage], viewer: str | None = None) -> None:
        self.messages = tuple(messages)
        self.viewer = viewer

    @overload
    def __getitem__(self, index: int) -> SessionMessage: ...
    @overload
    def __getitem__(self, index: slice) -> "Transcript": ...
    def __getitem__(self, index: int | slice) -> "SessionMessage | Transcript":
        if isinstance(index, slice):
            return Transcript(self.messages[index], self.viewer)
        return self.messages[index]

    def __len__(self) -> int:
        return len(self.messages)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Transcript) and self.messages == other.messages

    def to_frame(self) -> "pd.DataFrame":
        """Columns: sequence, author, content, author_type, aside (its members, or None), elided."""
        import pandas as pd

        rows = [
            (
                row.sequence,
                author_name(row.author),
                row.content,
                row.author.type,
                row.audience.members if row.audience.kind == "aside" else None,
                row.elided is not None,
            )
            for row in self.messages
        ]
        columns = ["sequence", "author", "content", "author_type", "aside", "elided"]
        return pd.DataFrame(rows, columns=columns).astype({"sequence": "int64", "elided": "bool"})

    def __str__(self) -> str:
        return render_messages(self.messages)

    def __repr__(self) -> str:
        seen_by = f" as {self.viewer} sees it" if self.viewer else ""
        return f"<Transcript of {len(self)} rows{seen_by}>"
