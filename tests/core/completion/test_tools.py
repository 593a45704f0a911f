import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivekit.core.completion import Ask, Broadcast, CompleteEpisode, EpisodeTools

ROWS = [f"row {n}" for n in range(1, 151)]


def open_tools(parent=None):
    tools = EpisodeTools(["ada", "bo", "cy", "di", "ed"], round_width=2)
    tools.register("ada", "lab", parent)
    tools.window("ada", ROWS)
    tools.awaiting("ada", ["ed"])
    return tools


def call(tools, name, **arguments):
    return tools.call("ada", name, {"chat": "lab", "message": "why?", **arguments})


def test_a_turn_on_the_desk():
    tools = open_tools()
    assert call(tools, "ask", to=" @bo ").ok
    assert call(tools, "ask_teammates", to=["cy", "@cy"]).code == "not_a_group"
    assert call(tools, "post").code == "unknown_tool"
    assert call(tools, "read", limit=0).text == "row 150"
    tools.clear("ada")
    assert call(tools, "read").code == "no_open_turn"
    assert tools.drain("ada") == [Ask(to=["bo"], message="why?")]
    assert [(r.tool, r.code) for r in tools.drain_refusals("ada")] == [
        ("ask_teammates", "not_a_group"),
        ("post", "unknown_tool"),
        ("read", "no_open_turn"),
    ]
    assert (tools.drain("ada"), tools.drain_refusals("ada")) == ([], [])


@pytest.mark.parametrize(
    ("name", "arguments", "code", "told"),
    [
        ("dm", {"chat": "ops"}, "wrong_dispatch", 'chat="lab" and parent=null'),
        ("read", {"parent": "2"}, "wrong_dispatch", 'parent="2"'),
        ("dm", {"message": ""}, "unknown_tool", "complete_episode"),
        ("ask", {"message": " \n"}, "empty_message", "message"),
        ("broadcast", {"message": 7}, "empty_message", "string"),
        ("broadcast", {"message": "x" * 1_000_001}, "message_too_long", "1,000,000"),
        ("ask", {"to": ["@", " ", 7]}, "no_recipients", "to"),
        ("ask", {"to": ["ada", "zed"]}, "one_recipient", "ask_teammates"),
        ("ask_teammates", {"to": ["zed", "ada"]}, "self_recipient", "yourself"),
        ("ask_teammates", {"to": ["ed", "zed"]}, "unknown_recipient", "bo, cy, di, ed"),
        ("ask_teammates", {"to": ["bo", "cy", "ed"]}, "already_asked", "ed"),
        ("ask_teammates", {"to": ["bo", "cy", "di"]}, "too_many_recipients", "2"),
    ],
)
def test_the_first_matching_refusal_wins(name, arguments, code, told):
    tools = open_tools()
    result = call(tools, name, **arguments)
    assert (result.code, tools.drain("ada")) == (code, [])
    assert told in result.text


def test_a_stranger_is_refused():
    assert open_tools().call("zed", "read", {}).code == "unknown_seat"


def test_a_thread_takes_its_root_as_text_and_no_questions():
    tools = open_tools(parent=2)
    assert call(tools, "complete_episode", parent=2).code == "wrong_dispatch"
    assert call(tools, "ask", parent="2", message="").code == "ask_in_conversation"
    assert call(tools, "complete_episode", parent="2", message=" red ").ok
    assert tools.drain("ada") == [CompleteEpisode(message="red")]


def test_a_seat_is_asked_once_in_a_turn():
    tools = open_tools()
    assert call(tools, "ask", to="bo").ok
    assert call(tools, "ask_teammates", to=["bo", "cy"]).code == "already_asked"
    assert call(tools, "ask", to="cy").ok
    tools.clear("ada")
    tools.register("ada", "lab", None)
    assert call(tools, "ask", to="bo").ok


@pytest.mark.parametrize(
    ("limit", "rows"), [(3, 3), (500, 100), (-1, 20), (2.5, 20), ("3", 20), (True, 20), (None, 20)]
)
def test_read_gives_the_newest_rows_oldest_first(limit, rows):
    assert call(open_tools(), "read", limit=limit).text.split("\n") == ROWS[-rows:]


def test_arguments_may_be_json_text():
    tools = open_tools()
    assert tools.call("ada", "broadcast", json.dumps({"chat": "lab", "message": "go"})).ok
    assert "not a JSON object" in tools.call("ada", "broadcast", '{"chat": "la').text
    assert tools.drain("ada") == [Broadcast(message="go")]


def test_definitions_carry_the_dispatch_and_leave_out_what_is_withheld():
    tools = open_tools()
    tools.withhold(["broadcast"])
    schemas = {tool["name"]: tool["inputSchema"] for tool in tools.definitions()}
    assert list(schemas) == ["complete_episode", "ask", "ask_teammates", "read"]
    assert schemas["ask"]["required"] == ["to", "message", "chat"]
    assert schemas["ask"]["properties"]["to"]["enum"] == ["ada", "bo", "cy", "di", "ed"]
    assert schemas["read"]["required"] == ["chat"]
    assert all(s["properties"]["parent"]["type"] == ["string", "null"] for s in schemas.values())
    assert call(tools, "broadcast").code == "unknown_tool"


def test_racing_threads_ask_once():
    tools = open_tools()
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: call(tools, "ask", to="bo"), range(64)))
    assert sum(result.ok for result in results) == len(tools.drain("ada")) == 1


values = st.recursive(
    st.none() | st.integers() | st.floats() | st.sampled_from(["bo", "lab", "", "\ud800"]),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=4,
)


@given(
    st.sampled_from(["ask", "ask_teammates", "broadcast", "read", "post"]),
    st.dictionaries(st.sampled_from(["to", "message", "limit", "parent"]), values),
)
def test_a_call_never_raises_and_is_recorded_one_way_or_the_other(name, arguments):
    tools = open_tools()
    result = tools.call("ada", name, json.dumps({"chat": "lab", **arguments}))
    assert len(tools.drain_refusals("ada")) == (not result.ok)
    assert len(tools.drain("ada")) == (result.ok and name != "read")
