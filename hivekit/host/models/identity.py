"""Telling whether a function is still the one that gave a stored result.

A user may give a function a name and a version, which are then its whole identity. Otherwise it is
known by its code and the plain values that it reads. Whatever else it reads, such as a file, an
array or an object, is a *doubt*: an edit there cannot be seen, so nothing is reused in silence.
"""

import hashlib
import inspect
import pickle
import re
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from copy import copy
from enum import Enum
from functools import partial, wraps
from numbers import Number
from types import FunctionType, MethodType, ModuleType
from typing import Any, ClassVar, NamedTuple, Self, TypeVar, overload

from hivekit.core.errors import InputError
from hivekit.core.values import Value
from hivekit.host.models.bytecode import read_code, without_example
from hivekit.host.models.libraries import is_core, is_library, is_pure

F = TypeVar("F")

_DEEPEST = 24
_VERSION = "_hivekit_version"
_PLAIN: frozenset[type] = frozenset({str, int, float, bool, bytes, type(None)})
_KNOWN_BY_REPR = (str, Number, Enum, re.Pattern, range)
_COLLECTIONS = (tuple, list, set, frozenset, deque)
_LOCKS = (type(threading.Lock()), type(threading.RLock()), threading.Barrier, threading.Semaphore)
# What these assign is an object's settings, and must not be taken for tallies.
_CONSTRUCTORS = ("__new__", "__init__", "__post_init__", "__init_subclass__", "__setstate__")
_REACHING_OUT = frozenset({"open", "input", "eval", "exec", "globals", "__import__"})


class Identified(ABC):
    """Something that says for itself what its replies depend on."""

    tag: ClassVar[str | None] = None
    """Stands for the class that declares it in stored ids, so that the class can be renamed."""

    @property
    @abstractmethod
    def identity(self) -> tuple[object, ...]:
        """All that its replies depend on. Stored ids and cache keys derive from this."""


class Identity(NamedTuple):
    """What is known of a function, or of anything that holds functions."""

    digest: str
    """The same in every process. If it differs, there was an edit."""
    doubt: str | None
    """Why an equal digest does not prove that there was none."""
    is_vouched: bool = False
    """Whether there would be a doubt, had the user not given ``version=0``."""
    versions: frozenset[int | str] = frozenset()
    """Those that the user gave to it, or to what it uses."""


class CannotTell(InputError):
    """Stored results came from a function that may have been edited since."""

    @classmethod
    def of(cls, identity: Identity) -> Self:
        return cls(
            f"{identity.doubt}, so hivekit cannot tell whether it still gives the replies in the "
            "store. If it does, use hk.versioned(function, version=0) in its place to reuse them. "
            "To ask again, give version=1, and raise that number at each later edit."
        )


@overload
def versioned(function: F, version: int | str, name: str | None = None) -> F: ...
@overload
def versioned(*, version: int | str, name: str | None = None) -> Callable[[F], F]: ...
def versioned(function: Any = None, version: Any = None, name: str | None = None) -> Any:
    """The function, known from now on by its name and ``version`` alone.

    Its stored replies are reused until you change one of them. ``version=0`` reuses the replies
    that it gave before it had a version. A lambda, a callable object or a router needs a ``name``.

    >>> @hk.versioned(version=1)
    ... def local_model(messages):
    ...     return pipeline(messages)[0]["generated_text"][-1]["content"]
    """
    if function is None:
        return partial(versioned, version=version, name=name)
    if isinstance(version, bool) or not isinstance(version, int | str):
        raise InputError(f"version is {version!r}. Give a whole number or a text, such as 1.")
    is_router = hasattr(function, "evaluate") and hasattr(function, "__dict__")
    is_function = callable(function) and not isinstance(function, Identified)
    if isinstance(function, type) or not (is_function or is_router):
        raise InputError(f"hk.versioned takes a function or a router, not {function!r:.80}.")
    has_name = isinstance(function, FunctionType) and function.__name__ != "<lambda>"
    if not (isinstance(name, str) and name.strip()) and (name or (version and not has_name)):
        raise InputError(f"name is {name!r}. Give a text that tells this function from others.")

    def call(*arguments: Any, **keywords: Any) -> Any:
        return function(*arguments, **keywords)

    async def acall(*arguments: Any, **keywords: Any) -> Any:
        return await function(*arguments, **keywords)

    caller = acall if inspect.iscoroutinefunction(function) else call
    wrapper = copy(function) if is_router else wraps(function, updated=())(caller)
    marks = {_VERSION: version, "__name__": name or name_of(function), "__wrapped__": function}
    for mark, value in marks.items():
        object.__setattr__(wrapper, mark, value)  # A router may be frozen.
    return wrapper


def name_of(function: object) -> str:
    return getattr(function, "__name__", type(function).__name__)


def identify(thing: object, *, with_data: bool = False) -> Identity:
    """What ``thing`` would do now. ``with_data`` reads arrays and frames too, which is slow."""
    tallies: set[str] = set()
    while True:
        known, walk = len(tallies), _Walk(tallies, with_data)
        description = walk.describe(thing, _DEEPEST)
        if len(tallies) == known:  # Otherwise a tally may have been met before it was found out.
            return walk.conclude(hashlib.sha256(ascii(description).encode()).hexdigest()[:16])


def fingerprint(thing: object, *, with_data: bool = False) -> str:
    """The digest of :func:`identify`."""
    return identify(thing, with_data=with_data).digest


def _kind_of(thing: object) -> str:
    """What stored keys call a thing's type, whatever the type is called now."""
    if isinstance(thing, type) and issubclass(thing, Value):
        return "ModelMetaclass"
    tag = vars(type(thing)).get("tag") if isinstance(thing, Identified) else None
    return tag or type(thing).__qualname__


class _Walk:
    """Descriptions are hashed into stored keys, so their form must not change.

    What the code only adds to, such as a count of its calls, is a *tally* and is left out.
    """

    def __init__(self, tallies: set[str], with_data: bool) -> None:
        self._tallies, self._with_data = tallies, with_data
        self._read: set[str] = set()
        self._harmless: set[int] = set()
        self._met: dict[int, tuple[int, object]] = {}
        self._doubts: list[tuple[str, bool, str | None]] = []
        """Each with whether it is vouched for, and the tally that must be read for it to count."""
        self._function, self._is_vouched = "", False
        self._versions: set[int | str] = set()

    def conclude(self, digest: str) -> Identity:
        doubts = [d for d in self._doubts if d[2] is None or self._is_read(d[2])]
        doubt = next((text for text, is_vouched, _ in doubts if not is_vouched), None)
        return Identity(digest, doubt, bool(doubts) and doubt is None, frozenset(self._versions))

    def _is_read(self, tally: str) -> bool:
        return any(
            name == tally or name.startswith(f"{tally}[") or tally.startswith(f"{name}[")
            for name in self._read
        )

    def _doubt(self, what: str, tally: str | None = None) -> None:
        text = f"{self._function} uses {what}" if self._function else f"The function is {what}"
        self._doubts.append((text, self._is_vouched, tally))

    def describe(self, thing: Any, depth: int) -> object:
        if type(thing) in _PLAIN:
            return thing
        if isinstance(thing, _KNOWN_BY_REPR):
            if isinstance(thing, re.Pattern) and repr(thing.pattern) not in repr(thing):
                self._doubt("a long regular expression")  # Its repr is cut short.
            return repr(thing)
        is_method = isinstance(thing, MethodType)  # It shows its function's attributes as its own.
        version = None if is_method else getattr(thing, "__dict__", {}).get(_VERSION)
        if version is not None:
            self._versions.add(version)
        if version not in (None, 0):
            return "versioned", thing.__name__, str(version)
        outer = self._function, self._is_vouched
        if version == 0:
            thing, self._is_vouched = thing.__wrapped__, True
        try:
            return self._describe_parts(thing, depth)
        finally:
            self._function, self._is_vouched = outer

    def _describe_parts(self, thing: Any, depth: int) -> object:
        if not isinstance(thing, tuple):
            if id(thing) in self._met:
                return "met", self._met[id(thing)][0]
            self._met[id(thing)] = len(self._met), thing
        if not depth:
            self._doubt("values that are nested too deeply")
        parts = [self.describe(part, depth - 1) for part in self._parts(thing)] if depth else []
        if isinstance(thing, set | frozenset):
            parts.sort(key=ascii)
        return _kind_of(thing), parts

    def _parts(self, thing: Any) -> Iterable[object]:
        if isinstance(thing, Identified):
            return thing.identity
        if isinstance(thing, (*_COLLECTIONS, dict)):
            runs_code = not isinstance(getattr(thing, "default_factory", None), type | None)
            if runs_code or not is_library(type(thing).__module__):
                self._doubt(f"an object of the class {type(thing).__name__}")
            if isinstance(thing, dict):
                return [part for item in list(thing.items()) for part in item]
            return list(thing)
        match thing:
            case FunctionType():
                return self._of_function(thing)
            case partial():
                return thing.func, *thing.args, *self._settings(thing.keywords)
            case MethodType():
                return thing.__func__, thing.__self__
            case property():
                return [thing.fget]
            case type():
                return self._of_class(thing)
            case ModuleType():
                if not is_pure(thing.__name__):
                    self._doubt(f"the module {thing.__name__}")
                return [thing.__name__]
        return self._of_object(thing)

    def _of_function(self, function: FunctionType) -> list[object]:
        code, module = function.__code__, function.__globals__.get("__name__")
        facts = read_code(without_example(code) if is_core(module) else code)
        self._tallies |= facts.changed
        self._read |= facts.read
        parameters = reversed(code.co_varnames[: code.co_argcount])
        named = dict(zip(parameters, reversed(function.__defaults__ or ()), strict=False))
        named |= function.__kwdefaults__ or {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # The enclosing scope has yet to assign it.
                named[name] = cell.cell_contents
        if is_library(module):
            if not is_pure(module):
                self._doubt(f"{module}.{function.__name__}")
        else:
            self._function = self._function or function.__qualname__
            scope = function.__globals__
            named |= {name: scope[name] for name in facts.globals if name in scope}
            impure = (name for name in facts.imports if not is_pure(name))
            attributes = (f"{function.__name__}.{a}" for a in vars(function) if a != "__wrapped__")
            for name in sorted({*facts.globals & _REACHING_OUT, *impure, *attributes}):
                self._doubt(name)
        for name, value in named.items():
            # A built-in function is described by the name that it goes by, and nothing else.
            if inspect.isbuiltin(value) and value.__name__ == name and is_pure(value.__module__):
                self._harmless.add(id(value))
        return [function.__qualname__, facts.digest, *self._settings(named)]

    def _of_class(self, kind: type) -> list[object]:
        is_known = is_pure(kind.__module__) or issubclass(kind, (Value, BaseException, *_LOCKS))
        if not is_known:
            self._doubt(f"the class {kind.__name__}")
        own = (base for base in reversed(kind.__mro__) if not is_library(base.__module__))
        members = {
            name: member
            for base in own
            for name, member in vars(base).items()
            if not name.startswith(("__", "_abc_"))
            or (isinstance(member, FunctionType) and name not in _CONSTRUCTORS)
        }
        return [kind.__qualname__, *self._settings(members)]

    def _of_object(self, thing: Any) -> list[object]:
        if inspect.getattr_static(thing, "__wrapped__", None):  # Such as a staticmethod or a cache.
            return [thing.__wrapped__]
        fields = dict(getattr(thing, "__dict__", {}))
        if isinstance(thing, Value):
            if not is_library(type(thing).__module__):
                fields |= thing.__pydantic_private__ or {}
        else:
            if self._with_data and is_library(type(thing).__module__):
                with suppress(Exception):  # Such as a client, which holds a socket.
                    data = hashlib.sha256(pickle.dumps(thing)).hexdigest()
                    if not hasattr(thing, "shape"):
                        self._doubt(f"an object of the class {type(thing).__name__}")
                    return [data]
            if not (isinstance(thing, _LOCKS) or id(thing) in self._harmless):
                self._doubt(f"an object of the class {type(thing).__name__}")
            if is_library(type(thing).__module__):
                # With no code to go by, a whole number or a list is as likely to be a tally.
                fields = {
                    k: v for k, v in fields.items() if isinstance(v, str | float | Identified)
                }
        return [type(thing), *self._settings(fields)]

    def _settings(self, named: Mapping[str, object]) -> list[object]:
        kept: list[object] = []
        for name, value in sorted(named.items()):
            tallies = {t for t in self._tallies if t == name or t.startswith(f"{name}[")}
            is_plain = isinstance(value, (*_PLAIN, *_COLLECTIONS, dict))
            for tally in sorted(tallies):
                self._doubt(f"{tally}, which it also changes", tally if is_plain else None)
            if not tallies:
                kept.append((name, value))
            elif name not in tallies and isinstance(value, dict):
                items = list(value.items())
                kept.append((name, {k: v for k, v in items if f"{name}[{k}]" not in tallies}))
        return kept
