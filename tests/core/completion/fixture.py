"""The desk `lab` with ada, bo and cy, and a small host that drives a Conductor by hand."""

from hivekit.core.completion import (
    Ask,
    BoundHive,
    Broadcast,
    BroadcastRouting,
    Commit,
    CompleteEpisode,
    CompletionDriver,
    Conductor,
    ConductPolicy,
    Door,
    Note,
)
from hivekit.core.routing import CandidateProbability, Desk, RoutingCandidate, RoutingEvaluation
from hivekit.core.transcript import Conversation

SEATS = ("ada", "bo", "cy")
LAB = Conversation(desk_id="lab", desk_name="Lab")
DONE = CompleteEpisode(message="done")
PARK = "park"


def hand_on(message="take this"):
    return Broadcast(message=message)


def ask(*to):
    return Ask(to=to, message="which one?")


def candidates(seats):
    return [RoutingCandidate(id=seat, label=seat) for seat in seats]


def make_driver(seats=SEATS, **settings):
    desk = Desk(id="lab", name="Lab", members=seats)
    return CompletionDriver(BoundHive(desk, candidates(seats), dict.fromkeys(seats)), **settings)


def make_door(starters=("ada",), seats=SEATS, opened_at=1):
    return Door(chat="lab", desk_name="Lab", members=seats, starters=starters, opened_at=opened_at)


class Picks:
    """A router that shares its probability among ``choose(request)``; no ids means nobody."""

    def __init__(self, choose):
        self.choose = choose
        self.requests = []

    def evaluate(self, request):
        self.requests.append(request)
        ids = [candidate.id for candidate in request.eligible]
        chosen = list(self.choose(request)) or ["none"]
        shares = dict.fromkeys([*ids, "none"], 0) | dict.fromkeys(chosen, 10**6 // len(chosen))
        shares[chosen[0]] += 10**6 - sum(shares.values())
        return RoutingEvaluation(
            primary_responder=chosen[0],
            primary_probabilities=[
                CandidateProbability(candidate_id=id, probability=p) for id, p in shares.items()
            ],
            confidence=10**6,
            contributions=[CandidateProbability(candidate_id=id, probability=0) for id in ids],
            model_identity="picks",
        )


def routed_to(*seats):
    return BroadcastRouting(primary=Picks(lambda request: seats))


class Bench:
    """Plays waves. ``rows`` maps each sequence to its note or commit; the task is row 1."""

    def __init__(self, starters=("ada",), routing=None, policy=None, seats=SEATS, **settings):
        self.driver, self.routing = make_driver(seats, **settings), routing
        self.policy = ConductPolicy(**(policy or {}))
        self.conductor = Conductor.open(
            self.driver, routing, self.policy, make_door(starters, seats)
        )
        self.rows = {1: None}
        self.briefs = {}
        self.events = []

    def wave(self, **calls):
        """Play one wave, and give its turns. ``steps`` then names what it handed out."""
        self.steps = []
        conductor = self.conductor
        for step in conductor.begin_wave():
            self.perform(step)
        turns = conductor.turns()
        for turn in turns:
            self.briefs[turn.seat] = conductor.open_turn(turn, max(self.rows))
        for turn in turns:
            said = calls.pop(turn.seat, [])
            record = conductor.record_parked if PARK in said else conductor.record
            record(turn, [call for call in said if call != PARK])
        assert not calls, f"{list(calls)} had no turn"
        self.drain()
        return turns

    def drain(self):
        while step := self.conductor.step():
            self.perform(step)

    def perform(self, step):
        if not isinstance(step, Note | Commit):
            self.events.append(step)
            self.steps.append(step.kind)
            return
        sequence = max(self.rows) + 1
        self.rows[sequence] = step
        if isinstance(step, Note):
            self.steps.append(f"#{sequence} note {step.kind} for {step.only_for}")
        else:
            self.steps.append(f"#{sequence} {step.author} {step.utterance.kind}")
            self.conductor.committed(sequence)

    def event(self, kind):
        return [event for event in self.events if event.kind == kind][-1]

    def history(self, seat):
        records = self.conductor.snapshot().desk.episode.participant(seat).assignments
        return [(record.assigned_at, record.completed_at) for record in records]


def places(turns):
    return [(turn.seat, turn.thread) for turn in turns]
