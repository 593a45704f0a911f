"""What the episode loop needs of its host."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from hivekit.core.completion import Commit, ConductorSnapshot, EpisodeBrief, Event, Note
from hivekit.core.transcript import Conversation, SessionLog
from hivekit.host.completion.turn import TurnReport


class Journal(Protocol):
    """The host's log, and the two ways that the loop appends to it.

    A key that was seen before must append nothing, and give the original row's sequence. An error
    from any method stops the loop. A journal may also have any method of :class:`JournalDefaults`.
    """

    @property
    def log(self) -> SessionLog: ...

    def commit(self, commit: Commit) -> int:
        """Append a seat's row under ``commit.thread``, as an aside if it has ``only_for``."""
        ...

    def note(self, note: Note) -> object:
        """Append the desk's row under ``note.thread``, as an aside for one seat."""
        ...


class JournalDefaults:
    """The optional methods of a :class:`Journal`, and what happens without each."""

    def checkpoint(self, snapshot: ConductorSnapshot) -> None:
        """Keep the state to resume from."""

    def released(self, parked: Sequence[str]) -> Iterable[str]:
        """Which parked seats may go on. It is asked only when nothing else can run."""
        return ()

    def event(self, event: Event) -> None:
        """Hear what happened. After a crash, the events since the last checkpoint repeat."""

    def compose(self, seat: str, brief: EpisodeBrief) -> str:
        """Word a seat's prompt."""
        return brief.render()

    def turn_done(self, report: TurnReport) -> None:
        """Hear how a turn went. Turns are reported in the order proposed."""

    def display_name(self, seat: str) -> str:
        """The name that briefs give beside a seat's id."""
        return seat

    def channels(self, seat: str) -> Iterable[Conversation]:
        """Other conversations of the log whose newest rows the seat is shown as context."""
        return ()


def optional_methods(journal: Journal) -> JournalDefaults:
    """The journal's optional methods, with a default for each that it lacks."""
    methods = JournalDefaults()
    for name in vars(JournalDefaults):
        if not name.startswith("_") and hasattr(journal, name):
            setattr(methods, name, getattr(journal, name))
    return methods
