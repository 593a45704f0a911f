import numpy as np
import pandas as pd
import pytest

import hivekit as hk
from hivekit.lab.rooms import RecordedRooms, RoomError
from hivekit.scenarios.baselines import Baseline


@pytest.fixture(scope="module")
def results():
    arms = {"vote": hk.arms.Vote(), "mean": hk.arms.Mean(), "runoff": hk.arms.Runoff()}
    return hk.compare(hk.simulate(400, seed=1), arms)


@pytest.mark.parametrize(
    ("value", "claim", "verdict"),
    [
        ("stage", {"equals": "stage"}, "pass"),
        (None, {"equals": None}, "pass"),
        (None, {"equals": "stage"}, "fail"),
        (0.1 + 0.2, {"equals": 0.3}, "pass"),
        (np.array([1, 2]), {"equals": (1, 2)}, "pass"),
        (np.array([1, 1]), {"equals": 1}, "fail"),
        (5, {"at_least": 5, "at_most": 5}, "pass"),
        ({"a": np.array([0.1 + 0.2])}, {"equals": {"a": [0.3]}}, "pass"),
        (pd.Series({"oak": 3, "elm": 2}), {"equals": pd.Series({"elm": 3, "oak": 2})}, "fail"),
        (pd.Series({"oak": 3, "elm": 2}), {"equals": {"elm": 2, "oak": 3}}, "pass"),
        (pd.Series({"oak": 3, "elm": 2}), {"equals": pd.Series([3, 2])}, "pass"),
        (pd.Series([3, 2], ["oak", "oak"]), {"equals": {"oak": 2}}, "fail"),
        (5, {"at_most": 4}, "fail"),
        (float("nan"), {"at_least": 0}, "fail"),
    ],
)
def test_claims_about_a_value(value, claim, verdict):
    assert hk.expect(value, **claim).verdict == verdict


@pytest.mark.parametrize(
    ("arm", "claim", "verdict"),
    [
        ("mean", {"beats": "vote", "by": 0.02}, "pass"),
        ("vote", {"beats": "mean"}, "fail"),
        ("runoff", {"beats": "vote", "by": 0.03}, "inconclusive"),
        ("runoff", {"beats": "vote", "by": -0.05}, "pass"),
        ("vote", {"at_least": 0.6}, "pass"),
        ("vote", {"at_least": 0.9}, "fail"),
        ("vote", {"at_least": 0.77}, "inconclusive"),
        ("vote", {"metric": "calls", "at_most": 5}, "pass"),
        ("runoff", {"metric": "calls", "at_most": 5}, "fail"),
        ("vote", {"metric": "decided", "at_least": 0.95}, "pass"),
        ("vote", {"metric": "rounds", "equals": 1}, "pass"),
    ],
)
def test_claims_about_an_arm(results, arm, claim, verdict):
    assert hk.expect(results, arm, **claim).verdict == verdict


def test_an_inconclusive_claim_prints_how_many_rooms_would_settle_it(results, capsys):
    claim = hk.expect(results, "vote", at_least=0.77)
    assert not claim
    assert claim.rooms_needed > 400
    line = capsys.readouterr().out
    assert line.startswith("INCONCLUSIVE  vote: accuracy is at least 77.0%")
    assert f"About {claim.rooms_needed:,} rooms" in line


@pytest.mark.parametrize(
    ("arguments", "claim", "message"),
    [
        (["vote"], {}, "exactly one of"),
        (["vote"], {"at_least": 0.5, "beats": "mean"}, "exactly one of"),
        ([], {"at_least": 0.5}, "Name the arm"),
        (["voet"], {"at_least": 0.5}, "Did you mean 'vote'"),
        (["vote"], {"at_least": 80}, "Give a fraction"),
        (["vote"], {"beats": "mean", "by": 1}, "Give a fraction"),
        (["vote"], {"metric": "cals", "at_most": 3}, "Did you mean 'calls'"),
        (["vote"], {"at_least": "0.5"}, "Give a number"),
        (["vote"], {"at_least": 0.5, "by": 0.1}, "by= goes with beats="),
        (["vote"], {"baseline": "../vote"}, "Use a name"),
    ],
)
def test_a_malformed_claim_says_what_to_change(results, arguments, claim, message):
    with pytest.raises(hk.HivekitError, match=message):
        hk.expect(results, *arguments, **claim)


def test_an_inconclusive_claim_on_repeated_questions_asks_for_new_ones():
    rows = [
        {"team": team, "question_id": q, "model": m, "round": 1, "answer": q % 2, "gold": 1}
        for team in "xyz"
        for q in range(10)
        for m in "ab"
    ]
    results = hk.compare(hk.read_debates(pd.DataFrame(rows)), hk.arms.Vote())
    claim = hk.expect(results, at_least=0.45)
    assert "only 10 questions, so add questions" in claim.evidence


def test_a_baseline_must_exist_and_hold_the_same_rooms(results, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    missing = hk.expect(results, "mean", baseline="best")
    assert (missing.verdict, list(tmp_path.iterdir())) == ("inconclusive", [])
    assert "--update" in missing.evidence

    Baseline.of(results, "mean", "best").write(tmp_path)
    assert hk.expect(results, "mean", baseline="best", tolerance=0.02)
    assert hk.expect(results, "vote", baseline="best", tolerance=0.02).verdict == "fail"
    others = hk.compare(hk.simulate(400, seed=2), {"mean": hk.arms.Mean()})
    assert "other rooms" in hk.expect(others, "mean", baseline="best").evidence


def test_a_baseline_from_a_later_version_is_refused(results, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    baseline = Baseline.of(results, "mean", "best")
    baseline.write(tmp_path)
    baseline.path().write_text(baseline.path().read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(hk.HivekitError, match=r"best\.json .* version is 2"):
        hk.expect(results, "mean", baseline="best")


def noisy_run(chances, random):
    """One model's fresh answers to questions that it gets right with the given chances."""
    count = len(chances)
    rooms = RecordedRooms(
        ids=np.arange(count),
        members=["model"],
        labels=["A", "B"],
        options=np.tile([0, 1], (count, 1)),
        truth=np.zeros(count, int),
        answers=(random.random(count) > chances).astype(int)[:, None],
    )
    return hk.compare(rooms, {"vote": hk.arms.Vote()})


@pytest.mark.slow
def test_the_advised_number_of_rooms_tells_noise_from_a_real_drop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random, tolerance, reruns = np.random.default_rng(0), 0.04, 1000

    def rerun(count, *drops):
        chances = random.uniform(0.4, 1, count)
        Baseline.of(noisy_run(chances, random), "vote", "vote").write(tmp_path)
        runs = (noisy_run(chances - drop, random) for drop in drops)
        return [hk.expect(run, "vote", baseline="vote", tolerance=tolerance) for run in runs]

    advised = rerun(150, 0)[0].rooms_needed
    verdicts = np.array(
        [[c.verdict for c in rerun(advised, 0, 2 * tolerance)] for _ in range(reruns)]
    )
    unchanged, dropped = verdicts.T
    rates = [(unchanged == "pass").mean(), (unchanged == "fail").mean(), (dropped == "fail").mean()]
    print("advised", advised, "rates", rates)
    assert rates[0] >= 0.8
    assert rates[1] <= 0.05
    assert rates[2] >= 0.8


def test_an_arm_cannot_pass_on_rooms_that_it_was_chosen_on(results):
    with pytest.warns(UserWarning):
        again = hk.compare(results.rooms, {"best": results.best(), "vote": hk.arms.Vote()})
    claim = hk.expect(again, "best", beats="vote")
    assert claim.verdict == "inconclusive"
    assert "chosen on 100% of these rooms" in claim.evidence
    assert hk.expect(again, "best", metric="calls", at_most=5)
    assert not hk.expect(again, "best", at_most=1)
    assert not hk.expect(again, "best", equals=again.accuracy("best").value)
    assert not hk.expect(again.accuracy("best"), at_least=0.1)


def test_a_claim_on_a_cell_of_a_sweep_allows_for_the_search():
    grid, base = {"margin": list(np.linspace(0.5, 3, 20))}, {"base": hk.arms.Solo()}
    swept = hk.sweep(hk.simulate(300), hk.arms.Sequential(), grid, baselines=base)
    claim = hk.expect(swept, "margin=3.0", beats="base")
    assert "corrected 95% interval" in claim.evidence
    assert claim.low == pytest.approx(swept.versus("base")["low"]["margin=3.0"])


def test_a_claim_stands_only_if_failed_rooms_could_not_overturn_it():
    def flaky(room):
        if room.id % 10 == 0:
            raise RoomError("Down.")
        return room.ask(room.members[0]).favourite

    results = hk.compare(hk.simulate(1000, noise=1), [flaky])
    bounds = ({"at_least": 0.8}, {"at_least": 0.95}, {"at_most": 0.95}, {"at_most": 0.8})
    claims = [hk.expect(results, **bound) for bound in bounds]
    assert [claim.verdict for claim in claims] == ["pass", "inconclusive", "inconclusive", "fail"]
    assert "100 of the 1,000 rooms of 'flaky' have no score" in claims[1].evidence


def test_equal_calls_in_a_few_rooms_prove_no_bound():
    results = hk.compare(hk.simulate(10), {"seq": hk.arms.Sequential(confidence=0.5)})
    assert results.summary()["calls"]["seq"] == 1
    assert hk.expect(results, metric="calls", at_most=1).verdict == "inconclusive"


def test_an_estimate_is_judged_at_its_own_confidence(results):
    estimate = results.accuracy("vote", confidence=0.99)
    assert "(99% interval" in hk.expect(estimate, at_least=0.5).evidence
    with pytest.raises(hk.HivekitError, match="has a 99% interval"):
        hk.expect(estimate, at_least=0.5, confidence=0.9)


def test_a_false_claim_that_a_test_throws_away_fails_that_test():
    hk.expect(1, at_most=2)
    with pytest.raises(AssertionError, match="FAIL  the value is at most 2"):
        hk.expect(3, at_most=2)
