"""The roots of every error that hivekit raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import partial
from typing import Any, ClassVar


class HivekitError(Exception):
    """Anything hivekit refuses or fails to do. The message says what to do next."""


class InputError(HivekitError, ValueError):
    """An argument or file is unusable. The message names the field, the value and the remedy."""


class Fault(HivekitError):
    """A typed error whose details are attributes.

    A subclass annotates its details and words them in ``template``::

        class UnknownDesk(Fault):
            template = "No desk has the id or name {desk!r}."
            desk: str

        raise UnknownDesk(desk="lab")
    """

    template: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if cls.__doc__ is None and "template" in vars(cls):
            cls.__doc__ = f"Raised with the message: {cls.template}"

    def __init__(self, **details: Any) -> None:
        super().__init__(self.template.format(**details))
        self.__dict__.update(details)

    def __reduce__(self) -> tuple[Any, ...]:
        # Faults cross process boundaries, and Exception's own recipe passes no keywords.
        return partial(type(self), **self.__dict__), ()


def suggest(name: object, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists the choices."""
    choices = list(known)
    by_lower_case = {choice.lower(): choice for choice in choices}
    if nearest := get_close_matches(str(name).lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[nearest[0]]!r}?"
    if not choices:
        return "There is nothing to choose from."
    more = f" and {len(choices) - 20} more" if len(choices) > 20 else ""
    return f"Choose from: {', '.join(choices[:20])}{more}."
