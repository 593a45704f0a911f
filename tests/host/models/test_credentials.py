import copy
import pickle

import numpy as np
import pytest

import hivekit as hk
from hivekit.core.errors import InputError
from hivekit.host.models import ModelError
from tests.support.mock_openai import MockOpenAI, fails, says


@pytest.fixture(scope="module")
def server():
    with MockOpenAI(*[says("Answer: A")] * 20) as server:
        yield server


def test_pickled_results_hold_no_key(server, tmp_path):
    model = hk.ChatModel("m", base_url=server.url, api_key="sk-secret-1")
    task = {"question": "Which?", "options": ["oak", "elm"], "gold": "oak"}
    rooms = hk.live_rooms([task], [model], store=tmp_path / "runs.db")
    assert b"sk-secret" not in pickle.dumps(hk.compare(rooms, {"vote": hk.arms.Vote()}))
    with pytest.raises(InputError, match="came from a pickle"):
        pickle.loads(pickle.dumps(model))("Hi")
    assert copy.deepcopy(model)("Hi") == "Answer: A"


def test_a_key_from_the_environment_is_found_there_again(server, monkeypatch):
    monkeypatch.setenv("LAB_KEY", "sk-secret-2")
    pickled = pickle.dumps(hk.ChatModel("m", base_url=server.url, api_key="sk-secret-2"))
    assert b"sk-secret" not in pickled
    pickle.loads(pickled)("Hi")
    assert server.headers[-1]["Authorization"] == "Bearer sk-secret-2"


def test_a_key_read_from_a_file_loses_its_line_break(server):
    hk.ChatModel("m", base_url=server.url, api_key="sk-secret-3\n")("Hi")
    assert server.headers[-1]["Authorization"] == "Bearer sk-secret-3"
    with pytest.raises(InputError, match="api_key must be one line") as caught:
        hk.ChatModel("m", base_url=server.url, api_key="sk-secret\n3")
    assert "sk-secret" not in str(caught.value)


def test_secrets_in_headers_and_addresses_reach_no_error_or_pickle():
    with MockOpenAI(fails(401, "Bad: secret-a, secret-b")) as server:
        url = server.url.replace("//", "//ana:secret-a@")
        model = hk.ChatModel("m", base_url=url, extra_headers={"X-Auth": "Token secret-b"})
        with pytest.raises(ModelError, match=r"Bad: \*\*\*, \*\*\*"):
            model("Hi")
    assert b"secret-" not in pickle.dumps(model)


@pytest.mark.parametrize("name", ["apikey", "openai_api_key", "api_base", "default_headers", "url"])
def test_a_connection_setting_under_another_name_is_not_put_in_the_request(server, name):
    with pytest.raises(InputError, match=f"{name} would be sent, and stored"):
        hk.ChatModel("m", base_url=server.url, **{name: "sk-secret"})
    with pytest.raises(InputError, match=name):
        hk.ChatModel("m", base_url=server.url)("Hi", **{name: "sk-secret"})


def test_numpy_numbers_will_do_as_parameters(server):
    hk.ChatModel("m", base_url=server.url, max_tokens=np.int64(9))("Hi", top_p=np.float32(0.5))
    assert (server.requests[-1]["max_tokens"], server.requests[-1]["top_p"]) == (9, 0.5)


@pytest.mark.parametrize(
    "quoted", ["for url: https://host/v1?alt=json&key={}", "header b'Bearer {}'", "x-key: {}-env"]
)
def test_a_key_in_the_error_of_a_users_own_client_is_not_stored(quoted, tmp_path, monkeypatch):
    secret = "AIzaSy0123456789"
    monkeypatch.setenv("MY_API_KEY", f"{secret}-env")

    def model(messages):
        raise ConnectionError(f"401 {quoted.format(secret)}")

    episode = hk.Episode("Which?", {"ana": hk.ChatSeat(model)}, store=tmp_path / "s.db")
    assert "401" in episode.run().reason
    assert not any(secret.encode() in file.read_bytes() for file in tmp_path.iterdir())
