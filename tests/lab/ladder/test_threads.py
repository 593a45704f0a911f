import json

import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.lab.ladder import sample_messages
from tests.lab.ladder.scripted import Reads
from tests.support.mock_openai import MockOpenAI, says

FOLLOW_UPS = ["yes please", "ok", "thanks!", "no, the other one", "why?", "it is 48213", "go ahead"]


def test_follow_ups_stay_and_a_new_subject_moves():
    messages = sample_messages()
    ladder = hk.Ladder.from_examples(messages.text, messages.agent)
    for agent in ladder.agents:
        answered = {ladder.respond(text, thread_agent=agent).responder_id for text in FOLLOW_UPS}
        assert answered == {agent}
    moved = ladder.respond("Where is my parcel? Tracking shows nothing", thread_agent="billing")
    assert moved.responder_id == "shipping"


@pytest.mark.parametrize(
    ("text", "responder"),
    [
        ("ana 79 0 0", "bo"),
        ("ana 80 0 0", "ana"),
        ("none 99 0 0", "bo"),
        ("?", "bo"),
        ("@ana", "ana"),
    ],
)
def test_only_a_mention_or_a_confident_pick_takes_a_thread(text, responder):
    response = hk.Ladder(["ana", "bo"], router=Reads()).respond(text, thread_agent="bo")
    assert response.responder_id == responder
    assert ("keeps the thread" in response.reason) == (responder == "bo")


def test_the_agent_must_be_at_the_desk():
    ladder = hk.Ladder(["ana", "bo", "cy"], desks={"front": ["ana", "bo"]})
    answers = [ladder.respond("ok", thread_agent=agent).responder_id for agent in ("bo", "cy")]
    assert answers == ["bo", "ana"]
    with pytest.raises(InputError, match="Did you mean 'bo'"):
        ladder.respond("ok", thread_agent="Bo")


def test_a_chat_model_is_told_who_has_the_thread():
    with MockOpenAI(default=says('{"agent_id": "ana"}')) as server:
        ladder = hk.Ladder(["ana", "bo"], router=hk.ChatModel("m", base_url=server.url))
        for agent in (None, "bo"):
            assert ladder.respond("ok", thread_agent=agent).responder_id == "ana"
    shown = [json.loads(request["messages"][-1]["content"]) for request in server.requests]
    assert [facts.get("current_agent") for facts in shown] == [None, "bo"]
