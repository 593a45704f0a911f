"""A workspace and a ladder at a usual size and at ten times that, and refusals past the limits.

python -m tests.benchmarks.desks
"""

import random
import time
from functools import partial

import hivekit as hk
from hivekit.core.sizes import MAX_MEMBERS, MAX_MESSAGE_CHARS, TooLarge
from hivekit.core.transcript import OPERATOR
from tests.benchmarks.timing import report, seconds

cpu = partial(seconds, repeats=1, clock=time.process_time)


def workspace_times(scale):
    names = [f"a{number}" for number in range(50 * scale)]
    desks = {f"d{number}": names[5 * number : 5 * number + 5] for number in range(10 * scale)}
    policy = {"referrals": {"enabled": True, "max_hops": 1, "reach": "channels"}}
    workspace = hk.Workspace(dict.fromkeys(names, lambda turn: "@a7 see"), desks, policy=policy)
    with workspace.store.transaction():
        for row in range(5_000 * scale):
            workspace.log.append(OPERATOR, f"Row {row}.", chat_id=f"d{row % len(desks)}")
    return {
        "a post with a referral": cpu(lambda: workspace.post("d0", "Well?"), repeats=5),
        "the transcript as a frame": cpu(lambda: workspace.transcript("a0").to_frame(), repeats=2),
        "lint": cpu(workspace.lint),
    }


def ladder_times(agents, messages):
    draw = random.Random(0)
    words = ["".join(draw.choices("abcdefghijklmnop", k=6)) for _ in range(20 * agents + 300)]

    def labelled():
        labels = [number % agents for number in range(messages)]
        own = [words[300 + 20 * label :][:20] for label in range(agents)]
        texts = [" ".join(draw.sample(words[:300], 6) + draw.sample(own[n], 3)) for n in labels]
        return texts, [f"a{label}" for label in labels]

    train, test, made = labelled(), labelled(), []
    return {
        "fit": cpu(lambda: made.append(hk.Ladder.from_examples(*train))),
        "tune": cpu(lambda: made[0].tune(*train, progress=False)),
        "evaluate": cpu(lambda: made[0].evaluate(*test, progress=False)),
    }


def compare(what, usual, large):
    for job, spent in usual.items():
        report(
            f"{what}: {job}", f"{large[job] / spent:.1f}x ({spent:.3f} s, {large[job]:.3f} s)", ""
        )


def refusal_seconds(work):
    def refused():
        try:
            work()
        except TooLarge:
            return
        raise AssertionError("It was not refused.")

    return cpu(refused)


def main():
    compare("Workspace, 10x 50 agents and 5,000 rows", workspace_times(1), workspace_times(10))
    ladder_times(2, 20)  # Loads the libraries.
    usual = ladder_times(10, 1_500)
    compare("Lexical ladder, 10x 1,500 messages", usual, ladder_times(10, 15_000))
    compare("Lexical ladder, 10x 10 agents", usual, ladder_times(100, 1_500))

    long, crowd = "@a " * MAX_MESSAGE_CHARS, [f"a{n}" for n in range(100 * MAX_MEMBERS)]
    workspace, ladder = hk.Workspace({"a": str}), hk.Ladder(["a", "b"])
    too_large = [
        lambda: workspace.post(None, long),
        lambda: ladder.respond(long),
        lambda: ladder.evaluate([long], ["a"]),
        lambda: hk.Workspace(dict.fromkeys(crowd, str)),
        lambda: hk.Workspace({"a": str}, people=crowd),
        lambda: hk.Ladder(crowd),
        lambda: hk.Ladder.from_examples(crowd, crowd),
    ]
    slowest = max(map(refusal_seconds, too_large))
    report("The slowest refusal of 3 MB of text or 100,000 members", f"{slowest:.2f} s")


if __name__ == "__main__":
    main()
