import json
import sys

import pytest

from hivekit.host import plugins
from tests.support.plugins import Driver, command_entry, command_package, package, python


def failure(hooks, line="/lab:brief"):
    driver = Driver(hooks)
    with pytest.raises(plugins.CommandFailed) as caught:
        driver.command(line)
    assert driver.rows() == []
    return caught.value


def test_stdin_has_six_keys_and_the_argument_is_never_a_shell_expression(tmp_path):
    root = command_package(tmp_path, python("print(json.dumps(payload))"), argument="optional_text")
    line = "/lab:brief  $(touch made) 室\n"
    assert json.loads(Driver(root).command(line)) == {
        "conversation_id": "main",
        "branch_id": "log/main",
        "plugin_id": "lab",
        "command": "lab:brief",
        "argument": "$(touch made) 室",
        "input": line,
    }
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    "line", ["Hello", "/task list", "/usr/bin:/bin", "see /lab:brief", "/a:b/c"]
)
def test_other_text_passes_through(line):
    assert Driver(None).command(line) == line


@pytest.mark.parametrize(
    ("argument", "line", "kind"),
    [
        ("none", "/lab:breif", "unknown_command"),
        ("required_text", "/lab:brief", "argument_required"),
        ("none", "/lab:brief now", "argument_unexpected"),
    ],
)
def test_a_misuse_starts_no_process(tmp_path, argument, line, kind):
    root = command_package(tmp_path, "open('ran', 'w')", argument=argument)
    error = failure(root, line)
    assert (error.kind, "/lab:brief" in str(error)) == (kind, True)
    assert not (tmp_path / "ran").exists()


def test_an_exit_status_carries_its_code_and_stderr(tmp_path):
    source = "import sys; print('text'); print('No luck', file=sys.stderr); sys.exit(3)"
    error = failure(command_package(tmp_path, source))
    assert (error.kind, error.code, error.stderr) == ("exit_status", 3, "No luck")


def test_blank_output_is_a_failure(tmp_path):
    assert failure(command_package(tmp_path, "print(' ')")).kind == "empty_output"


def test_a_missing_directory_is_no_workspace(tmp_path):
    hooks = plugins.HookSet(command_package(tmp_path, ""), directory=tmp_path / "gone")
    assert failure(hooks).kind == "no_workspace"


def test_containment_is_checked_again_at_each_launch(tmp_path):
    plugin = plugins.load(command_package(tmp_path, "print('inside')"))
    (tmp_path / "outside.py").write_text("print('outside')")
    (plugin.root / "main.py").unlink()
    (plugin.root / "main.py").symlink_to(tmp_path / "outside.py")
    assert failure(plugin).kind == "missing_file"


def test_the_environment_has_the_plugins_places_and_none_of_the_users_keys(
    tmp_path, home, monkeypatch
):
    secrets = ["OPENAI_API_KEY", "OPENAI_BASE_URL", "ANTHROPIC_AUTH", "AWS_PROFILE", "OPENAGENT_X"]
    secrets += ["A_API_KEY", "A_ACCESS_KEY", "A_API_TOKEN", "A_ACCESS_TOKEN", "A_SECRET_KEY"]
    for name in [*secrets, "GITHUB_TOKEN", "GH_TOKEN", "HF_TOKEN", "groq_api_key", "PGPASSWORD"]:
        monkeypatch.setenv(name, "made-up-secret")
    monkeypatch.setenv("LAB_COLOUR", "blue")
    source = python("""
        names = "LAB_COLOUR PLUGIN_ROOT PLUGIN_DATA TMPDIR TEMP TMP OPENAGENT_PLUGIN_ID".split()
        leaked = [name for name, value in os.environ.items() if value == "made-up-secret"]
        print(json.dumps([leaked, os.getcwd(), sys.prefix, sys.argv[1:], *map(os.getenv, names)]))
    """)
    root, data = command_package(tmp_path, source), home / "plugin-data" / "lab"
    assert json.loads(Driver(plugins.HookSet(root, env="LAB_COLOUR")).command("/lab:brief")) == [
        *([], str(tmp_path), sys.prefix, [], "blue", str(root), str(data)),
        *[str(data / "tmp")] * 3,
        "lab",
    ]


def launcher(parent, files):
    commands = [command_entry(command="bin\\run.cmd")]
    return package(parent, commands=commands, files={"bin/run.cmd": "@echo off", **files})


def test_a_windows_launcher_gives_way_to_the_first_script_of_its_name(tmp_path, node):
    scripts = {"bin/run.mjs": "console.log('mjs')", "bin/run.js": "console.log('js')"}
    root = launcher(tmp_path, scripts | {"bin/run.sh": "echo sh"})
    for kind in ("mjs", "js", "sh"):
        assert Driver(root).command("/lab:brief") == kind
        (root / f"bin/run.{kind}").unlink()
    assert failure(root).kind == "not_runnable"


def test_without_node_the_package_loads_and_the_launch_fails(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    error = failure(command_package(tmp_path, "", command="main.mjs"))
    assert (error.kind, "Node" in str(error)) == ("not_runnable", True)


def test_any_other_file_is_run_directly(tmp_path):
    root = command_package(tmp_path, "#!/bin/sh\necho direct", command="a tool; b")
    assert failure(root).kind == "not_runnable"
    (root / "a tool; b").chmod(0o755)
    assert Driver(root).command("/lab:brief") == "direct"


def test_commands_are_listed_in_the_live_locale(tmp_path):
    driver = Driver(plugins.new("lab", parent=tmp_path))
    assert driver.events.commands()[0][:2] == ("/lab:word-count TEXT", "Count words")
    driver.events.hooks.locale = "zh-CN"
    assert driver.events.commands()[0].label == "统计词数"


SUBMITS = """
    call_host("agent.submit", conv_id="main", text="Later.", wait=False)
    call_host("agent.submit", conv_id="main", text="Now.")
    print("Prompt.")
"""


def test_a_command_can_submit_further_messages(tmp_path):
    driver = Driver(command_package(tmp_path, python(SUBMITS)))
    assert driver.command("/lab:brief") == "Prompt."
    assert driver.rows() == ["Now.", "Later."]
