"""Routers, cascades and error bounds on public data, always on questions that were not fitted on.

    python -m tests.benchmarks.cascades [PART ...] [--splits N]

A split fits on a random half of the questions, unless a part says otherwise, and scores the rest.
All settings are defaults.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import hivekit as hk
from hivekit.lab.arms.routing.calibration import certified
from tests.benchmarks.timing import report

DATA = Path(__file__).parents[3] / "shared" / "data"


def read_mmlu_pro():
    answers = pd.read_csv(DATA / "answers" / "mmlu_pro.csv.gz")
    questions = pd.read_json(DATA / "answers" / "mmlu_pro_questions.jsonl.gz", lines=True)
    table = answers.merge(questions[["question_id", "question", "options"]])
    prices = DATA / "answers" / "mmlu_pro_prices.csv"
    return hk.read_answers(table.drop(columns=["fold", "response_chars"]), prices=prices)


def spread(values, form=".3f"):
    return f"{np.mean(values):{form}} (splits: {min(values):{form}} to {max(values):{form}})"


def fits(arm, rooms, splits, unseen=0.5):
    for seed in range(splits):
        train, test = rooms.split(test=unseen, seed=seed)
        yield arm.fit(train), test


def overspent(arm, test, budgets):
    """For each budget, whether the whole interval of the cost lies above it."""
    arms = {str(one): arm.replace(max_cost=one) for one in budgets}
    results = hk.compare(test, arms, progress=False)
    return [results.estimate(str(one), "cost").low > one for one in budgets]


def report_budgets(name, broken):
    report(f"{name}: budgets clearly overspent", f"{np.sum(broken)} of {np.size(broken)}", "5%")


def router(splits):
    table = pd.read_csv(DATA / "scores" / "mmlu.csv.gz")
    rooms = hk.read_scores(table, prices={"mixtral-8x7b": 1, "gpt-4-1106": 20})
    for by_subject in (True, False):
        gaps, broken = [], []
        for arm, test in fits(hk.arms.Router(by_subject=by_subject), rooms, splits):
            curve = arm.curve(test)
            gaps.append(np.trapezoid(curve.gap_recovered, curve.budget) / 19)
            broken.append(overspent(arm, test, [3, 6, 10, 15]))
        name = f"MMLU, Router {'with' if by_subject else 'without'} subjects"
        report(f"{name}: gap recovered", spread(gaps), "0.68, aim 0.72" * by_subject)
        report_budgets(name, broken)


def cascade(name, rooms, member, price, within, target, splits):
    """The least budget from which the mean accuracy over the splits stays that near the member."""
    shares, behind, broken = np.arange(5, 101) / 100, [], []
    for arm, test in fits(hk.arms.Cascade(), rooms, splits):
        alone = hk.compare(test, hk.arms.Solo(member)).summary().accuracy.item()
        behind.append(alone - arm.curve(test, shares * price).accuracy)
        broken.append(overspent(arm, test, [price * share for share in (0.2, 0.3, 0.4, 0.5)]))
    short = np.flatnonzero(np.mean(behind, axis=0) > within)
    least = shares[min(short.max(initial=-1) + 1, len(shares) - 1)]
    what = f"{name}, Cascade within {100 * within:g} points of {member}: share of its cost"
    report(what, f"{least:.0%}", target)
    for share in (0.35, 0.4, 0.45, 0.5):
        gains = -100 * np.array(behind)[:, np.isclose(shares, share)].ravel()
        report(f"{name}, points over {member} at {share:.0%} of its cost", spread(gains, "+.1f"))
    report_budgets(f"{name}, Cascade", broken)


def dates(splits):
    rooms = hk.read_answers(pd.read_csv(DATA / "replies" / "dates.csv.gz").drop(columns="reply"))
    cascade("Dates", rooms, "gpt-4", 22, 0.01, "45%, aim 35%", 3 * splits)


def mmlu_pro(splits):
    cascade("MMLU-Pro", read_mmlu_pro(), "gemini-1.5-pro-002", 5, 0.005, "50%, aim 40%", splits)


def selective(splits):
    """Twenty times the splits, to count how often the bound is broken.

    The bound is on the error over all the questions that calibration draws from: its own and the
    unseen half. That half alone is a sample too, so luck takes it over the bound more often.
    """
    arm, rooms, rows = hk.arms.Selective(hk.arms.Weighted(), max_error=0.1), read_mmlu_pro(), []
    for fitted, test in fits(arm, rooms, 20 * splits):
        arms = {str(one): fitted.replace(confidence=one) for one in (0.9, 0.8, 0.5)}
        for name, row in hk.compare(test, arms, progress=False).summary().iterrows():
            calibration = fitted.fitted.calibration
            level = certified(calibration, arm.max_error, float(name))
            answers, wrong = (0, 0) if level is None else calibration.counts[level]
            answers += round(row.decided * len(test))
            wrong += round((row.decided - row.accuracy) * len(test))
            rows.append((float(name), row.decided, wrong > 0.1 * answers, row.error_rate > 0.1))
    table = pd.DataFrame(rows, columns=["confidence", "share", "broken", "over"])
    for confidence, runs in table.groupby("confidence", sort=False):
        name = f"MMLU-Pro, Selective(Weighted) at 10% error, confidence {confidence}"
        allowed = f"at most {(1 - confidence) * len(runs):.0f}"
        report(f"{name}: share answered", spread(runs.share, ".1%"), "45%, aim 55%")
        report(f"{name}: answers nothing", f"{(runs.share == 0).sum()} of {len(runs)}")
        report(f"{name}: bound broken", f"{runs.broken.sum()} of {len(runs)}", allowed)
        report(f"{name}: over it on the unseen half", f"{runs.over.sum()} of {len(runs)}")


def training_size(splits):
    """The guarantee's price falls as the training questions grow."""
    arm, rooms = hk.arms.Selective(hk.arms.Weighted(), max_error=0.1), read_mmlu_pro()
    for unseen in (0.2, 0.1):
        shares = [
            hk.compare(test, fitted, progress=False).summary().decided.item()
            for fitted, test in fits(arm, rooms, 4 * splits, unseen)
        ]
        name = f"MMLU-Pro, Selective(Weighted) fitted on {1 - unseen:.0%} of the questions"
        report(f"{name}: share answered", spread(shares, ".1%"))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (router, dates, mmlu_pro, selective, training_size)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--splits", type=int, default=10)
    arguments = parser.parse_args()
    for chosen in arguments.parts or parts:
        parts[chosen](arguments.splits)
