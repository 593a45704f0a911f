"""The hooks that are attached to one episode, completion or workspace."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from hivekit.core.transcript import GENERAL_ID
from hivekit.host.events.lifecycle import Lifecycle
from hivekit.host.plugins.commands import (
    COMMAND_LINE,
    CommandHelp,
    Invocation,
    list_commands,
    run_command,
)
from hivekit.host.plugins.hook_set import Hooks, HookSet
from hivekit.host.store import Store, StoredLog
from hivekit.host.store import event_frames as frames
from hivekit.host.store.events import HookTables

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Events", "Hooks"]


class Events:
    """A driver's hooks, and the record of what they did on its log."""

    def __init__(self, hooks: Hooks, store: Store, *, log: StoredLog) -> None:
        self.hooks = hooks if isinstance(hooks, HookSet) else HookSet(hooks)
        self.ledger = HookTables(store, log)
        self._lifecycles: WeakValueDictionary[str, Lifecycle] = WeakValueDictionary()

    def __repr__(self) -> str:
        return f"Events({self.hooks!r})"

    def lifecycle(self, run_id: str, desk: str = GENERAL_ID) -> Lifecycle:
        """The object through which a driver emits one run's events."""
        return self._lifecycles.setdefault(run_id, Lifecycle(self.hooks, self.ledger, run_id, desk))

    def unstopped_runs(self) -> list[str]:
        """The runs that still owe their hooks a Stop round, as one does after a crash."""
        return self.ledger.unstopped_runs() if self.hooks.listeners else []

    def cancel(self, desk: str | None = None) -> None:
        """Stop what is running, at one desk or at all, before its next turn."""
        for lifecycle in list(self._lifecycles.values()):
            if desk in (None, lifecycle.desk):
                lifecycle.cancel()

    def expand(self, text: str, *, desk: str, post: Callable[[str, str], object]) -> str:
        """The prompt that a line ``/name:id argument`` gives. Other text comes back unchanged.

        Raises ``CommandFailed`` if there is no prompt. ``post(desk, text)`` serves a command that
        submits further messages through the bridge.
        """
        if not (typed := COMMAND_LINE.match(text)):
            return text
        argument = text[typed.end() :].strip()
        invocation = Invocation(typed[1], typed[2], argument, text, desk)
        return run_command(self.hooks, self.ledger, invocation, post=post, cancel=self.cancel)

    def commands(self) -> list[CommandHelp]:
        """The usage, label and description of each command that can be typed."""
        return list_commands(self.hooks)

    def notices(self) -> pd.DataFrame:
        """The notices that people may see, each with the row that it comes ``after``."""
        return frames.read_notices(self.ledger.store, self.ledger.log.name)

    def diagnostics(self) -> pd.DataFrame:
        """Each fault of a hook or command."""
        return frames.read_diagnostics(self.ledger.store, self.ledger.log.name)

    def executions(self) -> pd.DataFrame:
        """Each stretch of a run, with its last phase and the hooks that were active."""
        return frames.read_executions(self.ledger.store, self.ledger.log.name)

    def wakes(self) -> pd.DataFrame:
        """Each request to go on, and what became of it."""
        return frames.read_wakes(self.ledger.store, self.ledger.log.name)

    def signals(self) -> pd.DataFrame:
        """The events that plugins emitted themselves."""
        return frames.read_signals(self.ledger.store, self.ledger.log.name)
