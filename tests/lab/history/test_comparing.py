"""A desk's routes, and two groups of a history side by side."""

import pandas as pd
import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.host.models import Reply
from hivekit.lab.statistics import paired_difference
from tests.lab.history.samples import rows, scripted

EXAMPLES = {
    "cards": ["my card is blocked", "a new card please", "the card was stolen"],
    "loans": ["a loan for a house", "my loan rate is high", "repay the loan early"],
}
POSTS = {
    "is my card blocked": "cards",
    "the rate of my loan": "loans",
    "a card loan": "loans",
    "sing me something": None,
}


def reply(messages):
    return Reply(text="On it.", input_tokens=9, output_tokens=1)


def desk(store, routing, **options):
    texts = [text for each in EXAMPLES.values() for text in each]
    agents = [agent for agent, each in EXAMPLES.items() for _ in each]
    router = hk.Ladder.from_examples(texts, agents, router="lexical").router
    return hk.Workspace(
        {agent: hk.ChatSeat(reply) for agent in EXAMPLES},
        {"help": {"members": list(EXAMPLES), "responder_mode": "auto"}},
        router=router,
        policy={"routing": routing},
        store=store,
        **options,
    )


OPEN = {"minimum_confidence": 0, "clarification_threshold": 1_000_000}
SHUT = {"minimum_confidence": 0, "clarification_threshold": 0}


@pytest.fixture(scope="module")
def store():
    store = hk.Store()
    for name, routing, order in [("open", OPEN, 1), ("shut", SHUT, -1)]:
        workspace = desk(store, routing, id=name)
        for text, truth in list(POSTS.items())[::order]:
            workspace.post("help", text, id=text, labels={"truth": truth})
    return store


def test_every_post_has_a_route_declined_or_not(store):
    history = hk.read_history(store)
    routes = history.routes("clarification_threshold")
    assert routes["declined"].tolist() == [False] * 3 + [True] * 5
    assert rows(routes, "id", "responder", "rung", "correct")[0] == (
        *("is my card blocked", "cards", "auto_selection", True),
    )
    assert rows(routes, "truth", "correct", "clarification_threshold")[4] == ("(nobody)", True, 0)
    assert routes["confidence"].between(0, 1).all()
    assert history.episodes()["turns"].tolist() == [3, 0] == [len(history.turns()), 0]
    assert history.accuracy(by="episode").loc["shut", "count"] == 1


def test_two_policies_are_paired_by_message_whatever_the_order(store):
    history = hk.read_history(store)
    right = history.routes().pivot(index="text", columns="episode", values="correct").astype(float)
    expected, found = paired_difference(right["open"], right["shut"]), history.compare().difference
    assert (found.value, found.low, found.high) == (expected.value, expected.low, expected.high)
    tokens = history.compare("open", "shut", by="episode", on="tokens")
    assert (tokens.difference.value, tokens.to_frame()["calls"].tolist()) == (7.5, [0.75, 0])
    with pytest.raises(InputError, match=r"No episode is 'ajar'.*\['open', 'shut'\]"):
        history.compare("open", "ajar", by="episode")
    with pytest.raises(InputError, match="no known cost"):
        history.compare(on="cost")


def test_a_replay_of_routes_gives_what_the_other_policy_did(store):
    replayed = hk.replay(store, SHUT, ids="open").set_index("text").sort_index()
    real = hk.read_history(store).select(episode="shut").routes().set_index("text").sort_index()
    assert rows(replayed, "responder", "correct") == rows(real, "responder", "correct")
    assert replayed["changed"].sum() == 3
    with pytest.raises(InputError, match=r"no episode to replay.*minimum_confidence"):
        hk.replay(store, {"quorum.threshold": 2})


def test_reopening_a_workspace_under_new_labels_moves_no_old_rows(tmp_path):
    for day, texts in {"mon": ["my card"] * 2, "tue": ["my loan"]}.items():
        workspace = desk(tmp_path / "w.db", OPEN, labels={"day": day, "site": "north"})
        for text in texts:
            workspace.post("help", text, time=86_400)
    history = hk.read_history(hk.read_history(tmp_path / "w.db").export(tmp_path / "all.jsonl"))
    assert history.costs(by="day")["calls"].to_dict() == {"mon": 2, "tue": 1}
    assert history.episodes()["labels"][0] == {"site": "north"}
    tuesday = history.select(day="tue")
    assert tuesday.messages()["text"].tolist() == ["my loan", "On it."]
    assert (len(tuesday.calls()), len(tuesday.routes()), tuesday.episodes()["turns"][0]) == (
        1,
        1,
        1,
    )
    assert tuesday.messages()["time"][0] == pd.Timestamp("1970-01-02", tz="UTC")


def test_an_outage_is_named_and_left_unscored():
    members = {"help": {"members": ["a", "b"], "responder_mode": "auto"}}
    workspace = hk.Workspace(
        dict.fromkeys("ab", lambda turn: "ok"), members, router=lambda r: 1 / 0
    )
    workspace.post("help", "Hello?", labels={"truth": "a"})
    history = hk.read_history(workspace.store)
    assert "ZeroDivisionError" in history.routes()["outage"][0]
    assert rows(history.accuracy(None), "of", "unscored") == [(0, 1)]


def test_the_group_that_ran_second_still_needs_its_tokens():
    store = hk.Store()
    for arm in ("first", "second"):
        for task in ("Why?", "How?"):
            seats, policy = dict.fromkeys("ab", hk.ChatSeat(reply)), {"turn_budget": 2}
            hk.Episode(task, seats, store=store, policy=policy, labels={"arm": arm}).run()
    history = hk.read_history(store)
    assert rows(history.costs("arm"), "input_tokens", "paid_tokens") == [(36, 40), (36, 0)]
    assert history.compare(by="arm", on="tokens").to_frame()["tokens"].tolist() == [20, 20]


def scored(*results):
    """Each result is three letters: its team, its question and its answer."""
    table = pd.DataFrame(map(tuple, results), columns=["team", "task", "text"])
    return hk.read_history(table.assign(episode=table.index, speaker="a", truth="A"))


def test_uneven_repeats_pair_by_question_and_unshared_questions_are_named():
    history = scored("xpA", "xpB", "ypB", "xqA", "yqA", "xrA")
    comparison = history.compare("x", "y", by="team")
    assert comparison.difference.value == pytest.approx(1 / 3)
    assert "Left out 1 episodes of 'x'" in comparison.notes[0]
    with pytest.raises(InputError, match="no question in common"):
        scored("xpA", "yqA").compare(by="team")


def test_unfinished_episodes_leave_a_comparison_in_doubt():
    store, agree = hk.Store(), [(seat, "!propose #red") for seat in ("ana", "bo", "cy")]
    for arm in "xy":
        scripted(store, arm, *agree, labels={"arm": arm, "truth": "red"})
        labels = {"arm": arm, "truth": "red"}
        hk.Episode("Other?", {"ana": lambda turn: 1 / 0}, store=store, labels=labels).run()
    assert hk.read_history(store).compare(by="arm").verdict == "in doubt"
