import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivekit.host import plugins
from tests.support.plugins import NOTICE, command_entry, hook_entry, package

SCRIPT = {"main.py": ""}


def codes(root, **options):
    return [diagnostic.code for diagnostic in plugins.validate(root, **options).diagnostics]


def protocol(low, high, **more):
    return {"plugin_protocol": {"min": low, "max": high}, **more}


def i18n(en=None, zh=None, **changes):
    maps = {"en": {"display_name": "Lab", **(en or {})}, "zh": {"display_name": "室", **(zh or {})}}
    return {
        "supported_locales": ["en", "ZH"],
        "default_locale": "en",
        "translations": maps,
    } | changes


@pytest.mark.parametrize(
    ("manifest", "expected"),
    [
        *[({"name": name}, []) for name in ("a", "a.b-c", "0", "a" * 64, "a-.b")],
        *[({"name": n}, ["bad_name"]) for n in ("", "A", "-a", "a.", "a--b", "a..b", "a_b", "a\n")],
        ({"name": "a" * 65}, ["bad_name"]),
        ({"name": 5}, ["bad_name"]),
        ({"$schema": "https://example.org"}, ["bad_schema"]),
        ({"version": 1}, ["bad_manifest"]),
        ({"keywords": ["a", 1]}, ["bad_manifest"]),
        ({"author": "Ana"}, ["bad_manifest"]),
        ({"author": {"name": "Ana", "phone": "1"}}, ["bad_manifest"]),
        ({"author": {"name": "Ana"}, "keywords": ["a"], "license": "MIT"}, []),
        ({"extensions": []}, ["wrong_type"]),
        ({"extensions": {"openagent": "x"}}, ["wrong_type"]),
        ({"extensions": {"another-host": 1}}, []),
        ({"commands": []}, ["foreign_field"]),
    ],
)
def test_top_level_fields(tmp_path, manifest, expected):
    assert codes(package(tmp_path, manifest=manifest)) == expected


@pytest.mark.parametrize(
    ("openagent", "expected"),
    [
        ({"commands": {}}, ["wrong_type"]),
        ({"commands": ["x"]}, ["wrong_type"]),
        ({"commands": [command_entry(argument=None, timeout_secs=None)]}, []),
        *[
            ({"commands": [command_entry(timeout_secs=t)]}, ["wrong_type"])
            for t in ("45", True, 4.5)
        ],
        ({"commands": [command_entry(timeout_secs=301)]}, ["bad_value"]),
        ({"commands": [command_entry(label=" ")]}, ["bad_value"]),
        ({"commands": [command_entry(id="Brief")]}, ["bad_value"]),
        ({"commands": [command_entry(command="./main.py")]}, []),
        *[
            ({"commands": [command_entry(command=path)]}, ["bad_path"])
            for path in ("", "/bin/sh", "\\main.py", "C:main.py", "a/../main.py", "..\\main.py")
        ],
        *[
            ({"commands": [command_entry(command=path)]}, ["missing_file"])
            for path in ("gone.py", ".", "main.py --flag", "main\0.py")
        ],
        ({"automation": [hook_entry(matcher="(")]}, ["bad_value"]),
        ({"automation": [{"id": "a", "event": "stop"}]}, ["bad_value"]),
        ({"message_policies": [NOTICE | {"tag": "a_b"}]}, []),
        ({"message_policies": [NOTICE | {"tag": "a__b"}]}, ["bad_value"]),
        ({"message_policies": [NOTICE | {"user_visible": False}]}, ["no_audience"]),
        ({"message_policies": [NOTICE | {"user_visible": 1}]}, ["wrong_type"]),
        ({"message_policies": [NOTICE, NOTICE]}, ["duplicate_id"]),
        ({"capabilities": "mcp"}, ["wrong_type"]),
        ({"category": "data"}, []),
        ({"category": None}, ["bad_category"]),
        ({"compatibility": protocol(1, 2**32 - 1)}, []),
        ({"compatibility": protocol(1, 2**32)}, ["bad_compatibility"]),
        ({"compatibility": protocol(0, 1)}, ["bad_compatibility"]),
        ({"compatibility": protocol(1, 1, other=1)}, ["bad_compatibility"]),
        ({"compatibility": protocol(1, 1, features=["theme-v1"])}, ["not_run"]),
        ({"compatibility": protocol(1, 1, features=["warp-v1"])}, ["bad_compatibility"]),
        ({"sidebar": 5, "daemon": None}, ["not_run", "not_run"]),
    ],
)
def test_openagent_keys(tmp_path, openagent, expected):
    assert codes(package(tmp_path, files=SCRIPT, **openagent)) == expected


@pytest.mark.parametrize(
    ("given", "named"),
    [
        (i18n(extra=1), "extra"),
        (i18n(supported_locales=[]), "supported_locales"),
        (i18n(supported_locales=["en", "zh", "EN"]), "twice"),
        (i18n(supported_locales=["en", "zh", "en_US"]), "en_us"),
        (i18n(supported_locales=["en"]), "zh"),
        (i18n(default_locale="fr"), "fr"),
        (i18n({"description": "x"}, {"description": "x"}), "description"),
        (i18n({"notice.a": "x"}), "notice.a"),
        (i18n({"display_name": " "}), "blank"),
        (i18n({"display_name": "室" * 1366}), "4096"),
        (i18n(*[{"notice." + "k" * 122: "x"}] * 2), "128"),
        (i18n(*[{f"notice.{n}": "x" for n in range(256)}] * 2), "256"),
    ],
)
def test_faults_in_translations_reject_the_package(tmp_path, given, named):
    diagnostics = plugins.validate(package(tmp_path, i18n=given)).diagnostics
    assert {(d.level, d.code) for d in diagnostics} == {("error", "bad_i18n")}
    assert named in str(diagnostics[0])


def test_a_text_is_looked_up_by_tag_then_language_then_default(tmp_path):
    en = {"notice.n": "{a} of {b}", "sidebar.v.title": "View"}
    zh = {"notice.n": "{b} 之 {a}", "sidebar.v.title": "图"}
    plugin = plugins.load(package(tmp_path, i18n=i18n(en, zh), sidebar=[{"id": "v"}]))
    names = [plugin.translate("display_name", tag) for tag in ("ZH", "zh-Hant-TW", "fr")]
    assert names == ["室", "室", "Lab"]


def test_translations_can_be_required(tmp_path):
    assert codes(package(tmp_path), require_i18n=True) == ["bad_i18n"]
    assert codes(package(tmp_path, i18n=i18n()), locales=["EN", "zh"]) == []
    assert codes(package(tmp_path, i18n=i18n()), locales=["fr"]) == ["bad_i18n"]


def test_a_skipped_entry_leaves_its_siblings_and_the_first_of_an_id_wins(tmp_path):
    entries = [
        command_entry(id="bad", timeout_secs=0),
        command_entry(),
        command_entry(label="Late"),
    ]
    with pytest.warns(plugins.HookWarning) as warned:
        plugin = plugins.load(package(tmp_path, commands=entries, files=SCRIPT))
    assert [(c.id, c.label) for c in plugin.report.commands] == [("plugin:lab:brief", "Brief")]
    assert "commands[0].timeout_secs: 'timeout_secs' is 0." in str(warned[0].message)


def test_skills_and_mcp_are_reported_as_not_run(tmp_path):
    root = package(tmp_path, files={"skills/a/SKILL.md": "", "mcp.json": "not even JSON"})
    assert codes(root) == ["not_run", "not_run"]
    assert plugins.validate(root).ok


def test_a_range_without_protocol_1_validates_but_does_not_load(tmp_path):
    root = package(tmp_path, compatibility=protocol(2, 3))
    assert plugins.validate(root).ok
    with pytest.raises(plugins.PluginError, match="protocol 2 to 3") as refusal:
        plugins.load(root)
    assert refusal.value.code == "incompatible"


@pytest.mark.parametrize(
    "content", [b"", b"{", b"[]", b'"\xff"', b"[" * 100_000, b" " * 5_000_000], ids=len
)
def test_an_unreadable_manifest_is_one_error(tmp_path, content):
    (tmp_path / "plugin.json").write_bytes(content)
    assert codes(tmp_path) == codes(tmp_path / "absent") == ["bad_manifest"]


def test_a_byte_order_mark_is_allowed(tmp_path):
    manifest = package(tmp_path) / "plugin.json"
    manifest.write_text(manifest.read_text(), encoding="utf-8-sig")
    assert codes(manifest.parent) == []


def test_links_must_resolve_inside_the_package(tmp_path):
    entries = [command_entry(id=name, command=f"{name}.py") for name in ("near", "far", "loop")]
    root = package(tmp_path, commands=entries, files=SCRIPT)
    (tmp_path / "outside.py").touch()
    for name, target in (("near", "main.py"), ("far", "../outside.py"), ("loop", "loop.py")):
        (root / f"{name}.py").symlink_to(target)
    assert codes(root) == ["missing_file", "missing_file"]
    (root / "plugin.json").rename(tmp_path / "plugin.json")
    (root / "plugin.json").symlink_to(tmp_path / "plugin.json")
    assert codes(root) == ["bad_manifest"]


KEYS = st.sampled_from(
    [*command_entry(), *NOTICE, *i18n(), "commands", "automation", "message_policies", "i18n",
     "compatibility", "category", "sidebar", "event", "matcher", "\ud800"]
)  # fmt: skip
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3) | KEYS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=12,
)


@given(openagent=st.dictionaries(KEYS, JSON, max_size=4))
def test_any_json_gives_a_report_that_can_be_printed(tmp_path_factory, openagent):
    root = package(
        tmp_path_factory.getbasetemp(), manifest={"extensions": {"openagent": openagent}}
    )
    report = plugins.validate(root)
    assert str(report).encode().startswith(b"lab: valid" if report.ok else b"lab: invalid")
    assert json.loads(report.model_dump_json())["name"] == "lab"
