"""Studies whose stored forms are pinned: python -m tests.formats.test_study_samples NEW_FOLDER

Each release writes its own folder, once, so this uses only what every release has.
"""

import json
import sys
from pathlib import Path

import pandas as pd

import hivekit as hk

TASKS = [
    {"question": "Which is a tree?", "options": ["oak", "cod", "ant"], "gold": "oak"},
    {
        "question": "Which site is dry?",
        "options": ["Site A", "Site B"],
        "gold": "Site B",
        "shared_facts": ["It has rained."],
        "hidden_facts": ["Site A is low.", "Site A has no drain."],
    },
]
REPLIES = {"ana": "Answer: A", "bo": "Answer: B", "cy": '{"answer": "C"}'}


def live_study(store):
    """Its results, and the number of calls that reached a model."""
    models = {name: hk.ScriptedModel(reply, price=(1, 2)) for name, reply in REPLIES.items()}
    members = {
        "ana": hk.ChatSeat(models["ana"], persona="You are Ana."),
        "bo": models["bo"],
        "cy": hk.ChatSeat(models["cy"], structured=True),
    }
    arms = hk.arms
    polls = [arms.Vote(), arms.Runoff(), arms.SelfConsistency(samples=3), arms.InformedSolo("bo")]
    rooms = hk.live_rooms(TASKS, members, repeats=2, store=store)
    results = hk.compare(rooms, [*polls, arms.Sequential(max_calls=5), arms.Hive()], store=store)
    hk.record_answers(members, TASKS, store=store)
    return results, sum(len(model.requests) for model in models.values())


def table():
    """Ids, texts, subjects, costs and confidences, with nothing left to chance."""
    rows = [
        {
            "question_id": f"q{n}",
            "question": f"Item {n}?",
            "subject": ["art", "law"][n % 2],
            "n_options": 3,
            "model": model,
            "gold": "ABC"[n % 3],
            "answer": "ABC"[n % 3 if n % (place + 2) else n * n % 3],
            "confidence": 0.5 + n % 5 / 10,
            "cost": 1 + place,
        }
        for n in range(30)
        for place, model in enumerate(REPLIES)
    ]
    return hk.read_answers(pd.DataFrame(rows))


def fitted_arms():
    kinds = (hk.arms.BestSolo, hk.arms.Weighted, hk.arms.Sequential)
    return {kind.__name__: kind(by_subject=True).fit(table().split()[0]) for kind in kinds}


def stored_cells(store, fitted):
    arms = hk.arms
    plain = [arms.Vote(), arms.Runoff(), arms.Mean(), arms.Borda(), arms.Solo(), arms.Oracle()]
    plain += [arms.RandomResponder(), arms.Sequential(confidence=0.8)]
    named = {type(arm).__name__.lower(): arm for arm in plain}
    simulated = {"bayes": arms.Bayes(), "hive": arms.Hive({"directory": {}}, participant="sharer")}
    return [
        hk.compare(table().split()[1], named | fitted, store=store),
        hk.compare(hk.simulate(20), named | simulated, store=store),
    ]


def write(folder):
    folder.mkdir(exist_ok=True)
    fitted = fitted_arms()
    for name, arm in fitted.items():
        hk.save(arm, folder / f"{name}.json")
    with hk.Store(folder / "study.db") as store:
        live_study(store)
        cells = stored_cells(store, fitted)
    decisions = ["".join(r.to_frame().decision.fillna("-").str[0]) for r in cells]
    (folder / "decisions.json").write_text(json.dumps(decisions, indent=1) + "\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
