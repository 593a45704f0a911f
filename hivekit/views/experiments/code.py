"""An arm as the Python that builds it, in the names that the user's notebook has."""

import math
import sys
from collections.abc import Collection, Mapping
from inspect import isfunction
from typing import Any

import hivekit
from hivekit.core.deliberation import EpisodePolicy
from hivekit.core.values import Policy
from hivekit.lab import arms, participants
from hivekit.lab.arms.custom import Custom


def as_code(arm: Policy, train: str = "train") -> str:
    """One expression, with the settings that are off their defaults. It fits on ``train``."""
    if isinstance(arm, Custom):
        return variable_of({"{}": arm.function}) or _expression(arm.function)
    # A fit passes inward, so only the outermost arm that learns names one.
    inner = None if is_fitted(arm) else train
    lines = "".join(f"    {argument},\n" for argument in _arguments(arm, inner))
    call = f"{_name(type(arm))}(\n{lines})" if lines else f"{_name(type(arm))}()"
    return f"{call}.fit({train})" if is_fitted(arm) else call


def is_fitted(policy: Policy) -> bool:
    return getattr(policy, "fitted", None) is not None


def variable_of(ways: Mapping[str, object]) -> str | None:
    """The first of some expressions, such as ``"{}.rooms"``, whose object has a variable."""
    names = dict(vars(sys.modules["__main__"]))
    for expression, wanted in ways.items():
        found = [name for name, value in names.items() if value is wanted and name.strip("_")]
        if found:
            # IPython's `_7` is a last resort, and its `_` changes with every cell.
            return expression.format(min(found, key=lambda name: name.startswith("_")))
    return None


def _expression(value: Any, train: str | None = None, stated: Collection[str] = ()) -> str:
    if isinstance(value, Custom):
        return as_code(value)
    if isinstance(value, Policy):
        if is_fitted(value) and (variable := variable_of({"{}": value})):
            return variable
        fit = f".fit({train})" if train and is_fitted(value) else ""
        arguments = _arguments(value, None if fit else train, stated)
        return f"{_name(type(value))}({', '.join(arguments)}){fit}"
    if isinstance(value, list | tuple):
        items = ", ".join(_expression(item, train) for item in value)
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    return value.__name__ if isfunction(value) else repr(value)


def _arguments(policy: Policy, train: str | None, stated: Collection[str] = ()) -> list[str]:
    """The settings that are off their defaults, and those whose paths are ``stated``."""
    if isinstance(policy, EpisodePolicy):
        # Left out, these would follow the size of the room, and not their defaults.
        stated = set(EpisodePolicy().unsized) - set(policy.unsized)
    arguments = []
    for name, field in type(policy).model_fields.items():
        value, default = getattr(policy, name), field.get_default(call_default_factory=True)
        within = [path.partition(".")[2] for path in stated if path.partition(".")[0] == name]
        if field.repr and (within or value != default):
            arguments.append(f"{name}={_expression(value, train, within)}")
    return arguments


def _name(kind: type) -> str:
    name = kind.__name__
    for prefix, home in (("hk", hivekit), ("hk.arms", arms), ("hk.participants", participants)):
        if getattr(home, name, None) is kind:
            return f"{prefix}.{name}"
    return name
