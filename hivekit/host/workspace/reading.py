"""A workspace's rows and turns, for people and for pandas."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from hivekit.core.transcript import GENERAL_ID, LogMessage, Viewer, project_as
from hivekit.host.store import RunEntry
from hivekit.host.transcript import Transcript

if TYPE_CHECKING:
    import pandas as pd

_TURN_DETAILS = {
    "desk": "object",
    "thread": "Int64",
    "trigger": "Int64",
    "hop": "Int64",
    "hand_over": "object",
    "fresh": "boolean",
    "digest_problem": "object",
}


class DeskTranscript(Transcript):
    """A transcript whose rows may be of several desks and threads."""

    def __init__(self, rows: Iterable[LogMessage], viewer: Viewer) -> None:
        by_desk: dict[str, list[LogMessage]] = {}
        for row in rows:
            by_desk.setdefault(row.chat_id or GENERAL_ID, []).append(row)
        self.places: Mapping[int, tuple[str, int | None]] = {
            row.sequence: (desk, row.parent) for desk, held in by_desk.items() for row in held
        }
        """Each row's desk and thread."""
        shown = [
            message
            for held in by_desk.values()
            for message in project_as([row.as_message() for row in held], viewer)
        ]
        super().__init__(sorted(shown, key=lambda m: m.sequence), getattr(viewer, "id", None))

    def to_frame(self) -> "pd.DataFrame":
        """A transcript's columns, then desk and thread."""
        import pandas as pd

        places = [self.places[message.sequence] for message in self]
        return (
            super()
            .to_frame()
            .assign(
                desk=[desk for desk, _ in places],
                thread=pd.array([thread for _, thread in places], dtype="Int64"),
            )
        )


def turns_frame(run: RunEntry) -> "pd.DataFrame":
    """The run's turns, with where each took place and what it led to."""
    import pandas as pd

    frame = run.turns_frame().drop(columns=["round", "phase", "visibility"])
    by_number = {turn.number: turn.detail for turn in run.turns(prompts=False)}
    details = pd.DataFrame([by_number[n] for n in frame["turn"]], columns=list(_TURN_DETAILS))
    return frame.join(details.astype(_TURN_DETAILS))
