"""Finds the view for an object.

Each folder of ``hivekit.views`` lists what it shows in ``VIEWS``, by dotted names, so that nothing
heavy loads until something is shown.
"""

import pkgutil
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from hivekit import views
from hivekit.core.errors import InputError

if TYPE_CHECKING:
    from markupsafe import Markup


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


def shown_for(subject: object) -> Shown:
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

    return styled(pkgutil.resolve_name(shown_for(subject).static)(subject))
