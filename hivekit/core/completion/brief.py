"""What a seat is told at the start of a turn."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from pydantic import Field

from hivekit.core.completion.driver_state import Handoff
from hivekit.core.completion.snapshot import (
    ConcludedConversation,
    ConductorSnapshot,
    ConversationParties,
)
from hivekit.core.completion.state import State
from hivekit.core.completion.steps import Channel, ThreadChannel, Turn
from hivekit.core.completion.tools import describe_dispatch
from hivekit.core.transcript import Conversation, SessionMessage, quote, render_messages
from hivekit.core.values import Value

RECALLED_CONVERSATIONS = 20
"""Without a cap, an askee's prompt would grow with every question that it has ever answered."""


class ConversationView(ConversationParties):
    """One of a seat's conversations, with the rows of it that the seat may read."""

    rows: tuple[SessionMessage, ...]
    concluded: bool
    forced: bool
    """It ended before everyone had answered."""


class ChannelView(Value):
    """The newest rows of a channel other than the turn's own."""

    conversation: Conversation
    rows: tuple[SessionMessage, ...]


class EpisodeBrief(State):
    """A seat's situation in one turn. :meth:`render` words it for a model."""

    seat: str
    chat: str
    channel: Channel
    assignment: int | None
    """The row that gave the seat its open work in this channel."""
    handed: Handoff | None = None
    """The hand-over behind that work. None for the task itself, and for a question."""
    new_rows: tuple[SessionMessage, ...] = ()
    conversations: tuple[ConversationView, ...] = ()
    """The open ones and, on the desk, each concluded one once; in a thread, the newest 20."""
    awaiting: tuple[str, ...] = ()
    """Who owes the seat an answer."""
    queued: int = 0
    """How many hand-overs wait for the seat."""
    turns_ended: int = 0
    """The seat's earlier turns in this channel. A parked turn and its rerun have the same count."""
    elsewhere: tuple[ChannelView, ...] = ()
    names: dict[str, str] = Field(default_factory=dict)
    """The display name of each member."""

    @property
    def thread(self) -> int | None:
        """The conversation's root, or None on the desk."""
        return self.channel.root if isinstance(self.channel, ThreadChannel) else None

    @property
    def parent(self) -> str | None:
        """The ``parent`` argument that this turn's tool calls must pass."""
        return None if self.thread is None else str(self.thread)

    def render(self, *, dispatch: bool = True) -> str:
        """The brief as a prompt. Whatever others wrote is quoted, one row to a line.

        Without ``dispatch`` it does not ask for ``chat`` and ``parent``, which a runner fills in.
        """
        rule = (
            "Only tool calls are recorded: nobody reads your prose. "
            f"Pass {describe_dispatch(self.chat, self.parent)} in every call."
        )
        return "\n\n".join([*self._paragraphs(), *[rule] * dispatch])

    def _paragraphs(self) -> Iterator[str]:
        team = [self._named(seat) for seat in self.names if seat != self.seat]
        yield f"You are {self._named(self.seat)}." + (
            f" Your teammates: {', '.join(team)}." if team else ""
        )
        for view in self.elsewhere:
            place = quote(view.conversation.desk_name)
            yield f"For context, from the desk {place}:\n{render_messages(view.rows)}"
        for talk in self.conversations:
            if talk.root != self.thread:
                yield f"{self._heading(talk)}:\n{render_messages(talk.rows)}"
        if self.new_rows:
            yield f"New since your last turn:\n{render_messages(self.new_rows)}"
        yield " ".join(self._duties())

    def _duties(self) -> Iterator[str]:
        if isinstance(self.channel, ThreadChannel):
            asker = self._named(self.channel.others[0])
            yield f"{asker} asked you the question in row ^{self.channel.root}."
            yield "Answer it with complete_episode, which leaves your desk work as it is."
            return
        if work := self.handed:
            yield f"Your open work is from {self._named(work.from_)}: {quote(work.body)}."
        else:
            yield f"Your open work is in row ^{self.assignment}."
        if self.awaiting:
            waited = ", ".join(map(self._named, self.awaiting))
            yield f"You cannot complete it until {waited} answered; you may just end this turn."
        elif any(talk.concluded and talk.asker == self.seat for talk in self.conversations):
            # Small models take "broadcast" to mean "announce".
            yield "Your question is settled. Now call complete_episode with your final answer."
            yield "Results are never broadcast: only work that is left for a teammate is."
        else:
            if len(self.names) > 1:
                yield "If it needs a fact that only a teammate can get, call ask first."
            yield "Call complete_episode when it is done."
        if self.queued:
            yield f"Hand-overs that wait for you after it: {self.queued}."

    def _heading(self, talk: ConversationView) -> str:
        status = "ran out of time" if talk.forced else "concluded" if talk.concluded else "open"
        others = ", ".join(map(self._named, talk.others(self.seat)))
        return f"Your conversation ^{talk.root} with {others} ({status})"

    def _named(self, seat: str) -> str:
        name = self.names.get(seat, seat)
        return f"@{seat}" if name == seat else f"@{seat} ({quote(name)})"


def write_brief(
    now: ConductorSnapshot,
    turn: Turn,
    new_rows: Sequence[SessionMessage],
    transcript: Callable[[int], Sequence[SessionMessage]],
) -> EpisodeBrief:
    """The brief of a turn that is about to open."""
    seat, on_desk = turn.seat, turn.thread is None
    if on_desk:
        ended = list(now.concluded[now.cursors.get(seat, 0) :])
    else:
        own = (talk for talk in reversed(now.concluded) if talk.includes(seat))
        ended = list(islice(own, RECALLED_CONVERSATIONS))
    talks: list[ConversationParties] = [*ended, *now.conversations.values()]
    views = tuple(
        ConversationView(
            root=talk.root,
            asker=talk.asker,
            askees=talk.askees,
            rows=tuple(transcript(talk.root)),
            concluded=isinstance(talk, ConcludedConversation),
            forced=isinstance(talk, ConcludedConversation) and talk.forced,
        )
        for talk in sorted(talks, key=lambda talk: talk.root)
        if talk.includes(seat)
    )
    return EpisodeBrief(
        seat=seat,
        chat=now.chat,
        channel=turn.channel,
        assignment=now.channel(turn.thread).episode.open_at(seat),
        handed=now.handed.get(seat) if on_desk else None,
        new_rows=tuple(new_rows),
        conversations=views,
        awaiting=now.desk.ledger.awaiting(seat),
        queued=len(now.desk.ledger.queue(seat)),
        turns_ended=now.channel(turn.thread).turns_ended.get(seat, 0),
        names={one.agent_id: one.agent_id for one in now.desk.episode.participants},
    )
