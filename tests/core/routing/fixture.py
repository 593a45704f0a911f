"""The team that the routing examples are about."""

from hivekit.core import routing as r
from hivekit.core.transcript import Conversation

ROSTER = r.Roster(
    members=[
        r.RosterMember(id=agent, name="Pia Ek" if agent == "pia" else None)
        for agent in ("hub", "mira", "otto", "pia", "quin", "solo", "rex")
    ],
    people=[r.Person(id="u1", label="Noor Haddad")],
    retired=["rex"],
)
LAB = r.Desk(id="lab", name="Assays", members=["rex", "mira", "otto"], responder_mode="auto")
OPS = r.Desk(id="ops", name="Operations", members=["pia", "quin"])
DESKS = r.DeskSet(declared=[LAB, OPS])
BROKEN_DESKS = r.DeskSet(declared=[LAB, LAB])
BROKEN_ROSTER = r.Roster.of(["mira", "mira"])


def changed(value, **fields):
    return type(value)(**{**dict(value), **fields})


def where(path):
    """``lab/12`` is a thread, and ``lab/-`` the channel."""
    desk_id, root = path.split("/")
    name = {"lab": "Assays", "ops": "Operations"}.get(desk_id, desk_id)
    return Conversation(
        desk_id=desk_id, desk_name=name, thread_root=None if root == "-" else int(root)
    )


def mentions_in(body, author=None):
    return r.resolve(
        body, None, r.AgentTarget(id=author) if author else r.OtherAuthor(), ROSTER, DESKS
    )


def record(agent, offset=0, **fields):
    return r.Mention(target=r.AgentTarget(id=agent), text=f"@{agent}", offset=offset, **fields)


def asking(message="Hello", chat="lab", **fields):
    return r.ResponderRequest(
        message=message, chat=chat, mentions=mentions_in(message), orchestrator_id="hub", **fields
    )


def entries(**shares):
    return [r.CandidateProbability(candidate_id=i, probability=p) for i, p in shares.items()]


def routing_request(agents=("mira", "otto"), *, away=(), **fields):
    candidates = [r.RoutingCandidate(id=a, label=a, available=a not in away) for a in agents]
    defaults = {"message": "Hello", "conversation": r.Surface(id="lab"), "candidates": candidates}
    return r.RoutingRequest(**defaults | fields)


def evaluation(mira=750_000, otto=200_000, none=50_000, **fields):
    defaults = {
        "primary_responder": "mira",
        "primary_probabilities": entries(mira=mira, otto=otto, none=none),
        "confidence": 700_000,
        "contributions": entries(mira=0, otto=0),
        "model_identity": "test",
    }
    return r.RoutingEvaluation(**defaults | fields)


class Answers:
    """A router that gives or raises one answer, and counts its calls."""

    def __init__(self, answer):
        self.answer, self.requests = answer, []

    def evaluate(self, request):
        self.requests.append(request)
        if isinstance(self.answer, Exception):
            raise self.answer
        return self.answer
