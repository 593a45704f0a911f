import shutil
import subprocess
import sys

import pytest

from hivekit.core.errors import InputError
from hivekit.host import plugins
from tests.support.plugins import Driver, command_package, hook_package, package, python


def test_only_the_installed_copy_runs(tmp_path, home):
    source = command_package(tmp_path, "print('first')")
    assert plugins.install(source).root == home / "plugins" / "lab"
    (source / "main.py").write_text("print('second')")
    assert Driver("lab").command("/lab:brief") == "first"
    plugins.install(source)
    assert Driver("lab").command("/lab:brief") == "second"


def test_a_refused_package_leaves_the_earlier_one(tmp_path, home):
    plugins.install(package(tmp_path, manifest={"version": "1"}))
    with pytest.raises(plugins.PluginError, match="bad_category"):
        plugins.install(package(tmp_path, category="games"))
    assert plugins.load("lab").report.version == "1"
    assert [path.name for path in (home / "plugins").iterdir() if path.is_dir()] == ["lab"]


def test_a_link_that_leaves_the_package_refuses_the_install(tmp_path):
    (package(tmp_path) / "notes").symlink_to(tmp_path)
    with pytest.raises(plugins.PluginError, match="outside the package"):
        plugins.install(tmp_path / "lab")
    assert plugins.installed() == {}


def test_a_link_inside_the_package_points_into_the_copy(tmp_path):
    source = command_package(tmp_path, "print('linked')")
    (source / "main.py").rename(source / "real.py")
    (source / "main.py").symlink_to(source / "real.py")
    plugins.install(source)
    shutil.rmtree(source)
    assert Driver("lab").command("/lab:brief") == "linked"


def test_an_installed_plugin_runs_only_where_it_is_passed(tmp_path):
    plugins.install(hook_package(tmp_path, "before_model", "print('here')"))
    assert Driver(None).turn() == ()
    assert Driver(plugins.enabled()).turn() == ("here",)


def test_a_disabled_plugin_contributes_nothing_even_to_a_live_driver(tmp_path):
    plugins.install(hook_package(tmp_path, "before_model", "print('here')", name="watch"))
    plugins.install(command_package(tmp_path, "print('prompt')"))
    driver = Driver(plugins.enabled())
    plugins.disable("lab")
    plugins.disable("watch")
    assert (plugins.enabled(), driver.turn(), driver.events.commands()) == ([], (), [])
    assert driver.events.executions()["hooks"][0] == ()
    with pytest.raises(plugins.CommandFailed) as failure:
        driver.command("/lab:brief")
    assert failure.value.kind == "unknown_command"
    with pytest.warns(plugins.HookWarning, match="hivekit plugin enable lab"):
        Driver("lab")
    plugins.enable("lab")
    assert driver.command("/lab:brief") == "prompt"


def test_data_survives_removal_and_a_new_install_starts_enabled(tmp_path):
    counter = python("""
        with open(os.environ["PLUGIN_DATA"] + "/count", "a") as file:
            file.write("x")
            print(file.tell())
    """)
    source = command_package(tmp_path, counter)
    assert Driver(plugins.install(source)).command("/lab:brief") == "1"
    plugins.disable("lab")
    plugins.remove("lab")
    assert plugins.installed() == {}
    assert Driver(plugins.install(source)).command("/lab:brief") == "2"


@pytest.mark.parametrize("action", [plugins.remove, plugins.enable, plugins.disable])
@pytest.mark.parametrize("name", ["labs", "..", "", "../plugins/lab"])
def test_an_unknown_name_changes_nothing(tmp_path, action, name):
    plugins.install(package(tmp_path))
    with pytest.raises(plugins.PluginError, match="No plugin named"):
        action(name)
    assert plugins.installed() == {"lab": True}


def test_a_name_that_is_a_folder_here_says_how_to_mean_the_folder(tmp_path):
    package(tmp_path)
    with pytest.raises(plugins.PluginError, match=r"write './lab'"):
        plugins.load("lab")
    with pytest.raises(InputError, match="plugin:lab 2 times"):
        Driver(["./lab", tmp_path / "lab"])


def test_a_damaged_plugin_does_not_take_the_others_down(tmp_path):
    plugins.install(package(tmp_path, "good"))
    (plugins.install(package(tmp_path)).root / "plugin.json").write_text("{")
    with pytest.warns(plugins.HookWarning, match="bad_manifest"):
        assert [plugin.name for plugin in plugins.enabled()] == ["good"]


DIES_AT_A_RENAME = """
import os, pathlib, sys
from hivekit.host import plugins

def rename(source, target, renames=[]):
    os.rename(source, target)
    renames.append(target)
    if len(renames) == int(sys.argv[1]):
        os._exit(9)

pathlib.Path.rename = rename
plugins.install("./lab")
"""


@pytest.mark.slow
@pytest.mark.parametrize(("renames", "version"), [(1, "old"), (2, "new")])
def test_a_kill_in_a_reinstall_leaves_one_version_or_the_other(tmp_path, home, renames, version):
    plugins.install(package(tmp_path, manifest={"version": "old"}))
    plugins.disable("lab")
    package(tmp_path, manifest={"version": "new"})
    assert subprocess.call([sys.executable, "-c", DIES_AT_A_RENAME, str(renames)]) == 9
    assert plugins.installed() == {"lab": False}
    assert plugins.validate(home / "plugins" / "lab").version == version
    assert [path.name for path in (home / "plugins").iterdir() if path.is_dir()] == ["lab"]


@pytest.mark.parametrize("hooks", ["", b"lab"])
def test_what_is_no_name_is_not_taken_for_a_folder_or_a_list(tmp_path, monkeypatch, hooks):
    monkeypatch.chdir(package(tmp_path))
    with pytest.raises(InputError, match=f"hooks holds {hooks!r}"):
        Driver(hooks)


def test_locales_may_be_one_text():
    assert plugins.validate(plugins.new("lab"), locales="en").ok


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Driver(plugins.enabled), r"write enabled\(\)"),
        (lambda: plugins.HookSet(locale=None), "locale is None"),
        (lambda: plugins.HookSet(directory=3), "directory is 3"),
        (lambda: plugins.disable(plugins.load(plugins.example())), "plugin's name"),
    ],
)
def test_a_mistake_in_the_arguments_is_named_at_once(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
