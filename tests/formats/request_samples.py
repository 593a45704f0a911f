"""Requests of every kind of model. ``v1/requests.db`` holds what release 1 stored for them.

A function's key covers its bytecode, so do not edit these, and expect them only on Python 3.11.
"""

import re
from functools import partial
from time import sleep

import hivekit as hk
from hivekit.host.models import Reply, as_model

WORDS = {"greeting": ["Hello", "there"], "calls": 0}
asked = []


def helper(text, times=2):
    return re.sub("e", "3", text) * times


def plain(messages):
    asked.append(messages)
    WORDS["calls"] += 1
    sleep(0)
    return Reply(text=helper(WORDS["greeting"][0]), input_tokens=3, output_tokens=1)


def closure(word):
    return lambda messages: word


def with_word(word, messages):
    return word


class Counter:
    def __init__(self):
        self.count = 0

    def __call__(self, messages):
        self.count += 1
        return f"count {self.count}"


def served(url):
    model = hk.ChatModel("m", base_url=url, temperature=0.7, seed=3, price=(1, 2), retries=0)
    model.server = "http://127.0.0.1:8080/v1"  # The mock's port varies. Calls still go there.
    return model


def scripts():
    return [hk.ScriptedModel("Yes."), hk.ScriptedModel(["One.", Reply(text="Two.")], name="two")]


def functions():
    return [plain, closure("oak"), partial(with_word, "elm"), hk.ScriptedModel(plain, name="own")]


def ask_everything(meter, model):
    """Each part of a key in turn: the request, seat, repeat and sample, and asking twice."""
    model, replies = as_model(model), []
    for charge in ({}, {"seat": "ana"}, {"seat": "ana", "repeat": 1}, {"seat": "bo", "sample": 2}):
        with meter.charging(**charge):
            replies += [model("Which, café?"), model("Which, café?")]
    with meter.charging():
        replies += [model("Long. " * 1500), model("Shaped?", schema={"type": "object"})]
    return replies
