"""A journal in memory that can crash, and agents that act at random but repeatably."""

import random
import time

from hivekit.core.completion import BroadcastRouting, ConductPolicy, Stalled, TurnWall
from hivekit.core.transcript import (
    DESK,
    OPERATOR,
    AgentAuthor,
    AsideAudience,
    LogMessage,
    MemoryLog,
    SystemAuthor,
)
from hivekit.host.completion import HostedRunner, Park, resume_episode, run_episode
from tests.core.completion.fixture import SEATS, Picks, make_door, make_driver


class Crash(BaseException):
    """The process is gone."""


class BareJournal:
    """Only what a journal must have. Thread rows get no audience of their own."""

    def __init__(self):
        self.log = MemoryLog()
        self.sequences = {}
        self.append("task", OPERATOR, "Count the jars.", None, ())

    def commit(self, commit):
        author = AgentAuthor(id=commit.author, label=commit.author)
        said = commit.utterance.message
        return self.append(commit.key, author, said, commit.thread, commit.only_for)

    def note(self, note):
        author = SystemAuthor(kind=note.kind, label="Desk")
        self.append(note.key, author, note.body, note.thread, [note.only_for])

    def append(self, key, author, content, parent, only_for):
        if key not in self.sequences:
            self.sequences[key] = len(self.log.rows) + 1
            row = LogMessage(
                sequence=self.sequences[key],
                chat_id="lab",
                parent=parent,
                author=author,
                content=content,
                audience=AsideAudience(members=only_for) if only_for else DESK,
            )
            self.log.rows.append(row)
        return self.sequences[key]


class FullJournal(BareJournal):
    """Crashes at each moment in ``crash_at``. Every write has a moment before it and one after."""

    def __init__(self, crash_at=(), releases=True):
        self.crash_at, self.moments = (), 0
        super().__init__()
        self.crash_at, self.moments, self.releases = set(crash_at), 0, releases
        self.snapshot = None
        self.events, self.turns = [], []

    def pass_moment(self):
        self.moments += 1
        if self.moments in self.crash_at:
            raise Crash

    def append(self, *row):
        self.pass_moment()
        sequence = super().append(*row)
        self.pass_moment()
        return sequence

    def checkpoint(self, snapshot):
        self.pass_moment()
        self.snapshot = snapshot
        self.pass_moment()

    def released(self, parked):
        return parked if self.releases else []

    def event(self, event):
        self.events.append(event)

    def turn_done(self, report):
        self.turns.append(report)


def play(journal, agents, *, starters=("ada",), routing=None, policy=None, runner=None, **settings):
    """Run the episode, or resume it from the journal's checkpoint as JSON."""
    seats = settings.pop("seats", SEATS)
    runner = runner or HostedRunner({seat: agents.get(seat, lambda turn: None) for seat in seats})
    given = (
        journal,
        runner,
        make_driver(seats, **settings),
        routing,
        ConductPolicy(**policy or {}),
    )
    if snapshot := getattr(journal, "snapshot", None):
        return resume_episode(*given, snapshot.model_dump(mode="json"))
    return run_episode(*given, make_door(starters, seats))


def play_to_the_end(journal, agents, **settings):
    while True:
        try:
            play(journal, agents, **settings)
        except Crash:
            continue
        except (Stalled, TurnWall) as ending:
            return type(ending).__name__
        return "finished"


def finishes(turn):
    turn.tools.complete_episode(f"{turn.seat} did: {turn.work}")


def hands_on(turn):
    turn.tools.broadcast("Weigh the jars.")


def random_agent(seed, seats, delay=lambda turn: 0):
    """Draws its acts from all that it was shown, so that a changed prompt changes the rows."""

    def agent(turn):
        draw = random.Random(f"{seed} {turn.number} {turn.prompt} {turn.tools.read().text}")
        time.sleep(delay(turn))
        for _ in range(draw.choice([0, 1, 1, 1, 2, 3])):
            words = f"{turn.seat} says {draw.getrandbits(32):x}"
            match draw.choices(range(6), [8, 5, 3, 2, 1, 1])[0]:
                case 0:
                    turn.tools.complete_episode(words)
                case 1:
                    turn.tools.broadcast(words)
                case 2:
                    turn.tools.ask(draw.choice(seats), words)
                case 3:
                    turn.tools.ask_teammates(draw.choices(seats, k=3), words)
                case 4:
                    raise Park
                case 5:
                    raise RuntimeError(words)

    return agent


def random_router(seed):
    def choose(request):
        draw, ids = random.Random(f"{seed} {request.message}"), [c.id for c in request.candidates]
        if draw.random() < 0.1:
            raise ConnectionError
        return draw.sample(ids, min(len(ids), draw.choice([0, 1, 1, 1, 2, 3])))

    return Picks(choose)


def random_episode(seed, delay=lambda turn: 0):
    """The arguments of :func:`play`."""
    draw = random.Random(seed)
    seats = ("ada", "bo", "cy", "di", "ed")[: draw.choice([1, 2, 3, 3, 4, 5])]
    return {
        "agents": dict.fromkeys(seats, random_agent(seed, seats, delay)),
        "seats": seats,
        "starters": draw.sample(seats, draw.randint(1, len(seats))),
        "routing": BroadcastRouting(primary=random_router(seed)),
        "policy": {"turn_wall": draw.randint(1, 24), "child_turn_wall": draw.randint(1, 3)},
        "round_width": draw.choice([1, 2, 4, 4]),
        "queue_depth": draw.choice([1, 2, None]),
        "broadcast_budget": draw.choice([0, 1, 2, None, None]),
    }
