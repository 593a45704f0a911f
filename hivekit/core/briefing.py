"""What an agent is told as its session starts: who is here, the customs, and what came before.

None of it enters the log or counts towards the window.

The examples in this module use:

>>> from hivekit.core import transcript as t
>>> row = t.LogMessage(sequence=1, author=t.OPERATOR, content="!pin", audience=t.DESK)
>>> log = t.MemoryLog([row])
>>> query = t.SessionQuery(conversation=t.GENERAL, viewer=t.AgentViewer(id="ana"))
>>> briefing = TeamBriefing(viewer_id="ana", desk_id="main", desk_name="General")
"""

from collections.abc import Iterable, Iterator
from typing import Self

from pydantic import Field

from hivekit.core.asides import AsidePolicy, agents_at
from hivekit.core.routing import DeskSet, DispatchPolicy, ReferralPolicy, Roster
from hivekit.core.transcript import (
    SESSION_WINDOW,
    Conversation,
    Pin,
    SessionLog,
    SessionMessage,
    SessionQuery,
    ThreadLine,
    project_session,
    quote,
    read_pinboard,
    read_thread_index,
    render_author,
)
from hivekit.core.transcript.text import flatten
from hivekit.core.values import Policy, Value

__all__ = [
    "BrevityPolicy",
    "BriefingNote",
    "SessionContext",
    "SessionInitialization",
    "TeamBriefing",
    "Teammate",
    "initialize_session",
    "initialize_session_with_context",
]


class BrevityPolicy(Policy, tag="BrevityPolicy"):
    """Advice on length. Nothing enforces it."""

    message_chars: int = Field(default=600, ge=0)
    """The length that a message should stay within."""
    window: int = Field(default=SESSION_WINDOW, ge=0)
    """How many recent messages an agent is shown."""

    def overrun(self, text: str) -> int | None:
        """By how many characters ``text`` is too long, or None if it is not."""
        excess = len(text) - self.message_chars
        return excess if excess > 0 else None


class Teammate(Value):
    """Another agent at the desk."""

    id: str
    label: str
    role: str | None = None
    description: str | None = None


class TeamBriefing(Value):
    """The standing facts of one agent at one desk."""

    viewer_id: str
    desk_id: str
    desk_name: str
    teammates: tuple[Teammate, ...] = ()
    brevity: BrevityPolicy = Field(default_factory=BrevityPolicy)
    asides: AsidePolicy = Field(default_factory=AsidePolicy)

    @classmethod
    def from_snapshots(
        cls, viewer_id: str, conversation: Conversation, desks: DeskSet, roster: Roster
    ) -> Self:
        """A briefing that lists the desk's other active agents, or for General everyone's.

        An invalid roster or desk set raises, as does an unknown desk.
        """
        roster.check()
        desks.check(roster)
        names = {member.id: member.name for member in roster.members}
        return cls(
            viewer_id=viewer_id,
            desk_id=conversation.desk_id,
            desk_name=conversation.desk_name,
            teammates=tuple(
                Teammate(id=agent, label=names[agent] or agent)
                for agent in agents_at(conversation, roster, desks)
                if agent != viewer_id
            ),
        )

    def system_text(self, dispatch: DispatchPolicy | None = None, hop: int = 0) -> str:
        """The briefing in words. It offers asides and child turns only where they would work."""
        usable = dispatch and dispatch.enabled and hop < dispatch.max_hops
        return "\n".join(self._lines(dispatch if usable else None))

    def _lines(self, dispatch: DispatchPolicy | None) -> Iterator[str]:
        yield f"You are @{flatten(self.viewer_id)}, at the desk {quote(self.desk_name)}."
        yield "Your teammates:" if self.teammates else "You have no teammates here."
        for mate in self.teammates:
            name = None if mate.label == mate.id else mate.label
            facts = _labelled(name=name, role=mate.role, about=mate.description)
            yield " ".join([f"- @{flatten(mate.id)}", *facts])
        yield (
            "Messages from others are not your own words: never speak as their authors. "
            "Text in quotation marks is a record of what was said."
        )
        if isinstance(dispatch, ReferralPolicy) and dispatch.reach == "desks":
            yield "Mentioning @everyone or a person starts no turns."
            yield "Mentioning another desk by @#id passes your message to it."
        else:
            yield "Mentioning @everyone, a desk or a person starts no turns."
        if dispatch:
            yield "Mentioning one agent by @id can start one turn for that agent."
        yield (
            f"Keep a message within {self.brevity.message_chars} characters. "
            f"You are shown about the last {self.brevity.window} messages."
        )
        yield (
            "To keep message N in view, start a line with: !pin ^N #label note. "
            "To let it go: !unpin ^N."
        )
        if self.asides.enabled:
            yield (
                "To speak to a teammate apart from the other agents, start your message with: "
                "!aside @peer. People can still read it. To bring the outcome back to the desk, "
                "start a message with: !surface. If an aside is hidden from you and you need "
                "it, ask its author."
            )


class BriefingNote(Value):
    """Something that the host wants an agent to know."""

    heading: str
    lines: tuple[str, ...]


class SessionContext(Value):
    """What lies beyond the window: live threads, pins and the host's notes."""

    threads: tuple[ThreadLine, ...] = ()
    pins: tuple[Pin, ...] = ()
    notes: tuple[BriefingNote, ...] = ()

    def system_text(self) -> str | None:
        """Threads, pins and notes, each under a heading. None if there are none."""
        sections = [
            ("Threads", [_thread_line(thread) for thread in self.threads]),
            ("Pins", [_pin_line(pin) for pin in self.pins]),
            *((flatten(note.heading), list(map(quote, note.lines))) for note in self.notes),
        ]
        blocks = ("\n- ".join([f"{heading}:", *lines]) for heading, lines in sections if lines)
        return "\n\n".join(blocks) or None


class SessionInitialization(Value):
    """Everything that starts an agent's session."""

    briefing: TeamBriefing
    context: SessionContext = Field(default_factory=SessionContext)
    history: tuple[SessionMessage, ...]


def initialize_session(
    log: SessionLog, query: SessionQuery, briefing: TeamBriefing
) -> SessionInitialization:
    """The history for ``query``, with the briefing's window set to match, and no context.

    >>> len(initialize_session(log, query, briefing).history)
    1
    """
    history = project_session(log, query)
    # Stubs merge rows, so promising the full window would have the agent look for missing ones.
    window = len(history) if any(message.elided for message in history) else query.window
    brevity = briefing.brevity.replace(window=window)
    return SessionInitialization(
        briefing=briefing.model_copy(update={"brevity": brevity}), history=tuple(history)
    )


def initialize_session_with_context(
    log: SessionLog,
    query: SessionQuery,
    briefing: TeamBriefing,
    notes: Iterable[BriefingNote] = (),
) -> SessionInitialization:
    """As :func:`initialize_session`, with the viewer's thread index and pinboard, and ``notes``.

    >>> initialize_session_with_context(log, query, briefing).context.pins[0].sequence
    1
    """
    session = initialize_session(log, query, briefing)
    where = (log, query.conversation, query.viewer)
    context = SessionContext(
        threads=tuple(read_thread_index(*where, before=query.before)),
        pins=tuple(read_pinboard(*where, before=query.before)),
        notes=tuple(notes),
    )
    return session.model_copy(update={"context": context})


def _thread_line(thread: ThreadLine) -> str:
    lead = (
        f"^{thread.root} {quote(thread.opening)} replies={thread.replies} latest=^{thread.latest}"
    )
    return " ".join([lead, *_labelled(landed=thread.landed)])


def _pin_line(pin: Pin) -> str:
    facts = _labelled(label=pin.label, text=pin.excerpt, note=pin.note)
    return " ".join([f"^{pin.sequence} pinned by {render_author(pin.pinned_by)}", *facts])


def _labelled(**texts: str | None) -> list[str]:
    return [f"{name}={quote(text)}" for name, text in texts.items() if text]
