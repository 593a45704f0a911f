"""Users' own tools: their schema, their approval, and how often they run."""

import asyncio
import json
import threading
from contextlib import suppress
from datetime import date
from functools import partial

import numpy as np
import pandas as pd
import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.core.routing import ApprovalPolicy
from hivekit.host.completion import (
    HostedRunner,
    StoreJournal,
    ToolGate,
    resume_episode,
    run_episode,
)
from hivekit.host.models import Reply, ToolCall
from tests.core.completion.fixture import make_door, make_driver
from tests.host.completion.fixture import Crash, finishes


class Shop:
    def __init__(self):
        self.orders = []
        self.tools = [
            hk.Tool(self.order, effect="mutating", target="item"),
            hk.Tool(self.stock, effect="read_only"),
        ]

    def order(self, item: str, count: int = 1):
        """Order an item."""
        self.orders.append(item)
        return {"ordered": count}

    async def stock(self, item: str):
        await asyncio.sleep(0)
        return {"jar": "twelve"}[item]


def orders(*items):
    def agent(turn):
        results = [turn.tools.call("order", item=item).text for item in items]
        turn.tools.complete_episode(" ".join(results))

    return agent


def answer_all(completion, allow=True):
    for approval in completion.approvals.pending():
        completion.approvals.answer(approval, allow)


@pytest.fixture
def shop():
    return Shop()


def test_a_tool_is_described_by_its_signature_and_docstring(shop):
    definition = shop.tools[0].definition()
    schema = definition["inputSchema"]
    assert (definition["name"], definition["description"]) == ("order", "Order an item.")
    assert (schema["required"], schema["properties"]["count"]["type"]) == (["item"], "integer")


def opaque(shop: Shop): ...


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (lambda: 1, {}, "name="),
        (lambda *items: 1, {"name": "order"}, "cannot be passed by name"),
        (lambda: 1, {"name": 3}, "name="),
        (opaque, {}, "no JSON form"),
        (lambda item: 1, {"name": "order", "path": "items"}, "Did you mean 'item'"),
        (lambda: 1, {"name": "order", "effect": "safe"}, "effect is 'safe'"),
    ],
)
def test_an_unusable_tool_is_refused(function, options, message):
    with pytest.raises(InputError, match=message):
        hk.Tool(function, **{"effect": "read_only", **options})


def test_a_read_only_tool_runs_at_once_and_mistakes_are_refusals(shop):
    results = []

    def ada(turn):
        for arguments in ({"item": "jar"}, {"item": "lid"}, {}, {"item": 3}, "{"):
            results.append(turn.tools.call("stock", arguments))
        finishes(turn)

    completion = hk.Completion("Count.", {"ada": ada}, tools=shop.tools)
    assert completion.run().step == "completed"
    assert results[0].text == "twelve"
    assert list(completion.refusals()["code"]) == ["tool_failed", *["bad_arguments"] * 3]


def test_arguments_arrive_as_their_annotations_say():
    def book(day: date, people: int):
        return [day.weekday(), people + 1]

    def ada(turn):
        booked = turn.tools.call("book", day=date(2024, 1, 1), people=np.int64(3))
        turn.tools.complete_episode(booked.text)

    completion = hk.Completion("Book.", {"ada": ada}, tools=[hk.Tool(book, effect="read_only")])
    assert completion.run().answer == "[0,4]"


def test_a_seat_has_only_its_own_tools(shop):
    completion = hk.Completion(
        "Restock.", {"ada": orders("jar"), "bo": finishes}, tools={"bo": shop.tools}
    )
    assert "unknown_tool" in completion.run().answer


def test_a_mutating_tool_parks_its_seat_until_a_person_answers(shop, tmp_path):
    def reopen():
        seats = {"ada": orders("jar"), "bo": finishes}
        options = {"store": tmp_path / "runs.db", "id": "restock", "starters": ["ada", "bo"]}
        return hk.Completion("Restock.", seats, tools=shop.tools, **options)

    outcome = reopen().run()
    assert (outcome.step, outcome.report.parked, shop.orders) == ("parked", ("ada",), [])
    assert outcome.answer == "bo did: Restock."
    assert reopen().run() == outcome
    with pytest.raises(InputError, match=r"approvals\.answer"):
        reopen().release("ada")

    elsewhere = hk.Completion.open(tmp_path / "runs.db", "restock")
    (asked,) = elsewhere.approvals.pending()
    assert (asked.action.target.text, asked.detail) == ("jar", {"item": "jar"})
    elsewhere.approvals.answer(asked, allow=True)
    assert (reopen().run().answer, shop.orders) == ('{"ordered":1}', ["jar"])
    assert list(elsewhere.tool_calls()["status"]) == ["ran"]


def test_a_refused_call_never_runs(shop):
    completion = hk.Completion("Restock.", {"ada": orders("jar")}, tools=shop.tools)
    completion.run()
    answer_all(completion, allow=False)
    assert "A person refused" in completion.run().answer
    assert shop.orders == []


def test_each_approval_buys_one_run_however_often_the_turn_is_rerun(shop):
    completion = hk.Completion("Restock.", {"ada": orders("jar", "lid", "jar")}, tools=shop.tools)
    while completion.run().step == "parked":
        answer_all(completion)
    assert (completion.status, shop.orders) == ("completed", ["jar", "lid", "jar"])
    assert len(completion.approvals.all()) == 3


def test_the_same_call_in_a_later_turn_asks_again(shop):
    completion = hk.Completion(
        "Restock.", {"ada": lambda turn: turn.tools.call("order", item="jar")}, tools=shop.tools
    )
    completion.run()
    answer_all(completion)
    assert (completion.run().step, shop.orders) == ("parked", ["jar"])


def test_an_approved_call_runs_even_if_its_seat_has_no_work_left(shop):
    def ada(turn):
        finishes(turn)
        turn.tools.call("order", item="jar")

    completion = hk.Completion("Restock.", {"ada": ada}, tools=shop.tools)
    completion.run()
    answer_all(completion)
    assert (completion.run().step, shop.orders) == ("completed", ["jar"])


def test_an_agent_that_swallows_the_parking_is_still_parked(shop):
    def ada(turn):
        for act in (orders("jar"), finishes):
            with suppress(Exception):
                act(turn)

    completion = hk.Completion("Restock.", {"ada": ada}, tools=shop.tools)
    assert (completion.run().step, len(completion.transcript())) == ("parked", 1)


def test_an_askee_parks_in_its_conversation(shop):
    def ada(turn):
        if turn.number == 1:
            turn.tools.ask("bo", "Will you order?")
        elif turn.answers:
            turn.tools.complete_episode(turn.answers["bo"])

    completion = hk.Completion("Restock.", {"ada": ada, "bo": orders("jar")}, tools=shop.tools)
    assert completion.run().report.parked == ("bo",)
    answer_all(completion)
    assert (completion.run().answer, shop.orders) == ('{"ordered":1}', ["jar"])


def test_the_loop_takes_a_gate_and_a_journal_on_the_store(shop):
    store, driver = hk.Store(), make_driver()
    run = store.open_run("own-host", kind="completion", setup={})
    gate = ToolGate(store, run.log.name, driver.hive.desk, {"ada": shop.tools})
    journal = StoreJournal(store, run, "lab", gate=gate)
    parts = HostedRunner({"ada": orders("jar")}, gate=gate), driver, None, None
    door = make_door(opened_at=journal.task("Restock."))
    assert run_episode(journal, *parts, door).parked == ("ada",)
    answer_all(gate)
    journal = StoreJournal(store, run, "lab", gate=gate)
    assert resume_episode(journal, *parts, journal.position.snapshot).parked == ()
    assert (shop.orders, run.log.head()) == (["jar"], 2)


def test_rules_see_a_path_and_hooks_hear_the_ask():
    written, heard = [], []

    def write(file: str):
        written.append(file)

    def ada(turn):
        for file in ("out/a", "out/raw/a", "out\\raw\\a", "out/../a", "other"):
            turn.tools.call("write", file=file)

    def within(root, verdict):
        return {"target": {"kind": "resource", "root": root}, "verdict": verdict}

    policy = ApprovalPolicy(
        enabled=True,
        default="ask",
        approver={"kind": "person", "id": "noor"},
        rules=[within("out", "allow"), within("out/raw", "deny")],
    )
    tools = [hk.Tool(write, effect="mutating", path="file")]
    completion = hk.Completion(
        "Save.", {"ada": ada}, tools=tools, approval=policy, hooks=heard.append
    )
    assert "noor" in completion.run().reason
    assert written == ["out/a"]
    assert list(completion.tool_calls()["status"]) == ["ran", *["denied"] * 3, "asked"]
    assert [e.tool_input for e in heard if e.name == "permission_request"] == [{"file": "other"}]
    assert heard[-1].phase == "interrupted"


def calling(tool, **arguments):
    def agent(turn):
        turn.tools.complete_episode(turn.tools.call(tool.name, **arguments).text)

    return hk.Completion("Call it.", {"ada": agent}, tools=[tool])


def test_arrays_and_frames_go_in_and_come_out_whole():
    def double(values: list[int]):
        return {"doubled": np.array(values) * 2, "count": np.int64(len(values))}

    answer = calling(hk.Tool(double, effect="read_only"), values=np.arange(2000)).run().answer
    assert json.loads(answer) == {"doubled": list(range(0, 4000, 2)), "count": 2000}
    table = hk.Tool(lambda: pd.DataFrame({"jars": range(100)}), name="table", effect="read_only")
    assert calling(table).run().answer.splitlines() == [",jars", *(f"{n},{n}" for n in range(100))]


def test_a_partial_is_described_as_its_function(shop):
    tool = hk.Tool(partial(shop.order, count=2), effect="mutating")
    assert (tool.name, tool.description) == ("order", "Order an item.")


def test_a_tool_called_by_anything_but_its_name_is_refused(shop):
    seats = {"ada": lambda turn: turn.tools.call(shop.stock, item="jar")}
    completion = hk.Completion("Count.", seats, tools=shop.tools)
    assert "Use one of" in completion.run().reason


def test_approval_takes_a_dict_of_changes(shop):
    approval = {"rules": [{"verb": "order", "verdict": "allow"}]}
    seats = {"ada": orders("jar")}
    assert (
        hk.Completion("Buy.", seats, tools=shop.tools, approval=approval).run().step == "completed"
    )
    assert shop.orders == ["jar"]


@pytest.mark.parametrize(
    ("effect", "runs", "answer"), [("mutating", 1, "may or may not"), ("read_only", 2, "sent")]
)
def test_only_a_read_only_call_is_made_again_after_a_crash_inside_it(effect, runs, answer):
    sent = []

    def send():
        sent.append("letter")
        if len(sent) == 1:
            raise Crash
        return "sent"

    completion = calling(hk.Tool(send, effect=effect))
    with pytest.raises(Crash):
        completion.run()
        answer_all(completion)
        completion.run()
    assert answer in completion.run().answer
    assert len(sent) == runs


@pytest.mark.parametrize("repeats_the_call", [True, False])
def test_hooks_hear_an_approved_call_once_when_it_is_made(shop, repeats_the_call):
    def ada(turn):
        if turn.number == 1 or repeats_the_call:
            turn.tools.call("order", item="jar")
        finishes(turn)

    def hook(event):
        if event.tool_name == "order":
            heard.append((event.name, len(shop.orders), event.tool_response))

    heard = []
    completion = hk.Completion("Restock.", {"ada": ada}, tools=shop.tools, hooks=hook)
    completion.run()
    answer_all(completion)
    completion.run()
    assert heard == [
        ("permission_request", 0, None),
        ("before_tool", 0, None),
        ("after_tool", 1, '{"ordered":1}'),
    ]


def ordered_once(seat):
    """The answer of a seat that can count the orders, after one approval."""
    shop = Shop()
    counter = hk.Tool(lambda: len(shop.orders), effect="read_only", name="count")
    completion = hk.Completion("Buy.", {"ada": seat}, tools=[*shop.tools, counter])
    assert completion.run().step == "parked"
    answer_all(completion)
    answer = completion.run().answer
    assert shop.orders == ["jar"]
    return answer


def test_a_function_retraces_its_reads_and_then_sees_its_change():
    def seat(turn):
        before = turn.tools.call("count").text
        turn.tools.call("order", item="jar", count=5 - int(before))
        turn.tools.complete_episode(f"{before} then {turn.tools.call('count').text}")

    assert ordered_once(seat) == "0 then 1"


def test_a_model_that_checks_its_approved_change_reads_afresh():
    def calls(*made):
        named = [ToolCall(id=name, name=name, arguments=json.dumps(given)) for name, given in made]
        return Reply(tool_calls=named)

    def model(messages):
        if "What became" not in messages[1]["content"]:
            return calls(("count", {}), ("order", {"item": "jar"}))
        if messages[-1]["role"] != "tool":
            return calls(("count", {}))
        return calls(("complete_episode", {"message": messages[-1]["content"]}))

    assert ordered_once(hk.ScriptedModel(model)) == "1"


def test_a_rule_on_paths_for_a_tool_that_names_none_is_refused(shop):
    rule = {"verb": "order", "target": {"kind": "resource", "root": "/data"}, "verdict": "deny"}
    with pytest.raises(hk.HivekitError, match=r"can never deny.*path="):
        hk.Completion("Buy.", {"ada": finishes}, tools=shop.tools, approval={"rules": [rule]})


def test_a_change_that_times_out_is_not_said_to_be_undone():
    never = threading.Event()
    pay = hk.Tool(lambda: never.wait(5), effect="mutating", name="pay")
    workspace = hk.Workspace({"ada": lambda turn: "!call pay"}, tools=[pay], timeout=1)
    exchange = workspace.answer(workspace.post(None, "Pay.").pending[0], True)
    never.set()
    assert "may or may not have taken effect" in exchange.messages[-1].content


def test_an_allow_rule_may_name_a_tool_that_this_team_lacks(shop):
    rules = [{"verb": "publish", "verdict": "allow"}]
    completion = hk.Completion(
        "Buy.", {"ada": finishes}, tools=shop.tools, approval={"rules": rules}
    )
    assert completion.run().step == "completed"
