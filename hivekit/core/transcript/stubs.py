"""Hiding asides: a viewer learns that agents spoke apart, and never what they said."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from hivekit.core.transcript.identity import Viewer, agent_id
from hivekit.core.transcript.rows import Elision, LogMessage, SessionMessage


def project_as(messages: Sequence[SessionMessage], viewer: Viewer) -> list[SessionMessage]:
    """``messages`` (oldest first) with a stub in place of each aside closed to ``viewer``.

    Neighbouring stubs of the same agents merge. Stubs already there pass through as they are.

    >>> project_as([aside.as_message()], cy)[0].elided
    Elision(through=3, messages=1, settled_at=None)
    """
    for message in messages:
        if message.audience.kind == "aside":
            return make_stubs(messages, viewer, {}, messages)
    return list(messages)


def make_stubs(
    messages: Sequence[SessionMessage],
    viewer: Viewer,
    thread_keys: Mapping[int, int],
    surroundings: Iterable[LogMessage | SessionMessage],
) -> list[SessionMessage]:
    """Stub ``messages``, merging only within a thread key, and settle from ``surroundings``."""
    shown: list[SessionMessage | list[SessionMessage]] = []
    last_key = None
    for message in messages:
        if message.elided is not None or message.admits(viewer):
            shown.append(message)
            continue
        key = (participants(message), thread_keys.get(message.sequence))
        if key == last_key and isinstance(shown[-1], list):
            shown[-1].append(message)
        else:
            shown.append([message])
        last_key = key
    spoke_at = _desk_rows_by_agent(surroundings)
    return [_stub(item, spoke_at) if isinstance(item, list) else item for item in shown]


def participants(row: LogMessage | SessionMessage) -> frozenset[str]:
    """The agents in an aside: its members and an agent author. Empty for a desk row.

    >>> sorted(participants(aside))
    ['ana', 'bo']
    """
    if row.audience.kind == "desk":
        return frozenset()
    author = agent_id(row.author)
    return frozenset(row.audience.members if author is None else (*row.audience.members, author))


def _desk_rows_by_agent(rows: Iterable[LogMessage | SessionMessage]) -> dict[str, list[int]]:
    spoke_at = defaultdict(list)
    for row in rows:
        if row.audience.kind == "desk" and row.author.type == "agent" and row.content.strip():
            spoke_at[row.author.id].append(row.sequence)
    return spoke_at


def _stub(hidden: list[SessionMessage], spoke_at: Mapping[str, list[int]]) -> SessionMessage:
    first, through = hidden[0], hidden[-1].sequence
    next_words = [
        rows[bisect_right(rows, through)]
        for agent in participants(first)
        if (rows := spoke_at.get(agent)) and rows[-1] > through
    ]
    return SessionMessage(
        sequence=first.sequence,
        author=first.author,
        content="",
        audience=first.audience,
        elided=Elision(
            through=through, messages=len(hidden), settled_at=min(next_words, default=None)
        ),
    )
