"""Slash commands: a typed line goes in, and a prompt for the desk comes out."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from hivekit.core.errors import InputError, suggest
from hivekit.core.routing import ApprovalPolicy
from hivekit.core.transcript import same_conversation
from hivekit.host.events import ListenerSet, Refusal
from hivekit.host.events.lifecycle import stand_in
from hivekit.host.plugins.entries import Command
from hivekit.host.plugins.launch import run_script, working_directory
from hivekit.host.plugins.operations import Operations
from hivekit.host.plugins.plugin import Plugin
from hivekit.host.plugins.process import ScriptFailed
from hivekit.host.store.events import HookTables, Origin
from hivekit.host.tools.approvals import Approvals

COMMAND_LINE = re.compile(r"\s*/([a-z0-9][a-z0-9.-]*):([a-z0-9][a-z0-9.-]*)(?:\s|\Z)")
_USAGE = {"none": "", "required_text": " TEXT", "optional_text": " [TEXT]"}


class CommandFailed(ScriptFailed):
    """A command gave no prompt, so nothing was posted.

    ``kind`` is one of ``unknown_command``, ``argument_required``, ``argument_unexpected``,
    ``no_workspace``, ``missing_file``, ``not_runnable``, ``timeout``, ``exit_status`` (with
    ``code`` and ``stderr``), ``bad_output`` and ``empty_output``.
    """


class Invocation(NamedTuple):
    """A line ``/plugin:command argument``, as typed at a desk."""

    plugin: str
    command: str
    argument: str
    line: str
    desk: str

    @property
    def name(self) -> str:
        return f"{self.plugin}:{self.command}"


class CommandHelp(NamedTuple):
    """A command as a menu shows it, in the current locale."""

    usage: str
    label: str
    description: str


def list_commands(hooks: ListenerSet) -> list[CommandHelp]:
    """The commands of the active plugins."""
    listed = []
    for name, plugin, command in _commands(hooks):
        key = f"commands.{name.partition(':')[2]}"
        label = plugin.translate(f"{key}.label", hooks.locale) or command.label
        description = plugin.translate(f"{key}.description", hooks.locale) or command.description
        listed.append(CommandHelp(f"/{name}{_USAGE[command.argument]}", label, description))
    return listed


def run_command(
    hooks: ListenerSet,
    ledger: HookTables,
    typed: Invocation,
    *,
    post: Callable[[str, str], object],
    cancel: Callable[[str], object],
) -> str:
    """The command's prompt. A script's failure is also kept as a diagnostic."""
    plugin, command = _find(hooks, typed)
    origin = Origin(typed.desk, plugin.source, "command")
    operations = _CommandOperations(plugin, origin, ledger, hooks, post, cancel)
    stdin = {
        "conversation_id": typed.desk,
        "branch_id": ledger.branch_id(typed.desk),
        "plugin_id": plugin.name,
        "command": typed.name,
        "argument": typed.argument,
        "input": typed.line,
    }
    try:
        cwd = working_directory(hooks)
        prompt = run_script(plugin.root, command, stdin, cwd, operations).strip()
        if not prompt:
            raise ScriptFailed("empty_output", "It printed nothing, so there is nothing to post.")
    except ScriptFailed as failure:
        ledger.add_diagnostic(operations.origin, failure.kind, f"/{typed.name}: {failure}")
        message = f"/{typed.name} failed. {failure.message}"
        raise CommandFailed(failure.kind, message, failure.code, failure.stderr) from None
    operations.post_waiting()
    return prompt


def _commands(hooks: ListenerSet) -> Iterator[tuple[str, Plugin, Command]]:
    for plugin in hooks.listeners:
        if isinstance(plugin, Plugin) and plugin.is_active:
            for command in plugin.report.commands:
                yield command.id.removeprefix("plugin:"), plugin, command


def _find(hooks: ListenerSet, typed: Invocation) -> tuple[Plugin, Command]:
    known = {f"/{name}": (plugin, command) for name, plugin, command in _commands(hooks)}
    name = f"/{typed.name}"
    if name not in known:
        advice = suggest(name, known) if known else "Enable its plugin, and pass it as hooks=."
        raise CommandFailed("unknown_command", f"There is no command {name}. {advice}")
    plugin, command = known[name]
    if command.argument == "required_text" and not typed.argument:
        raise CommandFailed("argument_required", f"{name} needs text after it.")
    if command.argument == "none" and typed.argument:
        raise CommandFailed("argument_unexpected", f"{name} takes no text. Type it alone.")
    return plugin, command


class _CommandOperations(Operations):
    """A command belongs to no run, so its wake is a new message at the desk."""

    def __init__(
        self,
        plugin: Plugin,
        origin: Origin,
        ledger: HookTables,
        hooks: ListenerSet,
        post: Callable[[str, str], object],
        cancel: Callable[[str], object],
    ) -> None:
        super().__init__(plugin.name, origin, ledger, hooks)
        self._cancel_at = cancel
        self._post = post
        self._accepted = 0
        self._waiting: list[tuple[str, str, bool]] = []

    def wake(self, desk: str, text: str, *, hidden: bool, wait: bool) -> Refusal | None:
        if COMMAND_LINE.match(text):
            raise InputError("text is a slash command, which only a person can start.")
        asks = Approvals(self.ledger.store, self.ledger.log.name, ApprovalPolicy()).pending()
        if any(same_conversation(ask.conversation.desk_id, desk) for ask in asks):
            return "awaiting_input"
        if self._accepted >= self.hooks.max_continuations:
            return "budget_exhausted"
        self._accepted += 1
        if wait:
            self._submit(desk, text, hidden)
        else:
            self._waiting.append((desk, text, hidden))
        return None

    def cancel(self, desk: str) -> None:
        self._cancel_at(desk)

    def post_waiting(self) -> None:
        for waiting in self._waiting:
            self._submit(*waiting)

    def _submit(self, desk: str, text: str, hidden: bool) -> None:
        if hidden:
            self.ledger.add_context(desk, text)
        self._post(desk, stand_in(self.origin.source) if hidden else text)
