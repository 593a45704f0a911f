from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import pandas as pd
import pytest
from pydantic import Field

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.host.progress import Aborted, resuming, watching
from hivekit.lab.arms import Arm, Fittable, Hive, Sequential, Solo, Vote, Weighted
from hivekit.lab.arms.routing import Router
from hivekit.lab.rooms import RoomError
from hivekit.lab.studies.results import IncompleteWarning, SeenRoomsWarning
from tests.support.recorded import drawn

ROOMS = drawn(800)
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def capped():
    return hk.tune(ROOMS, Sequential(), max_calls=1.5, trials=12)


def test_the_winner_is_the_most_accurate_trial_within_the_cap(capped):
    within = capped.trials.query("calls <= 1.5")
    assert len(within) < len(capped.trials)
    winner = within.query("margin == @capped.best.margin and thrift == @capped.best.thrift")
    assert winner["accuracy"].max() == within["accuracy"].max()
    assert capped.frontier[["calls", "accuracy"]].diff().dropna().gt(0).all(axis=None)


def test_the_holdout_is_unseen_and_has_the_baselines(capped):
    names = ["tuned", "start", "vote", "best solo", "best by subject"]
    assert list(capped.holdout.arms) == names
    train, test = ROOMS.split()
    assert capped.holdout.rooms.fingerprint == test.fingerprint
    assert capped.best == Sequential(**capped.settings).fit(train)
    assert "400 unseen rooms" in capped.verdict
    with pytest.warns(SeenRoomsWarning):
        hk.compare(train, capped.best)


def test_any_trial_gives_its_arm(capped):
    trial = capped.frontier.index[-1]
    settings = capped.trials.loc[trial, list(capped.settings)].to_dict()
    assert capped.arm(trial) == Sequential(**settings).fit(capped.search_rooms)
    with pytest.raises(InputError, match="no trial 99"):
        capped.arm(99)


def test_an_executor_does_not_change_the_search(capped):
    with ThreadPoolExecutor(2) as pool:
        again = hk.tune(ROOMS, Sequential(), max_calls=1.5, trials=12, executor=pool)
    pd.testing.assert_frame_equal(again.trials, capped.trials)


def test_no_trial_is_scored_on_a_room_that_it_was_fitted_on():
    class Parrot(Fittable):
        loud: bool = True

        def learn(self, rooms):
            return dict(rooms.to_frame()[["question_id", "gold"]].values)

        def decide(self, room):
            return self.fitted.get(room.id)

    tuned = hk.tune(drawn(40), Parrot())
    assert tuned.trials["accuracy"].max() == tuned.holdout.accuracy("tuned").value == 0
    assert "which is worse" in tuned.verdict


def test_matching_finds_the_cheapest_trial_that_is_as_good():
    space = {"margin": [0, 1, 3], "thrift": [0, 4]}
    tuned = hk.tune(ROOMS, Sequential(), space, match=Vote(), tolerance=0.05)
    assert (tuned.rival, tuned.notes, len(tuned.trials)) == ("vote", (), 6)
    assert tuned.settings != tuned.trials.nsmallest(1, "cost").iloc[0][list(space)].to_dict()
    costs = tuned.holdout.summary()["cost"]
    assert costs["tuned"] < costs["vote"] / 10
    assert tuned.holdout.difference("tuned", "vote").low > -0.05


def test_a_router_is_tuned_within_a_cost():
    tuned = hk.tune(ROOMS, Router(), max_cost=8, trials=8)
    within = tuned.trials.query("cost <= 8")
    assert (tuned.cost, 0 < len(within) < len(tuned.trials)) == ("cost", True)
    assert tuned.best.max_cost in within.nlargest(1, "accuracy", keep="all")["max_cost"].tolist()
    assert tuned.holdout.summary()["cost"][tuned.holdout.best_name(max_cost=12)] <= 12


def test_it_says_when_nothing_matches():
    tuned = hk.tune(ROOMS, Solo(), match=Weighted())
    assert tuned.rival == "to match"
    assert "No trial was shown" in tuned.notes[0]


def test_the_default_space_comes_from_the_fields():
    class Panel(Arm):
        size: int = Field(default=1, ge=1, le=5)
        rule: Literal["first", "sum"] = "first"
        unbounded: int = 0

        def decide(self, room):
            readings = room.ask_all(room.members[: self.size])[: 1 if self.rule == "first" else 5]
            return room.best({o: sum(r.scores[o] for r in readings) for o in room.options})

    tuned = hk.tune(hk.simulate(300), Panel(), max_calls=3)
    assert tuned.settings == {"size": 3, "rule": "sum"}


def test_invalid_settings_are_skipped_and_counted():
    space = {"quorum.threshold": (0, 3)}
    tuned = hk.tune(hk.simulate(40), Hive(), space, engine="readable")
    assert tuned.trials["quorum.threshold"].tolist() == [1, 2, 3]
    assert "1 invalid" in tuned.notes[0]


@pytest.mark.slow
def test_a_tuned_hive_beats_the_one_it_started_from():
    start = Hive(hk.EpisodePolicy(quorum={"threshold": 2}))
    tuned = hk.tune(hk.simulate(10_000), start, max_calls=8)
    assert tuned.holdout.difference("tuned", "start").low > 0.02


def test_a_watcher_counts_trials_and_can_abort():
    def watch(progress):
        assert progress.total == 40
        if progress.done:
            assert len(progress.partial()) == 5
            raise Aborted

    with watching(watch), pytest.raises(Aborted):
        hk.tune(ROOMS, Sequential())


def seat_arm(before_each):
    class Seat(Arm):
        seat: int = Field(default=0, ge=0, le=11)

        def decide(self, room):
            before_each(self.seat, room)
            return room.ask(sorted(room.members)[self.seat % 5]).favourite

    return Seat()


def test_an_interrupted_search_returns_its_trials():
    def interrupt(seat, room):
        if seat == 9:
            raise KeyboardInterrupt

    with pytest.warns(IncompleteWarning, match="after 8 trials"):
        tuned = hk.tune(drawn(40), seat_arm(interrupt))
    assert tuned.trials["seat"].tolist() == list(range(8))
    assert tuned.trials["accuracy"][tuned.best.seat] == tuned.trials["accuracy"].max()
    assert "no verdict" in repr(tuned)


def test_a_killed_search_goes_on_from_its_trials():
    def kill(progress):
        reports.append(progress)
        if progress.done == 8:
            raise Aborted

    rooms, reports, asked = drawn(40), [], set()
    arm = seat_arm(lambda seat, room: asked.add(seat))
    with watching(kill), pytest.raises(Aborted):
        hk.tune(rooms, arm)
    asked.clear()
    with resuming(reports[-1].partial):
        resumed = hk.tune(rooms, arm)
    assert asked - {0, resumed.best.seat} == {8, 9, 10, 11} - {resumed.best.seat}
    pd.testing.assert_frame_equal(resumed.trials, hk.tune(rooms, arm).trials)


def test_a_trial_gains_nothing_by_failing_on_what_it_gets_wrong():
    rooms = drawn(100)
    right = hk.compare(rooms, Solo("m4")).to_frame().set_index("room")["correct"]

    def fail(seat, room):
        if seat == 4 and not right[room.id]:
            raise RoomError("Down.")

    tuned = hk.tune(rooms, seat_arm(fail), {"seat": [0, 1, 2, 4]})
    assert tuned.trials["accuracy"][3] == 1
    assert tuned.trials["missing"].astype(bool).tolist() == [False, False, False, True]
    assert tuned.best.seat != 4
    assert "not settled: rooms with no score could put 'seat=4' ahead" in tuned.verdict


def test_one_model_at_a_time_matches_the_vote_of_eleven(shared):
    rooms = hk.read_answers(shared / "data/answers/stated_confidence.csv.gz")
    rows = hk.tune(rooms, Sequential(), match=Vote(), trials=12).holdout.summary()
    assert rows.loc["tuned", "calls"] < 2
    assert rows.loc["tuned", "accuracy"] > rows.loc["vote", "accuracy"] - 0.01


@pytest.mark.parametrize(
    ("arm", "options", "message"),
    [
        (Vote(), {}, "nothing to tune"),
        (Solo(), {"max_calls": 0.5}, "cheapest takes 1"),
        (Solo(), {"max_cost": 0.5}, "max_cost=0.5. The cheapest takes a cost of"),
        (Solo(), {"trials": 0}, "trials is 0"),
        (Solo(), {"cost": "tokens"}, "do not record"),
        (Sequential(), {"space": {"margn": (0, 1)}}, "Did you mean 'margin'"),
        (Sequential(), {"space": {"margin": (2, 1)}}, r"\(low, high\)"),
        (Sequential(), {"space": {"margin": [-1]}}, "margin is -1"),
    ],
)
def test_misuse_is_named(arm, options, message):
    with pytest.raises(InputError, match=message):
        hk.tune(drawn(), arm, **options)


@pytest.mark.parametrize(
    ("size", "margin", "tolerance", "words"),
    [
        (2000, 100.0, 0.05, "That confirms a match to within 5.0 points."),
        (2000, 0.0, 0.01, "That rules out a match"),
        (40, 100.0, 0.01, "too few to confirm a match"),
    ],
)
def test_the_verdict_says_whether_the_hold_out_bears_a_match_out(size, margin, tolerance, words):
    goal = {"match": hk.arms.Vote(), "tolerance": tolerance}
    assert words in hk.tune(hk.simulate(size), Sequential(), {"margin": [margin]}, **goal).verdict
