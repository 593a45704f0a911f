"""A Hive among scripted stand-ins for live models, and on tables of free answers."""

import random

import pandas as pd
import pytest

import hivekit as hk
from hivekit.views.common.catalogue import static_html

ROCKS = [{"question": "Which rock is igneous?", "options": ["shale", "granite"], "gold": "B"}]


def members(*scripts):
    return {name: hk.ScriptedModel(script) for name, script in zip("xyz", scripts, strict=True)}


def run(tasks, models, arms, **settings):
    return hk.compare(hk.live_rooms(tasks, models, **settings), arms, progress=False)


def test_a_hive_starts_from_the_answers_that_a_vote_bought():
    models = members("Answer: B", "It is granite.", "Answer: A")
    hive = hk.arms.Hive(first_answers=True, free_commit=True)
    results = run(ROCKS, models, {"vote": hk.arms.Vote(), "hive": hive})
    rows = results.to_frame()
    assert rows[["decision", "calls", "rounds"]].values.tolist() == [["B", 3, 1]] * 2
    assert rows.tokens.nunique() == 1
    assert [len(model.requests) for model in models.values()] == [1, 1, 1]
    assert "It is granite." in results.episode("hive", 0).turns().raw.tolist()


def test_asking_again_is_counted():
    models = members(["Hm.", "Answer: B"], "Answer: B", "Answer: B")
    arms = {"hive": hk.arms.Hive(ask_again=True, free_commit=True)}
    assert run(ROCKS, models, arms).to_frame().calls.tolist() == [4]


def test_replies_that_were_not_understood_reach_the_notes():
    results = run(ROCKS, members(*["!propose #basalt"] * 3), {"hive": hk.arms.Hive()})
    assert results.to_frame().outcome.tolist() == ["unparsed"]
    assert any("!propose #basalt" in note and "ask_again" in note for note in results.notes)


@pytest.mark.parametrize(
    ("gold", "replies"),
    [
        ("1250", ["So she makes $1,250.\n#### 1,250", "Answer: 1250.00", "Answer: 900"]),
        ("New York", ["Answer: new york", "Answer: Boston", "Answer: New York."]),
        ("x_1 + 2", ["Answer: x_1 + 2"] * 3),
    ],
)
def test_a_live_hive_decides_free_answers(gold, replies):
    tasks = [{"question": "What is it?", "gold": gold}]
    results = run(tasks, members(*replies), {"hive": hk.arms.Hive(free_commit=True)})
    assert results.to_frame().correct.tolist() == [True]
    assert "Right." in static_html(results.episode("hive", 0))


def test_a_free_answer_survives_being_asked_for_its_commit():
    def echo(messages):
        last = messages[-1]["content"].splitlines()[-1]
        return last if last.startswith("Answer:") else "Answer: x_1 + 2"

    tasks = [{"question": "What is it?", "gold": "x_1 + 2"}]
    rows = run(tasks, members(echo, echo, echo), {"hive": hk.arms.Hive()}).to_frame()
    assert rows[["correct", "calls"]].values.tolist() == [[True, 4]]


def test_the_rooms_extract_reads_a_hives_replies_too():
    arms = {"hive": hk.arms.Hive()}
    results = run(ROCKS, members(*["Answer: A\nVerdict=B"] * 3), arms, extract=r"Verdict=(\w)")
    assert results.to_frame().decision.tolist() == ["B"]


def test_the_view_of_a_room_goes_by_its_judge():
    tasks = [{"question": "Which city?", "gold": "Mumbai"}]
    arms = {"hive": hk.arms.Hive()}
    results = run(tasks, members(*["Answer: Bombay"] * 3), arms, score=lambda answer, gold: 1.0)
    assert "Right." in static_html(results.episode("hive", 0))


@pytest.fixture(scope="module")
def ragged():
    rng, answers = random.Random(0), ["18", "new york", "#1", "3/4", "", ""]
    rows = [
        {"question_id": question, "model": model, "gold": "18", "answer": rng.choice(answers)}
        for question in range(60)
        for model in rng.sample("abcdefg", rng.randint(1, 7))
    ]
    return hk.read_answers(pd.DataFrame(rows))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("participant", ["advocate", "sharer"])
def test_both_engines_agree_on_free_answers_with_members_absent(ragged, participant):
    arms = {"hive": hk.arms.Hive(participant=participant)}
    compiled, readable = (
        hk.compare(ragged, arms, engine=engine, progress=False)
        for engine in ("compiled", "readable")
    )
    rows = compiled.to_frame()
    pd.testing.assert_frame_equal(rows, readable.to_frame())
    assert 10 < (rows.outcome == "converged").sum() < 60
    for row in rows[:12].itertuples():
        episode = compiled.episode("hive", row.room)
        assert (episode.outcome.step, episode.turns_taken) == (row.outcome, row.calls)
        assert episode.policy == hk.EpisodePolicy.for_room(len(episode.members))


def test_a_preview_leaves_no_episode_behind():
    models, arms = members(*["Answer: B"] * 3), {"hive": hk.arms.Hive()}
    rooms = hk.live_rooms(ROCKS, models)
    hk.preview(rooms, arms)
    assert not rooms.meter.store.runs()
    assert not any(model.requests for model in models.values())
    assert hk.compare(rooms, arms).to_frame().decision.tolist() == ["B"]
