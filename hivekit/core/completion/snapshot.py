"""All that a Conductor knows, as one value that can be stored and resumed."""

from typing import Self

from pydantic import Field

from hivekit.core.completion import errors
from hivekit.core.completion.driver import CompletionDriver
from hivekit.core.completion.driver_state import DriverState, Handoff
from hivekit.core.completion.events import Event
from hivekit.core.completion.state import State
from hivekit.core.completion.steps import Commit, Note, Report
from hivekit.core.values import Value

SNAPSHOT_VERSION = 1


class ConversationParties(Value):
    """Who asked whom, in which row."""

    root: int
    asker: str
    askees: tuple[str, ...]

    def includes(self, seat: str) -> bool:
        return seat == self.asker or seat in self.askees

    def others(self, seat: str) -> tuple[str, ...]:
        """Everyone in the conversation but ``seat``, the asker first."""
        return tuple(one for one in (self.asker, *self.askees) if one != seat)


class OpenConversation(ConversationParties, State):
    """A question that is being answered. Its participants are the askees alone."""

    state: DriverState
    turns: int = 0
    nudged: tuple[str, ...] = ()
    told: int = 0
    """How many askees' conclusions have reached the asker."""


class ConcludedConversation(ConversationParties):
    """A conversation that has ended."""

    forced: bool


class Wave(State):
    """What is left to do in the wave in progress."""

    thread_rows: tuple[Commit, ...] = ()
    ran_in_threads: tuple[tuple[str, int], ...] = ()
    """The seat and root of each thread turn that ended without parking."""
    desk_rows: tuple[Commit, ...] = ()
    forced: bool = False
    """Nobody could run, so every open conversation ends in this wave."""


class ConductorSnapshot(State):
    """An episode between two steps. Store it with ``model_dump_json()``."""

    version: int = SNAPSHOT_VERSION
    desk: DriverState
    conversations: dict[int, OpenConversation] = Field(default_factory=dict)
    concluded: tuple[ConcludedConversation, ...] = ()
    cursors: dict[str, int] = Field(default_factory=dict)
    """How many of the concluded conversations each seat's desk briefs have covered."""
    handed: dict[str, Handoff] = Field(default_factory=dict)
    """The hand-over behind each seat's latest assignment."""
    nudged: dict[str, int] = Field(default_factory=dict)
    """The assignment that each seat was last nudged for."""
    parked: dict[str, int | None] = Field(default_factory=dict)
    """Each parked seat, and the thread that it parked in."""
    turns: int = 0
    wall_from: int = 0
    """The turns that ran before the latest new task, which the wall does not count."""
    waves: int = 0
    discharged: int = 0
    keys: int = 0
    """The notes and commits handed out."""
    outbox: tuple[Note | Event, ...] = ()
    """Steps that come before the next commit."""
    wave: Wave | None = None

    @property
    def chat(self) -> str:
        return self.desk.episode.conversation.desk_id

    @property
    def finished(self) -> bool:
        unsaid = self.wave and (self.wave.thread_rows or self.wave.desk_rows)
        return self.desk.quiescent and not (self.conversations or self.parked or unsaid)

    @property
    def report(self) -> Report:
        return Report(
            turns=self.turns,
            waves=self.waves,
            discharged=self.discharged,
            conversations=len(self.concluded),
            settled=self.desk.episode.settled,
            parked=tuple(self.parked),
        )

    def channel(self, thread: int | None) -> DriverState:
        """The state of the desk, or of an open conversation."""
        return self.desk if thread is None else self.conversations[thread].state

    def with_channel(self, thread: int | None, state: DriverState) -> Self:
        if thread is None:
            return self.evolve(desk=state)
        return self.with_conversation(self.conversations[thread].evolve(state=state))

    def with_conversation(self, conversation: OpenConversation) -> Self:
        return self.evolve(conversations={**self.conversations, conversation.root: conversation})

    def owing_turn(self, seat: str, thread: int | None) -> Self:
        return self.with_channel(thread, self.channel(thread).owing_turn(seat))

    def telling(self, *steps: Note | Event) -> Self:
        return self.evolve(outbox=(*self.outbox, *steps))

    def check(self, driver: CompletionDriver) -> None:
        """Raise unless this is a whole snapshot of an episode in the driver's hive."""
        check_version(self.version)
        driver.resume(self.desk)
        for root, conversation in self.conversations.items():
            state = driver.resume(conversation.state)
            if not root == conversation.root == state.episode.conversation.thread_root:
                raise errors.InconsistentSnapshot(reason=f"thread {root} holds another's state")
        for seat, cursor in self.cursors.items():
            if not 0 <= cursor <= len(self.concluded):
                raise errors.InconsistentSnapshot(reason=f"{seat!r} has read past the end")
        for seat in self.parked:
            if seat not in self.desk.seat_order:
                raise errors.InconsistentSnapshot(reason=f"the stranger {seat!r} is parked")


def check_version(version: object) -> None:
    if version != SNAPSHOT_VERSION:
        raise errors.InconsistentSnapshot(
            reason=f"its format is version {version!r}, and this hivekit reads {SNAPSHOT_VERSION}"
        )
