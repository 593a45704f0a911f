"""The two bases of hivekit's data: plain values, and the policies that people set."""

import reprlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator

from hivekit.core.errors import InputError, suggest


class PolicyError(InputError):
    """A policy has an unknown field or an unusable value."""


class Value(BaseModel):
    """An immutable value with a JSON form. A docstring under a field is its description."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True
    )


class Explicit(Value):
    """A value whose JSON form must spell out its nulls, so that a lost field is noticed."""

    @model_validator(mode="after")
    def _require_every_field(self, info: ValidationInfo) -> Self:
        if info.mode == "json":
            for name, value in self:
                if value is None and name not in self.model_fields_set:
                    raise ValueError(f"{name} is missing. Give it, even as null.")
        return self


class Policy(Value):
    """Settings that a person tunes.

    The one definition gives a policy's widget controls, sweep axes, JSON form and reference table.
    """

    if not TYPE_CHECKING:

        def __init__(self, /, **fields):
            with explained(type(self).__name__, PolicyError):
                super().__init__(**fields)

        # Nested policies skip this wrapper, so that one error names the whole dotted path.
        __init__.__pydantic_base_init__ = True

    def __str__(self) -> str:
        return repr(self)

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_fields(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            for name in given:
                if name not in cls.model_fields:
                    raise ValueError(f"unknown field {name!r}. {_suggest_field(name, cls)}")
        return given

    def replace(self, changes: Mapping[str, Any] | None = None, /, **fields: Any) -> Self:
        """A validated copy with some fields changed.

        A dotted name, or a dict within the dict, changes those fields alone of a nested policy.
        """
        values = dict(self)
        for path, value in {**(changes or {}), **fields}.items():
            name, _, rest = path.partition(".")
            values[name] = _changed(values.get(name), rest, value)
        return type(self)(**values)

    def flatten(self) -> dict[str, Any]:
        """Every setting by its dotted name, as :meth:`replace` takes them."""
        flat: dict[str, Any] = {}
        for name, value in self:
            if isinstance(value, Policy):
                flat |= {f"{name}.{path}": inner for path, inner in value.flatten().items()}
            else:
                flat[name] = value
        return flat


def _changed(nested: Any, path: str, value: Any) -> Any:
    """A field's value once ``path`` within it, or with no path the field itself, is set."""
    if isinstance(nested, Policy) and (path or isinstance(value, Mapping)):
        return nested.replace({path: value} if path else value)
    if not path:
        return value
    # An optional policy that is off is switched on, with defaults for its other fields.
    name, _, rest = path.partition(".")
    held = nested if isinstance(nested, Mapping) else {}
    return {**held, name: _changed(held.get(name), rest, value)}


def _suggest_field(name: str, policy: type[Policy]) -> str:
    for outer, field in policy.model_fields.items():
        if name in getattr(field.annotation, "model_fields", ()):
            return f"Did you mean '{outer}.{name}'?"
    return suggest(name, policy.model_fields)


@contextmanager
def explained(subject: str, kind: type[InputError] = InputError) -> Iterator[None]:
    """Turn pydantic's validation errors into one that names each field, value and remedy."""
    try:
        yield
    except ValidationError as error:
        problems = " ".join(_word_problem(problem) for problem in error.errors()[:5])
        raise kind(f"{subject}: {problems}") from None


def _word_problem(problem: Mapping[str, Any]) -> str:
    field = ".".join(str(part) for part in problem["loc"])
    advice = problem["msg"].removeprefix("Value error, ")
    if not advice.endswith((".", "?")):
        advice += "."
    if problem["type"] == "missing":
        return f"{field} is missing."
    if problem["type"] == "value_error" or not field:
        return f"in {field}, {advice}" if field else advice
    return f"{field} is {reprlib.repr(problem['input'])}. {advice}"
