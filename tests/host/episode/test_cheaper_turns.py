import pytest

import hivekit as hk
from tests.host.episode.rooms import Watched, five

ROCKS = {"A": "shale", "B": "granite"}


def room(script, **settings):
    models = {name: hk.ScriptedModel(script) for name in ("ana", "bo", "cy")}
    return hk.Episode("Which rock is igneous?", models, options=ROCKS, **settings), models


def test_a_seat_that_is_not_understood_is_asked_once_more():
    episode, models = room(["Hard to say.", "Answer: B"], ask_again=True)
    episode.step()
    assert episode.standings().iloc[-1].supporters == ("ana", "bo", "cy")
    assert (episode.why(1).first_try, episode.why(1).raw) == ("Hard to say.", "Answer: B")
    _, said, reminder = models["ana"].requests[1]["messages"]
    assert said == {"role": "assistant", "content": "Hard to say."}
    assert "did not count" in reminder["content"]


def test_nobody_is_asked_a_third_time_or_again_when_understood():
    for script, calls in [("Hard to say.", 6), ("Answer: B", 3)]:
        episode, _ = room(script, ask_again=True)
        episode.step()
        assert len(episode.calls()) == calls


def test_a_function_seat_is_told_why_it_is_asked_again():
    episode = five(lambda turn: "!propose #oak" if "#teak" in turn.prompt else "!propose #teak")
    assert episode.run().topic is None
    assert five(episode.seats["ana"], ask_again=True, free_commit=True).run().topic == "oak"


def test_a_free_commit_gives_the_same_decision_for_a_call_less():
    (paid, _), (free, _) = room("Answer: B"), room("Answer: B", free_commit=True)
    assert paid.run() == free.run()
    assert (len(paid.calls()), len(free.calls())) == (4, 3)
    assert (free.why(4).text, free.why(4).prompt) == ("!commit #B", "")


def test_with_a_free_commit_a_replay_knows_how_a_quorum_ends():
    episode = five(Watched(), policy={"quorum.threshold": 4}, free_commit=True)
    episode.run()
    replayed = episode.replay({"quorum.threshold": 3})
    assert (replayed.status, replayed.outcome, replayed.topic) == ("decided", "converged", "oak")


def test_first_replies_stand_for_the_first_turns():
    given = {"ana": "Answer: A", "bo": "It is shale."}
    episode, models = room("Answer: A", first_replies=given, free_commit=True)
    assert episode.run().topic == "A"
    assert [len(model.requests) for model in models.values()] == [0, 0, 1]
    assert episode.turns().raw[:2].tolist() == list(given.values())
    assert episode.replay().outcome == "converged"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"first_replies": {"anna": "A"}}, "Did you mean 'ana'"),
        ({"first_replies": ["A"]}, "Give a dict"),
        ({"first_replies": {"ana": "A"}, "evidence_first": True}, "Give one"),
        ({"extract": "("}, "regular"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(hk.HivekitError, match=message):
        room("Answer: B", **settings)
