import json

from hypothesis import given
from hypothesis import strategies as st

import hivekit as hk
from hivekit.host.store import TurnRecord

texts = st.lists(st.tuples(st.sampled_from("ab\0é🐝"), st.integers(0, 6000)), max_size=5).map(
    lambda runs: "".join(letter * count for letter, count in runs)
)


@given(st.lists(texts, max_size=5))
def test_any_prompt_is_read_back_whole(prompts):
    run = hk.Store().open_run(None, kind="episode", setup={})
    for number, prompt in enumerate(prompts, 1):
        run.record_turn(TurnRecord(number=number, round=1, seat="ana", prompt=prompt))
    assert [turn.prompt for turn in run.turns()] == prompts
    assert [run.prompt(number + 1) for number in range(len(prompts))] == prompts


def long_episode(turns):
    model = hk.ScriptedModel(lambda messages: f"!evidence #a {len(str(messages))} " + "x" * 2000)
    episode = hk.Episode("Which?", {"ana": model, "bo": model}, policy={"turn_budget": turns})
    episode.run()
    return episode, model


def test_a_store_grows_in_step_with_an_episode():
    short, long = (long_episode(n)[0].store.query("PRAGMA page_count")[0][0] for n in (30, 90))
    assert long < 3.3 * short


def test_long_prompts_and_requests_replay_fork_and_are_read_in_sql():
    episode, model = long_episode(12)
    assert episode.turns().prompt.iloc[-1] == episode.why(12).prompt
    assert episode.why(12).prompt.count("x" * 2000) == 11
    assert episode.replay().turns == episode.fork({"turn_budget": 13}, run=False).turns_taken == 12
    sent = episode.store.frame("SELECT full_text(request) AS request FROM responses ORDER BY rowid")
    assert json.loads(sent.request.iloc[-1]) == model.requests[-1]
