import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.lab.statistics import holm, mean_interval, paired_difference, proportion


def pairs(both=0, first=0, second=0, neither=0):
    counts = [both, first, second, neither]
    return np.repeat([1, 1, 0, 0], counts), np.repeat([1, 0, 1, 0], counts)


@pytest.mark.parametrize(("right", "n"), [(0, 10), (7, 20), (50, 50), (3926, 5000)])
def test_a_share_has_wilsons_interval(right, n):
    from scipy.stats import binomtest

    share = proportion(np.arange(n) < right)
    assert (share.low, share.high) == pytest.approx(
        binomtest(right, n).proportion_ci(0.95, "wilson")
    )


def test_a_mean_has_students_interval():
    from scipy.stats import ttest_1samp

    mean = mean_interval([1, 4, 4, 9, np.nan])
    assert (mean.low, mean.high) == pytest.approx(
        ttest_1samp([1, 4, 4, 9], 0).confidence_interval()
    )


def test_the_paired_test_is_mcnemars():
    from scipy.stats import chi2

    gain = paired_difference(*pairs(500, 40, 20, 440))
    assert gain.value == pytest.approx(0.02)
    assert gain.p_value == pytest.approx(chi2.sf((40 - 20) ** 2 / (40 + 20), 1))


@given(*[st.integers(0, 30)] * 3)
def test_the_interval_holds_the_estimate_and_agrees_with_the_test(first, second, neither):
    left, right = pairs(2, first, second, neither)
    gain, loss = paired_difference(left, right), paired_difference(right, left)
    assert -1 <= gain.low < gain.value < gain.high <= 1
    assert (gain.p_value < 0.05) == (not gain.low <= 0 <= gain.high)
    assert (gain.low, gain.high) == pytest.approx((-loss.high, -loss.low), abs=1e-7)


def test_arms_that_never_differ_are_not_proved_equal():
    gain = paired_difference(*pairs(both=20))
    assert (gain.value, gain.p_value) == (0, 1)
    assert gain.high == pytest.approx(3.8415 / (20 + 3.8415), abs=1e-4)


def test_what_cannot_be_estimated_is_missing():
    for estimate in (
        proportion([1]),
        proportion([]),
        proportion([1, 0, 1], clusters=["q", "q", "q"]),
        paired_difference([1, 1], [0, np.nan]),
        mean_interval([3.0]),
    ):
        assert np.isnan([estimate.low, estimate.high, estimate.p_value]).all()


def test_exact_repeats_add_no_evidence():
    left, right = pairs(100, 30, 15, 55)
    once = paired_difference(left, right)
    repeated = paired_difference(np.tile(left, 10), np.tile(right, 10), np.tile(range(200), 10))
    assert (repeated.low, repeated.high) == pytest.approx((once.low, once.high), abs=0.002)


@pytest.mark.parametrize("repeats", [1, 5])
def test_intervals_cover_the_truth_95_times_in_100(repeats):
    rng = np.random.default_rng(0)
    questions = np.repeat(np.arange(80), repeats)
    covered = []
    for _ in range(600):
        left = rng.random(len(questions)) < rng.beta(0.7, 0.3, 80)[questions]
        right = rng.random(len(questions)) < rng.beta(0.6, 0.4, 80)[questions]
        share, gain = proportion(left, questions), paired_difference(left, right, questions)
        covered.append([share.low <= 0.7 <= share.high, gain.low <= 0.1 <= gain.high])
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.025)


def test_holm():
    corrected = holm([0.04, 0.01, math.nan, 0.03, 0.9])
    np.testing.assert_allclose(corrected, [0.09, 0.04, math.nan, 0.09, 0.9])


def test_the_advised_number_of_rooms_has_the_power_asked_for():
    rooms = hk.rooms_needed(0.05, disagreement=0.15)
    drawn = np.random.default_rng(0).multinomial(rooms, [0.85, 0.10, 0.05], size=600)
    shown = [paired_difference(*pairs(*counts)).low > 0 for counts in drawn]
    assert np.mean(shown) == pytest.approx(0.8, abs=0.05)
    assert hk.rooms_needed(0.05, disagreement=0.15, comparisons=20) > 1.5 * rooms


@pytest.mark.parametrize(
    "arguments", [{"gain": 0}, {"gain": 2}, {"gain": 0.1, "disagreement": 0.05}, {"gain": math.nan}]
)
def test_rooms_needed_refuses_the_impossible(arguments):
    with pytest.raises(InputError):
        hk.rooms_needed(**arguments)
