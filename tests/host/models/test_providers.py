"""What hosted providers do beyond OpenAI's own protocol, each played by a loopback server."""

import json
import math
import pickle
from functools import partial

import pytest

import hivekit as hk
from hivekit.host.models import ModelError
from hivekit.host.spending import OutOfCredit, meter_for
from tests.support.mock_openai import MockOpenAI, Step, answers, fails, says


def ask(meter, model, prompt="Which?", **charge):
    with meter.charging(**charge):
        return model.complete(prompt)


@pytest.fixture
def meter():
    return meter_for(None, hk.Limits(concurrency=2), id="a")


@pytest.mark.parametrize(
    "outage",
    [
        says("Half an ans", finish_reason="error"),
        says("", finish_reason="insufficient_system_resource"),
        says("Half an ans", finish_reason="abort"),
        says("", finish_reason="ERROR"),
        says("", finish_reason=None),
        says("", error={"code": 502, "message": "The provider went away."}),
        Step(json.dumps({"error": {"code": 503, "message": "Overloaded."}})),
    ],
)
def test_a_failure_inside_a_200_is_retried_and_never_cached(meter, outage, monkeypatch):
    monkeypatch.setattr("hivekit.host.models.chat.sleep", lambda seconds: None)
    with MockOpenAI(*[outage] * 3, says("Whole.")) as server:
        model = hk.ChatModel("m", base_url=server.url, retries=1)
        with pytest.raises(ModelError, match=r"\(server\): HTTP 200"):
            ask(meter, model)
        assert ask(meter, model).text == "Whole."
    assert (len(server.requests), meter.spent.calls) == (4, 1)


@pytest.mark.parametrize(
    "usage",
    [
        {"completion_tokens": 505, "completion_tokens_details": {"reasoning_tokens": 500}},
        {"completion_tokens": 5, "completion_tokens_details": {"reasoning_tokens": 500}},
        {"completion_tokens": 505, "total_tokens": 530},
        {"completion_tokens": 5, "total_tokens": 530, "completion_tokens_details": None},
        {"completion_tokens": 300, "total_tokens": 530, "reasoning_tokens": 205},
    ],
)
def test_reasoning_tokens_are_counted_and_priced_once(meter, usage):
    with MockOpenAI(says("A", usage={"prompt_tokens": 25, **usage})) as server:
        ask(meter, hk.ChatModel("m", base_url=server.url, price=(1, 2)))
    assert (meter.spent.tokens, meter.spent.cost) == (530, pytest.approx(1035e-6))


@pytest.mark.parametrize("wrapped", [False, True])
def test_each_seat_repeat_and_sample_has_its_own_seed_and_the_same_one_next_time(wrapped):
    with MockOpenAI(default=says("A")) as server:
        model = served = hk.ChatModel("m", base_url=server.url, seed=11)
        model("Outside a run.")
        if wrapped:
            model = hk.ScriptedModel(lambda messages: served(messages))
        for _ in range(2):
            meter = meter_for(None, None, id="a")
            for charge in ({"seat": "a"}, {"seat": "b"}, {"seat": "a", "repeat": 1}, {"sample": 1}):
                with meter.charging(**charge):
                    model("Which?"), model("Which?")
    own, *seeds = (request["seed"] for request in server.requests)
    assert own == 11 and len(set(seeds)) == 8 and seeds[:8] == seeds[8:]


def test_nothing_from_the_environment_goes_to_a_given_address(monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", f"ambient-{name}")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "authorization: Bearer ambient\nX-Team: ambient")
    with MockOpenAI(default=says("Hi")) as server:
        hk.ChatModel("m", base_url=server.url, api_key="given", extra_headers={"X-Own": "1"})("Hi")
        pickle.loads(pickle.dumps(hk.ChatModel("m", base_url=server.url)))("Hi")
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        pickle.loads(pickle.dumps(hk.ChatModel("m")))("Hi")
    given, keyless, default = server.headers
    assert "ambient" not in f"{given}{keyless}"
    assert (given.get_all("Authorization"), given["X-Own"]) == (["Bearer given"], "1")
    assert default["OpenAI-Organization"] == "ambient-ORG_ID"


@pytest.mark.parametrize(
    "refusal",
    [
        fails(429, "You exceeded your current quota.", code="insufficient_quota"),
        fails(402, "Payment required."),
        fails(400, "Your credit balance is too low."),
        says("", error={"code": 402, "message": "Add more."}),
    ],
)
def test_no_credit_stops_the_queue_at_once_and_a_rerun_goes_on(meter, refusal):
    with MockOpenAI(*[says("A")] * 4, default=refusal) as server:
        model = hk.ChatModel("m", base_url=server.url)
        calls = [partial(ask, meter, model, str(n)) for n in range(20)]
        with meter.running():
            errors = [error for *_, error in meter.gather(calls) if error]
        assert len(errors) == 16 and all(isinstance(error, OutOfCredit) for error in errors)
        assert len(server.requests) <= 4 + meter.limits.concurrency
        server.default = says("A")
        with meter.running():
            assert not any(error for *_, error in meter.gather(calls))
    assert meter.spent.calls == 20


@pytest.mark.parametrize("arm", [hk.arms.Vote, hk.arms.Hive])
def test_no_credit_stops_a_whole_study(arm):
    tasks = [{"question": f"Item {n}?", "options": ["x", "y"], "gold": "x"} for n in range(16)]
    with MockOpenAI(default=fails(429, code="insufficient_quota")) as server:
        members = dict.fromkeys("abc", hk.ChatModel("m", base_url=server.url))
        rooms = hk.live_rooms(tasks, members, limits=hk.Limits(concurrency=2))
        with pytest.warns(UserWarning, match="no credit"):
            hk.compare(rooms, {"arm": arm()})
    assert len(server.requests) <= 2


def test_azure_keeps_its_query_and_its_filter_gives_an_empty_reply(meter):
    with MockOpenAI(fails(400, "The prompt was filtered.", code="content_filter")) as server:
        model = hk.ChatModel("m", base_url=f"{server.url}/deployments/d?api-version=2024-10-21")
        replies = [ask(meter, model) for _ in range(2)]
    assert server.paths == ["/v1/deployments/d/chat/completions?api-version=2024-10-21"]
    assert [(reply.text, bool(reply.refusal)) for reply in replies] == [("", True)] * 2


def test_a_tool_call_goes_back_with_what_its_server_attached_even_from_the_cache(meter):
    call = {"id": "c", "type": "function", "function": {"name": "add", "arguments": "{}"}}
    call["extra_content"] = {"google": {"thought_signature": "abc"}}
    message = {"content": None, "tool_calls": [call], "reasoning_content": "I should add."}
    with MockOpenAI(answers(message, "tool_calls")) as server:
        model = hk.ChatModel("m", base_url=server.url)
        echoes = [ask(meter, model).as_message() for _ in range(2)]
    assert echoes == [{"role": "assistant", **message}] * 2


def with_chances(*tokens):
    """Each token is a text, or a dict of texts to probabilities whose first was written."""
    content = []
    for token in tokens:
        chances = {token: 1} if isinstance(token, str) else token
        offered = [{"token": text, "logprob": math.log(p)} for text, p in chances.items()]
        content.append({**offered[0], "top_logprobs": offered})
    return says("".join(token["token"] for token in content), logprobs={"content": content})


CHOICE = {" B": 0.5, " A": 0.2, "B": 0.1, " the": 0.2}


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (with_chances(CHOICE), {"A": 0.25, "B": 0.75, "C": 0}),
        (with_chances(CHOICE, ".", " So", " B"), {"A": 0.25, "B": 0.75, "C": 0}),
        (with_chances(" B", "? **Answer", ":**", CHOICE, " B"), {"A": 0.25, "B": 0.75, "C": 0}),
        (with_chances("Maybe", CHOICE, ", yes", " B"), None),
        (says("B"), None),
    ],
)
def test_probabilities_are_read_where_the_answer_is_stated(meter, step, expected):
    with MockOpenAI(step) as server:
        model = hk.ChatModel("m", base_url=server.url, probabilities=True)
        _, cached = ask(meter, model), ask(meter, model)
    assert server.requests[0]["logprobs"] is True
    assert cached.probabilities("ABC", "B") == (expected and pytest.approx(expected))


def test_public_arguments_make_the_model_again_unless_one_is_secret():
    url = "http://127.0.0.1:8080/v1"
    model = hk.ChatModel("m", base_url=url, temperature=None, probabilities=True, price=(1, 2))
    again = hk.ChatModel(**model.public_arguments())
    assert (again.identity, again.omitted) == (model.identity, {"temperature"})
    for secret in ({"api_key": "k"}, {"extra_headers": {"a": "b"}}, {"base_url": f"{url}?key=k"}):
        assert hk.ChatModel("m", **{"base_url": url, **secret}).public_arguments() is None


@pytest.mark.parametrize("count", [0, -1])
def test_a_usage_that_counts_nothing_is_unknown(count):
    with MockOpenAI(says("Oak.", usage=(count, count))) as server:
        assert hk.ChatModel("m", base_url=server.url).complete("Which?").tokens is None


@pytest.mark.parametrize("reason", ["length", "model_length", "MAX_TOKENS"])
def test_a_reply_is_known_to_be_cut_off_whatever_its_server_calls_that(reason):
    with MockOpenAI(says("It is", finish_reason=reason)) as server:
        episode = hk.Episode("Which?", {"ana": hk.ChatModel("m", base_url=server.url)})
        episode.step()
    assert "max_tokens" in episode.turns()["error"][0]
