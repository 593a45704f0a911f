"""What hears a run's events: plain functions and plugins."""

from __future__ import annotations

import inspect
import os
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import get_args

from hivekit.core.errors import InputError
from hivekit.host.bridge import call
from hivekit.host.events.event import Event, Refusal
from hivekit.host.models.identity import Identified


class Listener(Identified):
    """Something that hears a run's events."""

    @property
    @abstractmethod
    def source(self) -> str:
        """The namespace of its tags, wakes and diagnostics."""

    @property
    def label(self) -> str:
        """How the record of a run names it."""
        return self.source

    @property
    def is_active(self) -> bool:
        """Whether it takes part just now."""
        return True

    @property
    def identity(self) -> tuple[object, ...]:
        return self.label, self.is_active

    @abstractmethod
    def hear(self, event: Event) -> None:
        """React to an event, through the event's own methods."""


class FunctionListener(Listener):
    """A sync or async function of an event. A string that it returns is model context."""

    def __init__(self, function: Callable[[Event], object], name: str) -> None:
        try:
            with suppress(ValueError):  # Some built-in functions have no signature.
                inspect.signature(function).bind("event")
        except TypeError:
            raise InputError(
                f"hooks holds the function {name}, which cannot be called with one event. "
                f"Give it one argument or, if it makes the hooks, write {name}()."
            ) from None
        self._function = function
        self._name = name

    @property
    def source(self) -> str:
        return f"function:{self._name}"

    @property
    def identity(self) -> tuple[object, ...]:
        return self._name, self._function

    def hear(self, event: Event) -> None:
        returned = call(self._function, event)
        # A hook that ends in `return event.wake(...)` returns a refusal, which is no context.
        if isinstance(returned, str) and returned.strip() and returned not in get_args(Refusal):
            event.add_context(returned)


class HookWarning(UserWarning):
    """A hook failed or was left out. The run goes on without it."""


@dataclass(eq=False)
class ListenerSet(Identified):
    """Listeners, with the settings that they share."""

    listeners: tuple[Listener, ...]
    max_continuations: int
    locale: str
    directory: str | os.PathLike[str] | None
    env: tuple[str, ...]

    @property
    def identity(self) -> tuple[object, ...]:
        return self.listeners, self.max_continuations, self.locale
