"""Telling one function from another, so that each has its own cached replies."""

import dis
import hashlib
import inspect
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any


class Identified(ABC):
    """Something that says for itself what its replies depend on."""

    @property
    @abstractmethod
    def identity(self) -> str: ...


def fingerprint(thing: object) -> str:
    """A digest of a function's code and bound constants, the same in every process.

    So editing a function in a notebook does not bring back the old one's cached replies. Mutable
    state is left out, or a function that counts its calls would never meet its own cache.
    """
    return hashlib.sha256(repr(_describe(thing, depth=6)).encode(errors="replace")).hexdigest()[:16]


def _describe(thing: Any, depth: int) -> object:
    if isinstance(thing, str | bytes | int | float | None):
        return thing
    if isinstance(thing, Identified):
        return thing.identity
    parts: Sequence[object] = ()
    if isinstance(thing, tuple):
        parts = thing
    elif isinstance(thing, partial):
        parts = (thing.func, *thing.args, *sorted(thing.keywords.items()))
    elif inspect.ismethod(thing):
        parts = (thing.__func__, thing.__self__)
    elif inspect.isfunction(thing):
        parts = (thing.__qualname__, thing.__code__, thing.__defaults__, *_captured(thing))
    elif inspect.iscode(thing):
        parts = (thing.co_code, *thing.co_names, *thing.co_consts)
    elif hasattr(thing, "__dict__") and not isinstance(thing, type):
        # An object's whole numbers are as likely to be counters as settings.
        settings = [
            value for value in vars(thing).values() if isinstance(value, str | float | Identified)
        ]
        parts = (inspect.getattr_static(thing, "__call__", None), *settings)
    inner = [_describe(part, depth - 1) for part in parts] if depth else []
    return type(thing).__qualname__, inner


def _captured(function: Any) -> list[object]:
    """The values that a function closes over and never assigns."""
    assigned = {i.argval for i in dis.get_instructions(function) if i.opname == "STORE_DEREF"}
    closure = inspect.getclosurevars(function).nonlocals
    return [value for name, value in closure.items() if name not in assigned]
