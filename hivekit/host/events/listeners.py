"""What can be given as ``hooks=``: plain functions and plugins, alone or together."""

from __future__ import annotations

import inspect
import os
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TypeAlias, get_args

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


class HookSet(Identified):
    """Hooks, with the settings that they share.

    Each hook is a function of an :class:`Event`, a plugin, an installed plugin's name, a plugin's
    folder, or a list of these. Plugins run first, by name, and then functions in the order given.

    ``max_continuations`` is how often hooks may wake one run, counted across restarts. ``locale``
    is the language that plugins are told to use, and may be changed at any time. ``directory``
    is where plugins run; the default is the current directory at each launch.
    """

    def __init__(
        self,
        *hooks: Hooks,
        max_continuations: int = 8,
        locale: str = "en",
        directory: str | os.PathLike[str] | None = None,
    ) -> None:
        if type(max_continuations) is not int or max_continuations < 0:
            raise InputError(
                f"max_continuations is {max_continuations!r}. Give a whole number, 0 or more."
            )
        if not isinstance(locale, str):
            raise InputError(f"locale is {locale!r}. Give a language tag such as 'en' or 'pt-BR'.")
        if not isinstance(directory, str | os.PathLike | None):
            raise InputError(f"directory is {directory!r}. Give a path, or None.")
        self.max_continuations = max_continuations
        self.locale = locale
        self.directory = directory
        given = list(_flatten(hooks))
        plugins = sorted((h for h in given if isinstance(h, Listener)), key=lambda h: h.source)
        for source, count in Counter(plugin.source for plugin in plugins).items():
            if count > 1:
                raise InputError(f"hooks holds {source} {count} times. Give each plugin once.")
        self.listeners = (*plugins, *_named(h for h in given if not isinstance(h, Listener)))

    @property
    def identity(self) -> tuple[object, ...]:
        return self.listeners, self.max_continuations, self.locale

    def __repr__(self) -> str:
        return f"HookSet({', '.join(listener.source for listener in self.listeners)})"


Hook: TypeAlias = Callable[[Event], object] | Listener | str | os.PathLike[str]
Hooks: TypeAlias = Hook | Iterable["Hooks"] | HookSet | None


def _flatten(hooks: Hooks) -> Iterator[Listener | Callable[[Event], object]]:
    if hooks is None:
        return
    if hooks != "" and isinstance(hooks, str | os.PathLike):
        from hivekit.host.plugins import load

        yield load(hooks)
    elif isinstance(hooks, Listener) or callable(hooks):
        yield hooks
    elif isinstance(hooks, HookSet):
        raise InputError(
            "hooks holds a HookSet inside a list, where its settings would be lost. "
            "Put all the hooks in the one HookSet."
        )
    elif isinstance(hooks, Iterable) and not isinstance(hooks, dict | bytes | str):
        for hook in hooks:
            yield from _flatten(hook)
    else:
        raise InputError(
            f"hooks holds {hooks!r:.80}. Give a function of an event, a plugin, "
            "a plugin's name or folder, or a list of these."
        )


def _named(functions: Iterable[Callable[[Event], object]]) -> Iterator[FunctionListener]:
    """Each function gets its own namespace, so that two lambdas can both wake a run."""
    seen: Counter[str] = Counter()
    for function in functions:
        name = getattr(function, "__name__", type(function).__name__).strip("<>")
        seen[name] += 1
        yield FunctionListener(function, name if seen[name] == 1 else f"{name}-{seen[name]}")
