"""Telling one function from another, so that each has its own cached replies.

A function is known by its code and by what that code reads: globals, captured values, helpers and
attributes. So an edit in a notebook does not bring back the old replies. What the code changes as
it runs, such as a count of its calls, is a *tally* and is left out, or the function would never
meet its own cache. Installed libraries are not followed inward.
"""

import hashlib
import inspect
import os
import pickle
import re
import site
import sys
import sysconfig
from abc import ABC, abstractmethod
from argparse import Namespace
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from enum import Enum
from functools import lru_cache, partial
from numbers import Number
from pathlib import Path, PurePath
from types import FunctionType, MemberDescriptorType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from hivekit.core.values import Value
from hivekit.host.models.bytecode import item_name, read_code

_DEEPEST = 24
_PLAIN = frozenset({str, int, float, bool, bytes, type(None)})
_KNOWN_BY_REPR = (str, Number, Enum, PurePath, re.Pattern, range)
_SEQUENCE_ITERATORS: tuple[type, ...] = (type(iter([])), type(iter(())))
_CONSTRUCTORS = ("__new__", "__init__", "__post_init__", "__init_subclass__", "__setstate__")
_LIBRARY_FOLDERS = (
    *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")),
    *site.getsitepackages(),
    site.getusersitepackages(),
    f"{Path(__file__).parents[2]}{os.sep}",
)


class Identified(ABC):
    """Something that says for itself what its replies depend on."""

    @property
    @abstractmethod
    def identity(self) -> tuple[object, ...]: ...


def fingerprint(thing: object, *, with_data: bool = False) -> str:
    """A digest of what ``thing`` would do now, the same in every process.

    ``with_data`` adds the contents of arrays, frames and other libraries' objects, which is too
    slow to do for each call of a model.
    """
    tallies: set[str] = set()
    attributes: set[str] = set()
    while True:
        known, walk = len(tallies), _Walk(tallies, attributes, with_data)
        description = walk.describe(thing, _DEEPEST)
        # Otherwise a tally, or a method that is called, was met before it was found out.
        if len(tallies) == known and walk.idle.isdisjoint(attributes):
            return hashlib.sha256(ascii(description).encode()).hexdigest()[:16]


class _Walk:
    def __init__(self, tallies: set[str], attributes: set[str], with_data: bool) -> None:
        self._tallies = tallies
        self._attributes = attributes
        """Those that the code reads, and so the methods that it may call."""
        self._with_data = with_data
        self.idle: set[str] = set()
        self._met: dict[int, tuple[int, object]] = {}

    def describe(self, thing: Any, depth: int) -> object:
        if type(thing) in _PLAIN:
            return thing
        if isinstance(thing, _KNOWN_BY_REPR):
            return repr(thing)
        if not isinstance(thing, tuple):
            if id(thing) in self._met:
                return "met", self._met[id(thing)][0]
            self._met[id(thing)] = len(self._met), thing
        parts = [self.describe(part, depth - 1) for part in self._parts(thing)] if depth else []
        if isinstance(thing, set | frozenset):
            parts.sort(key=ascii)
        return type(thing).__qualname__, parts

    def _parts(self, thing: Any) -> Iterable[object]:
        match thing:
            case Identified():
                return thing.identity
            case FunctionType():
                return self._of_function(thing)
            case tuple() | list() | set() | frozenset() | deque():
                return list(thing)
            case dict():
                return [part for item in list(thing.items()) for part in item]
            case partial():
                return thing.func, *thing.args, *self._settings(thing.keywords)
            case MethodType():
                return thing.__func__, thing.__self__
            case property():
                return [thing.fget]
            case type():
                return self._of_class(thing)
            case ModuleType():
                return [thing.__name__]
        return self._of_object(thing)

    def _of_function(self, function: FunctionType) -> list[object]:
        code, facts = function.__code__, read_code(function.__code__)
        self._tallies |= facts.changed
        self._attributes |= facts.attributes
        parameters = reversed(code.co_varnames[: code.co_argcount])
        named = dict(zip(parameters, reversed(function.__defaults__ or ()), strict=False))
        named |= function.__kwdefaults__ or {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # The enclosing scope has yet to assign it.
                named[name] = cell.cell_contents
        if not _is_library(function.__globals__.get("__name__")):
            named |= _pick(function.__globals__, facts.globals)
        for module in [value for value in named.values() if isinstance(value, ModuleType)]:
            if not _is_library(module.__name__):
                used = _pick(vars(module), facts.attributes)
                named |= {f"{module.__name__}.{name}": value for name, value in used.items()}
        return [function.__qualname__, facts.digest, *self._settings(named)]

    def _of_class(self, kind: type) -> list[object]:
        members = {
            name: self._unless_idle(name, member)
            for name, member in _own_members(kind).items()
            if not name.startswith(("__", "_abc_"))
            or (isinstance(member, FunctionType) and name not in _CONSTRUCTORS)
        }
        return [kind.__qualname__, *self._settings(members)]

    def _unless_idle(self, name: str, member: object) -> object:
        """A method that no call runs, such as a setter, assigns settings and not tallies."""
        is_idle = not name.startswith("__") and name not in self._attributes
        if is_idle and isinstance(member, FunctionType):
            self.idle.add(name)
            return read_code(member.__code__).digest
        return member

    def _of_object(self, thing: Any) -> list[object]:
        if isinstance(thing, _SEQUENCE_ITERATORS):
            return list(thing.__reduce__()[1])
        if inspect.getattr_static(thing, "__wrapped__", None):  # Such as a staticmethod or a cache.
            return [thing.__wrapped__]
        fields = dict(getattr(thing, "__dict__", {}))
        for name, member in _own_members(type(thing)).items():
            if isinstance(member, MemberDescriptorType):
                fields[name] = getattr(thing, name, None)
        is_settings = isinstance(thing, Value | Namespace | SimpleNamespace)
        if _is_library(type(thing).__module__) and not is_settings:
            if self._with_data:
                with suppress(Exception):  # Such as a client, which holds a socket.
                    return [hashlib.sha256(pickle.dumps(thing)).hexdigest()]
            # With no code to go by, a whole number or a list is as likely to be a tally.
            fields = {k: v for k, v in fields.items() if isinstance(v, str | float | Identified)}
        return [type(thing), *self._settings(fields)]

    def _settings(self, named: Mapping[str, object]) -> list[object]:
        kept = (name for name in named if name.rpartition(".")[2] not in self._tallies)
        return [(name, self._items_kept(name, named[name])) for name in sorted(kept)]

    def _items_kept(self, name: str, value: object) -> object:
        prefix = (name := name.rpartition(".")[2]) + "["
        if not any(tally.startswith(prefix) for tally in self._tallies):
            return value
        if not isinstance(value, dict):
            return None
        items = list(value.items())
        return {key: item for key, item in items if item_name(name, key) not in self._tallies}


def _own_members(kind: type) -> dict[str, object]:
    own = (base for base in reversed(kind.__mro__) if not _is_library(base.__module__))
    return {name: member for base in own for name, member in vars(base).items()}


def _pick(namespace: Mapping[str, object], names: Iterable[str]) -> dict[str, object]:
    return {name: namespace[name] for name in names if name in namespace}


@lru_cache(maxsize=1024)
def _is_library(module_name: str | None) -> bool:
    """Whether a module is Python's, hivekit's or installed, and so not one that a user edits."""
    if module_name == "__main__":
        return False
    file = getattr(sys.modules.get(module_name or ""), "__file__", None) or ""
    return module_name in sys.stdlib_module_names or file.startswith(_LIBRARY_FOLDERS)
