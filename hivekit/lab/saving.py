"""Arms and policies as versioned JSON. Loading a file never runs code from it."""

import base64
import json
import os
import pkgutil
import zlib
from collections.abc import Iterator, Mapping
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, model_validator
from pydantic_core import PydanticSerializationError

from hivekit.core.errors import InputError
from hivekit.core.sizes import MAX_FILE_BYTES, check_size
from hivekit.core.values import Policy, PolicyError, Value, explained
from hivekit.host.files import write_atomically
from hivekit.host.models.identity import fingerprint
from hivekit.host.store.files import is_database

FORMAT = "hivekit.policy"
VERSION = 2
_TYPE = "$type"
_WHAT_TO_SAVE = {
    "Tuned": "Save its .best.",
    "Results": "Save its .best(), or one of its .arms.",
}
_HOMES = ("hivekit.lab.arms", "hivekit.lab.ladder", "hivekit.core", "hivekit.host", "hivekit.lab")


class PackedArray(Value):
    """An array of numbers within fitted state, as text."""

    dtype: str = Field(pattern=r"^[<|][biuf][1248]$")
    shape: tuple[int, ...]
    data: str = Field(repr=False)
    """Its bytes, compressed and in base 64."""

    @classmethod
    def of(cls, values: ArrayLike) -> Self:
        array = np.asarray(values)
        array = array.astype(array.dtype.newbyteorder("<"), copy=False)
        data = base64.b64encode(zlib.compress(array.tobytes())).decode()
        return cls(dtype=array.dtype.str, shape=array.shape, data=data)

    @property
    def array(self) -> NDArray[Any]:
        """The numbers, to read only."""
        return _unpacked(self.dtype, self.shape, self.data)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        try:
            _unpacked(self.dtype, self.shape, self.data)
        except (zlib.error, TypeError) as error:
            raise ValueError(f"the array is damaged ({error})") from None
        return self


@lru_cache(maxsize=64)
def _unpacked(dtype: str, shape: tuple[int, ...], data: str) -> NDArray[Any]:
    raw = zlib.decompressobj().decompress(base64.b64decode(data), MAX_FILE_BYTES)
    return np.frombuffer(raw, dtype).reshape(shape)


def save(policy: Any, path: str | os.PathLike[str]) -> Path:
    """Write an arm, a policy or a ladder, with whatever it was fitted to, and return the path.

    It replaces an earlier saved policy, and no other file.

    >>> hk.save(hk.arms.Weighted().fit(train), "policy.json")
    """
    if hasattr(policy, "to_saved"):
        policy = policy.to_saved()
    if not isinstance(policy, Policy):
        kind = type(policy).__name__
        remedy = _WHAT_TO_SAVE.get(kind, "To save an arm of your own, subclass hk.arms.Arm.")
        raise InputError(f"hk.save takes an arm or a policy, then a path; not a {kind}. {remedy}")
    _refuse_private_state(policy)
    document = {"format": FORMAT, "version": VERSION, "policy": encode(policy)}
    target = Path(path).expanduser()
    try:
        if target.is_file() and _holds_other_work(target):
            raise InputError(f"{target} is no saved policy, and would be lost. Give another path.")
        write_atomically(target, json.dumps(document, indent=2) + "\n")
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror}. Choose another path.") from None
    return target


def _refuse_private_state(policy: Policy) -> None:
    held = policy.__pydantic_private__
    if not held or is_built_in(kind := type(policy)):
        return
    fresh = kind(**dict(policy)).__pydantic_private__ or {}
    for name, value in held.items():
        if fingerprint(value, with_data=True) != fingerprint(fresh.get(name), with_data=True):
            raise InputError(
                f"{kind.__name__}.{name} is private, and would not be saved. Make it a field of "
                "numbers, text, lists and dicts, or save a copy without it: arm.replace()."
            )


def _holds_other_work(path: Path) -> bool:
    if is_database(path):
        return True
    with path.open("rb") as file:
        head = file.read(200)
    return bool(head) and f'"{FORMAT}"'.encode() not in head


def load(path: str | os.PathLike[str], **parts: Any) -> Any:
    """Read what :func:`save` wrote. A class of your own must be defined or imported first.

    ``parts`` are what a ladder's file cannot hold, such as its ``store``.

    >>> arm = hk.load("policy.json")
    """
    found = _read(Path(path).expanduser())
    if hasattr(found, "restore"):
        return found.restore(**parts)
    if parts:
        raise InputError(
            f"{path} holds a {type(found).__name__}, which takes no {', '.join(parts)}."
        )
    return found


def _read(source: Path) -> Any:
    if is_database(source):
        raise InputError(f"{source} is a store, and no saved policy. Give a file from hk.save.")
    try:
        check_size(
            f"The size of {source}", source.stat().st_size, MAX_FILE_BYTES, "Check the path."
        )
        return _decode(_unwrap(json.loads(source.read_bytes())))
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}. Check the path.") from None
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not JSON ({error}). Give a file from hk.save.") from None


def encode(policy: Policy) -> dict[str, Any]:
    """A policy as JSON values. It and each policy within it carry the tag of their class."""
    values: dict[str, Any] = {}
    for name, value in policy:
        values |= {name: _tagged(value)} if _holds_policies(value) else _dumped(policy, name)
    # What follows the size of the room must load unset, or it would be fixed at its default.
    for path in getattr(policy, "unsized", ()):
        *outer, name = path.split(".")
        del (values[outer[0]] if outer else values)[name]
    # Settings come first in the file, ahead of the long record of what was fitted and seen.
    fields = type(policy).model_fields
    order = sorted(values, key=lambda name: not fields[name].repr)
    return {_TYPE: tag_of(type(policy)), **{name: values[name] for name in order}}


def _holds_policies(value: object) -> bool:
    """Whether it is a policy, or a list or dict of nothing else."""
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return bool(value) and all(map(_holds_policies, value))
    return isinstance(value, Policy)


def _tagged(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _tagged(inner) for key, inner in value.items()}
    return encode(value) if isinstance(value, Policy) else [_tagged(inner) for inner in value]


def _dumped(policy: Policy, name: str) -> dict[str, Any]:
    kind = type(policy)
    try:
        dumped = policy.model_dump(mode="json", include={name})
    except PydanticSerializationError:
        raise InputError(
            f"{kind.__name__}.{name} is a function or object that has no JSON form. Use a subclass "
            "of hk.arms.Arm or hk.participants.Participant, with numbers, text, lists and dicts."
        ) from None
    if kind.model_fields[name].annotation is Any and dumped != {name: getattr(policy, name)}:
        raise InputError(
            f"{kind.__name__}.{name} would load changed, as JSON has no tuples, sets or keys that "
            "are numbers. Use lists and text keys, or declare the field's type in your class."
        )
    return dumped


def is_built_in(kind: type) -> bool:
    return kind.__module__.startswith("hivekit.")


def _unwrap(document: Any) -> dict[str, Any]:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError("this is not a saved arm or policy. Give a file from hk.save.")
    if document.get("version") not in range(1, VERSION + 1):
        raise InputError(
            f"its version is {document.get('version')!r}, and this hivekit reads up to "
            f"{VERSION}. Upgrade hivekit."
        )
    policy = document.get("policy")
    if not isinstance(policy, dict) or _TYPE not in policy:
        raise InputError(f'it has no "policy" with a "{_TYPE}". Save it again with hk.save.')
    return policy


def _decode(value: Any) -> Any:
    if isinstance(value, list):
        return [_decode(inner) for inner in value]
    if not isinstance(value, dict):
        return value
    fields = {name: _decode(inner) for name, inner in value.items() if name != _TYPE}
    if _TYPE not in value:
        return fields
    kind = _find_type(str(value[_TYPE]))
    with explained(kind.__name__, PolicyError):
        return kind.model_validate(fields, context={"stored": True})


def tag_of(kind: type[Policy]) -> str:
    """A class's name in files and keys. A user's tag cannot take that of one of hivekit's."""
    if is_built_in(kind):
        return kind.__tag__ or kind.__name__
    return f"own.{kind.__tag__}" if kind.__tag__ else f"{kind.__module__}.{kind.__name__}"


def _find_type(name: str) -> type[Policy]:
    for _ in _importing_more() if "." not in name else [None]:
        # A notebook cell that ran twice leaves two classes of one name. The later one counts.
        for kind in reversed(list(_subclasses(Policy))):
            if tag_of(kind) == name and not kind.__abstractmethods__:
                return kind
    raise InputError(f"no arm or policy is called {name!r}. Define or import its class first.")


def _importing_more() -> Iterator[object]:
    """Load hivekit's own modules one by one, the likeliest first, pausing before each."""
    yield None
    for home in _HOMES:
        yield (package := import_module(home))
        for module in pkgutil.iter_modules(package.__path__, f"{home}."):
            yield import_module(module.name)


def _subclasses(kind: type[Policy]) -> Iterator[type[Policy]]:
    for child in kind.__subclasses__():
        yield child
        yield from _subclasses(child)
