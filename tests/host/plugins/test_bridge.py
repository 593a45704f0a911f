import json

import psutil
import pytest

from hivekit.core.transcript import AgentAuthor
from tests.support.plugins import Driver, command_package, hook_package, python

CLIENT = """
    import http.client, urllib.parse
    url, token = (os.environ[f"OPENAGENT_PLUGIN_HOST_{name}"] for name in ("URL", "TOKEN"))
    replies = []
    for request in json.load(open("requests.json")):
        connection = http.client.HTTPConnection(urllib.parse.urlsplit(url).netloc)
        headers = {"Authorization": "Bearer " + request.get("token", token)}
        connection.request("POST", "/", request.get("body", json.dumps(request)), headers)
        response = connection.getresponse()
        replies.append({"status": response.status, **json.load(response)})
    json.dump({"token": token, "replies": replies}, open("replies.json", "w"))
"""


@pytest.fixture
def client(tmp_path):
    """A driver whose Stop hook sends the given requests to its own bridge."""
    driver = Driver(hook_package(tmp_path, "stop", python(CLIENT)))

    def send(*requests, phase="final_completed"):
        (tmp_path / "requests.json").write_text(json.dumps(requests))
        driver.turn()
        driver.stop(phase)
        driver.launch = json.loads((tmp_path / "replies.json").read_text())
        return driver.launch["replies"]

    driver.send = send
    return driver


def ask(operation, **args):
    return {"operation": operation, "args": args}


def wake(**args):
    return ask("agent.wake", **{"conv_id": "main", "text": "Again."} | args)


def test_a_wrong_token_gets_401_and_does_nothing(client):
    client.send()
    earlier = client.launch["token"]
    replies = client.send(*(wake() | {"token": token} for token in ("wrong", "", "é", earlier)))
    assert [(reply["status"], reply["ok"]) for reply in replies] == [(401, False)] * 4
    assert client.events.wakes().empty


def test_it_listens_on_loopback_and_only_while_a_script_runs(tmp_path):
    def listening():
        return {c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"}

    source = python('call_host("agent.submit", conv_id="main", text="Look."); print("Done.")')
    before, during = listening(), set()
    driver = Driver(command_package(tmp_path, source))
    driver.post = lambda desk, text: during.update(listening() - before)
    driver.command("/lab:brief")
    assert [address.ip for address in during] == ["127.0.0.1"]
    assert not during & listening()


def test_bad_requests_are_explained(client):
    mistakes = {
        "unsupported operation": ask("mcp.call"),
        "plugin_id": ask("locale.get", plugin_id="other"),
        "conv_id": wake(conv_id="nowhere"),
        "branch_id": wake(branch_id="another"),
        "text": wake(text=" "),
        "hidden": wake(hidden="yes"),
        "parent_checkpoint_id": wake(parent_checkpoint_id="7"),
        "flow.state.plugin_id": wake(flow={"state": {"plugin_id": "other"}}),
        "operation": {"body": "{not json"},
    }
    for named, reply in zip(mistakes, client.send(*mistakes.values()), strict=True):
        assert reply["ok"] is False
        assert named in reply["error"]
    assert client.rows() == []


def test_a_wake_may_be_nested_in_camel_case_and_is_accepted_once(client):
    request = {"convId": "main", "branchId": "log/main", "parentCheckpointId": None}
    nested = ask("agent.submit", plugin_id="lab", request=request | {"text": "Go on.", "mood": 1})
    assert client.send(nested, wake()) == [
        {"status": 200, "ok": True, "result": {"accepted": True}},
        {"status": 200, "ok": False, "error": "duplicate"},
    ]
    assert client.rows() == ["Go on."]


def test_a_refused_wake_says_why(client):
    assert client.send(wake(), phase="interrupted")[0]["error"] == "awaiting_input"
    assert (
        client.send(ask("conversation.cancel", conv_id="main"), wake())[1]["error"] == "cancelled"
    )


def test_state_flow_and_locale(client):
    client.post("main", "Which?")
    client.log.append(AgentAuthor(id="ana", label="Ana"), "Oak.")
    flow = {"state": {"plugin_id": "lab", "stepsLeft": 2}}
    locale, _, state = client.send(
        ask("locale.get"),
        ask("conversation.flow.set", conv_id="main", branch_id="log/main", flow=flow),
        ask("conversation.state", conv_id="main"),
    )
    assert locale["result"] == {"version": 1, "locale": "en"}
    assert state["result"] == {
        "branch_id": "log/main",
        "phase": "final_completed",
        "messages": [{"role": "user", "text": "Which?"}, {"role": "assistant", "text": "Oak."}],
        "flow": flow,
    }


def test_emitted_events_are_namespaced_by_the_host(client):
    client.send(
        ask("event.emit", name="tick", payload={"n": 1}),
        ask("event.emit", name="plugin-flow-updated", payload=[]),
    )
    assert client.events.signals()[["name", "payload"]].values.tolist() == [
        ["plugin:lab:tick", {"n": 1}],
        ["plugin-flow-updated", []],
    ]
