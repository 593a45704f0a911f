"""What an action touches, and how far a person's answer about it extends."""

from typing import Annotated, Literal

from pydantic import Field

from hivekit.core.masking import utf8_length
from hivekit.core.values import Value

Effect = Literal["read_only", "mutating", "unclassified"]


class NamedTarget(Value):
    """A thing that is matched by its exact name."""

    kind: Literal["named"] = "named"
    name: str

    @property
    def text(self) -> str:
        return self.name


class ResourceTarget(Value):
    """A path, which is matched by the roots that hold it."""

    kind: Literal["resource"] = "resource"
    path: str

    @property
    def text(self) -> str:
        return self.path


ActionTarget = Annotated[NamedTarget | ResourceTarget, Field(discriminator="kind")]


class CallScope(Value):
    """This one call."""

    kind: Literal["call"] = "call"


class ActionScope(Value):
    """Any call with the same verb and target."""

    kind: Literal["action"] = "action"


class ResourceScope(Value):
    """Any path within a root."""

    kind: Literal["resource"] = "resource"
    root: str

    def holds(self, target: ActionTarget) -> bool:
        return target.kind == "resource" and within(target.path, self.root)


Scope = Annotated[CallScope | ActionScope | ResourceScope, Field(discriminator="kind")]


class ScopeKey(Value):
    """Exactly what was asked."""

    actor_id: str
    call_id: str
    verb: str
    effect: Effect
    target: ActionTarget

    @property
    def token(self) -> str:
        """One string for the key. Each part states its length, so no two keys share a token."""
        parts = {"a": self.actor_id, "c": self.call_id, "v": self.verb, "e": self.effect}
        parts["n" if self.target.kind == "named" else "r"] = self.target.text
        return "".join(f"{tag}{utf8_length(value)}:{value}" for tag, value in parts.items())


def covers(scope: Scope, held: ScopeKey, asked: ScopeKey) -> bool:
    """Whether an answer about ``held``, given for ``scope``, also settles ``asked``."""
    if (held.actor_id, held.verb, held.effect) != (asked.actor_id, asked.verb, asked.effect):
        return False
    if scope.kind == "resource":
        return scope.holds(held.target) and scope.holds(asked.target)
    return held.target == asked.target and (scope.kind == "action" or held.call_id == asked.call_id)


def within(path: str, root: str) -> bool:
    """Whether ``path`` is ``root`` or lies below it, by whole ``/``-separated segments.

    It never does if either is empty or has a ``..``, or if only one is absolute.

    >>> within("data/raw/a.csv", "data"), within("database", "data")
    (True, False)
    """
    if not path or not root or path.startswith("/") != root.startswith("/"):
        return False
    inner, outer = _segments(path), _segments(root)
    return ".." not in inner and inner[: len(outer)] == outer


def _segments(path: str) -> list[str]:
    return [segment for segment in path.split("/") if segment not in ("", ".")]
