"""What a user has learnt on an Episode or a Workspace holds for a Completion."""

import pytest

import hivekit as hk
from hivekit.host.seats import ChangedSeatsWarning
from hivekit.host.stray_rules import StrayRuleWarning
from tests.host.completion.fixture import finishes, hands_on


def test_a_turns_prompt_is_the_whole_text_and_its_messages_are_all_that_it_has_seen():
    turns = []
    completion = hk.Completion("Count.", {"ada": hands_on, "bo": turns.append})
    completion.run()
    last = turns[-1]
    assert (last.task, last.work) == ("Count.", "Weigh the jars.")
    assert last.prompt == completion.turns()["prompt"].iloc[-1]
    assert last.prompt.startswith("From your earlier turns") and last.prompt.endswith(last.request)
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


@pytest.mark.filterwarnings("error")
def test_an_ended_completion_warns_when_it_is_made_again_with_an_edited_seat():
    store = hk.Store()
    hk.Completion("Count.", {"ada": finishes}, store=store, id="c").run()
    assert hk.Completion("Count.", {"ada": finishes}, store=store, id="c").status == "completed"
    with pytest.warns(ChangedSeatsWarning, match="Give another id") as caught:
        hk.Completion("Count.", {"ada": hands_on}, store=store, id="c")
    assert caught[0].filename == __file__


@pytest.mark.parametrize("kind", ["completion", "workspace"])
def test_a_misspelt_deny_rule_is_pointed_out_before_any_call(kind):
    def send():
        """Mail everyone."""

    seats, tools = {"ada": finishes}, [hk.Tool(send, effect="mutating")]
    approval = {"rules": [{"verb": "sned", "verdict": "deny"}]}
    with pytest.warns(StrayRuleWarning, match="Did you mean 'send'") as caught:
        made = (
            hk.Completion("Count.", seats, tools=tools, approval=approval)
            if kind == "completion"
            else hk.Workspace(seats, tools=tools, policy={"approval": approval})
        )
    assert caught[0].filename == __file__
    assert [finding.code for finding in made.lint()] == ["stray_rule"]
