"""Tables in which the right way to route is known."""

import numpy as np
import pandas as pd

PRICES = {"small": 1, "twin": 1, "big": 20}
_FILLER = [f"{a}{b}{c}" for a in "bdfgk" for b in "aeiou" for c in "lmnrst"]


def question(rng, hard):
    return " ".join(["prove" if hard else "recall", *rng.choice(_FILLER, 6)])


def answers(size, seed=0, samples=1):
    """Three in ten questions begin "prove". The cheap models mostly fail those."""
    rng, rows = np.random.default_rng(seed), []
    for number in range(size):
        hard = rng.random() < 0.3
        text, gold = question(rng, hard), str(rng.integers(100))
        for model in PRICES:
            chance = 0.92 if model == "big" else 0.25 if hard else 0.85
            for sample in range(samples):
                answer = gold if rng.random() < chance else str(rng.integers(100, 105))
                rows.append((f"{seed}-{number}", text, gold, model, sample, answer))
    frame = pd.DataFrame(
        rows, columns=["question_id", "question", "gold", "model", "sample", "answer"]
    )
    return frame if samples > 1 else frame.drop(columns="sample")


def scores(size, seed=0):
    frame = answers(size, seed)
    return frame.assign(score=frame.answer == frame.gold).drop(columns=["answer", "gold"])
