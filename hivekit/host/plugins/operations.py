"""What a running script can ask of its host."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from pydantic.alias_generators import to_snake

from hivekit.core.errors import InputError
from hivekit.core.transcript import agent_id
from hivekit.host.events import Refusal
from hivekit.host.events.event import HookSettings, checked_text
from hivekit.host.store.events import HookTables, Origin

_UNPREFIXED_EVENTS = ("plugin-flow-updated", "plugin-flow-iteration-started", "subagent-started")

Args = dict[str, Any]


class Operations(ABC):
    """The bridge's operations for one launch. A hook and a command differ in what a wake means."""

    def __init__(
        self, plugin: str, origin: Origin, ledger: HookTables, hooks: HookSettings
    ) -> None:
        self.plugin = plugin
        self.origin = origin
        self.ledger = ledger
        self.hooks = hooks

    @abstractmethod
    def wake(self, desk: str, text: str, *, hidden: bool, wait: bool) -> Refusal | None:
        """Have the desk's agents go on from ``text``, or say why not."""

    @abstractmethod
    def cancel(self, desk: str) -> None:
        """Stop what runs at the desk."""

    def perform(self, operation: str, given: Args) -> object:
        """The result of one request. A refusal is an error whose text goes back to the script."""
        operations: dict[str, Callable[[Args], object]] = {
            "agent.wake": self._wake,
            "agent.submit": self._wake,
            "locale.get": lambda _: {"version": 1, "locale": self.hooks.locale},
            "conversation.state": self._state,
            "conversation.cancel": self._cancel,
            "conversation.flow.set": self._set_flow,
            "event.emit": self._emit,
        }
        nested = given["request"] if isinstance(given.get("request"), dict) else {}
        items = [(to_snake(key), value) for key, value in (*given.items(), *nested.items())]
        if any(key == "plugin_id" and value not in (None, self.plugin) for key, value in items):
            raise InputError(f"plugin_id must be {self.plugin!r}, to which the token belongs.")
        if operation not in operations:
            raise InputError("unsupported operation")
        return operations[operation]({key: value for key, value in items if value is not None})

    def _wake(self, args: Args) -> object:
        desk, text = self._desk(args), checked_text(args.get("text"))
        hidden, wait = _flag(args, "hidden", False), _flag(args, "wait", True)
        if args.get("parent_checkpoint_id"):
            raise InputError("parent_checkpoint_id must be null: a desk goes on from its last row.")
        flow = self._own_flow(args) if "flow" in args else None
        if refusal := self.wake(desk, text, hidden=hidden, wait=wait):
            raise InputError(refusal)
        if flow:
            self.ledger.set_flow(desk, self.origin.source, flow)
        return {"accepted": True}

    def _state(self, args: Args) -> object:
        desk = self._desk(args)
        last = self.ledger.last_execution_at(desk)
        return {
            "branch_id": self.ledger.branch_id(desk),
            "phase": self._phase(last.phase) if last else "idle",
            "messages": [
                {"role": "assistant" if agent_id(row.author) else "user", "text": row.content}
                for row in self.ledger.open_rows(desk)
            ],
            "flow": self.ledger.flow(desk, self.origin.source),
        }

    def _phase(self, stored: str | None) -> str:
        return stored or "running"

    def _cancel(self, args: Args) -> object:
        self.cancel(self._desk(args))
        return {"cancelled": True}

    def _set_flow(self, args: Args) -> object:
        self.ledger.set_flow(self._desk(args), self.origin.source, self._own_flow(args))
        return {"stored": True}

    def _emit(self, args: Args) -> object:
        name = checked_text(args.get("name"), "name")
        if name not in _UNPREFIXED_EVENTS:
            name = f"{self.origin.source}:{name}"
        self.ledger.add_signal(self.origin, name, args.get("payload"))
        return {"name": name}

    def _desk(self, args: Args) -> str:
        desk = checked_text(args.get("conv_id"), "conv_id")
        if desk != self.origin.desk and not self.ledger.last_execution_at(desk):
            raise InputError(
                f"conv_id is {desk!r}, which is unknown. This is {self.origin.desk!r}."
            )
        branch = self.ledger.branch_id(desk)
        if args.get("branch_id") not in (None, "", branch):
            raise InputError(f"branch_id is {args['branch_id']!r}. The one branch is {branch!r}.")
        return desk

    def _own_flow(self, args: Args) -> object:
        match args.get("flow"):
            case {"state": {"plugin_id": self.plugin}} as flow:
                return flow
        raise InputError(f"flow.state.plugin_id must be {self.plugin!r}.")


def _flag(args: Args, key: str, default: bool) -> bool:
    value = args.get(key, default)
    if not isinstance(value, bool):
        raise InputError(f"{key} is {value!r:.80}. Give true or false.")
    return value
