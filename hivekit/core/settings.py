"""A policy's fields, described for whoever offers them: widgets, searches and reference tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from hivekit.core.values import Policy


@dataclass(frozen=True)
class Setting:
    """One field of a policy, or of a policy within it."""

    path: str
    """The dotted name that ``replace`` takes."""
    value: Any
    field: FieldInfo

    @property
    def description(self) -> str:
        return " ".join((self.field.description or "").split())

    @property
    def is_default(self) -> bool:
        return bool(self.value == self.field.get_default(call_default_factory=True))

    @property
    def kinds(self) -> tuple[Any, ...]:
        """The types that it may hold."""
        return (self.field.annotation, *get_args(self.field.annotation))

    @property
    def optional(self) -> bool:
        return type(None) in self.kinds

    @property
    def is_part(self) -> bool:
        """Whether it holds an optional policy, which is either off or has settings of its own."""
        nested = any(isinstance(kind, type) and issubclass(kind, Policy) for kind in self.kinds)
        return nested and self.optional

    @property
    def choices(self) -> list[Any] | None:
        """Every value of a switch or a named choice."""
        if self.field.annotation is bool:
            return [True, False]
        literal = get_origin(self.field.annotation) is Literal
        return list(get_args(self.field.annotation)) if literal else None

    @property
    def span(self) -> tuple[Any, Any] | None:
        """The ends of a number's usual range, else of its legal one."""
        number = int if int in self.kinds else float if float in self.kinds else None
        extra = self.field.json_schema_extra
        usual: Any = extra.get("usual") if isinstance(extra, dict) else None
        low, high = usual or (self._bound("ge", "gt"), self._bound("le", "lt"))
        return None if number is None or None in (low, high) else (number(low), number(high))

    def _bound(self, *names: str) -> Any:
        rules = self.field.metadata
        return next((getattr(r, name) for r in rules for name in names if hasattr(r, name)), None)


def settings_of(policy: Policy, prefix: str = "") -> Iterator[Setting]:
    """Every setting in field order. A field that is hidden from ``repr`` is state, and left out."""
    for name, field in type(policy).model_fields.items():
        value = getattr(policy, name)
        if field.repr and isinstance(value, Policy):
            yield from settings_of(value, f"{prefix}{name}.")
        elif field.repr:
            yield Setting(prefix + name, value, field)
