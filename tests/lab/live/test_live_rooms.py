import pickle
import re

import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.host.models import Reply
from hivekit.host.progress import watching
from hivekit.lab.studies.results import IncompleteWarning
from hivekit.lab.verdicts.caveats import UnparsedWarning
from tests.support.mock_openai import MockOpenAI, says

SUMS = [
    {
        "question": f"{n} + {n}?",
        "options": [f"{2 * n + (k - n) % 3}" for k in range(3)],
        "gold": f"{2 * n}",
    }
    for n in range(1, 7)
]
RIDDLE = {
    "description": "Which road is open?",
    "possible_answers": ["north", "south", "east", "west"],
    "correct_answer": "west",
    "shared_information": ["It has rained."],
    "hidden_information": [f"The {road} road is shut." for road in ("north", "south", "east")],
    "rationale": "SPOILER",
}


def text_of(messages):
    return "\n".join(message["content"] for message in messages)


def reply(text, label):
    if settled := re.search(r"settled on (\w+)", text):
        return f"Answer: {settled[1]}"
    return f"Answer: {label}"


def label_of(option, text):
    return re.search(rf'^#?(\w)(?:\. | means "){option}"?$', text, re.MULTILINE)[1]


def adder(off_by=0):
    def answer(messages):
        text = text_of(messages)
        return reply(text, label_of(2 * int(re.search(r"(\d+) \+", text)[1]) + off_by, text))

    return hk.ScriptedModel(answer, price=(1, 2))


def traveller(messages):
    """Shares what it knows, and takes the first road not known to be shut."""
    text = text_of(messages)
    shut = re.findall(r"The (\w+) road is shut", text)
    if "Back nothing yet" in text:
        return f"!evidence The {shut[0]} road is shut."
    return reply(text, label_of(next(r for r in RIDDLE["possible_answers"] if r not in shut), text))


@pytest.fixture
def members():
    return {"ana": adder(), "bo": adder(), "cy": adder(off_by=1)}


def paid(members):
    return sum(len(model.requests) for model in members.values())


def test_the_same_arms_run_live_and_a_rerun_makes_no_call(members, tmp_path):
    arms = {"vote": hk.arms.Vote(), "cy": hk.arms.Solo("cy"), "hive": hk.arms.Hive()}

    def experiment():
        rooms = hk.live_rooms(SUMS, members, repeats=2, store=tmp_path / "runs.db")
        return hk.compare(rooms, arms)

    results = experiment()
    summary = results.summary()
    assert summary.accuracy.tolist() == [1, 0, 1]
    assert summary[["calls", "rounds"]].values.tolist() == [[3, 1], [1, 1], [4, 2]]
    assert (summary[["tokens", "cost"]] > 0).all(axis=None)
    assert "scripted" in results.agents
    assert paid(members) == 12 * (3 + 4)  # The solo shares the vote's replies.
    assert experiment().to_frame().equals(results.to_frame())
    episode = results.episode("hive", room="2#1")
    assert episode.outcome.topic == episode.labels["truth"]
    assert paid(members) == 12 * (3 + 4)


def test_an_arm_fitted_on_a_recording_asks_live_members_only_as_it_needs(members):
    recorded = hk.record_answers(members, SUMS[:4])
    assert recorded.member_accuracy().tolist() == [1, 1, 0]
    assert (recorded.kind, paid(members), "costs" in recorded.offers) == ("recorded", 12, True)
    fitted = hk.arms.Sequential().fit(recorded)
    summary = hk.compare(hk.live_rooms(SUMS[4:], members), {"seq": fitted}).summary()
    assert summary.accuracy["seq"] == 1
    assert paid(members) - 12 == 2 * summary.calls["seq"] < 6


def test_a_sweep_shares_blind_turns_reports_rooms_and_buys_nothing_again(members, tmp_path):
    def sweep():
        rooms, grid = hk.live_rooms(SUMS, members), {"turn_budget": [3, 6]}
        return hk.sweep(rooms, hk.arms.Hive(), grid, store=tmp_path / "runs.db")

    reports = []
    with watching(reports.append):
        assert sweep().summary().accuracy.tolist() == [0, 1]
    assert [(report.done, report.total) for report in reports] == [(n, 12) for n in range(1, 13)]
    assert paid(members) == 6 * 4
    sweep()
    assert paid(members) == 6 * 4


@pytest.mark.parametrize("arm", [hk.arms.Vote(), hk.arms.Hive()])
def test_a_limit_stops_a_comparison_and_a_higher_one_finishes_it(members, arm):
    store = hk.Store()
    rooms = hk.live_rooms(SUMS, members, limits=hk.Limits(calls=10, concurrency=1), store=store)
    with pytest.warns(IncompleteWarning, match="limit on calls"):
        assert not hk.compare(rooms, {"arm": arm}).complete
    assert paid(members) == rooms.meter.spent.calls == 10
    summary = hk.compare(hk.live_rooms(SUMS, members, store=store), {"arm": arm}).summary()
    assert paid(members) == 6 * summary.calls["arm"]


@pytest.mark.parametrize("arm", [hk.arms.Vote(), hk.arms.Hive()])
def test_an_outage_is_shown_apart_and_retried(members, arm):
    outage, steady = {"3 + 3"}, adder()

    @hk.versioned(version=1)
    def flaky(messages):
        if any(question in text_of(messages) for question in outage):
            raise ConnectionError("down")
        return steady(messages)

    rooms, store = hk.live_rooms(SUMS, members | {"bo": flaky}), hk.Store()
    results = hk.compare(rooms, {"arm": arm}, store=store)
    assert results.summary().loc["arm", ["accuracy", "errors"]].tolist()[0] == 1
    assert results.to_frame().outcome.tolist().count("error") == 1
    outage.clear()
    assert hk.compare(rooms, {"arm": arm}, store=store).to_frame().correct.all()
    assert len(steady.requests) <= 6 * 2


def test_a_recording_leaves_out_failures_and_counts_unclear_replies_apart():
    def model(messages):
        if "2 + 2" in text_of(messages):
            raise ConnectionError("down")
        return "Who knows?" if "3 + 3" in text_of(messages) else "<think>Answer: B</think>Answer: A"

    with pytest.warns(IncompleteWarning, match="1 of 6 questions"), pytest.warns(UnparsedWarning):
        recorded = hk.record_answers([model], SUMS)
    assert recorded.to_frame().answer.fillna("-").tolist() == ["A", "-", "A", "A", "A"]
    assert "in 1 of 5 replies" in " ".join(recorded.notes)


def test_a_recording_reads_back_from_its_frame_even_where_options_were_numbered():
    sites = {"question": "Where?", "options": ["Site A", "Site B"], "gold": "Site B"}
    model = hk.ScriptedModel("Answer: Site B")
    recorded = hk.record_answers([model], [sites, SUMS[0]], shuffle=True)
    assert any(re.search(r"\n[12]\. Site A", text_of(r["messages"])) for r in model.requests)
    assert hk.read_answers(recorded.to_frame()).member_accuracy().tolist() == [0.5]


def test_identical_members_over_repeats_are_distinct_samples():
    model = hk.ScriptedModel("Answer: A")
    recorded = hk.record_answers([model] * 3, SUMS[:1], repeats=2)
    assert recorded.members == ("scripted-1", "scripted-2", "scripted-3")
    assert len(model.requests) == 6


@pytest.mark.parametrize("size", [2, 3, 5])
def test_every_hidden_fact_is_dealt_and_nobody_holds_them_all(size):
    model = hk.ScriptedModel(traveller)
    hk.record_answers([model] * size, [RIDDLE])
    told = [text_of(request["messages"]) for request in model.requests]
    hands = [{fact for fact in RIDDLE["hidden_information"] if fact in text} for text in told]
    assert set.union(*hands) == set(RIDDLE["hidden_information"])
    assert all(0 < len(hand) < 3 for hand in hands)
    assert all("It has rained." in text for text in told)


def test_a_hidden_profile_defeats_a_vote_and_yields_to_a_room_that_shares():
    model = hk.ScriptedModel(traveller)
    rooms = hk.live_rooms([RIDDLE], [model] * 3, repeats=6)
    arms = {"vote": hk.arms.Vote(), "hive": hk.arms.Hive(), "informed": hk.arms.InformedSolo()}
    results = hk.compare(rooms, arms)
    assert results.summary().accuracy.tolist() == [0, 1, 1]
    assert list(results.ceilings) == ["informed"]
    assert rooms.to_frame().truth.nunique() > 1
    assert "SPOILER" not in str(model.requests)
    assert "It has rained." not in str(results.episode("hive", room=0).transcript())


def test_self_consistency_is_matched_to_another_arms_tokens(members):
    rooms = hk.live_rooms(SUMS[:2], members)
    results = hk.compare(rooms, {"hive": hk.arms.Hive(), "solo": hk.arms.Solo("ana")})
    target, one_sample = results.summary().tokens
    matched = hk.arms.SelfConsistency.matching(results, "hive", member="ana")
    summary = hk.compare(rooms, {"matched": matched, "five": hk.arms.SelfConsistency()}).summary()
    assert abs(summary.tokens["matched"] - target) <= one_sample / 2 + 0.5
    assert summary.calls["five"] == 5
    polls = [r for r in members["ana"].requests if "Reason briefly" in text_of(r["messages"])]
    assert len(polls) == 2 * summary.calls["matched"]
    with pytest.raises(InputError, match="live_rooms"):
        hk.compare(hk.simulate(3), matched)


def test_agreeing_on_something_that_is_no_option_decides_nothing():
    model = hk.ScriptedModel(lambda messages: reply(text_of(messages), "tea"))
    frame = hk.compare(hk.live_rooms(SUMS[:1], [model] * 3), hk.arms.Hive()).to_frame()
    assert frame.outcome.tolist() == ["unparsed"]


def test_rooms_on_a_file_can_go_to_another_process(tmp_path):
    rooms = hk.live_rooms(SUMS, [hk.ScriptedModel("Answer: A")], store=tmp_path / "runs.db")
    copy = pickle.loads(pickle.dumps(rooms))
    assert (copy.fingerprint, copy.room(0).ask("scripted").favourite) == (rooms.fingerprint, "A")


def test_a_room_in_which_no_reply_holds_a_move_is_unparsed_and_lint_says_why():
    seat = hk.ChatSeat(hk.ScriptedModel('{"move": "pro'), structured=True)
    results = hk.compare(hk.live_rooms(SUMS[:1], [seat] * 2), {"hive": hk.arms.Hive()})
    assert results.to_frame().outcome.tolist() == ["unparsed"]
    (finding,) = [f for f in results.episode("hive", 0).lint() if f.code == "replies_lost"]
    assert "no answer in JSON" in finding.message


def test_adding_repeats_pays_only_for_the_new_ones():
    store, model = hk.Store(), hk.ScriptedModel("Answer: A")
    for repeats in (1, 2):
        rooms = hk.live_rooms([RIDDLE], [model] * 3, repeats=repeats, store=store)
        hk.compare(rooms, {"vote": hk.arms.Vote()})
        assert len(model.requests) == 3 * repeats


def test_a_replay_of_live_episodes_names_their_arm_room_and_truth():
    rooms = hk.live_rooms(SUMS[:2], [hk.ScriptedModel("!propose #A")] * 3)
    hk.compare(rooms, {"hive": hk.arms.Hive()})
    table = hk.replay(rooms.meter.store, {"quorum.threshold": 3}).sort_values("room")
    assert table[["arm", "room", "truth"]].values.tolist() == [
        ["hive", "0", "B"],
        ["hive", "1", "C"],
    ]


def test_the_bar_shows_before_a_servers_first_reply(capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    with MockOpenAI(says("Answer: A")) as server:
        rooms = hk.live_rooms(SUMS[:1], [hk.ChatModel("m", base_url=server.url)])
        hk.compare(rooms, {"vote": hk.arms.Vote()})
    assert "0/1" in "".join(capsys.readouterr())


def test_lint_reports_replies_that_were_cut_off_but_still_counted():
    model = hk.ScriptedModel(Reply(text="!propose #A since", finish_reason="length"))
    episode = hk.Episode("A or B?", {"ana": model, "bo": model}, options=["A", "B"])
    episode.run()
    (finding,) = [f for f in episode.lint() if f.code == "replies_cut_short"]
    assert "max_tokens" in finding.message
