import json
import sys
from pathlib import Path

import pytest

from hivekit import HivekitError, tasks
from hivekit.core.sizes import TooLarge
from hivekit.host.tasks.paths import resolve_history_path

BG_SUBAGENTS_FILE = """// Kept beside the agent's settings.
{
  "$schema": "https://example.invalid/schema/policy-v1.json",
  /* by name first */
  "default_mode_by_agent_name": {"auditor": "fg", "nosy": "ask", "a//b": "bg",},
  "default_mode_by_agent_type": {"sweep": "background"},
  "security": {
    "max_concurrent_bg_tasks": 5, "timeout_per_task_ms": 9, "blocked_tools_in_bg": ["bash",],
  },
  "history": {"rotation_size_mb": 0.5, "retention_days": 7},
  "telemetry": {"enabled": true},
}
"""


@pytest.fixture
def file(tmp_path):
    return tmp_path / "policy.jsonc"


def load(file, content):
    file.write_text(content if isinstance(content, str) else json.dumps(content))
    return tasks.load_policy(file)


def test_the_defaults(file):
    assert load(file, "{}").policy.model_dump() == {
        "default_mode_by_agent_name": {},
        "default_mode_by_agent_type": {},
        "timeout_ms": 2000,
        "security": {
            "max_concurrent_bg_tasks": None,
            "timeout_per_task_ms": None,
            "blocked_tools_in_bg": (),
        },
        "history": {"rotation_size_mb": 10, "retention_days": 30},
        "telemetry": {"enabled": False},
    }


def test_the_file_of_bg_subagents_is_found_unless_hivekit_has_its_own(tmp_path):
    theirs, ours = (tmp_path / "config" / name for name in ("bg-subagents", "hivekit"))
    theirs.mkdir(parents=True)
    (theirs / "policy.jsonc").write_text(BG_SUBAGENTS_FILE, "utf-8-sig", newline="\r\n")
    loaded = tasks.load_policy()
    assert (loaded.source, loaded.warnings, loaded.migrated) == ("file", (), False)
    assert loaded.policy.default_mode_by_agent_name["a//b"] == "background"
    assert loaded.policy.security.blocked_tools_in_bg == ("bash",)
    assert loaded.policy.history.rotation_size_mb == 0.5
    ours.mkdir()
    load(ours / "policy.jsonc", {"timeout_ms": 0.0})
    assert tasks.load_policy().policy.timeout_ms == 0


def test_where_the_files_are(monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", "")
    monkeypatch.setenv("LOCALAPPDATA", "local")
    assert resolve_history_path("~/h.jsonl") == Path.home() / "h.jsonl"
    with monkeypatch.context() as system:
        system.setattr(sys, "platform", "linux")
        assert resolve_history_path() == Path.home() / ".local/state/hivekit/history.jsonl"
        system.setattr(sys, "platform", "win32")
        assert resolve_history_path() == Path("local/hivekit/history.jsonl")
        system.setenv("XDG_STATE_HOME", "state")
        assert resolve_history_path() == Path("state/hivekit/history.jsonl")


def test_only_the_users_own_file_may_be_missing(file, tmp_path):
    assert tasks.load_policy().policy == tasks.TaskPolicy()
    for path in (file, tmp_path):
        with pytest.raises(HivekitError, match="cannot be read"):
            tasks.Dispatcher(policy=path)


@pytest.mark.parametrize(
    "fields",
    [
        {"security": {"blocked_tool_in_bg": ["pay"]}},
        {"security": {"anything": 1}},
        {"securty": {"blocked_tools_in_bg": ["pay"]}},
        {"blocked_tools_in_bg": ["pay"]},
        {"security.blocked_tools_in_bg": ["pay"]},
    ],
)
def test_a_limit_that_would_be_ignored_is_an_error(fields):
    with pytest.raises(tasks.PolicyValidationError, match="a known key"):
        tasks.Dispatcher(policy=fields)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("timeout_ms", -1),
        ("timeout_ms", "5"),
        ("timeout_ms", 1.5),
        ("timeout_ms", True),
        ("default_mode_by_agent_name.ana", "later"),
        ("default_mode_by_agent_type.sweep", ["bg"]),
        ("default_mode_by_agent_type", []),
        ("security", 3),
        ("security.max_concurrent_bg_tasks", 0),
        ("security.timeout_per_task_ms", 0),
        ("security.blocked_tools_in_bg", "bash"),
        ("history.rotation_size_mb", 0),
        ("history.rotation_size_mb", "1"),
        ("history.retention_days", 0.5),
        ("telemetry.enabled", 1),
        ("$schema", "not a url"),
    ],
)
def test_a_bad_value_names_its_field(file, path, value):
    outer, _, inner = path.partition(".")
    with pytest.raises(tasks.PolicyValidationError) as raised:
        load(file, {outer: {inner: value} if inner else value})
    error = raised.value
    assert (error.code, error.path, error.got) == ("POLICY_VALIDATION_FAILED", path, repr(value))
    assert path in str(error) and error.expected in str(error)


def test_bad_syntax_names_the_line_and_column(file):
    with pytest.raises(tasks.PolicyValidationError, match="line 3, column 17") as raised:
        load(file, '{\n  // wait\n  "timeout_ms": ,\n}')
    error = raised.value
    assert (error.path, error.approx_line, error.approx_col) == (str(file), 3, 17)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"[]", "<root>"), (b"", "end of input"), (b"\xff\xfe{\0", "UTF-8"), (b"[" * 900, "nested")],
)
def test_a_file_that_is_no_policy(file, content, message):
    file.write_bytes(content)
    with pytest.raises(tasks.PolicyValidationError, match=message):
        tasks.load_policy(file)


def test_a_huge_file_is_refused(file):
    with pytest.raises(TooLarge):
        load(file, " " * 300_000)


def test_unknown_keys_are_ignored_with_a_warning(file):
    first, second = load(file, {"timeout": 1, "history": {"retention_day": 1}}).warnings
    assert "Did you mean 'timeout_ms'" in first
    assert "'history.retention_day'" in second


def test_schema_versions(file):
    def with_schema(name):
        return load(file, {"$schema": f"https://example.invalid/{name}"})

    assert not with_schema("policy-v1.0.json").migrated
    assert not with_schema("other-v9.json").migrated
    later = with_schema("policy-v1.2.json?fresh#top")
    assert (later.migrated, len(later.warnings)) == (True, 1)
    assert [*file.parent.iterdir()] == [file]
    with pytest.raises(tasks.PolicyValidationError, match="v1 is supported") as raised:
        with_schema("policy-v2.json")
    assert raised.value.path == "$schema"


@pytest.mark.parametrize(
    ("work", "mode", "source"),
    [
        (("auditor", "sweep"), "foreground", "name"),
        (("grid", "sweep"), "background", "type"),
        (("grid",), "ask", "global"),
        (("nosy", "sweep"), "ask", "name"),
        (("Auditor", "Sweep"), "ask", "global"),
    ],
)
def test_name_then_type_then_ask(file, work, mode, source):
    resolver = tasks.PolicyResolver(lambda: load(file, BG_SUBAGENTS_FILE))
    resolver.reload()
    found = resolver.resolve(*work)
    assert (found.mode, found.source, found.timeout_ms) == (mode, source, 2000)
    assert found.reason.startswith("The policy")


def test_a_failed_reload_leaves_the_policy_in_force(file):
    resolver = tasks.PolicyResolver(lambda: tasks.load_policy(file))
    with pytest.raises(HivekitError, match="reload"):
        resolver.resolve("auditor")
    file.write_text(BG_SUBAGENTS_FILE)
    resolver.reload()
    file.write_text('{"timeout_ms": -1}')
    with pytest.raises(tasks.PolicyValidationError):
        resolver.reload()
    assert resolver.resolve("auditor").mode == "foreground"
