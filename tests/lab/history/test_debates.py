"""The analyses of rounds, pressure, influence and losses."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.host.models import Reply
from hivekit.lab.history import HistoryWarning, loss_in
from tests.lab.history.samples import LOG, debate, rows, scripted, write


@pytest.fixture(scope="module")
def history():
    return hk.read_history(LOG)


def test_a_debate_that_has_ended_stays_in_the_later_rounds(history):
    table = history.by_round()
    assert rows(table, "episodes", "running", "accuracy", "unanimous", "replies") == [
        (4, 4, 0.25, 0, 3),
        (4, 4, 0.25, 0.5, 6),
        (4, 3, 0.25, 0.75, 8.25),
    ]
    assert table["member_accuracy"].tolist() == pytest.approx([4 / 12, 3 / 12, 4 / 12])
    assert table["agreement"].tolist() == pytest.approx([8 / 12, 10 / 12, 11 / 12])
    assert (table["accuracy_low"] < 0.25).all()
    assert table["tokens"].isna().all()


def test_tokens_add_up_round_by_round():
    seat = hk.ChatSeat(lambda messages: Reply(text="!propose #x", input_tokens=9, output_tokens=1))
    policy = {"turn_budget": 2, "quorum.threshold": 3, "round_width": 1, "blind_round": False}
    episode = hk.Episode("Why?", dict.fromkeys("abc", seat), policy=policy)
    episode.run()
    assert hk.read_history(episode.store).by_round()["tokens"].tolist() == [10, 20]


def test_right_answers_given_up_by_the_peers_against_them(history):
    table = history.peer_pressure()
    assert dict(zip(table.index, rows(table, "count", "of"), strict=True)) == {1: (1, 4), 2: (1, 3)}


def test_who_moves_whom(history):
    table = history.influence()
    columns = ("count", "of", "to_right", "to_wrong")
    assert rows(table.loc[[("agent_3", "agent_2"), ("agent_1", "agent_3")]], *columns) == [
        (3, 4, 1, 2),
        (0, 4, 0, 0),
    ]


def test_where_each_wrong_debate_lost_the_right_answer(history):
    assert rows(history.losses(), "episode", "cause", "turn", "round", "seat") == [
        ("log#1", "given up", 4, 2, "agent_1"),
        ("log#3", "outvoted", 5, 2, "agent_2"),
        ("log#4", "never came up", None, None, None),
    ]
    assert history.loss_rates()["count"].to_dict() == dict.fromkeys(
        ["never came up", "given up", "outvoted"], 1
    )


def test_a_deliberation_is_followed_to_its_loss():
    lines = [("ana", "!propose #red"), ("bo", "!propose #blue"), ("cy", "!propose #green")]
    lines += [(seat, "!support #blue ^3") for seat in ("ana", "bo", "cy")]
    episode = scripted(None, "e", *lines, labels={"truth": "Red"})
    (found,) = rows(hk.read_history(episode.store).losses(), "cause", "seat", "turn")
    loss = loss_in(episode, "red")
    assert found == ("given up", "ana", loss.turn)
    assert f"at turn {loss.turn}" in str(loss)
    assert loss_in(episode, "pink").cause == "never came up"


@settings(max_examples=6, deadline=None, derandomize=True)
@given(
    st.lists(
        st.lists(st.text("ABC-", min_size=2, max_size=2), min_size=2, max_size=4),
        min_size=1,
        max_size=4,
    )
)
@pytest.mark.filterwarnings("ignore:No answer was found")
def test_the_analyses_agree_with_each_other(debates):
    history = hk.read_history({f"Q{n}": debate("A", *each) for n, each in enumerate(debates)})
    accuracy, gain = history.accuracy(None).loc["all"], history.vote_versus_final().loc["all"]
    assert history.by_round()["accuracy"].tolist() == [gain["vote"], gain["final"]]
    assert (accuracy["of"], accuracy["rate"]) == (len(debates), gain["final"])
    assert len(history.losses()) == accuracy["of"] - accuracy["count"]
    assert history.peer_pressure()["count"].sum() <= history.flip_rates()["count"]["right_to_wrong"]


def test_one_text_under_several_labels_is_one_question():
    table = pd.DataFrame({"episode": range(6), "speaker": "a", "text": [*"AAABBB"], "truth": "A"})
    alone, twins = (table.assign(task=[*tasks]) for tasks in ("uvwxyz", "uuuvvv"))
    lows = [hk.read_history(each).accuracy(None)["low"].iloc[0] for each in (alone, twins)]
    assert lows[1] < lows[0] - 0.1


def test_a_stored_debate_is_read_with_its_answers_its_costs_and_who_read_whom():
    def member(first, then):
        def reply(messages):
            letter = first if len(messages) < 3 else then
            return Reply(text=f"Answer: {letter}", input_tokens=9, output_tokens=1)

        return hk.versioned(reply, version=1, name=first + then)

    members = {"hub": member("B", "B"), "ana": member("A", "B"), "bo": member("C", "C")}
    tasks = [{"question": "Which?", "options": ["oak", "elm", "ash"], "gold": "A"}]
    rooms = hk.live_rooms(tasks, members, store=(store := hk.Store()), shuffle=False)
    star = {"hub": ("ana", "bo"), "ana": ("hub",), "bo": ("hub",)}
    hk.compare(rooms, {"star": hk.arms.Debate(rounds=2, quorum=None, topology=star)})
    history = hk.read_history(store)
    assert rows(history.episodes("arm"), "kind", "arm", "correct") == [("debate", "star", False)]
    assert rows(history.flips(), "seat", "against") == [("ana", 1)]
    assert rows(history.losses(), "cause", "seat") == [("given up", "ana")]
    assert history.by_round()["tokens"].tolist() == [30, 60]
    again = hk.compare(history.rooms(), {"d": hk.arms.Debate(rounds=2, topology=star)})
    assert rows(again.to_frame(), "correct", "calls") == [(False, 6)]
    assert hk.read_history(history.rooms()).flips()["against"].tolist() == [1]
    with pytest.raises(InputError, match="topology"):
        hk.compare(history.rooms(), {"full": hk.arms.Debate(rounds=2)})


def test_the_rooms_of_a_history_score_as_it_does():
    history = hk.read_history({question: LOG[question] for question in list(LOG)[1:]})
    arms = {f"{n} rounds": hk.arms.Debate(rounds=n, quorum=None) for n in (1, 2, 3)}
    summary = hk.compare(history.rooms(), arms).summary()
    assert summary["accuracy"].tolist() == history.by_round()["accuracy"].tolist()
    assert summary["calls"].tolist() == history.by_round()["replies"].tolist()


def test_lettered_and_free_questions_mix_in_rooms():
    sums = [[[{"role": "assistant", "content": "Answer: 56"}]] * 2, "56"]
    rooms = hk.read_history({"Which?": debate("A", "A", "A"), "7 x 8?": sums}).rooms()
    assert hk.compare(rooms, {"vote": hk.arms.Vote()}).accuracy("vote").value == 1


def test_only_debates_in_rounds_become_rooms():
    with pytest.raises(InputError, match="needs a round column"):
        hk.read_history(pd.DataFrame({"speaker": [*"abab"], "text": "(A)"})).rooms()
    history = hk.read_history(LOG | {"Ragged?": debate("A", "AA", "A")})
    with pytest.warns(HistoryWarning, match="Left out 1 episodes"):
        assert len(history.rooms()) == 4


@pytest.mark.filterwarnings("ignore:No answer was found")
def test_rooms_keep_a_historys_own_answers_and_its_repeats(tmp_path):
    for name in ("one", "two"):
        write(tmp_path / f"{name}.json", {"Which?": debate("A", "AA", "B-", "AA")})
    history = hk.read_history(tmp_path, extract=lambda text: "A" if "(A)" in text else None)
    rooms = history.rooms()
    assert (len(rooms), len(set(rooms.clusters))) == (2, 1)
    assert rooms.by_round()["agreement"].tolist() == history.by_round()["agreement"].tolist()
    assert "B" not in rooms.to_frame()["answer"].tolist()
