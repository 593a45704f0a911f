"""Starting a plugin's script: which program runs it, where, and in what environment."""

import json
import os
import shutil
import sys
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath

from hivekit.host.events.event import HookSettings
from hivekit.host.events.lifecycle import report
from hivekit.host.plugins.bridge import listening
from hivekit.host.plugins.entries import Script
from hivekit.host.plugins.operations import Operations
from hivekit.host.plugins.paths import contained_file, home
from hivekit.host.plugins.process import ScriptFailed, run_program

# No list of secrets' names is ever complete, so a script gets only what programs need to start.
_BASIC_VARIABLES = frozenset(
    {
        *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TZ", "LANG", "LANGUAGE"),
        *("LC_ALL", "LC_CTYPE", "LC_MESSAGES", "LD_LIBRARY_PATH"),
        *("PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV", "CONDA_PREFIX", "NODE_PATH"),
        *("SYSTEMROOT", "WINDIR", "COMSPEC", "PATHEXT", "USERPROFILE", "APPDATA", "LOCALAPPDATA"),
    }
)


def working_directory(hooks: HookSettings) -> Path:
    """The project directory that scripts run in."""
    try:
        directory = Path(hooks.directory or "").expanduser().resolve(strict=True)
        if directory.is_dir():
            return directory
    except OSError:
        pass
    raise ScriptFailed(
        "no_workspace",
        f"The working directory {os.fspath(hooks.directory or '.')!r} does not exist. "
        "Give HookSet a directory= that does.",
    )


def run_script(
    root: Path, script: Script, payload: Mapping[str, object], cwd: Path, operations: Operations
) -> str:
    """Run a script with ``payload`` on stdin and the bridge open, and return its stdout."""
    command = _command_line(root, script.command)
    environment = _environment(operations.plugin, root, operations.hooks.env)
    with listening(operations.perform) as (url, token):
        environment |= {"OPENAGENT_PLUGIN_HOST_URL": url, "OPENAGENT_PLUGIN_HOST_TOKEN": token}
        stdin = json.dumps(payload, ensure_ascii=False).encode(errors="replace")
        output = run_program(command, stdin, cwd=cwd, env=environment, timeout=script.timeout_secs)
    if output.left_strays:
        message = f"{script.command} left a process running, which was ended."
        report(operations.ledger, operations.origin, "stray_process", message)
    return output.text


def behind_launcher(path: str) -> list[str]:
    """The scripts that a Windows launcher may stand for, in the order in which they are tried."""
    stem, _, suffix = path.rpartition(".")
    return [f"{stem}.{other}" for other in ("mjs", "js", "sh")] if suffix.lower() == "cmd" else []


def _command_line(root: Path, path: str) -> list[str]:
    file = contained_file(root, path)
    if file is None:
        raise ScriptFailed("missing_file", "It is no longer a file inside the package.")
    suffix = PurePosixPath(path).suffix.lower()
    if suffix == ".cmd" and sys.platform != "win32":
        return _instead_of_launcher(root, path)
    if suffix in (".mjs", ".js"):
        if node := shutil.which("node"):
            return [str(Path(node).absolute()), str(file)]
        raise ScriptFailed("not_runnable", "It needs Node. Install Node, and put it on PATH.")
    return [sys.executable, str(file)] if suffix == ".py" else [str(file)]


def _instead_of_launcher(root: Path, launcher: str) -> list[str]:
    for path in behind_launcher(launcher):
        if file := contained_file(root, path):
            return ["/bin/sh", str(file)] if path.endswith(".sh") else _command_line(root, path)
    raise ScriptFailed(
        "not_runnable", "It is a Windows launcher, with no .mjs, .js or .sh file of the same name."
    )


def _environment(plugin: str, root: Path, named: Collection[str]) -> dict[str, str]:
    data = home() / "plugin-data" / plugin
    try:
        (data / "tmp").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        message = f"Its data folder cannot be made: {error}. Set HIVEKIT_HOME to another folder."
        raise ScriptFailed("not_runnable", message) from None
    return {
        **{name: os.environ[name] for name in (*_BASIC_VARIABLES, *named) if name in os.environ},
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(data / "tmp")),
        "PLUGIN_ROOT": str(root),
        "PLUGIN_DATA": str(data),
        "OPENAGENT_PLUGIN_ID": plugin,
        "PYTHONIOENCODING": "utf-8",
    }
