import json

import pytest

import hivekit as hk
from hivekit.host import plugins
from hivekit.host.tools import Tool
from tests.host.workspace.office import REFERRALS, Script, office, said
from tests.support.plugins import agreeable, command_package, hook_package, python
from tests.views.test_workspace_views import page, post

ASK = {"enabled": True, "default": "ask", "approver": {"kind": "person", "id": "u1"}}
WEIGH = """\
const input = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
console.log(`Weigh: ${input.argument}`);
"""


def tally(topic: str):
    """Count the votes for a topic."""
    return f"3 for {topic}"


def with_a_call(hooks):
    """A workspace in which pia's call waits for approval, and that exchange."""
    workspace = office(
        {"pia": Script('!call tally {"topic": "oak"}')},
        tools=[Tool(tally, effect="mutating")],
        policy={"approval": ASK},
        hooks=hooks,
    )
    return workspace, workspace.post("ops", "Count them")


def always(event):
    if event.name == "stop":
        event.wake("Again.")


def names(heard):
    return " ".join(event.name for event in heard)


def test_a_node_commands_prompt_is_one_message_at_the_desk(tmp_path, node):
    workspace = office(
        hooks=command_package(tmp_path, WEIGH, command="a.js", argument="required_text")
    )
    workspace.post("ops", "/lab:brief  tariff vote")
    assert said(workspace) == [("ops", "operator", "Weigh: tariff vote"), ("ops", "pia", "ok")]


def test_a_commands_prompt_takes_the_ordinary_ladder(tmp_path):
    workspace = office(hooks=command_package(tmp_path, "print('@quin over to you')"))
    assert workspace.post("ops", "/lab:brief").route.responder_id == "quin"


def test_a_failed_command_leaves_the_desk_unchanged(tmp_path):
    heard = []
    workspace = office(hooks=[command_package(tmp_path, "print('text'); exit(3)"), heard.append])
    with pytest.raises(plugins.CommandFailed, match="exit status 3"):
        workspace.post("ops", "/lab:brief")
    assert (workspace.log.head(), heard) == (0, [])
    assert list(workspace.events.diagnostics()["kind"]) == ["exit_status"]


def test_an_agent_cannot_start_a_command(tmp_path):
    root = command_package(tmp_path, "open('ran', 'w')")
    office({"pia": Script("/lab:brief")}, hooks=root).post("ops", "Hello")
    assert not (tmp_path / "ran").exists()


def test_adapting_the_command_template(tmp_path):
    root = plugins.new("lab")
    manifest = json.loads((root / "plugin.json").read_bytes())
    (entry,) = manifest["extensions"]["openagent"]["commands"]
    (root / entry["command"]).unlink()
    entry |= {"id": "brief", "command": "commands/brief.py"}
    (root / "commands/brief.py").write_text(python("print('Weigh:', payload['argument'])"))
    (root / "plugin.json").write_text(json.dumps(manifest))
    assert {diagnostic.code for diagnostic in plugins.validate(root).diagnostics} == {"bad_i18n"}

    (root / "plugin.json").write_text(json.dumps(manifest).replace(".word-count.", ".brief."))
    assert plugins.validate(root).ok
    plugins.install(root)
    exchange = office(hooks="lab").post("ops", "/lab:brief tariff vote")
    assert exchange.messages[0].content == "Weigh: tariff vote"


def test_the_events_of_a_call_that_waits_for_approval_and_is_not_displaced():
    heard = []
    workspace, exchange = with_a_call(plugins.HookSet(heard.append, always, max_continuations=0))
    assert list(workspace.events.wakes()["status"]) == ["awaiting_input"]
    workspace.answer(exchange.pending[0], True)
    assert names(heard) == (
        "session_start user_prompt_submit before_model after_model permission_request stop "
        "before_tool after_tool stop session_end"
    )
    assert (heard[7].tool_input, heard[7].tool_response) == ({"topic": "oak"}, "3 for oak")
    assert len({event.run_id for event in heard}) == 1
    assert len({event.execution_id for event in heard}) == 2


def test_a_display_only_notice_changes_neither_the_tool_result_nor_a_prompt(tmp_path):
    source = """print('{"message":"Quorum is thin","tag":"notice"}')"""
    runs = []
    for hooks in (None, hook_package(tmp_path, "after_tool", source, matcher="^(tally|quote)$")):
        workspace, exchange = with_a_call(hooks)
        workspace.answer(exchange.pending[0], True)
        workspace.post("ops", "And now?")
        runs.append((said(workspace), list(workspace.turns()["prompt"])))
    assert runs[0] == runs[1]
    assert workspace.events.notices()[["desk", "tag", "text"]].values.tolist() == [
        ["ops", "plugin:lab:notice", "Quorum is thin"]
    ]


def test_a_command_can_submit_and_wait_but_not_over_an_open_approval(tmp_path):
    source = python("""
        call_host("agent.submit", conv_id="ops", text="First this.")
        print("They said", call_host("conversation.state", conv_id="ops")["messages"][-1]["text"])
    """)
    workspace, exchange = with_a_call(command_package(tmp_path, source))
    with pytest.raises(plugins.CommandFailed, match="awaiting_input"):
        workspace.post("ops", "/lab:brief")
    workspace.answer(exchange.pending[0], False)
    workspace.post("ops", "/lab:brief")
    assert [row[2] for row in said(workspace)[-4:]] == ["First this.", "ok", "They said ok", "ok"]


def test_a_child_turn_is_wrapped_and_names_its_parent():
    heard = []
    seats = {"mira": Script("@quin when?")}
    office(seats, policy={"referrals": REFERRALS}, hooks=heard.append).post("lab", "@mira go")
    assert "subagent_start before_model after_model subagent_stop" in names(heard)
    start = next(event for event in heard if event.name == "subagent_start")
    assert (start.conversation_id, start.parent_conv_id, start.role_id) == ("ops", "lab", "quin")


def test_making_a_digest_is_wrapped():
    heard = []
    eager = {"digests": {"keep_live": 2, "fold_after": 2}}
    workspace = office(policy=eager, digester=hk.ScriptedModel("So far."), hooks=heard.append)
    for number in range(4):
        workspace.post("ops", f"Item {number}")
    assert "pre_compact post_compact" in names(heard)


def test_each_post_has_its_own_count():
    workspace = office(hooks=plugins.HookSet(always, max_continuations=2))
    for _ in range(2):
        rows = [row.content for row in workspace.post("ops", "Go").messages]
        assert rows == ["Go", "ok", "Again.", "ok", "Again.", "ok"]


def test_a_stop_round_that_a_crash_cut_off_is_finished_by_resume(tmp_path):
    def snapshot(event):
        if event.name == "stop" and not (tmp_path / "crashed.db").exists():
            workspace.store.query("VACUUM INTO 'crashed.db'")

    workspace = office(hooks=plugins.HookSet(always, snapshot, max_continuations=2))
    workspace.post("ops", "Go")
    restarted = office(hooks=plugins.HookSet(always, max_continuations=2), store="crashed.db")
    assert len(said(restarted)) == 2
    restarted.resume()
    assert said(restarted) == said(workspace)


def test_the_example_command_sums_up_a_desks_decisions():
    workspace = office(dict.fromkeys(("mira", "otto", "cy"), agreeable), hooks=plugins.example())
    assert "decided nothing" in workspace.post("ops", "/minutes:decisions").messages[0].content
    workspace.episode("lab", "Oak or elm?").run()
    summary = workspace.post("lab", "/minutes:decisions Who orders it?").messages[0].content
    assert summary.startswith("Decided at this desk:\n- oak (")
    assert summary.endswith("Who orders it?")
    assert workspace.events.diagnostics().empty


@pytest.mark.slow
def test_a_command_can_be_typed_in_the_view():
    view = hk.view(office(hooks=plugins.new("lab")))
    assert "/lab:word-count TEXT" in page(view)
    post(view, "/lab:word-count")
    assert "needs text" in str(view.error)
    post(view, "/lab:word-count oak or elm")
    assert "The word count of this text is 3" in page(view)
