"""Opens the widget for an object."""

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from typing import Any

from hivekit.core.errors import InputError, suggest
from hivekit.views.common.catalogue import shown_for
from hivekit.views.common.widget import View


def view(subject: object, /, **options: Any) -> View:
    """A widget for rooms, results, an episode, a ladder, a workspace, a history and more.

    Its state can be read back in Python. Where nobody can click, as under papermill, it shows
    itself as static HTML.

    >>> tuner = hk.view(hk.simulate(2000), arm=hk.arms.Sequential())
    """
    widget = shown_for(subject).widget or "hivekit.views.common.widget:StaticView"
    return open_view(pkgutil.resolve_name(widget), subject, options)


def open_view(make: Callable[..., View], subject: object, options: Mapping[str, Any]) -> View:
    """``make(subject, **options)``, once the options' names have been checked."""
    _, *taken = inspect.signature(make).parameters.values()
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in taken):
        known = [parameter.name for parameter in taken]
        for name in options.keys() - known:
            hint = suggest(name, known) if known else "It takes none."
            raise InputError(f"This view has no option {name!r}. {hint}")
    return make(subject, **options)
