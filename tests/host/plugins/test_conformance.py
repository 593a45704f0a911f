import json
from collections import Counter

from pydantic.alias_generators import to_snake

from hivekit.host import plugins
from tests.support.plugins import package

CODES = {
    "automation-unknown-event": "unknown_event",
    "command-argument-unsupported": "bad_value",
    "command-timeout-out-of-range": "bad_value",
    "command-argument-wrong-type": "wrong_type",
    "command-escapes-package": "bad_path",
    "command-unknown-field": "unknown_field",
    "openagent-extension-misspelled": "unknown_field",
    "i18n-incomplete": "bad_i18n",
    "i18n-parameters": "bad_i18n",
    "manifest-foreign-field": "foreign_field",
    "manifest-missing-schema": "bad_schema",
    "plugin-protocol-invalid-range": "bad_compatibility",
}


def build(case, parent):
    root = package(parent, "example-plugin", files=case.get("files"))
    manifest = json.loads((root / "plugin.json").read_text())
    manifest |= {"version": "1.0.0", "description": "An example", **case.get("manifest", {})}
    manifest["extensions"]["openagent"] = case.get("openagent", {})
    kept = {key: value for key, value in manifest.items() if key not in case.get("omit", ())}
    (root / "plugin.json").write_text(json.dumps(kept))
    return root


def check(name, report, expect):
    assert report.ok == expect.pop("valid"), name
    assert not (expect.pop("clean", False) and report.diagnostics), name
    for level, count in expect.pop("diagnosticCounts", {}).items():
        assert Counter(d.level for d in report.diagnostics)[level] == count, name
    for wanted in expect.pop("diagnostics", ()):
        assert (wanted["level"], CODES[name]) in {(d.level, d.code) for d in report.diagnostics}
    for kind, count in expect.pop("components", {}).items():
        assert report.components[to_snake(kind)] == count, name
    for kind in ("commands", "automation"):
        for position, fields in enumerate(expect.pop(kind, ())):
            entry = getattr(report, kind)[position]
            assert {key: getattr(entry, to_snake(key)) for key in fields} == fields, name
    assert not expect, f"{name} expects something that is not checked"


def test_every_conformance_case_gives_its_verdict(shared, tmp_path):
    paths = sorted((shared / "cases" / "plugin-conformance").glob("*.json"))
    assert len(paths) == 17
    for path in paths:
        case = json.loads(path.read_bytes())
        check(path.stem, plugins.validate(build(case, tmp_path / path.stem)), case["expect"])
