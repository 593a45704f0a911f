"""Agents built on a model, through the real openai client and a loopback server."""

import json
from pathlib import Path

import pytest

import hivekit as hk
from hivekit.core.completion import Stalled
from hivekit.host.completion import EmbedRunner
from hivekit.host.models import Reply, ToolCall
from tests.host.completion.fixture import FullJournal, finishes, play
from tests.support.mock_openai import MockOpenAI, calls_tools, fails, overflows, says

ROLES = {"ada": "You plan.", "bo": "You weigh.", "cy": "You count."}
DONE = calls_tools(("complete_episode", {"message": "Twelve jars."}))


def model_on(server, **options):
    return hk.ChatModel("m", base_url=server.url, retries=0, **options)


def embed(server, journal):
    return play(journal, {}, runner=EmbedRunner(model_on(server), ROLES))


def tool_results(request):
    return [m["content"] for m in request["messages"] if m["role"] == "tool"]


def test_the_request_has_the_role_a_contract_and_the_tools():
    with MockOpenAI(DONE) as server:
        assert embed(server, FullJournal()).turns == 1
    (request,) = server.requests
    system, user = (message["content"] for message in request["messages"])
    names = [tool["function"]["name"] for tool in request["tools"]]
    assert names == ["complete_episode", "broadcast", "ask", "ask_teammates"]
    assert system.endswith("You plan.")
    assert "parent" not in json.dumps(request["tools"])
    assert "Count the jars." in user
    assert request["temperature"] == 0


def test_parallel_calls_are_recorded_in_order_and_each_is_answered():
    dispatch = {"chat": "lab", "parent": None}
    both = calls_tools(
        ("broadcast", {"message": "Weigh them.", **dispatch}),
        ("read", ""),
        ("broadcast", {"message": "Label them.", **dispatch}),
    )
    journal = FullJournal()
    with MockOpenAI(both, says("Handed on."), default=DONE) as server:
        embed(server, journal)
    *_, asked, first, second, third = server.requests[1]["messages"]
    assert [m["tool_call_id"] for m in (first, second, third)] == [
        call["id"] for call in asked["tool_calls"]
    ]
    assert "Count the jars." in second["content"]
    assert [said.message for said in journal.turns[0].calls] == ["Weigh them.", "Label them."]
    assert journal.turns[0].end.usage.calls == 2
    assert not any("Handed on." in row.content for row in journal.log.rows)


@pytest.mark.parametrize(
    ("mistake", "code", "told"),
    [
        (("complete_episode", '{"message": "Twel'), "bad_arguments", "JSON object"),
        (("complete_episode", "[1, 2]"), "bad_arguments", "JSON object"),
        (("finish", {"message": "Twelve."}), "unknown_tool", "complete_episode"),
        (("complete_episode", {"message": "x", "chat": "ops"}), "wrong_dispatch", '"lab"'),
        (("ask", {"to": "zed", "message": "How many?"}), "unknown_recipient", "bo, cy"),
    ],
)
def test_a_mistake_comes_back_as_a_refusal_that_the_agent_corrects(mistake, code, told):
    journal = FullJournal()
    with MockOpenAI(calls_tools(mistake), DONE) as server:
        assert embed(server, journal).turns == 1
    (refusal,) = tool_results(server.requests[1])
    assert code in refusal
    assert told in refusal
    echoed = server.requests[1]["messages"][2]["tool_calls"][0]["function"]["arguments"]
    assert isinstance(json.loads(echoed), dict)
    assert [r.code for r in journal.turns[0].refusals] == [code]
    assert [row.content for row in journal.log.rows[1:]] == ["Twelve jars."]


def test_a_mistake_among_parallel_calls_spoils_none_of_the_others():
    mixed = calls_tools(("shout", {}), ("complete_episode", {"message": "Twelve."}), ("ask", "{"))
    journal = FullJournal()
    with MockOpenAI(mixed, says("Sorry.")) as server:
        embed(server, journal)
    assert [text.startswith("Refused") for text in tool_results(server.requests[1])] == [1, 0, 1]
    assert journal.snapshot.finished


def test_a_reply_that_records_nothing_gets_one_retry_that_must_speak():
    with MockOpenAI(default=says("All done!")) as server, pytest.raises(Stalled):
        embed(server, FullJournal())
    assert [request.get("tool_choice") for request in server.requests] == [None, "required"] * 2
    assert "read" not in [tool["function"]["name"] for tool in server.requests[1]["tools"]]


def test_a_seat_that_awaits_an_answer_is_not_made_to_speak_and_waits_for_free():
    question = calls_tools(("ask", {"to": "bo", "message": "How many?"}))
    with MockOpenAI(question, says("Asked."), DONE) as server:
        completion = hk.Completion("Count.", {"ada": model_on(server), "bo": finishes})
        assert completion.run().step == "completed"
    assert not any("tool_choice" in request for request in server.requests)
    assert "bo did: How many?" in server.requests[-1]["messages"][-1]["content"]


def test_a_turn_makes_at_most_sixteen_calls():
    journal = FullJournal()
    with MockOpenAI(*[calls_tools(("read", {}))] * 16, DONE) as server:
        embed(server, journal)
    assert [turn.end.usage.calls for turn in journal.turns] == [16, 1]


def test_a_servers_failure_fails_the_turn_and_the_episode_goes_on():
    journal = FullJournal()
    with MockOpenAI(fails(500), DONE) as server:
        embed(server, journal)
    assert [turn.end.status for turn in journal.turns] == ["failed", "replied"]


def test_for_a_completion_an_outage_is_an_outcome_that_a_rerun_retries():
    with MockOpenAI(calls_tools(("read", {})), fails(500), DONE) as server:
        completion = hk.Completion("Count.", {"ada": model_on(server)})
        stopped = completion.run()
        assert (stopped.step, stopped.report.turns) == ("error", 0)
        assert "server" in stopped.reason
        assert completion.run().answer == "Twelve jars."
    assert (len(server.requests), len(completion.transcript())) == (3, 2)


def test_a_wave_that_is_retried_after_an_outage_keeps_its_hooks_context():
    def hook(event):
        return "Mind shelf 4." if event.name == "user_prompt_submit" else None

    with MockOpenAI(fails(500), DONE) as server:
        completion = hk.Completion("Count.", {"ada": model_on(server)}, hooks=hook)
        assert (completion.run().step, completion.run().step) == ("error", "completed")
    assert "Mind shelf 4." in completion.turns()["prompt"][0]


def test_a_context_overflow_is_the_seats_own_failure():
    with MockOpenAI(default=overflows()) as server:
        outcome = hk.Completion("Count.", {"ada": model_on(server)}).run()
    assert outcome.step == "stalled"
    assert "context_overflow" in outcome.reason


def test_a_chat_seat_keeps_its_persona_brief_and_temperature():
    with MockOpenAI(DONE) as server:
        seat = hk.ChatSeat(model_on(server, temperature=0.7), persona="Be terse.", brief="Shelf 4.")
        completion = hk.Completion("Count.", {"ada": seat})
        completion.run()
    system = server.requests[0]["messages"][0]["content"]
    assert "Be terse." in system
    assert "Shelf 4." in system
    assert server.requests[0]["temperature"] == 0.7


def test_a_limit_stops_cleanly_and_the_cache_pays_for_nothing_twice():
    store, steps = hk.Store(), [calls_tools(("read", {})), DONE]
    with MockOpenAI(*steps, *steps) as server:

        def run(id, **options):
            return hk.Completion("Count.", {"ada": model_on(server)}, store=store, id=id, **options)

        assert run("a", limits=hk.Limits(calls=1)).run().step == "limit"
        assert run("a", limits=hk.Limits(calls=2)).run().step == "completed"
        twin = run("b", limits=hk.Limits(calls=0))
        assert (twin.run().step, len(server.requests)) == ("completed", 2)
        assert twin.calls()["cached"].all()
        run("c", repeat=1).run()
        assert len(server.requests) == 4


def test_a_model_is_told_what_its_approved_call_gave():
    def order(jars: int) -> str:
        """Order more jars."""
        return f"{jars} jars ordered"

    steps = calls_tools(("order", {"jars": "many"})), calls_tools(("order", {"jars": 3})), DONE
    with MockOpenAI(*steps) as server:
        tools = [hk.Tool(order, effect="mutating")]
        completion = hk.Completion("Restock.", {"ada": model_on(server)}, tools=tools)
        assert completion.run().step == "parked"
        completion.approvals.answer(completion.approvals.pending()[0], allow=True)
        assert completion.run().step == "completed"
    assert server.requests[0]["tools"][-1]["function"]["description"] == "Order more jars."
    assert "bad_arguments" in tool_results(server.requests[1])[0]
    assert "3 jars ordered" in server.requests[2]["messages"][-1]["content"]


def test_a_model_that_was_given_no_temperature_is_sent_none():
    with MockOpenAI(DONE) as server:
        hk.Completion("Count.", {"ada": model_on(server, temperature=None)}).run()
    assert "temperature" not in server.requests[0]
    assert [tool["function"]["name"] for tool in server.requests[0]["tools"]] == [
        "complete_episode"
    ]


CALL = '{"name": "complete_episode", "arguments": {"message": "12"}}'


@pytest.mark.parametrize(
    ("reply", "counts"),
    [
        (CALL, True),
        (f"{CALL} (Or broadcast, if you like.)", True),
        (f"I have it.\n\n{CALL}", True),
        (f"<think>Hm.</think>\n<tool_call>\n{CALL}\n</tool_call>", True),
        (f"```json\n{CALL.replace('arguments', 'parameters')}\n```", True),
        (f"[TOOL_CALLS][{CALL}]", True),
        (f"I could write {CALL}", False),
        (f"Bo wrote:\n> {CALL}", False),
        (f"One way is\n{CALL}\nbut I will wait.", False),
        (f"<think>\n{CALL}\n</think>", False),
        ('{"name": "jars", "count": 12}', False),
    ],
)
def test_a_call_that_is_written_as_text_counts_unless_it_is_only_mentioned(reply, counts):
    completion = hk.Completion("Count.", {"ada": hk.ScriptedModel(reply)})
    completion.run()
    assert completion.answer == ("12" if counts else None)


def test_a_real_models_replies_bring_a_completion_to_its_end():
    calls = json.loads(Path(__file__).with_name("real_exchange.json").read_text())["calls"]

    def stock(item: str) -> int:
        """How many of an item are in the storeroom."""
        return {"jars": 37}[item]

    with MockOpenAI(*(says(call["reply"]) for call in calls)) as server:
        completion = hk.Completion(
            "How many jars are in the storeroom?",
            dict.fromkeys(("lead", "clerk"), model_on(server)),
            roles={
                "lead": "Reports the answer. Cannot see the stock.",
                "clerk": "Looks up the stock.",
            },
            tools={"clerk": [hk.Tool(stock, effect="read_only")]},
        )
        completion.run()
    assert completion.answer == "There are 37 jars in the storeroom."
    assert list(completion.tool_calls()["result"]) == ["37"]
    # Small changes of wording derail this model, so try any on a real one before recording it.
    asked = [request["messages"][-1]["content"] for request in server.requests]
    assert asked == [call["asked"] for call in calls]


def test_a_tool_loop_sends_the_providers_own_fields_back():
    signature = {"google": {"thought_signature": "abc"}}
    read = ToolCall(id="1", name="read", arguments="{malformed", extra_content=signature)
    done = ToolCall(id="2", name="complete_episode", arguments='{"message": "12"}')
    model = hk.ScriptedModel(
        [Reply(tool_calls=[read], reasoning_content="Hm."), Reply(tool_calls=[done])]
    )
    hk.Completion("Count.", {"ada": model}).run()
    echoed = model.requests[1]["messages"][-2]
    assert (echoed["reasoning_content"], echoed["tool_calls"][0]["extra_content"]) == (
        "Hm.",
        signature,
    )
