"""Installed plugins.

::

    <home>/plugins/<name>/           the copy that runs
    <home>/plugin-data/<name>/       its own state, which outlives it
    <home>/plugins-disabled/<name>   an empty file, there while it is disabled
"""

import os
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from hivekit.core.errors import suggest
from hivekit.host.events import HookWarning
from hivekit.host.plugins.diagnostics import PluginError
from hivekit.host.plugins.paths import home, is_name
from hivekit.host.plugins.plugin import Plugin

_NOT_COPIED = (".git", "__pycache__", ".ipynb_checkpoints")
_STAGING = ".staging-"


def load(plugin: str | os.PathLike[str]) -> Plugin:
    """An installed plugin by its name, or a package in place by its folder.

    A string that could be a name is taken as one: write ``"./lab"`` or a Path for the folder.

    >>> hk.plugins.load("./lab").name
    'lab'
    """
    if isinstance(plugin, str) and is_name(plugin):
        loaded = Plugin(_folder(plugin), off_switch=_off_switch(plugin))
    else:
        loaded = Plugin(plugin)
    problems = [str(d) for d in loaded.report.diagnostics if d.level == "warning"]
    if not loaded.is_active:
        problems = [f"it is disabled. To use it, run: hivekit plugin enable {loaded.name}"]
    for problem in problems:
        warnings.warn(f"{loaded.source}: {problem}", HookWarning, stacklevel=2)
    return loaded


def installed() -> dict[str, bool]:
    """The name of each installed plugin, in order, and whether it is enabled.

    >>> hk.plugins.installed()
    {'lab': True}
    """
    if any((home() / "plugins").glob(f"{_STAGING}*")):
        # This waits for an install that is under way, and undoes one that a kill cut off.
        with suppress(PluginError), _staging():
            pass
    names = sorted(path.name for path in (home() / "plugins").glob("*") if path.is_dir())
    return {name: not _off_switch(name).exists() for name in names if is_name(name)}


def enabled() -> list[Plugin]:
    """Every enabled plugin, for ``hooks=``. One that fails to load is left out with a warning.

    >>> hk.Workspace(agents, hooks=hk.plugins.enabled())
    """
    plugins = []
    for name in (name for name, is_enabled in installed().items() if is_enabled):
        try:
            plugins.append(load(name))
        except PluginError as error:
            warnings.warn(str(error), HookWarning, stacklevel=2)
    return plugins


def install(folder: str | os.PathLike[str]) -> Plugin:
    """Copy a package into the plugin home, in place of any earlier one of its name.

    A package with an error is refused, and leaves the home as it was. So does a kill before the
    copy is in place. A new plugin starts enabled; a replaced one keeps its setting and its data.

    >>> hk.plugins.install("./lab")
    """
    source = Plugin(folder).root
    with _staging() as staging:
        _copy(source, staging / "new")
        name = Plugin(staging / "new").name
        target = home() / "plugins" / name
        if target.exists():
            (staging / "replaced").mkdir()
            target.rename(staging / "replaced" / name)
        else:
            _off_switch(name).unlink(missing_ok=True)
        try:
            (staging / "new").rename(target)
        finally:
            _put_back(staging)
    return Plugin(target, off_switch=_off_switch(name))


def remove(name: str) -> None:
    """Uninstall a plugin. Its data folder stays.

    >>> hk.plugins.remove("lab")
    """
    folder = _folder(name)
    with _staging() as staging:
        folder.rename(staging / "removed")
        _off_switch(name).unlink(missing_ok=True)


def enable(name: str) -> None:
    """Let an installed plugin run again.

    >>> hk.plugins.enable("lab")
    """
    _off_switch(_folder(name).name).unlink(missing_ok=True)


def disable(name: str) -> None:
    """Keep an installed plugin from running, at once and in every process.

    >>> hk.plugins.disable("lab")
    """
    switch = _off_switch(_folder(name).name)
    switch.parent.mkdir(exist_ok=True)
    switch.touch()


def _folder(name: str) -> Path:
    if not isinstance(name, str):
        raise PluginError(f"name is {name!r:.80}. Give an installed plugin's name.", "bad_name")
    if name not in (known := installed()):
        advice = suggest(name, known) if known else "Install one with: hivekit plugin install DIR"
        if Path(name, "plugin.json").exists():
            advice = f"For the folder of that name, write './{name}'."
        raise PluginError(f"No plugin named {name!r} is installed. {advice}", "not_installed")
    return home() / "plugins" / name


def _off_switch(name: str) -> Path:
    return home() / "plugins-disabled" / name


@contextmanager
def _staging() -> Iterator[Path]:
    """A scratch folder from which a rename into the home is atomic, held by one process."""
    plugins = home() / "plugins"
    try:
        plugins.mkdir(parents=True, exist_ok=True)
        with FileLock(plugins / ".lock"):
            for abandoned in list(plugins.glob(f"{_STAGING}*")):
                _put_back(abandoned)
                shutil.rmtree(abandoned, ignore_errors=True)
            with tempfile.TemporaryDirectory(prefix=_STAGING, dir=plugins) as staging:
                yield Path(staging)
    except OSError as error:
        raise PluginError(f"The plugins in {plugins} cannot be changed: {error}", "io") from None


def _put_back(staging: Path) -> None:
    """Restore the plugin that an install moved aside, unless its successor is in place."""
    for earlier in list(staging.glob("replaced/*")):
        if not (target := staging.parent / earlier.name).exists():
            earlier.rename(target)


def _copy(source: Path, target: Path) -> None:
    """Copy a package so that the copy stands alone: no link in it may lead outside."""

    def left_out(folder: str, names: list[str]) -> list[str]:
        own_home = home().resolve()
        return [n for n in names if n in _NOT_COPIED or Path(folder, n) == own_home]

    shutil.copytree(source, target, symlinks=True, ignore=left_out)
    for link in [path for path in target.rglob("*") if path.is_symlink()]:
        original = source / link.relative_to(target)
        destination = Path(os.path.realpath(original))
        if not destination.is_relative_to(source):
            raise PluginError(
                f"{original} is a link to {destination}, outside the package. "
                "Remove it, or put a copy in its place.",
                "outside_link",
            )
        link.unlink()
        link.symlink_to(os.path.relpath(destination, original.parent))
