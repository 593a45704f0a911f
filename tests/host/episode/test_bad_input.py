import numpy as np
import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.core.sizes import MAX_MESSAGE_CHARS
from tests.host.episode.rooms import five, follower

TASK = {"question": "Which?", "options": ["oak", "elm"], "gold": "oak"}
MODEL = hk.ScriptedModel("Answer: A")
LOCAL = "http://127.0.0.1:8080/v1"

MISTAKES = {
    "timeout is '3'": lambda: five(timeout="3"),
    "repeat is -1": lambda: five(repeat=-1),
    "id is 'a": lambda: five(id="a\ud83d"),
    "labels must be": lambda: five(labels={"a": object()}),
    "stray spaces": lambda: five(seats={"ana ": follower}),
    "number of seats is 1,001": lambda: hk.Episode("?", {str(n): follower for n in range(1001)}),
    "number of options is 1,001": lambda: five(options=map(str, range(1001))),
    "options' length": lambda: five(options={"a": "x" * MAX_MESSAGE_CHARS}),
    "through is 'a'": lambda: five().transcript(through="a"),
    "through is 1.5": lambda: five().turns(through=1.5),
    "store is <Episode": lambda: hk.replay(five(), {}),
    "store is 3": lambda: hk.Store(3),
    "timeout is None": lambda: hk.ChatModel("m", base_url=LOCAL, timeout=None),
    "retries is '3'": lambda: hk.ChatModel("m", base_url=LOCAL, retries="3"),
    "Did you mean 'temperature'": lambda: hk.ChatModel("m", base_url=LOCAL, temprature=0),
    "base_url needs": lambda: hk.ChatModel("m", base_url="http://127.0.0.1:port/v1"),
    "model is ChatSeat": lambda: hk.ChatSeat(hk.ChatSeat(MODEL)),
    "such as turn.prompt": lambda: MODEL(hk.Turn(seat="ana")),
    "id is None": lambda: hk.live_rooms([TASK], [MODEL], id=None),
    "at least one task": lambda: hk.record_answers([MODEL], hk.read_tasks([TASK])[:0]),
    "is a folder. Give one file": lambda: hk.read_tasks("."),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    with pytest.raises(InputError, match=message):
        MISTAKES[message]()


def test_numpy_values_will_do():
    episode = five(labels={"size": np.int64(5)}, timeout=np.float32(60))
    episode.run()
    assert episode.labels == {"size": 5}
    assert len(episode.turns(through=np.int64(2))) == 2


def test_a_reply_past_the_size_limit_is_cut_and_says_so():
    episode = hk.Episode("Which?", {"ana": lambda turn: "x" * (MAX_MESSAGE_CHARS + 1)})
    episode.step()
    assert len(episode.transcript()[1].content) == MAX_MESSAGE_CHARS
    assert "cut at the limit" in episode.turns().error[0]


def test_a_servers_own_parameters_are_not_taken_for_typos():
    own = {"top_k": 5, "min_p": 0.1, "min_tokens": 1, "max_new_tokens": 9, "repeat_penalty": 1.1}
    model = hk.ChatModel("m", base_url=LOCAL, extra_body={"seeds": [1]}, **own)
    assert model.params == own | {"seeds": [1]}


def test_a_seats_error_with_half_a_character_is_still_an_outcome():
    def broken(turn):
        raise ValueError("half \ud83d")

    assert hk.Episode("?", {"ana": broken}).run().step == "error"
