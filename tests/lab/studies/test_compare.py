import pandas as pd
import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.lab.arms import Decision, Mean, Oracle, Sequential, Solo, Vote
from hivekit.lab.rooms import RoomError
from hivekit.lab.running import progress
from hivekit.lab.studies.results import SeenRoomsWarning
from tests.support.recorded import ballots, drawn

ROOMS = hk.simulate(2000)


@pytest.fixture(scope="module")
def results():
    return hk.compare(ROOMS, {"solo": Solo(), "vote": Vote(), "mean": Mean(), "oracle": Oracle()})


def test_the_frames_have_their_columns_and_agree(results):
    rows, summary, versus = results.to_frame(), results.summary(), results.versus("vote")
    assert " ".join(rows) == "arm room decision truth correct outcome calls rounds"
    assert " ".join(summary) == "accuracy low high decided calls rounds"
    assert " ".join(versus) == "difference low high p_value calls rooms"
    accuracy = rows.groupby("arm", sort=False)["correct"].mean()
    assert summary["accuracy"].to_dict() == accuracy.to_dict()
    gains = (accuracy - accuracy["vote"]).drop("vote")
    assert versus["difference"].to_dict() == pytest.approx(gains.to_dict())


def test_many_comparisons_are_corrected_for(results):
    corrected, plain = results.versus("vote"), results.versus("vote", corrected=False)
    assert (corrected["low"] < plain["low"]).all()
    assert corrected["p_value"].min() == pytest.approx(3 * plain["p_value"].min(), abs=0)


def test_picking_never_takes_a_ceiling(results):
    assert results.ceilings == ["oracle"]
    assert list(results.frontier().index) == ["solo", "mean"]
    assert (results.best_name(), results.best_name(max_calls=2)) == ("mean", "solo")
    assert (results.cheapest_name("vote"), results.cheapest("vote")) == ("mean", hk.arms.Mean())
    assert results.cheapest_name(match="vote", tolerance=0.3) == "solo"
    assert (results.summary(confidence=0.8)["low"] > results.summary()["low"]).all()


def test_a_chosen_arm_warns_on_the_rooms_that_chose_it(results):
    assert results.best() == Mean()
    with pytest.warns(SeenRoomsWarning):
        hk.compare(ROOMS, results.best())


def test_a_pilot_run_says_how_many_rooms_a_gain_needs(results):
    differing = (results.correct("mean") != results.correct("vote")).mean()
    expected = hk.rooms_needed(0.01, disagreement=differing)
    assert results.rooms_needed("mean", "vote", 0.01) == pytest.approx(expected, rel=0.15)


def test_an_episode_is_found_by_room_id_after_a_split():
    test = ROOMS.split()[1]
    results = hk.compare(test, {"seq": Sequential()})
    row = results.to_frame().iloc[7]
    poll = results.episode("seq", room=row["room"])
    assert (poll.decision, poll.truth) == (row["decision"], row["truth"])
    assert poll.to_frame()["round"].tolist() == list(range(1, row["calls"] + 1))


def test_own_arms_may_be_functions_objects_or_subclasses():
    def plain(room):
        return room.ask("m1").favourite

    async def awaited(room):
        return plain(room)

    class Object:
        def decide(self, room):
            return Decision(plain(room))

    class Changed(Vote):
        def decide(self, room):
            return plain(room)

    results = hk.compare(drawn(), [Solo("m1"), plain, awaited, Object(), Changed()])
    assert len(results.summary().drop_duplicates()) == 1
    assert list(results.engines.values()) == ["vectorised", *["readable"] * 4]
    assert "readable engine, since an arm of your own has no fast form" in results.notes[-1]


def test_an_error_is_shown_apart_and_is_never_a_wrong_answer():
    def flaky(room):
        if room.id == "q0":
            raise RoomError("The server is down.")
        return room.ask("m0").favourite

    results = hk.compare(ballots("A", "A", "B", "-", "A"), [flaky, Solo()])
    assert results.summary().loc["flaky", ["accuracy", "errors"]].tolist() == [0.5, 1]
    assert results.to_frame("flaky")["correct"].mean() == 0.5
    counts = results.outcomes().loc["flaky"].to_dict()
    assert counts == {"right": 2, "wrong": 1, "abstained": 1, "error": 1}
    assert results.versus("Solo").loc["flaky", ["difference", "rooms"]].tolist() == [0, 4]
    assert any("The server is down." in note for note in results.notes)


def test_a_bug_in_an_arm_names_the_arm_and_the_room():
    with pytest.raises(ZeroDivisionError) as caught:
        hk.compare(ballots("A"), {"mine": lambda room: 1 / 0})
    assert caught.value.__notes__ == ["Raised by the arm 'mine' in room 'q0'."]


def test_an_unknown_price_is_missing_and_not_zero():
    rooms = ballots("AA", "AB", costs=[[2, 5], [4, float("nan")]])
    costs = hk.compare(rooms, [Solo("m0"), Vote()]).summary()["cost"]
    assert costs["Solo"] == 3
    assert pd.isna(costs["Vote"])


def test_repeats_of_a_question_are_clustered():
    said = ["A"] * 30 + ["B"] * 10
    apart = hk.compare(ballots(*said), Solo()).accuracy("Solo")
    repeats = ballots(*said, questions=[number // 10 for number in range(40)])
    together = hk.compare(repeats, Solo()).accuracy("Solo")
    assert together.value == apart.value
    assert together.high - together.low > 2 * (apart.high - apart.low)


def test_the_notes_name_the_agents_and_a_member_who_beats_every_arm():
    notes = hk.compare(ballots("ABB", "ABB", "AAB"), Vote()).notes
    assert "recorded" in notes[0]
    assert any("m0 alone is right in 100.0%" in note for note in notes)


def test_only_a_long_run_shows_a_bar(monkeypatch, capsys):
    monkeypatch.delenv("HIVEKIT_HEADLESS", raising=False)
    monkeypatch.setattr(progress, "QUIET_SECONDS", -1)
    hk.compare(ROOMS, Vote())  # Nobody watches a file.
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 1000)
    hk.compare(ROOMS, Vote())
    monkeypatch.setattr(progress, "QUIET_SECONDS", -1)
    hk.compare(ROOMS, Vote(), progress=False)
    assert not capsys.readouterr().err
    hk.compare(ROOMS, Vote())
    assert "2000/2000" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda _: hk.compare("answers.csv", Vote()), "hk.read_answers"),
        (lambda _: hk.compare(ROOMS, {}), "arms is empty"),
        (lambda _: hk.compare(ROOMS, {"v": Vote}), r"Vote\(\)"),
        (lambda _: hk.compare(ROOMS, {"h": hk.EpisodePolicy()}), r"Hive\(policy\)"),
        (lambda _: hk.compare(ROOMS, [Vote(), Vote()]), "Two arms"),
        (lambda _: hk.compare(ROOMS, Vote(), engine="compield"), "Did you mean 'compiled'"),
        (lambda _: hk.compare(ROOMS, lambda room: None, engine="compiled"), "no fast form"),
        (lambda _: hk.compare(ROOMS, lambda room: 0), "not one of room.options"),
        (lambda _: hk.compare(ROOMS, Vote(), executor=4), "executor is 4"),
        (lambda results: results.versus("Vote"), "Did you mean 'vote'"),
        (lambda results: results.versus("vote", confidence=95), "not a percentage"),
        (lambda results: results.episode("vote", room=2000), "no room 2000"),
        (lambda results: results.best(max_calls=0.5), "cheapest takes 1"),
        (lambda results: results.frontier("cost"), "no cost called"),
    ],
)
def test_misuse_is_named(results, misuse, message):
    with pytest.raises(InputError, match=message):
        misuse(results)


def test_arms_may_come_in_any_iterable():
    arms = (kind() for kind in (hk.arms.Vote, hk.arms.Mean))
    assert list(hk.compare(hk.simulate(10), arms).arms) == ["Vote", "Mean"]


def test_a_tolerance_in_points_is_refused():
    with pytest.raises(InputError, match=r"tolerance is 1\. Give a fraction"):
        hk.compare(hk.simulate(10), hk.arms.Vote()).cheapest("Vote", tolerance=1)


def test_a_hive_that_could_never_decide_is_explained():
    results = hk.compare(
        hk.simulate(5, members=12), {"hive": hk.arms.Hive({"turn_budget": 12})}, engine="readable"
    )
    assert any("leaves no room for a commit" in note for note in results.notes)
