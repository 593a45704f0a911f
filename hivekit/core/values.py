"""The two bases of hivekit's data: plain values, and the policies that people set."""

import inspect
import reprlib
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from inspect import Parameter
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeGuard, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator
from pydantic.fields import FieldInfo

from hivekit.core.errors import InputError, suggest

P = TypeVar("P", bound="Policy")


class PolicyError(InputError):
    """A policy has an unknown field or an unusable value."""


if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:
    ModelMetaclass = type(BaseModel)


class _ValueType(ModelMetaclass):
    """Gives a class its signature before its first use, which is when pydantic would."""

    @property
    def __signature__(cls: Any) -> inspect.Signature:
        fields = _settings_fields(cls) if _is_policy(cls) else cls.model_fields
        positional = getattr(cls, "__positional__", ())
        kinds: dict[str, Any] = dict.fromkeys(fields, Parameter.KEYWORD_ONLY)
        kinds |= dict.fromkeys(positional, Parameter.POSITIONAL_OR_KEYWORD)
        return inspect.Signature(
            [
                Parameter(name, kinds[name], default=_shown_default(fields[name]))
                for name in dict.fromkeys([*positional, *fields])
            ]
        )

    @__signature__.setter
    def __signature__(cls, _: object) -> None:
        """pydantic sets its own when it builds the class."""


class Value(BaseModel, metaclass=_ValueType):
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

    The one definition gives a policy's signature, help, widget controls, sweep axes and JSON form.
    A subclass takes two keywords: ``tag`` is its name in saved files and keys, which outlives a
    rename or a move, and ``positional`` lists the settings that may be given without their names.
    """

    __tag__: ClassVar[str | None] = None
    __positional__: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(
        cls, tag: str | None = None, positional: tuple[str, ...] | None = None, **config: Any
    ) -> None:
        super().__init_subclass__(**config)
        cls.__tag__ = tag
        cls.__positional__ = cls.__positional__ if positional is None else positional

    @classmethod
    def __pydantic_init_subclass__(cls, **_: Any) -> None:
        if settings := "\n".join(_help_lines(cls)):
            cls.__doc__ = f"{inspect.cleandoc(cls.__doc__ or '')}\n\nSettings:\n{settings}"

    if not TYPE_CHECKING:

        def __init__(self, /, *values, **fields):
            kind = type(self)
            if values:
                fields = _by_name(kind, values, fields)
            with explained(kind.__name__, PolicyError):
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


def as_policy(given: object, kind: type[P], base: P | None = None, argument: str = "policy") -> P:
    """A whole policy as it is, or ``base`` (else the defaults) with the changes in a dict."""
    if isinstance(given, Mapping | None):
        return (base or kind()).replace(given)
    if not isinstance(given, kind):
        raise InputError(
            f"{argument} is {given!r:.80}. Give a dict of changes, or a whole {kind.__name__}."
        )
    return given


def _by_name(kind: type[Policy], values: tuple[Any, ...], fields: dict[str, Any]) -> dict[str, Any]:
    named = dict(zip(kind.__positional__, values, strict=False))
    if len(named) < len(values) or named.keys() & fields.keys():
        raise TypeError(f"Give each setting once, as in {kind.__name__}{inspect.signature(kind)}.")
    return named | fields


def _is_policy(kind: object) -> TypeGuard[type[Policy]]:
    return isinstance(kind, _ValueType) and issubclass(kind, Policy)


def _settings_fields(kind: type[Policy]) -> dict[str, FieldInfo]:
    """A field that is hidden from ``repr`` is state, and no setting."""
    return {name: field for name, field in kind.model_fields.items() if field.repr}


class _Verbatim(str):
    __repr__ = str.__str__


def _shown_default(field: FieldInfo) -> Any:
    if field.is_required():
        return Parameter.empty
    if field.default_factory is None:
        return field.default
    # Calling the factory of a nested policy would build that class, on every import.
    if _is_policy(field.default_factory):
        return _Verbatim(f"{field.default_factory.__name__}()")
    return field.get_default(call_default_factory=True, validated_data={})


def _help_lines(kind: type[Policy], prefix: str = "") -> Iterator[str]:
    for name, field in _settings_fields(kind).items():
        default = _shown_default(field)
        yield f"    {prefix}{name}" + ("" if default is Parameter.empty else f" = {default!r}")
        meaning = " ".join((field.description or "").split())
        yield from textwrap.wrap(meaning, 88, initial_indent=" " * 8, subsequent_indent=" " * 8)
        if field.default_factory is field.annotation and _is_policy(field.annotation):
            yield from _help_lines(field.annotation, f"{prefix}{name}.")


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
