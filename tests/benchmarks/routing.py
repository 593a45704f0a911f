"""Routing accuracy on CLINC150 and BANKING77, with 95% intervals.

    python -m tests.benchmarks.routing [lexical] [embedding]

CLINC150 is fitted and tuned on ``train`` alone and scored on ``val``. BANKING77 has one split, so
a seeded fifth of each intent is held back.
"""

import sys
import time
from pathlib import Path

import hivekit as hk
from hivekit.lab.ladder import read_messages

DATA = Path(__file__).parents[3] / "shared" / "data" / "routing"
MIN_ACCURACY = {"embedding": 0.95, "lexical": 0.93}


def clinc150(router, folder=DATA):
    messages = read_messages(folder / "clinc150.csv.gz", columns={"agent": "domain"})
    train, val = (messages[messages.split == name] for name in ("train", "val"))
    ladder = hk.Ladder.from_examples(train.text, train.agent, router=router)
    tuned = ladder.tune(train.text, train.agent, min_accuracy=MIN_ACCURACY[router], progress=False)
    return tuned.evaluate(val.text, val.agent, progress=False)


def banking77(router):
    messages = read_messages(DATA / "banking77.csv.gz")
    test = messages.groupby("agent").sample(frac=0.2, random_state=0)
    train = messages.drop(test.index)
    ladder = hk.Ladder.from_examples(train.text, train.agent, router=router)
    return ladder.evaluate(test.text, test.agent, progress=False)


def report(what, results, measure, target="none"):
    value, low, high, messages = results.summary().loc[measure]
    measured = f"{value:.1%} ({low:.1%} to {high:.1%}) of {messages:,.0f}"
    print(f"| {what} | {measured} | {target} |", flush=True)


def main(routers):
    for router in routers:
        targets = ("at least 94.5%", "at least 80%") if router == "embedding" else ("none", "none")
        results = clinc150(router)
        report(f"CLINC150, {router}: in scope, right", results, "in_scope_accuracy", targets[0])
        report(
            f"CLINC150, {router}: out of scope, declined",
            results,
            "out_of_scope_declined",
            targets[1],
        )
        report(f"BANKING77, {router}: right", banking77(router), "in_scope_accuracy")

    started = time.process_time()
    results.at(clarification_threshold=400_000).summary()
    spent = 1000 * (time.process_time() - started)
    print(f"| A new threshold on {len(results):,} kept evaluations | {spent:.0f} ms | none |")


if __name__ == "__main__":
    main(sys.argv[1:] or ["lexical", "embedding"])
