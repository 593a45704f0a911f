"""Routing accuracy on CLINC150 and BANKING77, with 95% intervals.

    python -m tests.benchmarks.routing [lexical] [embedding]

CLINC150 is fitted and tuned on ``train`` alone and scored on ``val``. BANKING77 has one split, so
a seeded fifth of each intent is held back.
"""

import sys
from pathlib import Path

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


def share(results, measure):
    one = results.estimate(measure)
    return f"{one.value:.1%} ({one.low:.1%} to {one.high:.1%}) of {one.n:,}"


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
    report(f"A new threshold on {len(results):,} kept evaluations", f"{1000 * spent:.1f} ms")


if __name__ == "__main__":
    main(sys.argv[1:] or ["lexical", "embedding"])
