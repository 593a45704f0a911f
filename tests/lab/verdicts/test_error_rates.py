"""Seeded simulations: at least 93% coverage, and at most 6% false positives."""

import numpy as np
import pytest

from hivekit.lab.statistics import mean_interval
from hivekit.lab.verdicts import Entry, ScoreTable

RUNS = 500


def right_or_wrong(rng, questions, mean):
    chance = rng.beta(mean, 1 - mean, (RUNS, questions.max() + 1))[:, questions]
    return (rng.random(chance.shape) < chance).astype(float)


def graded(rng, questions, mean):
    level = rng.beta(4 * mean, 4 - 4 * mean, (RUNS, questions.max() + 1))[:, questions]
    return rng.binomial(10, level) / 10


def rarely_a_disaster(rng, questions, mean):
    return np.where(rng.random((RUNS, questions.max() + 1)) < 0.06, 0, mean / 0.94)[:, questions]


LAYOUTS = {
    "distinct": np.arange(100),
    "each text three times": np.repeat(np.arange(60), 3),
    "a few texts very often": np.repeat(np.arange(60), [30] * 3 + [1] * 57),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("draw", [right_or_wrong, graded, rarely_a_disaster])
def test_scores_and_gains_are_covered(draw, layout):
    rng, questions = np.random.default_rng(0), LAYOUTS[layout]
    covered, rejected = [], []
    for first, second in zip(draw(rng, questions, 0.7), draw(rng, questions, 0.7), strict=True):
        table = ScoreTable({"a": first, "b": second}, questions)
        score, gain = table.score("a"), table.difference("a", "b")
        covered.append(score.low <= 0.7 <= score.high)
        rejected.append(gain.standing != "no clear gap")
        assert rejected[-1] == (gain.p_value < 0.05)
    assert np.mean(covered) >= 0.93
    assert np.mean(rejected) <= 0.06


def test_a_gain_that_lies_in_a_few_questions_is_covered():
    rng, questions = np.random.default_rng(0), np.repeat(np.arange(40), 10)
    gained = (rng.random((RUNS, 40)) < 0.04)[:, questions] | (rng.random((RUNS, 400)) < 0.004)
    found = (ScoreTable({"a": a, "b": np.zeros(400)}, questions) for a in gained)
    truth = 1 - 0.96 * 0.996
    gains = [table.difference("a", "b") for table in found]
    assert np.mean([gain.low <= truth <= gain.high for gain in gains]) >= 0.93


def test_one_changed_room_barely_moves_an_interval():
    questions, same = np.repeat(np.arange(40), 10), np.ones(400)
    table = ScoreTable({"a": same, "b": same, "c": np.arange(400) > 0}, questions)
    before, after = table.difference("a", "b"), table.difference("a", "c")
    assert (after.low, after.high) == pytest.approx((before.low, before.high), abs=0.005)


def test_a_rare_long_room_is_allowed_for():
    calls = np.where(np.random.default_rng(0).random((RUNS, 10)) < 0.035, 5, 1)
    found = [mean_interval(run, within=(0, 5)) for run in calls]
    assert np.mean([one.low <= 1.14 <= one.high for one in found]) >= 0.93


@pytest.mark.parametrize("settings", [20, 100])
def test_the_winner_of_equal_settings_seldom_wins(settings):
    rng, questions = np.random.default_rng(0), np.repeat(np.arange(100), 2)
    covered, passed = [], []
    for _ in range(150):
        base, *cells = (rng.random((settings + 1, 100)) < 0.7)[:, questions].astype(float)
        entries = {str(at): Entry(cell, swept=True) for at, cell in enumerate(cells)}
        table = ScoreTable({"base": base, **entries}, questions)
        winner = table.best(list(entries))
        score = table.score(winner)
        covered.append(score.low <= 0.7 <= score.high)
        passed.append(table.difference(winner, "base").standing == "better")
    assert np.mean(covered) >= 0.93
    assert np.mean(passed) <= 0.06


def test_a_real_gain_is_still_found():
    rng, questions = np.random.default_rng(0), np.repeat(np.arange(200), 3)
    pairs = zip(graded(rng, questions, 0.7)[:100], graded(rng, questions, 0.6), strict=False)
    gains = [ScoreTable({"a": a, "b": b}, questions).difference("a", "b") for a, b in pairs]
    assert np.mean([gain.standing == "better" for gain in gains]) >= 0.9
