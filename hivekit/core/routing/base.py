"""What the routing modules share: a few kinds of value, and the root of their faults."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import SerializerFunctionWrapHandler, model_serializer

from hivekit.core.errors import Fault, InputError
from hivekit.core.values import Value


class RoutingFault(Fault, InputError):
    """A roster, desk set or routing request is unusable."""


class Sparse(Value):
    """A value whose JSON form leaves some fields out while they hold their defaults."""

    omitted_at_default: ClassVar[tuple[str, ...]] = ()

    @model_serializer(mode="wrap")
    def _omit_defaults(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields: dict[str, Any] = serialize(self)
        for name in self.omitted_at_default:
            if getattr(self, name) == type(self).model_fields[name].default:
                fields.pop(name, None)
        return fields


class Indexed(Value):
    """A value that keeps look-up tables in cached properties."""

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        # pydantic would carry the old tables over to the changed copy.
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return type(self)(**{**fields, **(update or {})})


_ASCII_LOWER = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz")


def ascii_lower(text: str) -> str:
    """Lower-case A to Z only, so that no other letter can pass for an ASCII one."""
    return text.translate(_ASCII_LOWER)
