import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.host.episode import replay
from tests.host.episode.rooms import Watched, five, follower, rows

policies = st.fixed_dictionaries(
    {
        "turn_budget": st.sampled_from([3, 7, 12]),
        "round_width": st.sampled_from([1, 2, 5, 5]),
        "revealed_width": st.sampled_from([1, 1, 2]),
        "blind_round": st.sampled_from([True, True, False]),
        "quorum.threshold": st.integers(1, 5),
        "quorum.window": st.sampled_from([4, 30, 30]),
    }
)


@pytest.fixture
def recorded():
    episode = five(Watched(), policy=hk.EpisodePolicy.for_room(5).replace({"quorum.threshold": 4}))
    episode.run()
    episode.seats["ana"].turns.clear()
    return episode


def test_a_record_replays_to_its_own_outcome(recorded):
    result = recorded.replay(recorded.policy)
    assert (result.status, result.outcome, result.topic) == ("decided", "converged", "oak")
    assert (result.turns, result.note) == (len(recorded.turns()), "")


def test_a_quorum_whose_commit_was_never_asked_for_is_not_decided(recorded):
    result = recorded.replay({"quorum.threshold": 3})
    assert (result.status, result.outcome, result.topic) == ("diverged", "quorum", "oak")
    assert 5 < result.turns < len(recorded.turns())
    assert "commit turn was never recorded" in result.note
    assert recorded.seats["ana"].turns == []


def test_a_higher_threshold_diverges_at_the_recorded_commit_turn(recorded):
    result = recorded.replay({"quorum.threshold": 5})
    assert (result.status, result.topic) == ("diverged", None)
    assert result.diverged_at == result.turns + 1 == len(recorded.turns())
    assert "the phase would be deliberate, and the record has commit" in result.note


def test_another_prompt_to_the_same_seat_is_a_divergence(recorded):
    result = recorded.replay({"quorum.refutation_cap": 1})
    assert (result.status, result.diverged_at) == ("diverged", 1)
    assert "ana would have other moves" in result.note


def test_a_record_that_ends_first_is_censored():
    episode = five(lambda turn: "!question", policy={"turn_budget": 6})
    episode.run()
    result = episode.replay({"turn_budget": 9})
    assert (result.status, result.turns, result.outcome) == ("censored", 6, None)
    assert episode.replay({"turn_budget": 5}).outcome == "exhausted"


@settings(max_examples=30)
@given(policies, policies)
def test_replay_and_fork_agree_with_a_live_run_of_the_other_policy(first, second):
    seat = Watched()
    record, live = five(seat, policy=first), five(policy=second)
    record.run()
    live.run()
    result = record.replay(live.policy)
    valid = ["seat", "prompt", "text"]
    assert record.turns()[valid][: result.turns].equals(live.turns()[valid][: result.turns])
    if result.outcome == "quorum":
        assert live.why(result.turns + 1).explanation.consensus.topic == result.topic
    elif result.status == "decided":
        assert (result.outcome, result.topic) == (live.outcome.step, live.outcome.topic)
    seat.turns.clear()
    fork = record.fork(live.policy)
    assert (rows(fork), fork.outcome) == (rows(live), live.outcome)
    assert len(seat.turns) == live.state.spent - result.turns
    assert fork.turns().drop(columns="seconds").equals(live.turns().drop(columns="seconds"))


def test_a_fork_can_wait_and_forking_again_resumes_it(recorded):
    before, seat = rows(recorded), recorded.seats["ana"]
    waiting = recorded.fork({"quorum.threshold": 5}, run=False)
    assert (waiting.outcome, rows(waiting), seat.turns) == (None, before[:-1], [])
    assert waiting.labels == {"forked_from": recorded.id}
    waiting.step()
    assert recorded.fork({"quorum.threshold": 5}).id == waiting.id
    assert waiting.outcome is not None
    assert rows(recorded) == before


def test_a_whole_store_replays_without_its_seats(tmp_path):
    path = tmp_path / "runs.db"
    five(store=path, id="agreeing").run()
    five(lambda turn: "!question", store=path, id="stuck").run()
    frame = replay(path, lambda policy: policy.replace(turn_budget=20))
    assert frame.status.to_dict() == {"agreeing": "decided", "stuck": "censored"}
    assert frame.recorded_outcome.tolist() == ["converged", "exhausted"]
    stored = hk.Episode.open(path, "stuck")
    assert stored.why(6).text == "!question"
    with pytest.raises(InputError, match="seats"):
        stored.fork({"turn_budget": 20})
    seated = hk.Episode.open(path, "stuck", dict.fromkeys(stored.members, follower))
    assert seated.fork({"turn_budget": 40}).outcome.step != "error"
    with pytest.raises(InputError, match="Did you mean 'stuck'"):
        hk.Episode.open(path, "stuk")


def test_a_dict_or_a_function_varies_each_episodes_own_policy(recorded):
    for variation in ({"turn_budget": 20}, lambda policy: policy.replace(turn_budget=20)):
        (row,) = replay(recorded.store, variation, ids=recorded.id).itertuples()
        assert (row.outcome, row.turns) == ("converged", recorded.turns_taken)
        assert recorded.replay(variation) == recorded.replay()


def test_a_fork_counts_the_calls_that_it_inherits_as_cached():
    episode = five(hk.ScriptedModel("Answer: oak"))
    episode.run()
    calls = episode.fork({"turn_budget": 9}).calls()
    assert (len(calls), calls.cached.all()) == (episode.turns_taken, True)


def test_a_fork_does_not_count_under_its_parents_arm():
    episode = five(labels={"arm": "three", "truth": "oak"})
    episode.run()
    assert episode.fork({"turn_budget": 9}).labels == {"truth": "oak", "forked_from": episode.id}
    assert episode.fork({"turn_budget": 8}, labels={"arm": "eight"}).labels["arm"] == "eight"


@pytest.mark.parametrize(
    "participant", ["advocate", pytest.param("sharer", marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("change", [{"quorum.threshold": 2}, {"turn_budget": 7}, {"defer_cap": 1}])
def test_members_who_go_by_the_policy_replay_and_fork_as_they_would_run(participant, change):
    rooms = hk.datasets.small_models().select(questions=[f"arithmetic-00{n}" for n in range(8)])
    arm = hk.arms.Hive(participant=participant)
    results = hk.compare(rooms, {"then": arm, "now": arm.replace(change)}, engine="readable")
    for room in rooms.ids:
        record, real = results.episode("then", room), results.episode("now", room)
        replayed = record.replay(change)
        if replayed.status == "decided":
            assert (replayed.outcome, replayed.topic) == (real.outcome.step, real.outcome.topic)
        assert rows(record.fork(change)) == rows(real)


def test_a_reply_that_could_rest_on_a_figure_outside_the_prompt_is_not_passed_off():
    def replayed(seat):
        episode = hk.Episode("Which?", {"ana": seat}, policy={"turn_budget": 6})
        episode.run()
        return episode.replay({"quorum.window": 1})

    def quoting(turn):
        return f"Support so far: {[standing.support for standing in turn.standings]}"

    model = hk.ScriptedModel("!propose #oak")
    assert replayed(hk.ChatSeat(model)).status == "decided"
    result = replayed(hk.ChatSeat(model, prompt=quoting))
    assert (result.status, "support" in result.note) == ("diverged", True)
