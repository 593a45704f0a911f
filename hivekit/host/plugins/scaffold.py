"""Starting points: the templates for a new package, and the example that ships with hivekit."""

import json
import os
import shutil
from pathlib import Path

from hivekit.core.errors import suggest
from hivekit.host.files import shipped
from hivekit.host.plugins.diagnostics import PluginError
from hivekit.host.plugins.paths import NAME_RULE, is_name

TEMPLATES = {
    "slash-commands": "a command that counts the words typed after it",
    "automation-hooks": "a hook that shows a notice after each tool call",
}


def new(
    name: str,
    *,
    template: str = "slash-commands",
    parent: str | os.PathLike[str] = ".",
    description: str | None = None,
) -> Path:
    """Write a working Python package to ``parent/name``, which must be absent or empty.

    >>> folder = hk.plugins.new("lab")
    """
    if not is_name(name):
        raise PluginError(f"name is {name!r}. {NAME_RULE}", "bad_name")
    if template not in TEMPLATES:
        message = f"template is {template!r}. {suggest(template, TEMPLATES)}"
        raise PluginError(message, "bad_template")
    target = Path(parent).expanduser() / name
    source = Path(__file__).with_name("templates") / template
    manifest = json.loads((source / "plugin.json").read_bytes())
    description = description or f"{name} plugin."
    manifest |= {"name": name, "description": description}
    for texts in manifest["extensions"]["openagent"]["i18n"]["translations"].values():
        texts |= {"display_name": name, "description": description}
    try:
        if target.exists() and any(target.iterdir()):
            raise PluginError(f"{target} is not empty. Choose another name.", "not_empty")
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(source, target, ignore=ignore, dirs_exist_ok=True)
        text = json.dumps(manifest, indent=2, ensure_ascii=False)
        (target / "plugin.json").write_text(f"{text}\n", encoding="utf-8")
    except OSError as error:
        raise PluginError(f"{target} cannot be written: {error}", "io") from None
    return target


def example() -> Path:
    """The folder of ``minutes``: a command, a tool hook and a bounded Stop hook, in Python.

    >>> hk.Workspace(agents, hooks=hk.plugins.example())
    """
    return shipped("data") / "plugins" / "minutes"
