"""Finds the view for an object.

Each folder of ``hivekit.views`` lists what it shows in ``VIEWS``, by dotted names, so that nothing
heavy loads until something is shown.
"""

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from hivekit import views
from hivekit.core.errors import InputError, suggest

if TYPE_CHECKING:
    from markupsafe import Markup

    from hivekit.views.common.widget import View


@dataclass(frozen=True)
class Shown:
    """How one class, and its subclasses, are shown. Each name reads ``module:attribute``."""

    subject: str
    """The class, in the module that defines it."""
    static: str
    """A function from the object to HTML."""
    widget: str | None = None
    """Makes a ``View`` of the object. Without one, ``view`` frames the static HTML."""


@cache
def catalogue() -> dict[str, Shown]:
    """Everything that has a view, by its class's name."""
    folders = [entry.name for entry in pkgutil.iter_modules(views.__path__) if entry.ispkg]
    listed = (getattr(import_module(f"hivekit.views.{name}"), "VIEWS", ()) for name in folders)
    return {shown.subject: shown for listing in listed for shown in listing}


def _lookup(subject: object) -> Shown:
    for kind in type(subject).__mro__:
        if shown := catalogue().get(f"{kind.__module__}:{kind.__name__}"):
            return shown
    known = sorted(name.split(":")[1] for name, shown in catalogue().items() if shown.widget)
    raise InputError(
        f"There is no view for a {type(subject).__name__}. Pass one of: {', '.join(known)}."
    )


def static_html(subject: object) -> "Markup":
    """The compact view of an object, as HTML that needs no kernel, script or network."""
    from hivekit.views.common.html import styled

    return styled(pkgutil.resolve_name(_lookup(subject).static)(subject))


def view(subject: object, /, **options: Any) -> "View":
    """A widget for rooms, results, an episode, a ladder, a workspace, a history and more.

    Its state can be read back in Python. Where nobody can click, as under papermill, it shows
    itself as static HTML.
    """
    widget = _lookup(subject).widget or "hivekit.views.common.widget:StaticView"
    return open_view(pkgutil.resolve_name(widget), subject, options)


def open_view(make: Callable[..., "View"], subject: object, options: Mapping[str, Any]) -> "View":
    """``make(subject, **options)``, once the options' names have been checked."""
    _, *taken = inspect.signature(make).parameters.values()
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in taken):
        known = [parameter.name for parameter in taken]
        for name in options.keys() - known:
            hint = suggest(name, known) if known else "It takes none."
            raise InputError(f"This view has no option {name!r}. {hint}")
    return make(subject, **options)
