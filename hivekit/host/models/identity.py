"""Telling one function from another, so that each has its own cached replies."""

import dis
import hashlib
import inspect
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from types import ModuleType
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
    return type(thing).__qualname__, [_describe(part, depth - 1) for part in _parts(thing) if depth]


def _parts(thing: Any) -> Sequence[object]:
    if isinstance(thing, tuple):
        return thing
    if isinstance(thing, partial):
        return thing.func, *thing.args, *sorted(thing.keywords.items())
    if inspect.ismethod(thing):
        return thing.__func__, thing.__self__
    if inspect.isfunction(thing):
        defaults = thing.__defaults__, *(thing.__kwdefaults__ or {}).items()
        return thing.__qualname__, thing.__code__, *defaults, *_captured(thing)
    if inspect.iscode(thing):
        return thing.co_code, *thing.co_names, *thing.co_consts
    if isinstance(thing, dict):
        # Whole numbers and lists are as likely to be tallies as settings.
        return [item for item in thing.items() if isinstance(item[1], str | float | Identified)]
    if hasattr(thing, "__dict__") and not isinstance(thing, type | ModuleType):
        return inspect.getattr_static(thing, "__call__", None), vars(thing)
    return ()


def _captured(function: Any) -> list[object]:
    """The values that a function closes over and never assigns."""
    assigned = {i.argval for i in dis.get_instructions(function) if i.opname == "STORE_DEREF"}
    values = []
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        if name not in assigned:
            with suppress(ValueError):  # The enclosing scope has yet to assign it.
                values.append(cell.cell_contents)
    return values
