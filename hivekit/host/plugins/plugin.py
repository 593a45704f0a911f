"""A loaded package."""

import hashlib
import os
from pathlib import Path

from hivekit.core.sizes import TooLarge
from hivekit.host.events import Event, Listener
from hivekit.host.events.lifecycle import report
from hivekit.host.plugins.diagnostics import PluginError
from hivekit.host.plugins.hooks import HookOperations, apply_output, payload
from hivekit.host.plugins.launch import behind_launcher, run_script, working_directory
from hivekit.host.plugins.manifest import PROTOCOL, validate
from hivekit.host.plugins.paths import contained_file
from hivekit.host.plugins.process import ScriptFailed


class Plugin(Listener):
    """A package that can be given as ``hooks=``. Make one with ``load`` or ``install``.

    ``report`` holds what it declares. A package with an error is refused; one with warnings loads
    without the entries concerned.

    >>> hk.plugins.load(hk.plugins.example()).name
    'minutes'
    """

    def __init__(self, folder: str | os.PathLike[str], *, off_switch: Path | None = None) -> None:
        self.root = Path(folder).expanduser().resolve()
        self.report = validate(self.root)
        if errors := [str(d) for d in self.report.diagnostics if d.level == "error"]:
            raise PluginError("\n  ".join([f"The plugin in {folder} is refused:", *errors]))
        self.name = str(self.report.name)
        lowest, highest = self.report.protocols
        if lowest > PROTOCOL:
            raise PluginError(
                f"{self.name} is incompatible: it needs plugin protocol {lowest} to {highest}, "
                f"and hivekit speaks {PROTOCOL}. Use another version of the plugin.",
                "incompatible",
            )
        self._off_switch = off_switch

    def __repr__(self) -> str:
        return f"Plugin({self.name!r}, version={self.report.version!r}, enabled={self.is_active})"

    @property
    def source(self) -> str:
        return f"plugin:{self.name}"

    @property
    def label(self) -> str:
        """Its name and version, and a digest of its manifest and scripts as they are now."""
        digest = hashlib.sha256()
        paths = {"plugin.json"}
        for script in (*self.report.commands, *self.report.automation):
            paths |= {script.command, *behind_launcher(script.command)}
        for path in sorted(paths):
            if file := contained_file(self.root, path):
                digest.update(file.read_bytes())
        return " ".join(filter(None, (self.source, self.report.version, digest.hexdigest()[:12])))

    @property
    def is_active(self) -> bool:
        """False while it is disabled, even in a driver that already holds it."""
        return not (self._off_switch and self._off_switch.exists())

    def translate(self, key: str, locale: str) -> str | None:
        """One of its texts, such as ``display_name``, or None if it has no translation of it."""
        return self.report.i18n.lookup(key, locale) if self.report.i18n else None

    def hear(self, event: Event) -> None:
        for hook in self.report.automation:
            if not (hook.fires_on(event.name, event.tool_name) and self.is_active):
                continue
            try:
                cwd = working_directory(event.lifecycle.hooks)
                operations = HookOperations(self.name, event)
                output = run_script(self.root, hook, payload(event, cwd), cwd, operations)
                apply_output(event, output, self.report.message_policies)
            except ScriptFailed as failure:
                message = f"{hook.command}: {failure}"
                report(event.lifecycle.ledger, event.origin, failure.kind, message)
            except TooLarge as error:
                message = f"{hook.command}: {error}"
                report(event.lifecycle.ledger, event.origin, "bad_output", message)
