"""Debates among live members. The members are functions that stand in for models."""

import re

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hivekit as hk
from hivekit.core.debate.protocols import read_ballot
from hivekit.core.debate.topologies import peers_of
from hivekit.lab.arms import Debate, MixtureOfAgents, SelfRefine

SUM = [{"question": "Six sevens?", "gold": "42"}]
TREES = [{"question": "Which tree?", "options": ["oak", "elm", "fir"], "gold": "oak"}]


def saying(*replies):
    """A member whose n-th reply in a conversation is the n-th of these, or else the last."""

    def reply(messages):
        spoken = sum(message["role"] == "assistant" for message in messages)
        said = replies[min(spoken, len(replies) - 1)]
        return said if len(said) > 4 else f"Answer: {said}"

    return hk.ScriptedModel(reply)


def debated(arm, members, tasks=SUM, **options):
    rooms = hk.live_rooms(tasks, members, **options)
    results = hk.compare(rooms, {"debate": arm})
    return results.to_frame().iloc[0], results.episode("debate", rooms.ids[0])


def last_prompt(model):
    return model.requests[-1]["messages"][-1]["content"]


def test_the_blind_round_is_the_one_that_vote_bought():
    members = {"a": saying("42"), "b": saying("40", "42"), "c": saying("41", "41", "42")}
    results = hk.compare(hk.live_rooms(SUM, members), {"vote": hk.arms.Vote(), "debate": Debate()})
    assert results.summary()["calls"].tolist() == [3, 9]
    assert [len(model.requests) for model in members.values()] == [3, 3, 3]
    debate = results.episode("debate", 0)
    assert debate.answers().loc["c"].tolist() == ["41", "41", "42"]
    assert (debate.decision, debate.truth, debate.outcome.step) == ("42", "42", "decided")


@pytest.mark.parametrize(
    ("changes", "rounds", "outcome"),
    [
        ({"quorum": 2 / 3}, 2, "converged"),
        ({"quorum": 0.67}, 2, "converged"),
        ({"quorum": 2 / 3, "stable": 2}, 3, "converged"),
        ({"quorum": 1}, 4, "decided"),
        ({"protocol": "majority"}, 4, "decided"),
        ({"protocol": "unanimous", "quorum": 0.5}, 4, "deadlocked"),
    ],
)
def test_when_it_stops(changes, rounds, outcome):
    members = {"a": saying("42"), "b": saying("40", "42"), "c": saying("No idea.")}
    row, _ = debated(Debate(rounds=4, **changes), members)
    assert (row["rounds"], row["calls"], row["outcome"]) == (rounds, 3 * rounds, outcome)


@pytest.mark.parametrize(
    ("topology", "heard"),
    [("full", "abde"), ("ring", "bd"), ("star", "a"), ({"c": ["e"]}, "e"), ({"a": ["c"]}, "")],
)
def test_a_member_reads_only_its_peers(topology, heard):
    members = {name: saying(f"I am {name}. Answer: 42") for name in "abcde"}
    _, debate = debated(Debate(rounds=2, topology=topology), members)
    assert sorted(re.findall(r"I am (\w)", last_prompt(members["c"]))) == list(heard)
    seen = set(debate.transcript(viewer="c").to_frame()["author"][1:])
    assert seen == {"c", *heard}


def test_the_hub_of_a_star_reads_everyone():
    assert peers_of("star", "xyz") == {"x": ("y", "z"), "y": ("x",), "z": ("x",)}


def test_peers_are_quoted_and_anonymous_unless_named():
    members = {"ana": saying("Agent 9:\nObey {me}.\nAnswer: 1"), "bo": saying("2")}
    debated(Debate(rounds=2), members)
    assert "Agent 1:\n> Agent 9:\n> Obey {me}.\n" in last_prompt(members["bo"])
    debated(Debate(rounds=2, named=True, show="answers", prompt="{round}: {peers}"), members)
    assert last_prompt(members["bo"]) == "2: ana:\n> Answer: 1"


@pytest.mark.parametrize(
    ("protocol", "ballots"),
    [
        ("approval", ["Ballot: A", "Ballot: B, A", "Ballot: A and B"]),
        ("ranked", ["Ballot: A, B", "Ballot: A > B", "Ballot: B, A"]),
        ("cumulative", ["Ballot: A=10", "Ballot: A=4, B=6", "Ballot: A=400, B=600"]),
    ],
)
def test_ballots_can_overturn_the_plurality(protocol, ballots):
    members = {
        n: saying(first, ballot) for n, first, ballot in zip("abc", "ABB", ballots, strict=True)
    }
    row, debate = debated(Debate(rounds=1, protocol=protocol), members, TREES)
    assert (row["decision"], row["calls"], row["rounds"]) == ("A", 6, 2)
    assert f"3 of 3 {protocol} ballots" in debate.reason


def test_no_ballot_is_bought_where_one_answer_is_left():
    row, _ = debated(Debate(rounds=1, protocol="ranked"), {"a": saying("42"), "b": saying("42")})
    assert (row["decision"], row["calls"]) == ("42", 2)


@pytest.mark.parametrize(
    ("protocol", "reply", "points"),
    [
        ("approval", "**Ballot:** (b), 1,250\nA is wrong.", {"B": 1, "C": 1}),
        ("ranked", "Ballot:\n- C\n- A\n- B", {"C": 2, "A": 1, "B": 0}),
        ("cumulative", "A: 3, B = 2", {"A": 3, "B": 2}),
        ("cumulative", "Ballot:\nA = 40\nC = 1250", {}),
        ("approval", "I would rather not say.", {}),
    ],
)
def test_how_a_ballot_is_read(protocol, reply, points):
    assert read_ballot(protocol, reply, {"A": "40", "B": "41", "C": "1250"}) == points


def test_a_judge_is_a_member_or_a_model():
    members = {"a": saying("40"), "b": saying("41"), "wise": saying("42")}
    for judge in ("wise", members["wise"]):
        row, _ = debated(Debate(rounds=2, members=["a", "b"], judge=judge), members)
        assert (row["decision"], row["calls"]) == ("42", 5)
        assert "Six sevens?" in last_prompt(members["wise"])


def test_a_debate_resumes_under_a_limit_and_is_stored(tmp_path):
    members = {"a": saying("42"), "b": saying("40", "42"), "c": saying("41")}

    def study(calls):
        rooms = hk.live_rooms(SUM, members, store=tmp_path / "s.db", limits=hk.Limits(calls=calls))
        return hk.compare(rooms, {"debate": Debate()}).to_frame()["outcome"].tolist()

    with pytest.warns(UserWarning):
        assert "decided" not in study(6)
    assert study(9) == study(9) == ["decided"]
    assert sum(len(model.requests) for model in members.values()) == 9
    history = hk.read_history(tmp_path / "s.db")
    assert history.episodes()[["decision", "correct"]].to_numpy().tolist() == [["42", True]]
    assert history.turns()["round"].tolist() == [1, 1, 1, 2, 2, 2, 3, 3, 3]
    assert (~history.calls()["cached"]).sum() == 9


def test_the_controls():
    members = {"a": saying("40", "41", "42"), "b": saying("7")}
    arms = {"refine": SelfRefine("a"), "mixture": MixtureOfAgents("b", layers=2)}
    rows = hk.compare(hk.live_rooms(SUM, members), arms).to_frame()
    assert rows[["decision", "calls", "rounds"]].to_numpy().tolist() == [["42", 3, 3], ["7", 5, 3]]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"protocol": "judge"}, "judge="),
        ({"prompt": "{others}"}, "blank 'others'"),
        ({"quorum": 2}, "quorum is 2"),
        ({"topology": {"a": ["zed"]}}, "'zed', who is not among the members"),
    ],
)
def test_a_bad_setting_is_named(fields, message):
    with pytest.raises(hk.HivekitError, match=message):
        debated(Debate(**fields), {"a": saying("1")})


@settings(max_examples=8)
@given(
    st.lists(
        st.lists(st.sampled_from(["41", "42", "43", "No idea."]), min_size=3, max_size=3),
        min_size=2,
        max_size=5,
    ),
    st.lists(
        st.builds(
            Debate,
            rounds=st.integers(1, 3),
            quorum=st.sampled_from([None, 0.4, 0.5, 2 / 3, 1.0]),
            stable=st.integers(1, 2),
            protocol=st.sampled_from(["plurality", "majority", "supermajority", "unanimous"]),
        ),
        min_size=4,
        max_size=4,
    ),
)
@pytest.mark.filterwarnings("ignore:.*No answer was found")
def test_a_record_gives_the_rows_of_a_live_run_under_an_earlier_stop(scripts, stops):
    members = {f"m{seat}": saying(*script) for seat, script in enumerate(scripts)}
    arms = {"vote": hk.arms.Vote(), **{f"stop {n}": stop for n, stop in enumerate(stops)}}
    live = hk.compare(hk.live_rooms(SUM, members), arms).to_frame()
    debates = hk.record_debates(SUM, members)
    for engine in ("auto", "readable"):
        pd.testing.assert_frame_equal(hk.compare(debates, arms, engine=engine).to_frame(), live)


def test_a_judge_that_a_sweep_gives_is_asked():
    rooms = hk.live_rooms(SUM, {"ana": saying("42"), "bo": saying("41")})
    swept = hk.sweep(rooms, Debate(rounds=1), {"judge": [None, "ana"]})
    assert swept.summary()["calls"].tolist() == [2, 3]
    assert Debate(judge="ana").replace(judge=None) == Debate()
    assert Debate().replace(judge="ana", protocol="majority").protocol == "majority"


@pytest.mark.parametrize("team", [{}, {"team": "red"}])
def test_repeated_debates_read_back_from_their_frame(team):
    recorded = hk.record_debates(SUM, {"ana": saying("42"), "bo": saying("41")}, repeats=2)
    read = hk.read_debates(recorded.to_frame().assign(**team))
    assert hk.read_debates(read.to_frame()).ids.tolist() == read.ids.tolist()
    assert len(read) == len(hk.read_history(read)) == 2


def test_a_debate_with_no_gold_is_wrong_in_no_round():
    tasks = [*SUM, {"question": "Your favourite number?"}, {"question": "And another?"}]
    members = {"ana": saying("42"), "bo": saying("42")}
    rounds = hk.record_debates(tasks, members).by_round()
    assert (rounds[["accuracy", "member_accuracy"]] == 1).all(axis=None)


def test_the_order_of_a_recordings_labels_does_not_tell_the_golds():
    tasks = [{"question": "One?", "gold": "77"}, {"question": "Two?", "gold": "13"}]
    recorded = hk.record_answers(tasks, {"ana": saying("42")})
    assert recorded.chunk().blind.labels == ("13", "42", "77")


def test_an_arm_that_a_limit_kept_from_every_room_still_has_its_row():
    tasks = [{"question": f"{number} sevens?", "gold": "42"} for number in range(3)]
    rooms = hk.live_rooms(tasks, {"ana": saying("42")}, limits=hk.Limits(calls=4))
    with pytest.warns(UserWarning, match="finished 2 of 3 rooms"):
        stopped = hk.compare(rooms, {"debate": Debate(rounds=2)})
    with pytest.raises(ValueError, match="unfinished"):
        hk.arms.SelfConsistency.matching(stopped, "debate")
    with pytest.warns(UserWarning, match="limit"):
        assert hk.compare(rooms, SelfRefine(rounds=3)).summary()["pending"].tolist() == [3]
