"""A desk of four, and two short transcripts that most examples start from."""

from hivekit.core import deliberation as core
from hivekit.core.routing import Desk, DeskSet, Roster
from hivekit.core.transcript import (
    DESK,
    OPERATOR,
    AgentAuthor,
    AsideAudience,
    Conversation,
    SessionMessage,
)

FOUR = ("ana", "bo", "cy", "di")
FIVE = (*FOUR, "ed")
LAB = Conversation(desk_id="lab", desk_name="Lab")
OPENED = core.EpisodeState.opened(LAB, 1)

A = ["ana !propose #oak", "bo !propose #elm", "cy !support #oak ^2", "di !support #elm ^3"]
B = ["cy !evidence #oak", "ana !propose #oak", "bo !support #oak ^3", "di !question #oak"]


def author(name):
    return OPERATOR if name == "operator" else AgentAuthor(id=name, label=name)


def row(sequence, line, aside=None):
    """A row from "name content"."""
    name, _, content = line.partition(" ")
    audience = DESK if aside is None else AsideAudience(members=aside)
    return SessionMessage(
        sequence=sequence, author=author(name), content=content, audience=audience
    )


def rows(*lines):
    """The task as row 1, then these lines."""
    return [row(n, line) for n, line in enumerate(("operator Choose a tree.", *lines), start=1)]


def desk_of(members):
    desk = Desk(id="lab", name="Lab", members=members)
    return Roster.of(members), DeskSet(declared=(desk,))


def explain(lines, members=FOUR, state=OPENED, **policy):
    return core.explain(state, rows(*lines), *desk_of(members), core.EpisodePolicy(**policy))


def step(lines, members=FOUR, state=OPENED, **policy):
    return core.step(state, rows(*lines), *desk_of(members), core.EpisodePolicy(**policy))


def standings(lines, **quorum):
    found = core.standings(core.read(rows(*lines)), len(lines) + 1, core.QuorumPolicy(**quorum))
    return {standing.topic: standing for standing in found}


def supporters(lines, **quorum):
    return {topic: list(s.supporters) for topic, s in standings(lines, **quorum).items()}


def speakers(spoken):
    return [turn.agent_id for turn in spoken.turns]
