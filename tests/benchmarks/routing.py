"""Routing accuracy on CLINC150 and BANKING77, with 95% intervals.

    python -m tests.benchmarks.routing [lexical] [embedding]

CLINC150 is fitted and tuned on ``train`` alone and scored on ``val``. BANKING77 has one split, so
a seeded fifth of each intent is held back.
"""

import sys
import time
from pathlib import Path

import numpy as np

import hivekit as hk
from hivekit.lab.ladder import read_messages
from tests.benchmarks.timing import report, seconds

DATA = Path(__file__).parents[3] / "shared" / "data" / "routing"
MEASURES = ("in_scope_accuracy", "out_of_scope_declined")
MIN_ACCURACY = {"embedding": 0.95, "lexical": 0.93}


def clinc150(router, folder=DATA):
    """The results of the untuned ladder, and of the tuned one."""
    messages = read_messages(folder / "clinc150.csv.gz", columns={"agent": "domain"})
    train, val = (messages[messages.split == name] for name in ("train", "val"))
    ladder = hk.Ladder.from_examples(train.text, train.agent, router=router)
    tuned = ladder.tune(train.text, train.agent, min_accuracy=MIN_ACCURACY[router], progress=False)
    return [one.evaluate(val.text, val.agent, progress=False) for one in (ladder, tuned)]


def banking77(router):
    messages = read_messages(DATA / "banking77.csv.gz")
    test = messages.groupby("agent").sample(frac=0.2, random_state=0)
    train = messages.drop(test.index)
    ladder = hk.Ladder.from_examples(train.text, train.agent, router=router)
    return ladder.evaluate(test.text, test.agent, progress=False)


def growth():
    """How much longer fitting, tuning and scoring take on ten times the messages, in CPU time."""
    messages = read_messages(DATA / "clinc150.csv.gz", columns={"agent": "domain"})
    shuffled = messages.sample(frac=1, random_state=0)

    def steps(size):
        train, test = shuffled[:size], shuffled[-size // 5 :]
        marks = [time.process_time()]
        ladder = hk.Ladder.from_examples(train.text, train.agent)
        marks.append(time.process_time())
        tuned = ladder.tune(train.text, train.agent, progress=False)
        marks.append(time.process_time())
        tuned.evaluate(test.text, test.agent, progress=False)
        return np.diff([*marks, time.process_time()])

    small, large = (np.min([steps(size) for _ in range(3)], axis=0) for size in (1_500, 15_000))
    for step, few, many in zip(("fit", "tune", "evaluate"), small, large, strict=True):
        measured = f"{many / few:.1f}x ({few:.2f} s to {many:.2f} s)"
        report(f"Lexical, from 1,500 to 15,000 messages: {step}", measured, "at most 12x")


def share(results, measure):
    one = results.estimate(measure)
    return f"{one.value:.1%} ({one.low:.1%} to {one.high:.1%}) of {one.n:,}"


def threads():
    """What a thread's agent keeps of bare follow-ups, and of messages that belong to another."""
    messages = read_messages(DATA / "clinc150.csv.gz", columns={"agent": "domain"})
    # Its "meta" domain is made of such replies as "yes please", "repeat that" and "cancel".
    bare = messages.intent.isin(["yes", "no", "maybe", "repeat", "cancel", "thank_you"])
    topical = messages[~messages.agent.isin(["meta", "small_talk", None])]
    train, val = (topical[topical.split == name] for name in ("train", "val"))
    ladder = hk.Ladder.from_examples(train.text, train.agent)
    rng = np.random.default_rng(0)
    stays, moves = [], []
    for text in messages.text[bare]:
        agent = rng.choice(ladder.agents).item()
        stays.append(ladder.respond(text, thread_agent=agent).responder_id == agent)
    for text, agent in zip(val.text, val.agent, strict=True):
        other = rng.choice([one for one in ladder.agents if one != agent]).item()
        moves.append(ladder.respond(text, thread_agent=other).responder_id == agent)
    report(f"{len(stays):,} follow-ups that stay with the thread's agent", f"{np.mean(stays):.1%}")
    report(f"{len(moves):,} changes of subject that reach the right agent", f"{np.mean(moves):.1%}")


def main(routers):
    for router in routers:
        targets = ("at least 94.5%", "at least 80%") if router == "embedding" else ("", "")
        untuned, results = clinc150(router)
        for measure in MEASURES:
            report(f"CLINC150, {router}, untuned: {measure}", share(untuned, measure))
        for measure, target in zip(MEASURES, targets, strict=True):
            report(f"CLINC150, {router}: {measure}", share(results, measure), target)
        report(f"BANKING77, {router}: accuracy", share(banking77(router), "accuracy"))

    spent = seconds(lambda: results.at(clarification_threshold=400_000).summary())
    report(f"A new threshold on {len(results):,} evaluations", f"{1000 * spent:.1f} ms")
    threads()
    growth()


if __name__ == "__main__":
    main(sys.argv[1:] or ["lexical", "embedding"])
