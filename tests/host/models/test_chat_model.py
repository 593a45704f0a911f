import asyncio
import pickle
import time

import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.host.models import ModelError, ToolCall
from tests.support import mock_openai as mock
from tests.support.mock_openai import MockOpenAI, says

ONE_VOICE = {"turn_budget": 4, "quorum": {"threshold": 1}}
AGREEING = (says("!propose #oak"), says("!commit #oak"))


def episode_on(server, store=None, **options):
    model = hk.ChatModel("m", base_url=server.url, **{"retries": 1, **options})
    seats = {"ana": hk.ChatSeat(model)}
    return hk.Episode("Which?", seats, policy=ONE_VOICE, options=["oak"], store=store, id="e")


def test_settings_tools_and_usage_cross_the_wire():
    tools = [{"type": "function", "function": {"name": "ask", "parameters": {"type": "object"}}}]
    with MockOpenAI(mock.calls_tools(("ask", {"to": "bo"}), ("ask", "{oops"))) as server:
        model = hk.ChatModel("m", base_url=server.url, temperature=0, top_k=3, price=(1, 2))
        reply = asyncio.run(pickle.loads(pickle.dumps(model)).acomplete("Hi", tools=tools))
    sent = {"model": "m", "temperature": 0, "top_k": 3, "tools": tools}
    assert server.requests == [{**sent, "messages": [{"role": "user", "content": "Hi"}]}]
    assert reply.tool_calls == (
        ToolCall(id="call_0_ask", name="ask", arguments='{"to": "bo"}'),
        ToolCall(id="call_1_ask", name="ask", arguments="{oops"),
    )
    assert model.cost_of(reply) == pytest.approx(20e-6)


def test_a_429_is_retried_after_the_wait_that_the_server_asks_for():
    times = []

    def timed(step):
        return lambda body: times.append(time.monotonic()) or step

    steps = timed(mock.fails(429, retry_after=1)), timed(AGREEING[0]), AGREEING[1]
    with MockOpenAI(*steps) as server:
        assert episode_on(server).run().topic == "oak"
    assert times[1] - times[0] >= 0.99


def test_a_passing_500_is_retried():
    with MockOpenAI(mock.fails(500, retry_after=0), *AGREEING) as server:
        episode = episode_on(server)
        assert episode.run().topic == "oak"
    assert episode.calls().status.tolist() == ["ok", "ok"]


@pytest.mark.parametrize(
    ("faults", "kind"),
    [
        ([mock.fails(429, retry_after=0)] * 2, "rate_limit"),
        ([mock.fails(500, retry_after=0)] * 2, "server"),
        ([mock.hangs()] * 2, "timeout"),
        ([mock.cuts_off()], "bad_response"),
        ([mock.no_choices()], "bad_response"),
        ([mock.Step("<html>Sign in</html>")], "bad_response"),
        ([mock.overflows()], "context_overflow"),
        ([mock.fails(401)], "rejected"),
    ],
)
def test_a_lasting_failure_is_an_error_outcome_that_a_resume_retries(tmp_path, faults, kind):
    with MockOpenAI(AGREEING[0], *faults, AGREEING[1]) as server:
        first = episode_on(server, tmp_path / "runs.db", timeout=120)
        first.step()
        timeout = 0.5 if kind == "timeout" else 120
        failing = episode_on(server, tmp_path / "runs.db", timeout=timeout)
        outcome = failing.run()
        assert (outcome.step, outcome.topic, failing.error.kind) == ("error", None, kind)
        assert f"ana failed on turn 2: m failed ({kind})" in outcome.reason
        assert failing.turns().status.tolist() == ["replied", "error"]
        assert failing.state.spent == 1
        assert first.run().topic == "oak"
    assert first.calls().status.tolist() == ["ok", "error", "ok"]
    assert len(server.requests) == 2 + len(faults)


@pytest.mark.parametrize("refusal", [mock.refuses(), says(None, finish_reason="content_filter")])
def test_a_refusal_is_an_empty_reply_that_costs_a_turn(refusal):
    with MockOpenAI(AGREEING[0], refusal, AGREEING[1]) as server:
        episode = episode_on(server)
        episode.run()
    turns = episode.turns()
    assert turns.status.tolist() == ["replied", "empty", "replied"]
    assert turns.error[1].startswith("The model refused")
    assert episode.calls().status[1] == "refused"
    assert all(m["content"].strip() for request in server.requests for m in request["messages"])


def test_a_server_that_has_gone_is_named():
    with MockOpenAI() as server:
        model = hk.ChatModel("m", base_url=server.url, retries=0)
    with pytest.raises(ModelError, match="Check base_url") as caught:
        model("Hi")
    assert caught.value.kind == "connection"


def test_a_server_that_keeps_dropping_calls_is_tried_once_until_it_is_back():
    steps = [mock.drops()] * 3 + [mock.fails(429, retry_after=0), says("Back.")]
    with MockOpenAI(*steps) as server:
        model = hk.ChatModel("m", base_url=server.url, retries=1)
        for requests in (2, 3):
            with pytest.raises(ModelError, match="connection"):
                model("Hi")
            assert len(server.requests) == requests
        assert model("Hi") == "Back."


def test_no_key_reaches_the_store_or_another_server(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai-only")
    with MockOpenAI(says("Hi"), AGREEING[0], mock.fails(401, "Bad key sk-secret-1")) as server:
        hk.ChatModel("m", base_url=server.url)("Hi")
        episode = episode_on(server, tmp_path / "runs.db", api_key="sk-secret-1")
        outcome = episode.run()
    assert "sk-for-openai-only" not in str(server.headers[0])
    assert server.headers[1]["Authorization"] == "Bearer sk-secret-1"
    assert "sk-secret" not in repr((outcome, episode.seats, episode.error))
    assert not any(b"sk-secret" in file.read_bytes() for file in tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"base_url": "127.0.0.1:8080"}, "scheme"),
        ({"price": 3}, r"\(input, output\)"),
        ({"timeout": 0}, "timeout"),
        ({"stream": True}, "stream"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(InputError, match=message):
        hk.ChatModel("m", **{"base_url": "http://127.0.0.1:8080/v1", **options})
