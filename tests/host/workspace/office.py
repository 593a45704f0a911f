"""A small workspace whose agents say what a test tells them to."""

import hivekit as hk
from hivekit.host.workspace import Agent

DESKS = {
    "lab": {"name": "Assays", "members": ["mira", "otto", "cy"], "responder_mode": "auto"},
    "ops": {"name": "Operations", "members": ["pia", "quin"]},
}
ASIDES = {"enabled": True, "max_members": 2, "max_messages": 9}
REFERRALS = {"enabled": True, "max_hops": 2, "reach": "desks", "returns": True}


class Script:
    """A seat that gives its lines in turn, then "ok". A line may be a function or an exception."""

    def __init__(self, *lines):
        self.lines, self.turns = list(lines), []

    def __call__(self, turn):
        self.turns.append(turn)
        line = self.lines.pop(0) if self.lines else "ok"
        if isinstance(line, BaseException):
            raise line
        return line(turn) if callable(line) else line


def office(seats=None, desks=DESKS, **options):
    agents = {name: Script() for name in ("hub", "mira", "otto", "cy", "pia", "quin")} | (
        seats or {}
    )
    agents["pia"] = Agent(agents["pia"], name="Pia", role="Shipping", description="Sends parcels")
    return hk.Workspace(agents, desks, people={"u1": "Noor Haddad"}, **options)


def sequences(messages):
    return [message.sequence for message in messages]


def said(workspace, **options):
    """Each row as (desk, author, content)."""
    frame = workspace.transcript(**options).to_frame()
    return list(zip(frame["desk"], frame["author"], frame["content"], strict=True))
