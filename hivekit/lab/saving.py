"""Arms and policies as versioned JSON. Loading a file never runs code from it."""

import json
import os
import pkgutil
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic_core import PydanticSerializationError

from hivekit.core.errors import InputError
from hivekit.core.sizes import MAX_FILE_BYTES, check_size
from hivekit.core.values import Policy
from hivekit.host.files import write_atomically
from hivekit.host.models.identity import fingerprint

FORMAT = "hivekit.policy"
VERSION = 1
_TYPE = "$type"
_WHAT_TO_SAVE = {
    "Tuned": "Save its .best.",
    "Results": "Save its .best(), or one of its .arms.",
    "Ladder": "Save its .policy, and give that as policy= with the same examples.",
}
_HOMES = ("hivekit.lab.arms", "hivekit.core", "hivekit.host", "hivekit.lab")


def save(policy: Policy, path: str | os.PathLike[str]) -> Path:
    """Write an arm or a policy, with whatever it has been fitted to, and return the path.

    It replaces an earlier saved policy, and no other file.
    """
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
    with path.open("rb") as file:
        head = file.read(200)
    return bool(head) and f'"{FORMAT}"'.encode() not in head


def load(path: str | os.PathLike[str]) -> Any:
    """Read what :func:`save` wrote. A class of your own must be defined or imported first."""
    source = Path(path).expanduser()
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
    """A policy as JSON values. It and each policy within it carry the name of their class."""
    values: dict[str, Any] = {}
    for name, value in policy:
        values |= {name: encode(value)} if isinstance(value, Policy) else _dumped(policy, name)
    # Settings come first in the file, ahead of the long record of what was fitted and seen.
    fields = type(policy).model_fields
    order = sorted(values, key=lambda name: not fields[name].repr)
    return {_TYPE: _type_name(type(policy)), **{name: values[name] for name in order}}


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
    if document.get("version") != VERSION:
        raise InputError(
            f"its version is {document.get('version')!r}, and this hivekit reads version "
            f"{VERSION}. Upgrade hivekit."
        )
    policy = document.get("policy")
    if not isinstance(policy, dict) or _TYPE not in policy:
        raise InputError(f'it has no "policy" with a "{_TYPE}". Save it again with hk.save.')
    return policy


def _decode(value: Any) -> Any:
    if not isinstance(value, dict) or _TYPE not in value:
        return value
    fields = {name: _decode(inner) for name, inner in value.items() if name != _TYPE}
    return _find_type(str(value[_TYPE]))(**fields)


def _type_name(kind: type) -> str:
    # hivekit's own go by their bare names, so that a file outlives a move between modules.
    return kind.__name__ if is_built_in(kind) else f"{kind.__module__}.{kind.__name__}"


def _find_type(name: str) -> type[Policy]:
    for _ in _importing_more() if "." not in name else [None]:
        # A notebook cell that ran twice leaves two classes of one name. The later one counts.
        for kind in reversed(list(_subclasses(Policy))):
            if _type_name(kind) == name and not kind.__abstractmethods__:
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
