"""What can be given as ``hooks=``: plain functions and plugins, alone or together."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from hivekit.core.errors import InputError
from hivekit.host.events import Event, Listener
from hivekit.host.events.listeners import FunctionListener, ListenerSet
from hivekit.host.plugins.home import load


class HookSet(ListenerSet):
    """Hooks, with the settings that they share.

    Each hook is a function of an :class:`Event`, a plugin, an installed plugin's name, a plugin's
    folder, or a list of these. Plugins run first, by name, and then functions in the order given.

    ``max_continuations`` is how often hooks may wake one run, counted across restarts. ``locale``
    is the language that plugins are told to use, and may be changed at any time. ``directory``
    is where plugins run; the default is the current directory at each launch. ``env`` names the
    environment variables that plugins get beyond the basic ones, such as ``PATH`` and ``HOME``.

    >>> HookSet(print, max_continuations=2, env=["LAB_TOKEN"])
    HookSet(function:print)
    """

    def __init__(
        self,
        *hooks: Hooks,
        max_continuations: int = 8,
        locale: str = "en",
        directory: str | os.PathLike[str] | None = None,
        env: str | Iterable[str] = (),
    ) -> None:
        if type(max_continuations) is not int or max_continuations < 0:
            raise InputError(
                f"max_continuations is {max_continuations!r}. Give a whole number, 0 or more."
            )
        if not isinstance(locale, str):
            raise InputError(f"locale is {locale!r}. Give a language tag such as 'en' or 'pt-BR'.")
        if not isinstance(directory, str | os.PathLike | None):
            raise InputError(f"directory is {directory!r}. Give a path, or None.")
        names = tuple(env) if isinstance(env, list | tuple | set) else (env,)
        if not all(isinstance(name, str) and name and "=" not in name for name in names):
            raise InputError("env holds what is no name. List the names of environment variables.")
        given = list(_flatten(hooks))
        plugins = sorted((h for h in given if isinstance(h, Listener)), key=lambda h: h.source)
        for source, count in Counter(plugin.source for plugin in plugins).items():
            if count > 1:
                raise InputError(f"hooks holds {source} {count} times. Give each plugin once.")
        listeners = (*plugins, *_named(h for h in given if not isinstance(h, Listener)))
        super().__init__(listeners, max_continuations, locale, directory, tuple(map(str, names)))

    def __repr__(self) -> str:
        return f"HookSet({', '.join(listener.source for listener in self.listeners)})"


Hook: TypeAlias = Callable[[Event], object] | Listener | str | os.PathLike[str]
Hooks: TypeAlias = Hook | Iterable["Hooks"] | HookSet | None


def _flatten(hooks: Hooks) -> Iterator[Listener | Callable[[Event], object]]:
    if hooks is None:
        return
    if hooks != "" and isinstance(hooks, str | os.PathLike):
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
