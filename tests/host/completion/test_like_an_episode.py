"""What a user has learnt on an Episode or a Workspace holds for a Completion."""

import pytest

import hivekit as hk
from tests.host.completion.fixture import finishes, hands_on


def test_a_turns_prompt_is_the_whole_text_and_its_messages_are_all_that_it_has_seen():
    turns = []
    completion = hk.Completion("Count.", {"ada": hands_on, "bo": turns.append})
    completion.run()
    last = turns[-1]
    assert (last.task, last.work) == ("Count.", "Weigh the jars.")
    assert last.prompt == completion.turns()["prompt"].iloc[-1]
    assert last.prompt.startswith(
        'The team\'s task: "Count."\n\nFrom your earlier turns'
    ) and last.prompt.endswith(last.request)
    assert [row.sequence for row in last.messages] == [1, 2, 3]
    assert completion.turns_taken == 3
    assert "prompt" not in completion.turns(prompts=False)


def test_a_failed_turns_exception_can_be_raised():
    completion = hk.Completion("Count.", {"ada": lambda turn: 1 / 0})
    assert completion.error is None
    completion.run()
    with pytest.raises(ZeroDivisionError):
        raise completion.error


async def by_author(request):
    return {"ada": "bo", "bo": "cy"}[request.source.author_id]


@pytest.mark.parametrize(
    ("router", "takers", "routed"),
    [(by_author, ["bo", "cy"], True), (lambda request: "nobody", ["bo", "ada"], False)],
)
def test_a_function_can_route(router, takers, routed):
    seats = {"ada": hands_on, "bo": hands_on, "cy": finishes}
    completion = hk.Completion("Count.", seats, router=router, policy={"turn_wall": 2})
    completion.run()
    handovers = completion.handovers()
    assert list(handovers["to"]) == takers
    assert list(handovers["routed_by"] == "router") == [routed, routed]


def test_two_objects_can_take_turns_to_step_one_completion():
    def make(store):
        seats = dict.fromkeys(("ada", "bo"), hands_on)
        return hk.Completion("Count.", seats, policy={"turn_wall": 8}, store=store, id="count")

    store, alone = hk.Store(), make(None)
    first, second = make(store), make(store)
    for completion in (first, first, second, first, second, second):
        completion.step()
    assert first.run() == second.outcome == alone.run()
    assert list(first.transcript()) == list(alone.transcript())


def price(amount):
    return [hk.Tool(lambda: amount, name="price", effect="read_only")]


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        ({"seats": {"ada": hands_on}}, "the seat 'ada'"),
        ({"tools": price(99)}, "the tool 'price' of ada"),
        ({"tools": None}, "the tool 'price' of ada"),
        ({"router": lambda request: "ada"}, "the router"),
        ({"approval": {"rules": [{"verdict": "deny"}]}}, "the approval policy"),
    ],
)
def test_an_ended_completion_is_refused_once_a_part_is_edited(edit, named):
    same = {"seats": {"ada": finishes}, "tools": price(10), "store": hk.Store(), "id": "c"}
    answer = hk.Completion("Count.", **same).run().answer
    with pytest.raises(hk.HivekitError, match=named):
        hk.Completion("Count.", **same | edit)
    assert hk.Completion("Count.", **same | {"tools": price(10)}).answer == answer
    assert hk.Completion.open(same["store"], "c").answer == answer


def test_work_goes_to_the_role_that_fits_when_there_is_no_router():
    def taker(work):
        seats = {"lead": lambda turn: turn.tools.broadcast(work), "bo": finishes, "cy": finishes}
        roles = {"bo": "Writes the report", "cy": "Checks invoices and totals"}
        completion = hk.Completion("Close the books.", seats, roles=roles)
        completion.run()
        return list(completion.handovers()["to"])

    assert taker("Check the March invoices.") == ["cy"]
    assert taker("Write a short report.") == ["bo"]
    assert taker("Zzz.") == ["bo"]


@pytest.mark.parametrize("kind", ["completion", "workspace"])
@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"verb": "Send", "verdict": "deny"}, "Did you mean 'send'"),
        ({"verb": "sned", "verdict": "ask"}, "Did you mean 'send'"),
        ({"verb": "send", "effect": "read_only", "verdict": "deny"}, "send is mutating"),
        ({"target": {"kind": "named", "name": "all"}, "verdict": "deny"}, "target="),
        ({"target": {"kind": "resource", "root": "a/.."}, "verdict": "deny"}, "its root"),
    ],
)
def test_a_rule_that_can_match_no_call_is_refused(kind, rule, message):
    def send():
        """Mail everyone."""

    seats, tools = {"ada": finishes}, [hk.Tool(send, effect="mutating")]
    make = {
        "completion": lambda rules: hk.Completion("Count.", seats, tools=tools, approval=rules),
        "workspace": lambda rules: hk.Workspace(seats, tools=tools).team.set_policy(
            {"approval": rules}
        ),
    }
    with pytest.raises(hk.HivekitError, match=message):
        make[kind]({"rules": [rule]})


@pytest.mark.parametrize(
    ("verdicts", "status"),
    [
        (["allow", "ask"], "asked"),
        (["ask", "allow"], "asked"),
        (["allow", "ask", "deny"], "denied"),
    ],
)
def test_the_strictest_rule_wins_and_outlives_a_rerun_without_it(verdicts, status):
    same = {"tools": price(10), "store": hk.Store(), "id": "c"}
    seats = {"ada": lambda turn: turn.tools.call("price")}
    hk.Completion("Buy.", seats, approval={"rules": [{"verdict": v} for v in verdicts]}, **same)
    again = hk.Completion("Buy.", seats, **same)
    again.step()
    assert list(again.tool_calls()["status"]) == [status]
