import json

import pytest
from typer.testing import CliRunner

from hivekit.cli.plugin import app
from tests.support.plugins import home, package  # noqa: F401

pytestmark = pytest.mark.usefixtures("home")


def plugin(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("template", ["slash-commands", "automation-hooks"])
def test_each_template_is_valid_in_every_locale(tmp_path, template):
    assert template in plugin("new", "--list").output
    assert plugin("new", "lab", "--template", template, "--dir", "made").exit_code == 0
    assert plugin("validate", "made/lab", "--require-i18n", "--locales=en,zh").exit_code == 0
    manifest = json.loads((tmp_path / "made/lab/plugin.json").read_bytes())
    assert (manifest["version"], manifest["description"]) == ("0.1.0", "lab plugin.")
    for texts in manifest["extensions"]["openagent"]["i18n"]["translations"].values():
        assert (texts["display_name"], texts["description"]) == ("lab", "lab plugin.")


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["new"], 2),
        (["new", "Lab"], 2),
        (["new", "fresh", "--template", "theme"], 2),
        (["new", "lab"], 1),
        (["new", "fresh", "--description", " "], 1),
        (["validate"], 2),
        (["validate", "lab"], 0),
        (["validate", "lab", "absent"], 1),
        (["validate", "lab", "--require-i18n"], 1),
        (["install", "absent"], 1),
    ],
)
def test_exit_codes(tmp_path, arguments, code):
    package(tmp_path)
    assert plugin(*arguments).exit_code == code


def test_the_json_report(tmp_path):
    root = package(tmp_path, manifest={"version": "2", "future": 1})
    notice = {"level": "notice", "code": "foreign_field", "path": "future"}
    assert json.loads(plugin("validate", root, "--json").output) == {
        "ok": True,
        "reports": [
            {
                "name": "lab",
                "version": "2",
                "ok": True,
                "components": {"commands": 0, "automation": 0, "message_policies": 0},
                "diagnostics": [notice | {"message": "'future' is not read here."}],
            }
        ],
    }


def test_install_disable_enable_and_remove():
    plugin("new", "lab")
    assert "your own rights" in plugin("install", "lab").output
    for action, state in (("disable", "disabled"), ("enable", "enabled")):
        plugin(action, "lab")
        assert plugin("list").output.split() == ["lab", "0.1.0", state, "lab", "plugin."]
    plugin("remove", "lab")
    assert plugin("list").output.startswith("No plugin is installed")
