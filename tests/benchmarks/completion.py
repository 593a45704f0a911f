"""A completion's cost for each turn, at the usual size and at ten times its seats and turns."""

import tempfile
import time
import tracemalloc
from pathlib import Path

import hivekit as hk
from tests.benchmarks.timing import report, seconds

WORDS = "word " * 40


def play(seats, turns):
    """Each seat asks the next one, then hands the work to it."""
    names = [f"seat{number}" for number in range(seats)]
    following = dict(zip(names, [*names[1:], names[0]], strict=True))

    def seat(turn):
        if turn.asked_by:
            turn.tools.complete_episode(WORDS)
        elif turn.answers:
            turn.tools.broadcast(WORDS)
        elif not turn.brief.awaiting:
            turn.tools.ask(following[turn.seat], WORDS)

    with tempfile.TemporaryDirectory() as folder, hk.Store(Path(folder) / "runs.db") as store:
        outcome = hk.Completion(
            "Pass it round.",
            dict.fromkeys(names, seat),
            router=lambda request: following[request.source.author_id],
            policy={"turn_wall": turns},
            store=store,
        ).run()
    assert (outcome.step, outcome.report.turns) == ("turn_wall", turns)


def measure(seats, turns):
    spent = seconds(lambda: play(seats, turns), repeats=3, clock=time.process_time)
    tracemalloc.start()
    play(seats, turns)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{spent / turns * 1e3:.1f} ms CPU a turn, {peak / 1e6:.1f} MB at the peak"


if __name__ == "__main__":
    for size in ((4, 60), (4, 600), (40, 600)):
        report("Completion, {} seats, {} turns".format(*size), measure(*size), "level in turns")
