"""Workspaces and completions that each version stored open whole, and go on where they stood.

python -m tests.formats.test_team_stores NEW_FILE  writes a sample. Never write an old one again.
"""

import shutil
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import hivekit as hk
from hivekit.host.models import Reply, ToolCall

TASKS = ["Count the jars.", "Count the lids."]
paid = []


def pay(to: str):
    """Pay someone."""
    paid.append(to)
    if to == "cut off":
        raise KeyboardInterrupt
    return "Paid."


def workspace(store, day):
    agents = {
        "ana": hk.Agent(lambda turn: "Blocked.", description="Blocks lost cards"),
        "bo": hk.Agent(
            lambda turn: '!call pay {"to": "' + turn.messages[-1].content[4:] + '"}',
            description="Pays invoices",
        ),
    }
    desks = {"bank": {"members": list(agents), "responder_mode": "auto"}}
    tools = [hk.Tool(pay, effect="mutating", target="to")]
    return hk.Workspace(
        agents, desks, router="lexical", tools=tools, store=store, labels={"day": day}
    )


def counter():
    call = ToolCall(id="1", name="complete_episode", arguments='{"message": "12"}')
    return hk.ScriptedModel([Reply(tool_calls=[call], input_tokens=10, output_tokens=2)])


def count():
    """Count the stock."""
    return 12


def comparison(store, model):
    return hk.compare_completions(
        TASKS,
        {"ada": model, "bo": model},
        {"default": {}, "narrow": {"round_width": 1}},
        score=lambda done: done.outcome.answer == "12",
        tools=[hk.Tool(count, effect="read_only")],
        roles={"ada": "Counts"},
        store=store,
    )


@pytest.fixture(params=["v1", "v2"])
def store(request, tmp_path):
    paid.clear()
    return shutil.copy(Path(__file__).parent / request.param / "team.db", tmp_path)


def test_a_workspace_goes_on_and_repeats_no_payment(store):
    from hivekit.host.workspace.routes import read_routes

    opened = workspace(store, "tue")
    (resumed,) = opened.resume()
    assert "may or may not have taken effect" in resumed.messages[-1].content
    opened.answer(*opened.approvals.pending(), True)
    opened.post("bank", "I lost my card.")
    assert paid == ["the printer"]
    routes = read_routes(opened.store, opened.id)
    assert [route.labels["day"] for route in routes] == ["mon", "mon", "mon", "tue"]
    assert routes[0].redecide({}) == routes[0].response
    if stricter := routes[0].redecide({"clarification_threshold": 0}):
        assert stricter.declined
    # Version 1 does not say who would have given a second opinion.
    assert (stricter is None) == (routes[0].policy is None)


def test_a_finished_comparison_buys_nothing_again(store):
    model = counter()
    assert list(comparison(store, model).to_frame()["score"]) == [1] * 4
    assert model.requests == []


def test_a_policy_may_gain_a_field_with_a_default(store, monkeypatch):
    with hk.Store(store) as opened:
        opened.query("UPDATE runs SET state = json_remove(state, '$.policy.asides.must_surface')")
    assert hk.Workspace.open(store).policy.asides.must_surface is False
    dump = hk.CompletionPolicy.model_dump_json
    grown = lambda policy: dump(policy)[:-1] + ',"patience":1}'  # noqa: E731
    monkeypatch.setattr(hk.CompletionPolicy, "model_dump_json", grown)
    assert comparison(store, counter()).complete
    assert len(hk.Store(store).runs("completion")) == 4


if __name__ == "__main__":
    with hk.Store(sys.argv[1]) as sample:
        made = workspace(sample, "mon")
        made.post("bank", "Please block my lost card.")
        made.post("bank", "@bo the printer")
        with suppress(KeyboardInterrupt):
            made.answer(*made.post("bank", "@bo cut off").pending, True)
        comparison(sample, counter())
