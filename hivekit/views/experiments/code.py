"""An arm as the Python that builds it."""

from inspect import isfunction
from typing import Any

import hivekit
from hivekit.core.values import Policy
from hivekit.lab import arms, participants
from hivekit.lab.arms.custom import Custom


def as_code(arm: Policy) -> str:
    """One expression, naming only the settings that are off their defaults."""
    if isinstance(arm, Custom):
        return _expression(arm.function)
    fields = [f"    {name}={_expression(value)},\n" for name, value in _changed(arm).items()]
    call = f"{_name(type(arm))}(\n{''.join(fields)})" if fields else f"{_name(type(arm))}()"
    return f"{call}.fit(train)" if getattr(arm, "fitted", None) is not None else call


def _expression(value: Any) -> str:
    if not isinstance(value, Policy):
        return value.__name__ if isfunction(value) else repr(value)
    fields = ", ".join(f"{name}={_expression(each)}" for name, each in _changed(value).items())
    return f"{_name(type(value))}({fields})"


def _changed(policy: Policy) -> dict[str, Any]:
    return {
        name: getattr(policy, name)
        for name, field in type(policy).model_fields.items()
        if field.repr and getattr(policy, name) != field.get_default(call_default_factory=True)
    }


def _name(kind: type) -> str:
    name = kind.__name__
    for prefix, home in (("hk", hivekit), ("hk.arms", arms), ("hk.participants", participants)):
        if getattr(home, name, None) is kind:
            return f"{prefix}.{name}"
    return name
