import json
import subprocess
import sys

import pytest

from hivekit.hooks import HostError, call_host, hook_context, hook_event
from hivekit.host import plugins
from hivekit.host.events import EVENT_NAMES
from tests.support.plugins import NOTICE, Driver, hook_entry, hook_package, package, python

RECORD = "#!/bin/sh\ncat >> heard.jsonl; echo >> heard.jsonl"


def recorder(parent, hooks):
    root = package(
        parent, automation=[h | {"command": "rec"} for h in hooks], files={"rec": RECORD}
    )
    (root / "rec").chmod(0o755)
    return root


def heard(folder):
    return [json.loads(line) for line in (folder / "heard.jsonl").read_text().splitlines()]


def test_every_event_has_its_wire_name(tmp_path):
    driver = Driver(recorder(tmp_path, [hook_entry(id=name, event=name) for name in EVENT_NAMES]))
    for name in EVENT_NAMES[2:-2]:
        driver.life.emit(name)
    driver.stop("final_cancelled")
    assert " ".join(payload["hook_event_name"] for payload in heard(tmp_path)) == (
        "SessionStart UserPromptSubmit BeforeModel AfterModel PreToolUse PostToolUse SubagentStart "
        "SubagentStop PermissionRequest PreCompact PostCompact Interrupt Stop SessionEnd"
    )


def test_a_matcher_picks_tools_and_ids_sit_inside_the_event(tmp_path):
    hooks = [hook_entry(id=e, event=e, matcher="^(tally|quote)$") for e in ("after_tool", "stop")]
    driver = Driver(recorder(tmp_path, hooks))
    for name in ("tally_all", "Tally", "tally"):
        driver.tool(name, response={"share": float("nan"), "at": tmp_path})
    driver.stop()
    ids = {
        "conversation_id": "main",
        "branch_id": "log/main",
        "run_id": "run",
        "execution_id": driver.events.executions()["execution"][0],
        "turn": 0,
    }
    call = {"tool_name": "tally", "tool_use_id": "call-1", "tool_input": {"topic": "oak"}}
    call |= {"role_id": "ana", "tool_response": {"share": None, "at": str(tmp_path)}}
    assert heard(tmp_path) == [
        {"hook_event_name": "PostToolUse", "cwd": str(tmp_path), "event": ids | call},
        {
            "hook_event_name": "Stop",
            "cwd": str(tmp_path),
            "event": ids | {"phase": "final_completed"},
        },
    ]


@pytest.mark.filterwarnings("ignore::hivekit.host.events.HookWarning")
@pytest.mark.parametrize(
    ("output", "notices", "context", "faults"),
    [
        (" \n", [], (), []),
        ('{"message":"Thin","tag":"notice"}', [["plugin:lab:notice", "Thin"]], (), []),
        ('{"message":"Thin","tag":"both"}', [["plugin:lab:both", "Thin"]], ("Thin",), []),
        ('{"message":"Thin","tag":"model"}', [], ("Thin",), []),
        ('{"message":"Thin","tag":"other"}', [], (), ["undeclared_tag"]),
        ('{"message":"Thin","tag":"plugin:lab:notice"}', [], (), ["undeclared_tag"]),
        ('{"message":"Thin","tag":[]}', [], (), ["undeclared_tag"]),
        ('{"message":5,"tag":"notice"}', [], ('{"message":5,"tag":"notice"}',), []),
        ("Plain words\n", [], ("Plain words",), []),
    ],
)
def test_what_becomes_of_stdout(tmp_path, output, notices, context, faults):
    both = NOTICE | {"tag": "both", "model_visible": True}
    policies = [NOTICE, both, both | {"tag": "model", "user_visible": False}]
    driver = Driver(hook_package(tmp_path, "after_tool", f"print({output!r})", policies=policies))
    driver.tool()
    assert driver.events.notices()[["tag", "text"]].values.tolist() == notices
    assert (driver.turn(), driver.faults(), driver.rows()) == (context, faults, [])


def test_hooks_run_by_plugin_name_then_manifest_order_then_functions(tmp_path):
    entries = [hook_entry(id=n, event="before_model", command=f"{n}.py") for n in "yx"]
    first = package(
        tmp_path, "a", automation=entries, files={f"{n}.py": f"print('{n}')" for n in "xy"}
    )
    second = hook_package(tmp_path, "before_model", "print('b')", name="b")
    function = lambda event: event.name == "before_model" and "f"  # noqa: E731
    assert Driver([function, second, first]).turn() == ("y", "x", "b", "f")


def test_the_record_names_each_active_plugin_and_changes_with_its_script(tmp_path):
    root = hook_package(tmp_path, "interrupt", "")
    (before,) = Driver(root).run().events.executions()["hooks"][0]
    (root / "main.py").write_text("print('changed')")
    (after,) = Driver(root).run().events.executions()["hooks"][0]
    assert before != after
    assert before.split()[0] == after.split()[0] == "plugin:lab"


def test_the_hook_template_translates_its_notice_each_time(tmp_path):
    driver = Driver(plugins.new("lab", template="automation-hooks", parent=tmp_path))
    driver.tool()
    driver.events.hooks.locale = "zh-Hans"
    driver.tool()
    assert list(driver.events.notices()["text"]) == ["ana called tally.", "ana 调用了 tally。"]


def test_a_script_may_leave_a_large_input_unread(tmp_path):
    driver = Driver(hook_package(tmp_path, "after_tool", "print('fine')"))
    driver.tool(response="x" * 3_000_000)
    assert driver.turn() == ("fine",)


def test_a_hooks_context_comes_from_its_real_input(tmp_path):
    source = python(
        "from hivekit.hooks import hook_context; print(json.dumps(hook_context(payload)))"
    )
    (context,) = Driver(hook_package(tmp_path, "before_model", source)).turn()
    assert json.loads(context) == {
        "conversation_id": "main",
        "branch_id": "log/main",
        "workspace": str(tmp_path),
        "role_id": "ana",
    }


def test_hook_event_takes_text_or_an_object():
    assert hook_event('{"event": {"turn": 1}}') == hook_event({"turn": 1}) == {"turn": 1}
    with pytest.raises(ValueError, match="JSON object"):
        hook_event("[]")


def test_hook_context_needs_a_conversation_by_default():
    payload = {"conversation_id": "top", "event": {"conversation_id": " ", "branch_id": ""}}
    with pytest.raises(ValueError, match="conversation_id"):
        hook_context(payload)
    assert set(hook_context(payload, require_conversation=False).values()) == {None}


def test_call_host_explains_that_there_is_no_host(monkeypatch):
    monkeypatch.delenv("OPENAGENT_PLUGIN_HOST_URL", raising=False)
    with pytest.raises(HostError, match="not started as a plugin"):
        call_host("locale.get")


def test_the_helpers_load_nothing_heavy():
    code = "import sys, hivekit.hooks; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pydantic", "hivekit.core", "hivekit.host", "http.client"} & set(loaded)
