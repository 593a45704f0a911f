"""A shorthand for logs: ``5r2`` replies to row 2, ``3:ana`` is by ana, ``3:ana>bo`` is an aside."""

import re

from hypothesis import strategies as st

from hivekit.core.transcript import (
    DESK,
    AgentAuthor,
    AgentViewer,
    AsideAudience,
    Conversation,
    LogMessage,
    MemoryLog,
    SessionPage,
    SessionQuery,
    project_session,
)

LAB = Conversation(desk_id="lab", desk_name="Lab")
CY = AgentViewer(id="cy")
AGENTS = ["ana", "bo", "cy", "di"]


def agent(name):
    return AgentAuthor(id=name, label=name)


def thread(root):
    return LAB.model_copy(update={"thread_root": root})


def row(code, content=None, chat_id="lab"):
    sequence, parent, author, members = re.fullmatch(
        r"(\d+)(?:r(\d+))?(?::(\w+))?(?:>([\w+]+))?", str(code)
    ).groups()
    return LogMessage(
        sequence=int(sequence),
        chat_id=chat_id,
        parent=parent and int(parent),
        author=agent(author or "zed"),
        content=f"row {sequence}" if content is None else content,
        audience=AsideAudience(members=members.split("+")) if members else DESK,
    )


def rows(codes):
    return [row(code) for code in codes.split()]


def log(codes):
    return MemoryLog(rows(codes))


def filler(first, last, chat_id="ops"):
    template = row(first, chat_id=chat_id)
    return [template.model_copy(update={"sequence": n}) for n in range(first, last + 1)]


def brief(messages):
    """Sequences, with a stub as ``S(first-through,count,settled)``."""
    return " ".join(
        f"S({m.sequence}-{e.through},{e.messages},{e.settled_at})"
        if (e := m.elided)
        else str(m.sequence)
        for m in messages
    )


def project(source, viewer=CY, conversation=LAB, **options):
    query = SessionQuery(conversation=conversation, viewer=viewer, **options)
    return project_session(source, query)


class Unreadable:
    def read_before(self, before, limit):
        raise OSError("disk gone")


class ScriptedLog:
    """Gives the pages it was made with, as (sequences, cursor), whatever is asked."""

    def __init__(self, *pages):
        self.pages = iter(pages)

    def read_before(self, before, limit):
        sequences, cursor = next(self.pages)
        return SessionPage(messages=[row(n) for n in sequences], next_before=cursor)


def random_rows():
    """Rows of two desks, with gaps, replies, blanks, pins and asides. Row N's text holds <N>."""
    return st.randoms(use_true_random=True).map(_drawn_rows)


def _drawn_rows(draw):
    made, sequence = [], 0
    for _ in range(draw.randint(0, 25)):
        sequence += draw.randint(1, 2)
        earlier = [r.sequence for r in made] or [sequence + 50]
        members = draw.sample(AGENTS, draw.choice([0, 0, 1, 2]))
        text = draw.choice(["{0}", "{0}", " ", "!pin {0}", "!pin ^{1} #{0} {0}", "!unpin ^{1}"])
        made.append(
            LogMessage(
                sequence=sequence,
                chat_id=draw.choice(["lab", "lab", "Lab", "ops"]),
                parent=draw.choice([None, draw.choice(earlier)]),
                author=agent(draw.choice(AGENTS)),
                content=text.format(f"<{sequence}>", draw.choice(earlier)),
                audience=AsideAudience(members=members) if members else DESK,
            )
        )
    return made
